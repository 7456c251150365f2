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

from shotindex.formats.exports.spreadsheets import write_csv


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


def print_figures(figures: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(figures), indent=2))
        return
    name = "infAP" if figures["method"] == "inferred" else "AP"
    name += f"@{figures['depth']}" if figures["depth"] else ""
    name += " (cross-validated)" if figures["method"] == "cross-validation" else ""
    rows = [
        [concept, each["ap"], each["positives"]] for concept, each in figures["concepts"].items()
    ]
    _print_table(["concept", name, "positives"], [*rows, ["MAP", figures["map"], ""]])
    if len(views := figures.get("views", {})) > 1:
        rows = [
            *views.items(),
            ["best view", figures["best_view"]],
            ["predicted fusion", figures["map"]],
        ]
        rows += [["oracle fusion (upper bound)", figures["oracle"]]] if "oracle" in figures else []
        print()
        _print_table(["view", "MAP"], rows)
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
            return map(convert, column.to_pylist(maps_as_pydicts="lossy"))
        return column.to_pylist()

    return zip(*map(values, chunk.columns), strict=True)


def _print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    numeric = [isinstance(value, int | float | np.number) for value in (rows or [header])[0]]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print(
            "  ".join(
                f"{cell:{'>' if right else '<'}{width}}" for cell, width, right in cells
            ).rstrip()
        )


def _cell(value: Any) -> str:
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if (value := _plain(value)) is None:
        return "NULL"
    text = f"{value:.4f}" if isinstance(value, float) else str(value)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)  # users' text must not steer the terminal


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
