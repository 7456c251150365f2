"""Giving a column of a person's table the type that all of its cells have."""

import math
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, time
from typing import Literal

import numpy as np
import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats import cells
from shotindex.formats.table import Table
from shotindex.messages import say

DateOrder = Literal["dmy", "mdy"]

_FLAGS = dict.fromkeys(("true", "yes", "y"), True) | dict.fromkeys(("false", "no", "n"), False)
_CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+|\+.*")  # a number would lose some of these characters
_COMMAS_GROUP = re.compile(r"-?\d{1,3},\d{3}[,.]\d[\d,.]*")
_CLOCK = r"(?:[ T,]+(?P<clock>\d\d?:\d\d.*))?"
_YEAR_FIRST = re.compile(rf"(?P<y>\d{{4}})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?){_CLOCK}")
_YEAR_LAST = re.compile(rf"(?P<d>\d\d?)([-/.]) ?(?P<m>\d\d?)\2 ?(?P<y>\d{{4}}){_CLOCK}")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_LARGEST_WHOLE = 2**53


def typed(table: Table, column: str, dates: DateOrder | None) -> pa.Array:
    """Booleans, whole numbers, numbers, dates or times if every cell is one; otherwise text."""
    texts = table.parse(column, _as_typed)
    filled = {text for text in set(texts) if not _is_blank(text)}
    for kind, fits, convert in _KINDS:
        misfits = {text for text in filled if not fits(text)}
        if filled and not misfits:
            return convert(table, column, filled, dates)
        if len(misfits) < len(filled) / 2:
            at = next(at for at, text in enumerate(texts) if text in misfits)
            row, found = table.cells.index[at], texts[at][:40]
            say(f"{column!r} is read as text, since {found!r} in row {row} is not {kind}.")
            break
    return pa.array(texts, pa.string(), mask=texts == "")


def _as_typed(text: str) -> str:
    """Spelt as a keyboard gives it, so that a condition finds it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _is_blank(text: str) -> bool:
    return cells.is_missing(text) or text in ("-", "#N/A")


def _is_number(text: str) -> bool:
    if _CODE.fullmatch(text):
        return False
    try:
        cells.number(text)
    except ValueError:
        return bool(re.fullmatch(r"[1-9]\d{0,2},\d{3}", text))  # `Table.numbers` asks which
    return True


def _is_date(text: str) -> bool:
    return bool(_moment(text, "dmy") or _moment(text, "mdy"))


def _flags(table: Table, column: str, *_: object) -> pa.Array:
    return pa.array(table.parse(column, lambda text: _FLAGS.get(text.lower())), pa.bool_())


def _numbers(table: Table, column: str, filled: set[str], *_: object) -> pa.Array:
    commas_group = any(map(_COMMAS_GROUP.fullmatch, filled))

    def parse(text: str) -> float:
        if _is_blank(text):
            return math.nan
        return cells.number(re.sub(r",(?=\d{3})", "", text) if commas_group else text)

    values = table.numbers(column, parse)
    known = values[~np.isnan(values)]
    are_whole = np.all((known == known.round()) & (np.abs(known) < _LARGEST_WHOLE))
    return pa.array(values, from_pandas=True).cast(pa.int64() if are_whole else pa.float64())


def _dates(table: Table, column: str, filled: set[str], order: DateOrder | None) -> pa.Array:
    order = order or _date_order(table, column, filled)

    def parse(text: str) -> datetime | None:
        if not _is_blank(text) and not _moment(text, order):
            raise ValueError(f"That is no date in the order {order}. Write dates as 2020-12-31.")
        return _moment(text, order)

    moments = table.parse(column, parse)
    if any(each and each.time() != time() for each in moments):
        return pa.array(moments, pa.timestamp("us", "UTC"))
    return pa.array([each and each.date() for each in moments], pa.date32())


def _date_order(table: Table, column: str, filled: set[str]) -> DateOrder:
    """As a day past the 12th shows. With dots, the day always comes first."""
    unclear = sorted(text for text in filled if _moment(text, "dmy") != _moment(text, "mdy"))
    if any(not _moment(text, "dmy") for text in unclear):
        return "mdy"
    if not unclear or any("." in text[:3] or not _moment(text, "mdy") for text in unclear):
        return "dmy"
    raise InputError(
        f"{table.name}: under {column!r}, {unclear[0]!r} may have the day or the month first. "
        "Add --dates dmy or --dates mdy."
    )


def _moment(text: str, order: DateOrder) -> datetime | None:
    """A time without a zone is taken as UTC."""
    found = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if not found:
        return _with_month_name(text)
    year, month, day = map(int, found.group("y", "m", "d"))
    if found.re is _YEAR_LAST and order == "mdy":
        month, day = day, month
    clock = re.sub(r"^\d:", r"0\g<0>", found["clock"] or "00:00")
    try:
        moment = datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{clock}")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _with_month_name(text: str) -> datetime | None:
    words = re.split(r"[-,. ]+", text[:40])
    for form in _MONTH_NAMED if len(words) == 3 and words[2].isdecimal() else ():
        try:
            return datetime.strptime(" ".join(words), form).replace(tzinfo=UTC)
        except ValueError:
            continue
    return None


_KINDS: list[tuple[str, Callable[[str], bool], Callable[..., pa.Array]]] = [
    ("yes or no", lambda text: text.lower() in _FLAGS, _flags),
    ("a number", _is_number, _numbers),
    ("a date", _is_date, _dates),
]
