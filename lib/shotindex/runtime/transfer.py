"""Moving more rows than the driver can hold: from Spark to it, and from it to the executors."""

import atexit
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from shotindex.batches import Batches
from shotindex.errors import ShotIndexError
from shotindex.runtime.versions import add_file, to_arrow

_FEW = 20_000
WRITTEN = pa.schema({"path": pa.string()})
_UNSEEN = (
    "Tasks cannot see the files that shotindex hands them. Set SHOTINDEX_SCRATCH to a folder that "
    "the driver and every executor can reach, such as a Databricks volume."
)


def stream(rows: DataFrame, many: bool = False) -> Iterator[pa.Table]:
    """Rows in order, in pieces. There is at least one, so that the columns are known.

    The driver holds a partition at a time, as compressed Arrow batches. A few small rows are
    fetched directly, which saves starting Python workers. `many` says not to try that.
    """
    names, bulky = rows.columns, "binary" in dict(rows.dtypes).values()
    rows = rows.toDF(*(f"column_{at}" for at in range(len(names))))  # names may repeat
    direct = not (many or bulky)
    head = to_arrow(rows.limit(_FEW + 1 if direct else 0)).rename_columns(names)
    if direct and len(head) <= _FEW:
        yield head
        return

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
            with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
                writer.write_batch(batch)
            yield pa.record_batch([[sink.getvalue().to_pybytes()]], ["packed"])

    empty = True
    for row in rows.mapInArrow(pack, "packed binary").toLocalIterator(not bulky):
        yield pa.ipc.open_stream(row.packed).read_all().rename_columns(names)
        empty = False
    if empty:
        yield head


@dataclass(frozen=True)
class Broadcast:
    """An Arrow file that all workers map. `copied` says that Spark brings it to each executor."""

    written: Path
    copied: bool = False

    def open(self) -> pa.Table:
        try:
            return pa.ipc.open_file(pa.memory_map(self._path())).read_all()
        except FileNotFoundError as error:
            raise ShotIndexError(_UNSEEN) from error

    def discard(self) -> None:
        """Spark's copies are emptied and not deleted, as a new executor fetches every file."""
        if not self.copied:
            self.written.unlink(missing_ok=True)
            return
        os.truncate(self.written, 0)
        with suppress(Exception):  # under Spark Connect, the other copy is on the server
            os.truncate(self._path(), 0)

    def _path(self) -> str:
        if not self.copied:
            return str(self.written)
        from pyspark import SparkFiles  # a Spark Connect client has no such thing

        return SparkFiles.get(self.written.name)


def open_all(files: Sequence[Broadcast]) -> pa.Table:
    return pa.concat_tables([each.open() for each in files])


def write_from_task(batches: Batches, stem: Path) -> Batches:
    """Put a task's rows, if it has any, into a shared file of its own. Gives a row of `WRITTEN`."""
    rest = iter(batches)
    if (first := next(rest, None)) is None:
        return
    path = f"{stem}-{uuid.uuid4().hex}.arrow"
    with pa.ipc.new_file(path, first.schema) as writer:
        for batch in chain([first], rest):
            writer.write(batch)
    yield pa.record_batch([[path]], WRITTEN)


def broadcast(
    spark: SparkSession,
    shared: Path | None,
    name: str,
    pieces: Iterable[pa.Table],
    schema: pa.Schema,
) -> Broadcast:
    """shared: a folder that all executors see. Without one, Spark copies the file to each."""
    file = Broadcast((shared or _outbox()) / name, copied=shared is None)
    file.written.parent.mkdir(parents=True, exist_ok=True)
    try:
        with pa.ipc.new_file(str(file.written), schema) as writer:
            for piece in pieces:
                writer.write(piece.cast(schema))
        if file.copied:
            _copy_to_executors(spark, file.written)
    except BaseException:
        file.written.unlink(missing_ok=True)
        raise
    return file


def _copy_to_executors(spark: SparkSession, path: Path) -> None:
    try:
        add_file(spark, str(path))
    except PySparkException as error:
        raise ShotIndexError(_UNSEEN) from error


@cache
def _outbox() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="shotindex-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
