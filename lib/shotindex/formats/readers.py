"""CSV, TSV, workbooks, Parquet, JSON Lines and DataFrames, each read as a Table."""

import csv
import io
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.files import is_folder, read_bytes, read_text
from shotindex.formats.headings import HEADER_WITHIN, MAX_COLUMNS, Headings
from shotindex.formats.json_tables import read_json
from shotindex.formats.table import Table
from shotindex.formats.workbooks import read_workbook

Source: TypeAlias = str | Path | pd.DataFrame

SEPARATORS = ";,\t|"  # under a lone heading the first is taken, so that 2,5 is one number
SPARE_COLUMNS = 3


def source_name(source: Source) -> str:
    return "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def source_folder(source: Source) -> str:
    """Where its relative paths start."""
    if isinstance(source, pd.DataFrame):
        return "."
    return str(source) if is_folder(source) else posixpath.dirname(source)


def suffix(source: str | Path) -> str:
    return PurePosixPath(source).suffix.lower()


def read_table(source: Source, headings: Headings) -> Table:
    """The columns that we know, with rows numbered from 1 as a spreadsheet or editor shows them."""
    if isinstance(source, pd.DataFrame):
        return _numbered(source_name(source), source, headings)
    if reader := READERS.get(suffix(source)):
        return reader(str(source), headings)
    return read_delimited(str(source), read_text(source), headings)


def read_parquet(name: str, headings: Headings, parts: Sequence[str] = ()) -> Table:
    """One file, or a folder with these parts."""
    import pyarrow.parquet as pq

    try:
        files = [f"{name}/{part}" for part in parts] or [name]
        tables = [pq.ParquetFile(pa.BufferReader(read_bytes(file))).read() for file in files]
        body = pa.concat_tables(tables).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{name} is not readable Parquet ({error!s:.100}). Write it again."
        ) from None
    return _numbered(name, body, headings)


def read_delimited(name: str, text: str, headings: Headings) -> Table:
    """Each of the first lines is tried as the header, under each usual separator."""
    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    tries = [(at, separator) for at in range(len(lines)) for separator in SEPARATORS]
    rows = [
        next(csv.reader([lines[at][:50_000]], delimiter=separator, skipinitialspace=True))
        for at, separator in tries
    ]
    best = headings.find_header(rows)
    if best is None:
        raise headings.no_header(name, rows)
    at, separator = tries[best]
    body = _split(name, text.split("\n", at)[-1], separator, rows[best], at)
    return Table.of(name, body, headings, guarded=True)


def _split(name: str, text: str, separator: str, header: list[str], skipped: int) -> pd.DataFrame:
    """The rows under the header, which is the first line of `text`."""
    fix = "Put quotes round a value that holds the separator, and close every quote."
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns. Keep those that are needed.")
    try:
        rows = pd.read_csv(
            io.BytesIO(f"{text}\n".encode()),  # pandas 1.5 refuses a header with no row under it
            sep=separator,
            names=range(len(header) + SPARE_COLUMNS),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        place = re.search(r"(line|row) (\d+)", str(error))  # pandas counts "rows" from 0
        where = f", row {int(place[2]) + skipped + (place[1] == 'row')}" if place else ""
        raise InputError(f"{name}{where}: the cells do not fit the header. {fix}") from None
    rows = rows.set_axis(pd.RangeIndex(len(rows)) + skipped + 1).iloc[1:]
    spill = (rows.iloc[:, len(header) :].to_numpy() != "").any(axis=1)
    Table(name, rows).refuse(spill, f"there are more cells than headings. {fix}")
    return rows.iloc[:, : len(header)].set_axis(header, axis=1)


def _numbered(name: str, body: pd.DataFrame, headings: Headings) -> Table:
    return Table.of(name, body.set_axis(pd.RangeIndex(1, len(body) + 1)), headings)


# A file with any other extension is delimited text.
READERS: dict[str, Callable[[str, Headings], Table]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    ".parquet": read_parquet,
}
