"""Results on standard output: aligned text for people, CSV and JSON for programs."""

import base64
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from shotindex.formats.exports.spreadsheets import write_csv


def print_rows(chunks: Iterable[pd.DataFrame], form: str) -> None:
    """`form` is table, csv or json. A table is aligned a chunk at a time."""
    if form == "csv":
        write_csv(chunks, sys.stdout)
    elif form == "json":
        rows = (dict(zip(chunk, row, strict=True)) for chunk in chunks for row in _rows(chunk))
        print("[", end="")
        for number, row in enumerate(rows):
            print(",\n" * bool(number) + json.dumps(_plain(row)), end="")
        print("]")
    else:
        for chunk in chunks:
            _print_table(list(chunk), list(_rows(chunk)))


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


def _rows(chunk: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_numpy() for _, column in chunk.items()), strict=True)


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
    if isinstance(value, bytes | bytearray):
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
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Mapping():
            return {str(key): _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
    return float(value) if isinstance(value, Decimal) else str(value)
