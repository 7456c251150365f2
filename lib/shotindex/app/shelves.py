"""Quick access by keyframe to pictures and codes, which Delta keeps in row groups of megabytes.

A shelf is a copy of one column, in files that only grow. Its list of the data files that have been
copied is written last, so a kill loses only the one that was being copied.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from shotindex.app.cache import flush_to_disk
from shotindex.app.delta import Parts, batches
from shotindex.app.spans import read_spans
from shotindex.arrays import Array, Ints

Describe = Callable[[pa.Array, Ints], Mapping[str, Array]]
"""More columns for a batch, from its distinct values and each row's place among them."""
_LIST = "contents.json"


def keyframe_ids(file_ids: pa.Array, times: Array) -> Array:
    """(n,) 64-bit hashes. Unlike `Keyframe.key`, they are quick to make and tell copies apart."""
    files = file_ids.dictionary_encode()
    of_file = pd.util.hash_array(files.dictionary.to_numpy(False), categorize=False)
    return of_file[files.indices.to_numpy()] ^ pd.util.hash_array(np.asarray(times, np.float64))


@dataclass(frozen=True, eq=False)
class Shelf:
    """What a shelf held when it was opened, whatever has been added or deleted since."""

    contents: dict[str, Any]
    """`parts`: the first row and the number of rows of each data file. `sizes`: of our files."""
    files: Mapping[str, pa.NativeFile]

    def column(self, name: str, dtype: DTypeLike) -> Array:
        size = self.contents["sizes"].get(name, 0)
        buffer = self.files[name].get_stream(0, size).read_buffer() if size else b""
        return np.frombuffer(buffer, dtype)

    def value(self, row: int) -> bytes | None:
        """Row -1 gives None, as a null does."""
        start, size = self._spans[row].tolist() if row >= 0 else (0, -1)
        return None if size < 0 else os.pread(self.files["values"].fileno(), size, start)

    def values(self, rows: Ints) -> pa.Array:
        """Likewise, for many."""
        starts, sizes = self._spans[rows].T
        is_null = (rows < 0) | (sizes < 0)
        sizes = np.where(is_null, 0, sizes)
        parts = (
            np.packbits(~is_null, bitorder="little"),
            np.append(0, sizes.cumsum()).astype(np.int32),
        )
        content = read_spans(self.files["values"].fileno(), starts, sizes)
        return pa.Array.from_buffers(
            pa.binary(), len(rows), [*map(pa.py_buffer, (*parts, content))]
        )

    def take(self, name: str, rows: Ints) -> Array:
        """(n, n_bytes): some rows of a column that is too large to map."""
        size = self.contents["sizes"][name] // _count(self.contents["sizes"])
        content = read_spans(
            self.files[name].fileno(), size * rows.astype(np.int64), np.full(len(rows), size)
        )
        return content.reshape(len(rows), size)

    def rows_of(self, ids: Array) -> Ints:
        """The row of each of some `keyframe_ids`, or -1."""
        runs = [np.arange(first, first + count) for first, count in self.contents["parts"].values()]
        rows = pd.Series(np.concatenate([np.arange(0), *runs]))
        rows.index = self.column("ids", np.uint64)[rows.to_numpy()]
        return rows[~rows.index.duplicated()].reindex(ids, fill_value=-1).to_numpy()

    @cached_property
    def _spans(self) -> Array:
        return self.column("spans", np.int64).reshape(-1, 2)


def filled(
    folder: Path,
    parts: Parts,
    column: str,
    describe: Describe | None,
    tick: Callable[[float], None],
) -> Shelf:
    """A shelf with the rows of just these data files. `tick` is told the share that is done."""
    contents = _usable_contents(folder, parts, bool(describe))
    sizes, missing = contents["sizes"], [name for name in parts if name not in contents["parts"]]
    for done, name in enumerate(missing):
        tick(done / len(missing))
        first = _count(sizes)
        for columns in _copied(parts[name], column, describe, sizes):
            for file, content in columns.items():
                with (folder / file).open("ab") as stream:
                    sizes[file] = sizes.get(file, 0) + stream.write(content)
        contents["parts"][name] = [first, _count(sizes) - first]
        _write_list(folder, contents)
    return Shelf(contents, {name: pa.memory_map(str(folder / name)) for name in sizes})


def _usable_contents(folder: Path, parts: Parts, described: bool) -> dict[str, Any]:
    """Cut off what a kill has left. A shelf that is damaged, or mostly out of date, starts anew."""
    try:
        contents = dict(json.loads((folder / _LIST).read_bytes()))
        sizes = contents["sizes"]
        contents["parts"] = {name: at for name, at in contents["parts"].items() if name in parts}
        live = sum(count for _, count in contents["parts"].values())
        whole = all((folder / name).stat().st_size >= size for name, size in sizes.items())
    except (OSError, ValueError):
        whole = False
    if whole and live and 2 * live >= _count(sizes) and contents["described"] == described:
        for name, size in sizes.items():
            os.truncate(folder / name, size)
        return contents
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "values").touch()
    return {"parts": {}, "sizes": {"values": 0}, "described": described}


def _copied(
    part: Any, column: str, describe: Describe | None, sizes: Mapping[str, int]
) -> Iterator[dict[str, Any]]:
    """Each batch as what to add to each file. Neighbours that are alike share their bytes."""
    for batch in batches(part, ["file_id", "time_s", column]):
        is_older = column not in batch.schema.names  # than the column
        values = pa.nulls(len(batch), pa.binary()) if is_older else batch[column]
        encoded = pc.dictionary_encode(values, null_encoding="encode")
        distinct, places = encoded.dictionary, encoded.indices.to_numpy()
        lengths = pc.binary_length(distinct).fill_null(-1).to_numpy().astype(np.int64)
        taken = np.maximum(lengths, 0)
        starts = sizes["values"] + taken.cumsum() - taken
        columns = {
            "ids": keyframe_ids(batch["file_id"], batch["time_s"].to_numpy()),
            "spans": np.column_stack([starts, lengths])[places],
            **(describe(distinct, places) if describe else {}),
        }
        as_bytes = {name: each.tobytes() for name, each in columns.items()}
        yield as_bytes | {"values": b"".join(distinct.drop_null().to_pylist())}


def _count(sizes: Mapping[str, int]) -> int:
    return sizes.get("ids", 0) // 8


def _write_list(folder: Path, contents: Mapping[str, Any]) -> None:
    for name in contents["sizes"]:
        flush_to_disk(folder / name)
    draft = folder / f"{_LIST}.part"
    draft.write_text(json.dumps(contents))
    draft.replace(folder / _LIST)
