"""Reading an index's tables without Spark, as the last finished command left them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, cast

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError
from pyarrow.fs import SubTreeFileSystem

from shotindex.media.locations import s3_server, usual_spelling
from shotindex.store.inbox import filesystem_of
from shotindex.store.location import Location
from shotindex.store.schemas import TABLES
from shotindex.store.snapshots import read_note
from shotindex.store.tables import Tables, Versions

Equal = Mapping[str, str]
"""The value that each of some partition columns must have."""
Parts = dict[str, ds.Fragment]
"""Data files by name. A data file never changes."""

_SHOWN = (
    *("files", "shots", "moments", "keyframes", "encoders", "features", "labels"),
    *("models", "moment_scores", "segments", "thresholds", "catalogue", "names"),
)
_BATCH = 1024


@dataclass(frozen=True)
class Snapshot:
    location: Location
    versions: Versions
    _opened: dict[str, ds.Dataset] = field(default_factory=dict, compare=False)

    @classmethod
    def settled(cls, location: Location) -> Self:
        """While a writer is at work, the versions are those that it has noted."""
        unpinned = cast(Tables, cls(location, {}))  # `read_note` needs only what this has too
        before = read_note(unpinned)
        versions = before or _latest_versions(location)
        versions = before or read_note(unpinned) or versions
        return cls(location, {name: versions[name] for name in _SHOWN if name in versions})

    def properties(self, table: str) -> dict[str, str]:
        """Today's."""
        opened = _open(self.location, table)
        return dict(opened.metadata().configuration) if opened else {}

    def parts(self, table: str, equal: Equal | None = None) -> Parts:
        found = self._dataset(table).get_fragments(_matching(equal))
        return {each.path: each for each in sorted(found, key=lambda each: each.path)}

    def read(self, table: str, *columns: str, where: Equal | ds.Expression = None) -> pa.Table:
        """A table that has not been written yet is empty."""
        condition = where if isinstance(where, ds.Expression) else _matching(where)
        return self._dataset(table).to_table(list(columns) or None, condition)

    def fetch(self, table: str, *columns: str, where: Equal | ds.Expression = None) -> pd.DataFrame:
        return self.read(table, *columns, where=where).to_pandas()

    def _dataset(self, table: str) -> ds.Dataset:
        if table not in self.versions:
            return ds.dataset(TABLES[table].arrow.empty_table())
        if table not in self._opened:
            files, folder = filesystem_of(self.location, table)
            opened = _delta(self.location, table, self.versions[table])
            self._opened[table] = opened.to_pyarrow_dataset(
                filesystem=SubTreeFileSystem(folder, files)
            )
        return self._opened[table]


def batches(part: ds.Fragment, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """A data file's rows, with few of them in memory at once."""
    with pq.ParquetFile(part.open(), pre_buffer=False) as file:
        yield from file.iter_batches(_BATCH, columns=columns, use_threads=False)


def _matching(equal: Equal | None) -> ds.Expression | None:
    terms = [(column, "=", value) for column, value in (equal or {}).items()]
    return pq.filters_to_expression(terms) if terms else None


def _latest_versions(location: Location) -> Versions:
    opened = {name: _open(location, name) for name in _SHOWN}
    return {name: table.version() for name, table in opened.items() if table}


def _open(location: Location, table: str) -> DeltaTable | None:
    if location.folder and not (location.folder / table / "_delta_log").is_dir():
        return None
    try:
        return _delta(location, table)
    except TableNotFoundError:
        return None


def _delta(location: Location, table: str, version: int | None = None) -> DeltaTable:
    if location.folder:
        return DeltaTable(location.folder / table, version)
    endpoint, region = s3_server()
    server = {"aws_endpoint_url": endpoint, "aws_region": region, "allow_http": endpoint and "true"}
    options = {key: value for key, value in server.items() if value}
    return DeltaTable(usual_spelling(location.path(table)), version, options)
