"""CSV in which no text turns into a formula."""

import base64
import re
from collections.abc import Iterable
from typing import TextIO

import pyarrow as pa
import pyarrow.csv

from shotindex.batches import python_values
from shotindex.formats.cells import guard_formula

_NEEDS_QUOTES = re.compile(r'[",\n]')


def write_csv(chunks: Iterable[pa.Table], stream: TextIO) -> None:
    """Write the first chunk's header and every chunk's rows. Bytes are written in base64."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            stream.write(_lines([pa.chunked_array([[name]]) for name in chunk.column_names]))
        stream.write(_lines(chunk.columns))


def _lines(columns: list[pa.ChunkedArray]) -> str:
    """Arrow quotes either all text or none, so it is asked to only if some cell needs it."""
    written, quoting = [], "none"
    for column in (each.combine_chunks() for each in columns):
        if column.type in (pa.string(), pa.large_string()):
            coded = column.dictionary_encode()
            cells, places = list(map(_cell, coded.dictionary.to_pylist())), coded.indices
        elif pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            cells, places = list(map(_cell, python_values(column))), None
        else:
            written.append(column)
            continue
        texts = pa.array(cells, pa.string())
        written.append(texts if places is None else texts.take(places))
        if _NEEDS_QUOTES.search("".join(filter(None, cells))):
            quoting = "needed"
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.table(written, names=[""] * len(written)), sink, options)
    return str(sink.getvalue(), "utf-8")


def _cell(value: object) -> str | None:
    if value is None:
        return None
    text = base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
    return guard_formula(text.replace("\r\n", "\n").replace("\r", "\n"))
