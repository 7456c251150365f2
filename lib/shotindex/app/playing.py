"""Getting a file to a browser: as it is if the browser can play it, and else as short clips."""

import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av

from shotindex.app.cache import Cache
from shotindex.app.footage import NotFoundError
from shotindex.errors import InputError
from shotindex.media.clips import stream_clip
from shotindex.media.cuts import Cut
from shotindex.media.outcomes import UnreadableError, explain
from shotindex.media.reader import read_media
from shotindex.media.records import Picture
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import open_source
from shotindex.store.identity import READ, digest

LONGEST_CLIP_S = 60
_KEPT_CLIPS = 300
_PIECE = 1 << 18
_PLAYABLE = {
    ("mov", "video/mp4"): ({"h264", "vp9", "av1"}, {"aac", "mp3", "opus"}),
    ("matroska", "video/webm"): ({"vp8", "vp9", "av1"}, {"opus", "vorbis"}),
}
"""Codecs of picture and sound, by container."""


def opened(file: Any) -> BinaryIO:
    """file: a row of `files`. Only the very footage that was ingested is served."""
    if file.status not in READ:
        raise NotFoundError(f"It was not read. {file.reason or 'It waits for `ingest`'}.")
    if file.in_table:
        raise NotFoundError("It came from a table of pictures, so only its keyframe is kept.")
    try:
        source = open_source(file.media)
    except (OSError, ValueError, ImportError) as error:
        raise NotFoundError(
            f"The source cannot be opened: {explain(error)}. If it has moved, ingest it again."
        ) from None
    if source.seek(0, os.SEEK_END) != file.bytes:
        source.close()
        raise NotFoundError("The source has changed since it was ingested. Ingest it again.")
    source.seek(0)
    return source


def playback(file: Any) -> dict[str, Any]:
    """`how` to show a file: source (of that `type`), clips, still, or keyframes for a `reason`."""
    try:
        with opened(file) as source:
            if not file.duration_s:
                return {"how": "still"}
            kind = _playable_type(source)
    except NotFoundError as error:
        return {"how": "keyframes", "reason": str(error)}
    return {"how": "source", "type": kind} if kind else {"how": "clips"}


def _playable_type(source: BinaryIO) -> str | None:
    try:
        with av.open(source, "r") as container:
            video, sound = container.streams.video, container.streams.audio
            for (name, kind), (pictures, sounds) in _PLAYABLE.items():
                if (
                    container.format.name.startswith(name)
                    and len(video) == 1
                    and _codec(video[0]) in pictures
                    and video[0].cctx.pix_fmt in ("yuv420p", "yuvj420p")
                    and all(_codec(track) in sounds for track in sound)
                ):
                    return kind
    except (av.FFmpegError, OSError):  # making a clip will say what is wrong
        pass
    return None


def _codec(stream: Any) -> str | None:
    return stream.cctx and stream.cctx.codec.canonical_name


def byte_range(header: str, size: int) -> range | None:
    """What a Range header asks for, which is empty if it lies outside. None means all."""
    asked = re.fullmatch(r"bytes=(\d{0,18})-(\d{0,18})", header.strip())
    if not asked or not any(asked.groups()):
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def pieces(source: BinaryIO, wanted: range) -> Iterator[bytes]:
    with source:
        source.seek(wanted.start)
        for start in wanted[::_PIECE]:
            yield source.read(min(_PIECE, wanted.stop - start))


def large_still(file: Any) -> bytes:
    opened(file).close()
    settings = IngestSettings.model_validate({"longest_side": 1600})
    for record in read_media(file.media, settings) if not file.duration_s else ():
        if isinstance(record, Picture):
            return record.jpeg
    raise NotFoundError("It cannot be read as a picture.")


def clip(cache: Cache, file: Any, start_s: float, end_s: float) -> tuple[Path, Iterator[bytes]]:
    """Where the clip is kept, and its bytes as they are made, which put it there once all are."""
    if not 0 <= end_s - start_s <= LONGEST_CLIP_S:
        raise InputError(f"A clip lasts from 0 to {LONGEST_CLIP_S} s. Export longer ones.")
    path = cache.folder / "clips" / f"{digest([file.fingerprint, start_s, end_s])}.mp4"

    def make() -> Iterator[bytes]:
        opened(file).close()
        made = []
        try:
            for piece in stream_clip(Cut(file.media, start_s, end_s, file.duration_s, file.bytes)):
                made.append(piece)
                yield piece
        except UnreadableError as error:
            raise NotFoundError(f"No clip can be made of this. {error}.") from None
        draft = cache.recent("clips", _KEPT_CLIPS) / secrets.token_hex(8)
        draft.write_bytes(b"".join(made))
        draft.replace(path)

    return path, make()
