"""CSV, TSV, workbooks, Parquet, JSON Lines and DataFrames, each read as a Table."""

import csv
import io
import json
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.files import read_bytes, read_text
from shotindex.formats.table import Columns, Table, columns_by_key, heading_key

Source: TypeAlias = str | Path | pd.DataFrame

HEADER_WITHIN = 50
MAX_COLUMNS = 1000
SPARE_COLUMNS = 3


def source_name(source: Source) -> str:
    return "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def suffix(source: str | Path) -> str:
    return PurePosixPath(source).suffix.lower()


def read_table(source: Source, columns: Columns) -> Table:
    """The columns that we know, with rows numbered from 1 as a spreadsheet or editor shows them."""
    if isinstance(source, pd.DataFrame):
        return _numbered(source_name(source), source, columns)
    if reader := READERS.get(suffix(source)):
        return reader(str(source), columns)
    return read_delimited(str(source), read_text(source), columns)


def read_parquet(name: str, columns: Columns, parts: Sequence[str] = ()) -> Table:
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
    return _numbered(name, body, columns)


def read_delimited(name: str, text: str, columns: Columns) -> Table:
    """The header is the first line that names two known columns, under any usual separator."""
    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    for at, line in enumerate(lines):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True))
            if _is_header(cells, columns):
                rest = text.split("\n", at)[-1]
                return Table.of(name, _split(name, rest, separator, cells, at), columns, True)
    raise _no_header(name, next((line for line in lines if line.strip()), ""), columns)


def _split(name: str, text: str, separator: str, header: list[str], skipped: int) -> pd.DataFrame:
    """The rows under the header, which is the first line of `text`."""
    fix = "Put quotes round a value that holds the separator, and close every quote."
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns. Keep those that are needed.")
    try:
        rows = pd.read_csv(
            io.BytesIO(text.encode()),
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


def _read_workbook(name: str, columns: Columns) -> Table:
    """The one sheet that has a header."""
    sheets = _sheets(name)
    tables = {}
    for title, rows in sheets.items():
        headers = (at for at, row in enumerate(rows[:HEADER_WITHIN]) if _is_header(row, columns))
        if (at := next(headers, None)) is not None:
            body = pd.DataFrame(rows[at:], range(at + 1, len(rows) + 1), dtype=object)
            tables[title] = body.iloc[1:].set_axis(body.iloc[0].tolist(), axis=1)
    if len(tables) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(map(repr, tables))} each hold such a table. "
            "Put the rows on one sheet, or save each sheet as a file."
        )
    if not tables:
        first = next((row for rows in sheets.values() for row in rows if any(row)), ())
        raise _no_header(name, ",".join(str(cell) for cell in first if cell), columns)
    return Table.of(name, tables.popitem()[1], columns)


def _sheets(name: str) -> dict[str, list[tuple[object, ...]]]:
    """Read by openpyxl, since faster readers give an empty cell for an error such as #N/A."""
    import openpyxl

    file = io.BytesIO(read_bytes(name))
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other things not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size
            return {
                sheet.title: [row[:MAX_COLUMNS] for row in sheet.values]
                for sheet in book.worksheets
            }
    except Exception as error:  # a damaged workbook raises errors of a dozen kinds
        raise InputError(
            f"{name} is not a readable workbook ({error!s:.100}). Save it as .xlsx or as CSV."
        ) from None


def _read_json(name: str, columns: Columns) -> Table:
    """An object a line, or one array of objects. Numbers keep their text, so 1.10 can be a name."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    fix = "Write one JSON object a line."
    text = read_text(name)
    records, row = {}, 1
    try:
        if re.match(r"\s*\[", text):
            records = dict(enumerate(decode(text), 1))
        else:
            for row, line in enumerate(text.split("\n"), 1):
                if line.strip():
                    records[row] = decode(line)
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 30, 0) : error.pos + 30]
        raise InputError(
            f"{name}, line {row + error.lineno - 1}: this is not JSON, near {near!r}. {fix}"
        ) from None
    except RecursionError:
        raise InputError(f"{name}, line {row}: the JSON is nested too deeply. {fix}") from None
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {row}: found {str(record)[:80]!r}. {fix}")
    return Table.of(name, pd.DataFrame(list(records.values()), list(records)), columns)


def _numbered(name: str, body: pd.DataFrame, columns: Columns) -> Table:
    return Table.of(name, body.set_axis(pd.RangeIndex(1, len(body) + 1)), columns)


def _is_header(cells: Sequence[object], columns: Columns) -> bool:
    known = columns_by_key(columns)
    return len({known[key] for key in map(heading_key, cells) if key in known}) >= 2


def _no_header(name: str, first_line: str, columns: Columns) -> InputError:
    found = f"starts with {first_line[:80]!r}" if first_line else "is empty"
    return InputError(
        f"{name} has no header row: it {found}. Name its columns, from {', '.join(columns)}."
    )


# A file with any other extension is delimited text.
READERS: dict[str, Callable[[str, Columns], Table]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    ".parquet": read_parquet,
}
