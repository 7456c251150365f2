"""Joining the small files that nightly runs append, and deleting files that nothing needs.

Delta's own compaction joins every small file with the last joined one, and so writes the same rows
night after night. Here only files of a like size are joined, and only when there are many.
"""

import numpy as np
from pyspark.sql import functions as F

from shotindex.arrays import Array
from shotindex.runtime.session import configured
from shotindex.store.schemas import TABLES
from shotindex.store.snapshots import latest_versions, write_note
from shotindex.store.tables import Tables, Versions, all_at_once, collect

_MANY = 32
_SMALL_BYTES = 8 * 2**20
_ALIKE = 4  # times the usual size
_DELTA = "spark.databricks.delta"


def join_small_files(tables: Tables, before: Versions) -> None:
    """Look at each table once in `_MANY` commits. before: the versions when this command began."""
    for table, version in latest_versions(tables).items():
        if TABLES[table].compacts and version // _MANY > before.get(table, 0) // _MANY:
            partition = F.concat_ws("/", F.lit(""), *TABLES[table].partitions).alias("partition")
            files = tables.read(table).select(
                partition, "_metadata.file_path", "_metadata.file_size"
            )
            found = collect(files.distinct())
            if limit := size_to_join(found["file_size"].to_numpy(), found["partition"].nunique()):
                _optimise(tables, table, limit)


def size_to_join(sizes: Array, n_partitions: int) -> int | None:
    """Files of fewer bytes than this are worth joining."""
    small = sizes[sizes < _SMALL_BYTES]
    if not len(small):
        return None
    limit = min(int(_ALIKE * np.median(small)), _SMALL_BYTES)
    return limit if (small < limit).sum() >= _MANY * n_partitions else None


def reclaim(tables: Tables, keep_hours: float) -> None:
    """Join all small files, and delete those that no version of the last `keep_hours` needs."""
    existing = list(latest_versions(tables))
    for table in existing:
        if TABLES[table].compacts:
            _optimise(tables, table, _SMALL_BYTES)
    write_note(tables, latest_versions(tables))  # the versions that readers were given may go
    settings = {
        f"{_DELTA}.retentionDurationCheck.enabled": "false",  # no other writer can be at work
        f"{_DELTA}.vacuum.retentionWindowIgnore.enabled": "false",  # or it would keep 30 days
    }

    def vacuum(table: str) -> None:
        name = tables.location.reference(table)
        tables.command(table, f"VACUUM {name} RETAIN {keep_hours:f} HOURS")

    with configured(tables.spark, settings):
        all_at_once(vacuum, existing)


def _optimise(tables: Tables, table: str, below_bytes: int) -> None:
    settings = {
        f"{_DELTA}.optimize.minFileSize": str(below_bytes),
        f"{_DELTA}.optimize.maxFileSize": str(128 * 2**20),
    }
    with configured(tables.spark, settings):
        tables.command(table, f"OPTIMIZE {tables.location.reference(table)}")
