"""WebVTT: a track for each video, which names the concepts while they are on screen."""

import hashlib
import html
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from shotindex.errors import InputError, ShotIndexError
from shotindex.formats.exports.outputs import (
    FileNames,
    caption,
    each_record,
    one_line,
    safe_stem,
    write_files,
)
from shotindex.messages import counted, say

_SEAL_START = "\nNOTE Written by shotindex, checksum "


def export_vtt(chunks: Iterable[pa.Table], target: Path, index: str = "") -> list[Path]:
    """Fill the folder `target`, or write one video's track to `target` if it ends in .vtt.

    A still has no time to put a cue at, and is left out. Tracks that an earlier export of the
    same `index` left there are deleted, unless someone has edited or renamed them.
    """
    segments = (row for row in each_record(chunks) if row.end_s > row.start_s)
    tracks = {media: _track(media, cues) for media, cues in groupby(segments, attrgetter("media"))}
    one_file = target.suffix.lower() == ".vtt"
    if one_file and len(tracks) > 1:
        raise InputError(
            f"{target} can hold one video's track, and there are {len(tracks):,}. Name a folder."
        )
    paths = [target] * len(tracks) if one_file else _paths(tracks, target)
    written = write_files(
        (path, track + _seal(track, path, index))
        for path, track in zip(paths, tracks.values(), strict=True)
    )
    _delete_stale([target] if one_file else target.glob("*.vtt"), written, index)
    return written


def _seal(track: str, path: Path, index: str) -> str:
    """A last note, which only fits this text under this name from this index."""
    name = unicodedata.normalize("NFC", path.name).casefold()
    sealed = "\0".join([index, name, track]).encode(errors="replace")
    return f"{_SEAL_START}{hashlib.sha256(sealed).hexdigest()[:16]}\n"


def _is_ours(path: Path, index: str) -> bool:
    try:
        text = path.read_bytes().decode() if path.is_file() and not path.is_symlink() else ""
    except (OSError, UnicodeDecodeError):
        return False
    track = text.rpartition(_SEAL_START)[0]
    return text == track + _seal(track, path, index)


def _delete_stale(present: Iterable[Path], written: Collection[Path], index: str) -> None:
    fresh = {path.stat().st_ino for path in written}  # the disk may spell a name in its own way
    stale = [each for each in present if _is_ours(each, index) and each.stat().st_ino not in fresh]
    for path in stale:
        try:
            path.unlink()
        except OSError as error:
            raise ShotIndexError(f"{path} is out of date. Deleting it failed: {error}") from error
    if stale:
        say(f"Deleted {counted(len(stale), 'track')} of an earlier export, now out of date.")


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
    return "\n\n".join(["WEBVTT", f"NOTE {_text(media)}", *map(_cue, segments)]) + "\n"


def _cue(segment: Any) -> str:
    """Segments count from the first frame, and players from the start of the sound."""
    offset_s = segment.video_offset_s or 0.0
    start, end = (_timestamp(each + offset_s) for each in (segment.start_s, segment.end_s))
    return f"{start} --> {end}\n{_text(caption(segment))}"


def _text(text: str) -> str:
    return html.escape(one_line(text), quote=False)


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
