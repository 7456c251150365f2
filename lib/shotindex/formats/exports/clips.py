"""A folder of MP4 clips.

A broadcast stream with a splice, or video with no container, is decoded from its start, so its late
clips are slow.
"""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from shotindex.errors import InputError, ShotIndexError
from shotindex.formats.exports.outputs import cut_of, drafted, each_record, replacing, safe_stem
from shotindex.formats.exports.spreadsheets import write_csv
from shotindex.media.clips import write_clip
from shotindex.media.locations import local_path
from shotindex.media.outcomes import UnreadableError
from shotindex.messages import counted, say

MAX_CLIPS = 10_000
NOT_CUT = "not-cut.csv"


def export_mp4(chunks: Iterable[pa.Table], target: Path, handles_s: float) -> list[Path]:
    """Fill the folder `target`, or write the only clip to `target` if it ends in .mp4.

    A source that cannot be read stops nothing. Its ranges go to NOT_CUT, with the reason.
    """
    rows = list(each_record(chunks))
    paths = _paths(rows, target)
    if len(rows) > 1:
        say(f"Cutting {counted(len(rows), 'clip')}.")
    written, failures = [], []
    for row, path in zip(rows, paths, strict=True):
        try:
            with drafted(path) as draft:
                write_clip(cut_of(row).with_handles(handles_s), draft)
            written.append(path)
        except UnreadableError as error:
            where = {"media": row.media, "start_s": row.start_s, "end_s": row.end_s}
            failures.append(where | {"reason": str(error)})
    if not failures:
        return written
    first = "{media}: {reason}.".format_map(failures[0])
    if not written:
        raise ShotIndexError(f"No clip could be cut. {first} Restore it, or run `ingest` again.")
    with replacing(target / NOT_CUT) as stream:
        write_csv([pa.Table.from_pylist(failures)], stream)
    say(f"{counted(len(failures), 'clip')} could not be cut: see {target / NOT_CUT}. {first}")
    return [*written, target / NOT_CUT]


def _paths(rows: list[Any], target: Path) -> list[Path]:
    """Such as 007_bus_news_01h02m03s.mp4: in order, with the concept, the source and the time."""
    if len(rows) > MAX_CLIPS:
        raise InputError(
            f"That is {len(rows):,} clips, and one export cuts {MAX_CLIPS:,} at most. "
            "Choose fewer, with --concepts or --query."
        )
    if target.suffix.lower() == ".mp4":
        if len(rows) > 1:
            raise InputError(
                f"{target} can hold one clip, and there are {len(rows):,}. Name a folder."
            )
        if rows and (source := local_path(rows[0].media)) and source.resolve() == target.resolve():
            raise InputError(f"{target} is the source of the clip. Choose another path.")
        return [target] * len(rows)
    paths, digits = [], max(3, len(str(len(rows))))
    for number, row in enumerate(rows, 1):
        minutes, seconds = divmod(int(row.start_s), 60)
        name = safe_stem("_".join(filter(None, [row.concept, PurePosixPath(row.media).stem])))
        time = f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"
        paths.append(target / f"{number:0{digits}}_{name}_{time}.mp4")
    return paths
