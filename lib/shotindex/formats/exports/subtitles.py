"""WebVTT: a track for each video, which names the concepts while they are on screen."""

import html
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.exports.outputs import FileNames, each_row, one_line, safe_stem, write_files


def export_vtt(chunks: Iterable[pa.Table], target: Path) -> list[Path]:
    """Fill the folder `target`, or write one video's track to `target` if it ends in .vtt.

    A still has no time to put a cue at, and is left out.
    """
    segments = (row for row in each_row(chunks) if row.end_s > row.start_s)
    tracks = {media: _track(media, cues) for media, cues in groupby(segments, attrgetter("media"))}
    if target.suffix.lower() != ".vtt":
        return write_files(zip(_paths(tracks, target), tracks.values(), strict=True))
    if len(tracks) > 1:
        raise InputError(
            f"{target} can hold one video's track, and there are {len(tracks):,}. Name a folder."
        )
    return write_files((target, track) for track in tracks.values())


def _paths(videos: Collection[str], folder: Path) -> list[Path]:
    """news.mp4 gives news.vtt, which players load by themselves, or 2019_news.mp4.vtt if shared."""
    paths = [PurePosixPath(video) for video in videos]
    stems = [safe_stem(path.stem).casefold() for path in paths]
    uses = Counter(stems)
    names = FileNames(folder, ".vtt")
    return [
        names.take(path.stem if uses[stem] == 1 else f"{path.parent.name}_{path.name}")
        for path, stem in zip(paths, stems, strict=True)
    ]


def _track(media: str, segments: Iterable[Any]) -> str:
    cues = (
        f"{_timestamp(each.start_s)} --> {_timestamp(each.end_s)}\n"
        f"{_text(each.concept)} ({each.probability:.0%})"
        for each in segments
    )
    return "\n\n".join(["WEBVTT", f"NOTE {_text(media)}", *cues]) + "\n"


def _text(text: str) -> str:
    return html.escape(one_line(text), quote=False)


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
