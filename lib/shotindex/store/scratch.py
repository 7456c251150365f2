"""What a command keeps beside the tables for a while: rows to read again, and files for tasks."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from shotindex.batches import Batches
from shotindex.runtime.tasks import map_batches
from shotindex.runtime.transfer import WRITTEN, Broadcast, broadcast, write_from_task
from shotindex.runtime.versions import to_arrow
from shotindex.store.location import Location, load_path

SCRATCH = "shotindex_scratch"
_LONGEST_READ_S = 86_400
_BATCH = 64

Pieces = Iterable[pa.Table]
Work = Callable[[Batches], Batches]


class Scratch:
    """Each command has a `token` of its own in every name, so that no two can meet."""

    def __init__(self, spark: SparkSession, location: Location) -> None:
        self._spark, self._location = spark, location
        self.token = uuid.uuid4().hex
        self.is_writer = False
        self._sent: dict[Hashable, Broadcast] = {}

    @contextmanager
    def holding(self, rows: DataFrame) -> Iterator[DataFrame]:
        """Compute rows once and hold them, to be read many times. It is for a writer."""
        try:
            if self._location.in_catalog:
                rows.write.format("delta").saveAsTable(self._table(self.token))
                yield self._spark.table(self._table(self.token))
            else:
                path = self._path(self.token)
                rows.write.mode("overwrite").option("compression", "none").parquet(path)
                yield load_path(self._spark.read.format("parquet").schema(rows.schema), path)
        finally:
            with suppress(Exception):  # the session may have died, which the error above says
                self.drop_rows(self.token)

    def drop_rows(self, token: str) -> None:
        if self._location.in_catalog:
            self._spark.sql(f"DROP TABLE IF EXISTS {self._table(token)}")
        elif self._location.folder:
            shutil.rmtree(self._location.folder / SCRATCH / f"rows-{token}", ignore_errors=True)
        else:  # Spark can delete only by writing nothing in its place
            self._spark.range(0).write.mode("overwrite").parquet(self._path(token))

    @contextmanager
    def sending(self, pieces: Pieces, schema: pa.Schema) -> Iterator[Broadcast]:
        """Let tasks read some rows for a while."""
        file = self._send(pieces, schema)
        try:
            yield file
        finally:
            file.discard()

    @contextmanager
    def making(self, rows: DataFrame, work: Work, schema: pa.Schema) -> Iterator[list[Broadcast]]:
        """Let tasks read for a while what `work` makes of some rows. It is for a writer.

        Executors write the files themselves if the index is on a disk. Else the driver must.
        """
        folder = self._shared_folder()
        is_ours = folder is not None and folder.parent == self._location.folder
        if not (folder and is_ours and self._location.has_file_locks):
            with self.sending(
                self._fetched(map_batches(rows, work, schema, _BATCH)), schema
            ) as file:
                yield [file]
            return
        folder.mkdir(exist_ok=True)
        stem = folder / f"writer-{uuid.uuid4().hex}"
        paths = map_batches(rows, lambda some: write_from_task(work(some), stem), WRITTEN, _BATCH)
        try:
            yield [Broadcast(Path(each)) for each in to_arrow(paths)["path"].to_pylist()]
        finally:
            for path in folder.glob(f"{stem.name}-*"):  # with those of tasks that failed
                path.unlink()

    def send_once(self, key: Hashable, make: Callable[[], pa.Table]) -> Broadcast:
        """Let tasks read a table until `release`."""
        if key not in self._sent:
            table = make()
            self._sent[key] = self._send([table], table.schema)
        return self._sent[key]

    def release(self) -> None:
        while self._sent:
            self._sent.popitem()[1].discard()

    def sweep(self) -> None:
        """Delete what killed commands left. It is for a writer, before it starts."""
        if self._location.folder:
            for path in (self._location.folder / SCRATCH).glob("rows-*"):
                shutil.rmtree(path, ignore_errors=True)
            for path in (self._location.folder / SCRATCH).glob("*.arrow"):
                with suppress(OSError):  # a reader may have just deleted its own
                    age_s = time.time() - path.stat().st_mtime
                    if path.name.startswith("writer") or age_s > _LONGEST_READ_S:
                        path.unlink()
        elif not self._location.in_catalog:
            self._spark.range(0).write.mode("overwrite").parquet(self._location.path(SCRATCH))

    def _fetched(self, rows: DataFrame) -> Pieces:
        """A query for each 1,024 rows: one iterator over all of them fills the JVM's heap."""
        pieces = rows.withColumn("piece", F.shiftright(F.monotonically_increasing_id(), 10))
        with self.holding(pieces) as held:
            for number in to_arrow(held.select("piece").distinct())["piece"].to_pylist():
                yield to_arrow(held.where(F.col("piece") == number).drop("piece"))

    def _send(self, pieces: Pieces, schema: pa.Schema) -> Broadcast:
        name = f"{'writer' if self.is_writer else 'reader'}-{uuid.uuid4().hex}.arrow"
        return broadcast(self._spark, self._shared_folder(), name, pieces, schema)

    def _shared_folder(self) -> Path | None:
        """Executors write the tables, so they all see a folder that holds an index."""
        if given := os.environ.get("SHOTINDEX_SCRATCH"):
            return Path(given).absolute()
        folder = self._location.folder
        return folder / SCRATCH if folder and os.access(folder, os.W_OK) else None

    def _table(self, token: str) -> str:
        return self._location.reference(f"{SCRATCH}_{token}")

    def _path(self, token: str) -> str:
        return self._location.path(f"{SCRATCH}/rows-{token}")
