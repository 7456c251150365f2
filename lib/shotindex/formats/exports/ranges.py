"""Exporting any table of `media`, `start_s` and `end_s`, such as a query's result."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.exports import export

RangeKind = Literal["csv", "edl", "otio", "mp4"]
RANGE = ["media", "start_s", "end_s"]
CAPTION = ["concept", "probability", "judged"]
OF_FILES = ["media", "frame_rate", "start_timecode", "duration_s", "bytes"]


def export_ranges(
    kind: RangeKind, ranges: pd.DataFrame, files: pd.DataFrame, target: Path, handles_s: float = 0
) -> list[Path]:
    """Write the ranges in their order, and return the files written.

    csv keeps every column. The other kinds take the CAPTION columns that there are.
    `files` has the columns OF_FILES of that table.
    """
    if kind != "csv":
        ranges = _checked(ranges[[name for name in RANGE + CAPTION if name in ranges]], files)
    return export(kind, [pa.table(ranges.reset_index(drop=True))], target, handles_s=handles_s)


def _checked(ranges: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """With their files' columns."""
    times = {name: pd.to_numeric(ranges[name], errors="coerce").astype(float) for name in RANGE[1:]}
    rows = ranges.assign(**times).merge(files[OF_FILES], on="media", how="left", indicator="found")
    start_s, end_s, duration_s = rows["start_s"], rows["end_s"], rows["duration_s"].astype(float)
    faults = {
        "is not a file of this index. Take `media` from its tables": rows.pop("found") != "both",
        "could not be read, so it has no footage. See `failures`": duration_s.isna(),
        "needs numbers of seconds under start_s and end_s": ~np.isfinite(start_s + end_s),
        "ends before it starts": end_s < start_s,
        "lies outside the file": (end_s < 0) | ((start_s >= duration_s) & (duration_s > 0)),
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            at = int(is_faulty.argmax())
            media, start, end = ranges[RANGE].iloc[at]
            raise InputError(f"Row {at + 1} ({media}, from {start} to {end}) {fault}.")
    return rows
