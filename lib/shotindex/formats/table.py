"""A table that somebody handed in, and errors that point into it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from shotindex.arrays import Array
from shotindex.errors import InputError
from shotindex.formats.cells import as_text, folded, unguard_formula

# Each column's name, and the other headings that people give it.
Columns = Mapping[str, Sequence[str]]

PLACE_COLUMNS: Columns = {
    "media": ("file", "filename", "path", "video", "image"),
    "shot_id": (),
    "start_s": ("start_seconds", "start_sec", "start_time_seconds", "start_time", "start"),
    "end_s": ("end_seconds", "end_sec", "end_time_seconds", "end_time", "end"),
}

_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+")
_THOUSAND_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def heading_key(heading: object) -> str:
    """A heading without case or punctuation, so that "Start (s)" is "start_s"."""
    return re.sub(r"[\W_]", "", folded(str(heading)))


def columns_by_key(columns: Columns) -> dict[str, str]:
    return {heading_key(each): name for name in columns for each in (name, *columns[name])}


@dataclass(frozen=True, eq=False)
class Table:
    """cells: the known columns, unparsed, indexed by their row in the file.

    ignored: the other headings. guarded: whether text may carry a spreadsheet's apostrophe.
    """

    name: str
    cells: pd.DataFrame
    ignored: Sequence[str] = ()
    guarded: bool = False

    @classmethod
    def of(cls, name: str, body: pd.DataFrame, columns: Columns, guarded: bool = False) -> "Table":
        """Pick the known columns of `body`, and drop the rows in which all of them are empty."""
        places = _find_columns(name, list(body.columns), columns)
        cells = body.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        others = [str(each) for at, each in enumerate(body.columns) if at not in places.values()]
        blank = cls(name, cells)
        for column in cells:
            empty = blank.parse(column, lambda text: not text, bool)
            blank = cls(name, blank.cells[empty])
        return cls(name, cells.drop(blank.cells.index), others, guarded)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def parse(self, column: str, parser: Callable[[str], Any], dtype: type = object) -> Array:
        """Each row's value. The parser sees each distinct text once; a missing column is empty."""
        if column not in self:
            return np.full(len(self.cells), parser(""), dtype)
        return self._parse(column, *self._distinct(column), parser, dtype)

    def numbers(self, column: str, parser: Callable[[str], float]) -> Array:
        """Like `parse`. Where other cells show a decimal comma, so does 1,234 but 1.234 may not."""
        if column not in self:
            return self.parse(column, parser, float)

        def with_decimal_comma(text: str) -> float:
            if not _THOUSAND_OR_DECIMAL.fullmatch(text):
                return parser(text)
            if "." in text:
                raise ValueError("Other rows have a decimal comma. Use one style, without groups.")
            return parser(text.replace(",", "."))

        codes, texts = self._distinct(column)
        comma = any("," in text and _DECIMAL_COMMA.fullmatch(text) for text in texts)
        return self._parse(column, codes, texts, with_decimal_comma if comma else parser, float)

    def check_spelling(self, columns: Iterable[str]) -> None:
        """Refuse an ignored heading that is nearly the name of one of these columns."""
        absent = {heading_key(column): column for column in columns if column not in self}
        for heading in self.ignored:
            for key in get_close_matches(heading_key(heading), absent, n=1, cutoff=0.8):
                raise InputError(
                    f"{self.name}: the column {heading!r} is not known. "
                    f"Did you mean {absent[key]}? If not, remove it."
                )

    def refuse(self, wrong: Array, problem: str) -> None:
        """Raise for the first of the rows that are marked wrong, if there is one."""
        if not wrong.any():
            return
        rows = self.cells[wrong]
        more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        filled = ", ".join(filter(None, map(as_text, rows.iloc[0].dropna())))
        quote = f" The row has {filled[:120]!r}." if rows.shape[1] > 1 else ""
        raise InputError(f"{self.name}, row {rows.index[0]}{more}: {problem}{quote}")

    def _distinct(self, column: str) -> tuple[Array, list[str]]:
        try:
            codes, values = pd.factorize(self.cells[column], use_na_sentinel=False)
        except TypeError:
            raise InputError(f"{self.name}: {column} holds lists. Give one value a row.") from None
        texts = [
            "" if missing else as_text(value)
            for value, missing in zip(values.tolist(), values.isna().tolist(), strict=True)
        ]
        return codes, list(map(unguard_formula, texts)) if self.guarded else texts

    def _parse(
        self, column: str, codes: Array, texts: list[str], parser: Callable[[str], Any], dtype: type
    ) -> Array:
        values = []
        for code, text in enumerate(texts):
            try:
                values.append(parser(text))
            except ValueError as fix:
                found = repr(text[:80]) if text else "empty"
                self.refuse(codes == code, f"{column} is {found}. {fix}")
        return np.array(values, dtype)[codes]


def _find_columns(name: str, headings: list[object], columns: Columns) -> dict[str, int]:
    """Each known column's place. Its own name wins over its other headings."""
    keys = [heading_key(each) for each in headings]
    places = {}
    for column, others in columns.items():
        for key in map(heading_key, (column, *others)):
            if keys.count(key) > 1:
                raise InputError(f"{name}: two columns are headed {column}. Remove one.")
            if key in keys:
                places[column] = keys.index(key)
                break
    return places
