"""Opening an index to read or to write. Spark starts only when a table is first needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from pyspark.sql import SparkSession

from shotindex.errors import DamageError, InputError, ShotIndexError
from shotindex.media.locations import is_uri
from shotindex.messages import say
from shotindex.runtime.session import configured, find_session, plainly_local, session_on_offer
from shotindex.runtime.versions import check_version, is_connect
from shotindex.stages.inbox import log_inbox
from shotindex.store.compaction import join_small_files
from shotindex.store.location import Location
from shotindex.store.lock import sole_writer
from shotindex.store.schemas import FORMAT, FORMAT_KEY, TABLES, needs_upgrade
from shotindex.store.snapshots import latest_versions, read_note, settled_versions, write_note
from shotindex.store.tables import Tables


class Access:
    def __init__(self, spark: SparkSession | None, location: str) -> None:
        self._spark, self.location = spark, location
        self._own_spark = spark is None and not session_on_offer()
        self._others: list[str] = []

    @cached_property
    def spark(self) -> SparkSession:
        spark = self._spark or find_session(self.location, *self._others)
        check_version(spark.version)
        return spark

    def expect(self, *places: str) -> None:
        """Name other places that Spark will read, since a local one must start with their jars."""
        self._others += places

    def beside(self, location: str) -> "Access":
        """Another index, through the same session."""
        self.expect(location)
        return Access(self._spark, location)

    @property
    def plain_folder(self) -> Path | None:
        """Where the index is, if it is plain without starting Spark that this is on the disk."""
        local = self._own_spark and plainly_local() and not is_uri(self.location)
        return Location.of(self.location).folder if local else None

    @property
    def surely_new(self) -> bool:
        """Whether it is plain, without starting Spark, that there is no index yet."""
        folder = self.plain_folder
        return folder is not None and not (folder / "files").exists()

    @contextmanager
    def unchecked(self) -> Iterator[Tables]:
        """The tables as they are at each instant, whether or not they make an index."""
        with configured(self.spark):
            tables = Tables(self.spark, self._location)
            try:
                yield tables
            finally:
                tables.scratch.release()

    @contextmanager
    def reading(self, *, any_format: bool = False, live: bool = False) -> Iterator[Tables]:
        """Takes no lock. The tables stay as the last finished command left them, unless `live`."""
        if self.surely_new:
            raise _no_index(self.location)
        with self.unchecked() as tables:
            if _is_old(tables, must_exist=True) and not any_format:
                with self.writing():
                    pass
            if live:
                yield tables
                return
            versions, is_behind = settled_versions(tables)
            if is_behind:
                say("This is the index as it was before a command that has not finished.")
            yield tables.as_of(versions)

    @contextmanager
    def writing(
        self, *, must_exist: bool = True, lastly: Callable[[], None] = lambda: None
    ) -> Iterator[Tables]:
        """Be the only writer, having first settled what an unfinished one left.

        lastly: what to do after a success, when all is in order and before the lock is given up.
        """
        if must_exist and self.surely_new:
            raise _no_index(self.location)
        with self.unchecked() as tables:
            is_old = _is_old(tables, must_exist)
            if not tables.exists("files"):
                _check_vacant(tables)
            with sole_writer(tables):
                _prepare(tables, is_old)
                with _noted(tables):
                    yield tables
                lastly()

    @contextmanager
    def mending(self) -> Iterator[Tables]:
        """Be the only writer of an index that may be too damaged to settle."""
        with self.unchecked() as tables, sole_writer(tables):
            write_note(tables, {})
            yield tables
            write_note(tables, None)

    def require_index(self) -> None:
        """Upgrade an older index. Damage is no reason to stop here."""
        with suppress(DamageError), self.reading(live=True):
            pass

    @cached_property
    def _location(self) -> Location:
        # The catalog of a local session of our own would be forgotten when the command ends.
        location = Location.of(self.location, self.spark, catalogs=not self._own_spark)
        return location.as_seen_by(self.spark) if is_connect(self.spark) else location


def _prepare(tables: Tables, is_old: bool) -> None:
    tables.scratch.sweep()
    if is_old and _is_old(tables, must_exist=True):  # another writer may just have upgraded it
        from shotindex.stages.upgrade import upgrade

        upgrade(tables)
    elif read_note(tables) is not None and tables.exists("files"):
        from shotindex.stages.settle import settle_all

        settle_all(tables)
    if tables.exists("files"):
        log_inbox(tables)


@contextmanager
def _noted(tables: Tables) -> Iterator[None]:
    """See `snapshots`. A mistake in the input is found between stages, and leaves all in order."""
    before = latest_versions(tables)
    write_note(tables, before)
    try:
        yield
        join_small_files(tables, before)
    except InputError:
        write_note(tables, None)
        raise
    except BaseException:
        with suppress(Exception):  # the session may have died, which the error above says
            write_note(tables, {})
        raise
    write_note(tables, None)


def _is_old(tables: Tables, must_exist: bool) -> bool:
    """Whether the index needs upgrading. Anything that is no index of ours to use is refused."""
    if not tables.exists("files"):
        if must_exist:
            raise _no_index(tables.location)
        return False
    properties = tables.properties("files")
    if FORMAT_KEY not in properties:
        raise _taken(tables, "files")
    if (found := int(properties[FORMAT_KEY])) > FORMAT:
        raise ShotIndexError(
            f"The index at {tables.location} has format {found}, and this shotindex reads up to "
            f"{FORMAT}. Upgrade shotindex."
        )
    return needs_upgrade(properties)


def _check_vacant(tables: Tables) -> None:
    """A new index would overwrite a table of the user's, and `vacuum` would empty a folder."""
    for table in TABLES:
        if tables.is_foreign(table):
            raise _taken(tables, table)


def _no_index(location: object) -> InputError:
    return InputError(f"There is no index at {location}. Check --index, or start with `ingest`.")


def _taken(tables: Tables, table: str) -> InputError:
    return InputError(
        f"{tables.location} has a folder or table named {table!r} that is not part of an index. "
        "Give --index a new place."
    )
