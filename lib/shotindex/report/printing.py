"""Results on standard output: aligned text for people, CSV and JSON for programs."""

import base64
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from shotindex.batches import python_values
from shotindex.formats.exports.spreadsheets import write_csv

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""What would steer a terminal, break a line or reverse the text after it."""


def print_rows(chunks: Iterable[pa.Table], form: str) -> None:
    """`form` is table, csv or json. A table is aligned a chunk at a time."""
    if form == "csv":
        write_csv(chunks, sys.stdout)
    elif form == "json":
        lines = (
            json.dumps(dict(zip(names, row, strict=True)))
            for chunk in chunks
            for names in [_distinct(chunk.column_names)]
            for row in _rows(chunk, _plain)
        )
        sys.stdout.write("[")
        sys.stdout.writelines(",\n" * bool(at) + line for at, line in enumerate(lines))
        print("]")
    else:
        for chunk in chunks:
            _print_table(chunk.column_names, list(_rows(chunk, lambda value: value)))


def print_figures(figures: Mapping[str, Any], as_json: bool, with_views: bool = True) -> None:
    if as_json:
        print(json.dumps(_plain(figures), indent=2))
        return
    if segments := figures.get("segments"):
        _print_table(["concept", "segments"], [*map(list, segments.items())], "none")
        if figures["map"] is None:
            return
        print()
    name = "infAP" if figures["method"] == "inferred" else "AP"
    name += f"@{figures['depth']}" if figures["depth"] else ""
    name += " (cross-validated)" if figures["method"] == "cross-validation" else ""
    rows = [
        [concept, each["ap"], each["positives"]] for concept, each in figures["concepts"].items()
    ]
    _print_table(["concept", name, "positives"], [*rows, ["MAP", figures["map"], ""]], "none")
    if with_views and len(views := figures.get("views", {})) > 1:
        rows = [
            *views.items(),
            ["best view", figures["best_view"]],
            ["predicted fusion", figures["map"]],
        ]
        rows += [["oracle fusion (upper bound)", figures["oracle"]]] if "oracle" in figures else []
        print()
        _print_table(["view", "MAP"], rows, "none")
    if boxes := figures.get("boxes"):
        rows = [
            ["learnt", boxes["corloc"], boxes["area"]],
            ["whole frame", boxes["whole_corloc"], 1.0],
        ]
        print()
        _print_table(
            ["boxes", "CorLoc", "mean area"], [*rows, ["centred", boxes["centred_corloc"], 0.64]]
        )


def print_estimate(estimate: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(estimate), indent=2))
    else:
        _print_table(
            ["estimate", ""], [[key.replace("_", " "), each] for key, each in estimate.items()]
        )


def _distinct(names: Sequence[str]) -> list[str]:
    """A JSON object keeps one value for a key, so a repeated name gains an underscore."""
    keys: list[str] = []
    for name in names:
        key = name
        while key in keys or (key != name and key in names):
            key += "_"
        keys.append(key)
    return keys


def _rows(chunk: pa.Table, convert: Callable[[Any], Any]) -> Iterator[tuple[Any, ...]]:
    """Python values. Those that JSON cannot hold as they are go through `convert`."""

    def values(column: pa.ChunkedArray) -> Iterable[Any]:
        if pa.types.is_floating(column.type):  # by way of text, so that 0.1 stays 0.1
            column = pc.if_else(pc.is_finite(column), column, None).cast("string").cast("double")
        elif not (pa.types.is_string(column.type) or pa.types.is_integer(column.type)):
            return map(convert, python_values(column))
        return column.to_pylist()

    return zip(*map(values, chunk.columns), strict=True)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Fail as `print` does. By default rich would end the caller's program."""
        raise BrokenPipeError


def _print_table(header: Sequence[str], rows: Sequence[Sequence[Any]], null: str = "NULL") -> None:
    """Columns are as wide as their text, whatever the terminal's width, so nothing is cut.

    Whole lines go to rich, because its `Table` takes a hundred times as long over many rows.
    """
    columns = zip(header, *rows, strict=True)
    title, rule, *body = (
        "  ".join(line).rstrip()
        for line in zip(*(_aligned(each, null) for each in columns), strict=True)
    )
    segments = [
        Segment(title, Style(bold=True)),
        Segment.line(),
        Segment(rule, Style(dim=True)),
        Segment.line(),
        Segment("".join(f"{line}\n" for line in body)),
    ]
    console = _Console(force_terminal=sys.stdout.isatty(), force_jupyter=False)
    console.print(Segments(segments), crop=False)


def _aligned(column: Sequence[Any], null: str) -> list[str]:
    """A heading and its values -> the heading, a rule and the values, all of one width."""
    cells = [_cell(value, null) for value in column]
    widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    widest = max(widths)
    gaps = [" " * (widest - width) for width in widths]
    first_value = next((value for value in column[1:] if value is not None), None)
    if isinstance(first_value, int | float | np.number):
        heading, *values = (gap + cell for gap, cell in zip(gaps, cells, strict=True))
    else:
        heading, *values = (cell + gap for gap, cell in zip(gaps, cells, strict=True))
    return [heading, "-" * widest, *values]


def _cell(value: Any, null: str) -> str:
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if (value := _plain(value)) is None:
        return null
    text = f"{value:.4f}" if isinstance(value, float) else str(value)
    return _CONTROLS.sub(" ", text)


def _plain(value: Any) -> Any:
    """The nearest thing that JSON can hold."""
    match value:
        case float() | np.floating():
            return float(str(value)) if math.isfinite(value) else None
        case np.generic():
            return _plain(value.item())
        case None | str() | int():
            return value
        case bytes():
            return base64.b64encode(value).decode()
        case Mapping():
            return {str(key): _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
    return float(value) if isinstance(value, Decimal) else str(value)
