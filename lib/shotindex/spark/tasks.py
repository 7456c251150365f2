"""Running array code on executors, and getting large read-only inputs to them."""

import atexit
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

Batches = Iterable[pa.RecordBatch]
Item = TypeVar("Item")


def map_batches(
    rows: DataFrame, work: Callable[[Batches], Batches], schema: pa.Schema, size: int = 256
) -> DataFrame:
    """Apply `work`, on one thread, to each partition in batches of at most `size` rows."""

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        _use_one_thread()
        pieces = (each.slice(at, size) for each in batches for at in range(0, len(each), size))
        for batch in work(pieces):
            yield batch.select(schema.names)  # Spark binds columns by position

    return rows.mapInArrow(run, from_arrow_schema(schema))


def run_tasks(
    spark: SparkSession, items: Sequence[Item], work: Callable[[Item], Batches], schema: pa.Schema
) -> DataFrame:
    """One task for each item, started in order. Each is sent all items, so keep them small."""

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for at in batch["id"].to_pylist():
                yield from work(items[at])

    return map_batches(spark.range(0, len(items), 1, len(items)), run, schema)


def in_batches(rows: Iterable[dict[str, Any]], schema: pa.Schema, size: int = 128) -> Batches:
    """Stream rows into batches. A column that a row lacks is null."""
    rows = iter(rows)
    while some := list(islice(rows, size)):
        yield pa.RecordBatch.from_pylist(some, schema)


def stream(rows: DataFrame, schema: pa.Schema, size: int = 128) -> Batches:
    """Bring rows to the driver a partition at a time, so that its memory stays flat."""
    each = rows.select(*schema.names).toLocalIterator(prefetchPartitions=True)
    return in_batches((row.asDict() for row in each), schema, size)


@dataclass(frozen=True)
class Broadcast:
    """An Arrow file that Spark copies once to each executor, whose workers all map it."""

    name: str

    def open(self) -> pa.Table:
        from pyspark import SparkFiles  # a Spark Connect client has no such thing

        return pa.ipc.open_file(pa.memory_map(SparkFiles.get(self.name))).read_all()


def broadcast(spark: SparkSession, batches: Batches, schema: pa.Schema) -> Broadcast:
    path = _outbox() / f"shotindex-{uuid.uuid4().hex}.arrow"
    with pa.ipc.new_file(str(path), schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    spark.addArtifacts(str(path), file=True)
    return Broadcast(path.name)


@cache
def _outbox() -> Path:
    """Files stay until exit, because an executor that joins later fetches them all."""
    folder = Path(tempfile.mkdtemp(prefix="shotindex-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _use_one_thread() -> None:
    """Spark runs a worker per core, and these libraries would each take every core."""
    import os
    import sys

    from threadpoolctl import threadpool_limits

    if not os.environ.get("SHOTINDEX_WORKER"):
        loaded_later = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        os.environ.update(dict.fromkeys((*loaded_later, "OPENCV_FOR_THREADS_NUM"), "1"))
        os.environ["SHOTINDEX_WORKER"] = "1"
        threadpool_limits(1)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(1)
