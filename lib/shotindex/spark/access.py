"""Opening an index to read or to write. Spark starts only when a table is first needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from pyspark.sql import SparkSession

from shotindex.spark.lock import sole_writer
from shotindex.spark.session import configured, find_session, session_on_offer
from shotindex.spark.tables import Tables, is_uri, no_index
from shotindex.spark.upkeep import settle


class Access:
    def __init__(self, spark: SparkSession | None, location: str) -> None:
        self._spark, self.location = spark, location
        self._own_spark = spark is None and not session_on_offer()
        self._is_writing = False

    @cached_property
    def spark(self) -> SparkSession:
        return self._spark or find_session(self.location)

    def beside(self, location: str) -> "Access":
        """Another index, through the same session."""
        return Access(self._spark, location)

    @property
    def surely_new(self) -> bool:
        """Whether it is plain, without starting Spark, that there is no index yet."""
        local = self._own_spark and not is_uri(self.location)
        return local and not Path(self.location, "files").expanduser().exists()

    @contextmanager
    def reading(self, *, must_exist: bool = True) -> Iterator[Tables]:
        if must_exist and self.surely_new:
            raise no_index(self.location)
        if self._is_writing:
            yield self._tables
            return
        with configured(self.spark):
            self._tables.check_format(must_exist=must_exist)
            yield self._tables

    @contextmanager
    def writing(self, *, must_exist: bool = True) -> Iterator[Tables]:
        """Be the only writer, and first settle what a killed one left. Calls may nest."""
        with self.reading(must_exist=must_exist) as tables:
            if self._is_writing:
                yield tables
                return
            with sole_writer(tables):
                self._is_writing = True
                try:
                    settle(tables)
                    yield tables
                finally:
                    self._is_writing = False

    @cached_property
    def _tables(self) -> Tables:
        # The catalog of a local session of our own would be forgotten when the command ends.
        return Tables(self.spark, self.location, may_be_catalog=not self._own_spark)
