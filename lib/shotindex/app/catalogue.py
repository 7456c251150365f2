"""The user's table about files, as fields to filter by. No condition is ever run as SQL."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shotindex.app.cache import Cache
from shotindex.app.delta import Snapshot
from shotindex.app.footage import Footage
from shotindex.arrays import Bools
from shotindex.errors import InputError, unknown
from shotindex.store.schemas import TABLES

TESTS = ("is", "has", "from", "to")
_MOST_CHOICES = 30


@dataclass(frozen=True, eq=False)
class Catalogue:
    rows: pa.Table
    """One for each of the footage's files, with the user's columns alone."""

    @classmethod
    def of(cls, snapshot: Snapshot, cache: Cache, footage: Footage) -> "Catalogue":
        def load() -> "Catalogue":
            rows = snapshot.read("catalogue")
            places = pc.index_in(footage.media, rows["media"].combine_chunks())
            return cls(rows.drop_columns(list(TABLES["catalogue"].columns)).take(places))

        return cache.kept("catalogue", [footage.inputs, *snapshot.parts("catalogue")], load)

    @cached_property
    def fields(self) -> list[dict[str, Any]]:
        """Each one's `name` and `kind`: number, date, text, or choice with its `choices`."""
        return [{"name": name, **self._kind(name)} for name in self.rows.column_names]

    def about(self, file: int) -> dict[str, str]:
        values = {name: self._texts[name][file].as_py() for name in self.rows.column_names}
        return {name: value for name, value in values.items() if value}

    def passing(self, test: str, name: str, text: str) -> Bools:
        """Which files pass one of the `TESTS`. One with no value passes none."""
        if name not in self.rows.column_names:
            raise unknown("catalogue field", name, self.rows.column_names)
        if test == "is":
            passes = pc.equal(self._texts[name], text)
        elif test == "has":
            passes = pc.match_substring(self._texts[name], text, ignore_case=True)
        else:
            compare = pc.greater_equal if test == "from" else pc.less_equal
            passes = compare(*self._comparable(name, text))
        return np.asarray(passes.fill_null(False))

    def _comparable(self, name: str, text: str) -> tuple[pa.ChunkedArray, float | str]:
        """Dates are compared as far as they are written, so `to 2020` takes in all of that year."""
        if not _is_number(self.rows[name].type):
            return pc.utf8_slice_codeunits(self._texts[name], 0, len(text)), text
        if pd.isna(number := pd.to_numeric(text, errors="coerce")):
            raise InputError(f"{name} holds numbers, and {text[:40]!r} is not one.")
        return self.rows[name].cast(pa.float64(), safe=False), float(number)

    def _kind(self, name: str) -> dict[str, Any]:
        kind = self.rows[name].type
        if _is_number(kind) or pa.types.is_temporal(kind):
            return {"kind": "number" if _is_number(kind) else "date"}
        choices = self._texts[name].drop_null().unique()
        if len(choices) > _MOST_CHOICES:
            return {"kind": "text"}
        return {"kind": "choice", "choices": sorted(choices.to_pylist())}

    @cached_property
    def _texts(self) -> dict[str, pa.ChunkedArray]:
        return {name: self.rows[name].cast(pa.string()) for name in self.rows.column_names}


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
