"""Scores and segments as files for other programs.

The formats that read video are imported when used, so that printing CSV does not wait for them.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pyarrow as pa

from shotindex.formats.exports.outputs import replacing
from shotindex.formats.exports.runs import write_run
from shotindex.formats.exports.spreadsheets import write_csv
from shotindex.formats.exports.subtitles import export_vtt

__all__ = ["Kind", "export", "replacing", "write_csv"]

Kind = Literal["csv", "vtt", "edl", "otio", "mp4", "trec"]

STREAMS = {"csv": write_csv, "trec": write_run}


def export(
    kind: Kind, rows: Iterable[pa.Table], target: Path, index: str = "", handles_s: float = 0
) -> list[Path]:
    """Write rows that arrive in chunks, and return the files written. None is left half done.

    csv takes any columns. trec takes model, concept, shot_id and score, ranked within concept.
    The others take media, start_s, end_s, frame_rate, start_timecode and `outputs.OPTIONAL`, and
    write no file if there are no rows. vtt needs them in order of media and time, and deletes the
    stale tracks of the `index`.
    """
    if kind == "vtt":
        return export_vtt(rows, target, index)
    if kind == "edl":
        from shotindex.formats.exports.edit_lists import export_edl

        return export_edl(rows, target, handles_s)
    if kind == "otio":
        from shotindex.formats.exports.timelines import export_otio

        return export_otio(rows, target, handles_s)
    if kind == "mp4":
        from shotindex.formats.exports.clips import export_mp4

        return export_mp4(rows, target, handles_s)
    with replacing(target) as stream:
        STREAMS[kind](rows, stream)
    return [target]
