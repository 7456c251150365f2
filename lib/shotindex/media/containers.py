"""Opening a video container safely, and choosing the stream to read."""

from types import SimpleNamespace
from typing import BinaryIO, NoReturn, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from shotindex.media.outcomes import NoPictureError, NotMediaError, UnreadableError, explain
from shotindex.media.settings import MAX_FRAME_PIXELS

COVERS = Disposition.attached_pic | Disposition.timed_thumbnails
_MOST_BOXES = 32


def open_container(file: BinaryIO) -> InputContainer:
    """Open by content alone, with no way to reach any other file or address.

    FFmpeg is not told the name, by which it would take a text file for terminal art.
    """
    file.seek(0)
    nameless = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    try:
        return av.open(
            cast(BinaryIO, nameless),
            "r",
            container_options={"protocol_whitelist": "none"},
            options={"max_pixels": str(MAX_FRAME_PIXELS), "threads": "1"},
            io_open=_refuse,
        )
    except av.FFmpegError as error:
        raise NotMediaError(explain(error)) from error


def main_stream(container: InputContainer, pid: int | None = None) -> av.VideoStream:
    """The video stream with this PID if there is one, else the largest that is not cover art."""
    streams = [each for each in container.streams.video if not each.disposition & COVERS]
    if not streams or container.format.name == "svg_pipe":
        if container.streams.audio:
            raise NoPictureError("It has sound but no video")
        raise NotMediaError("It has no video stream")
    if not (decodable := [each for each in streams if each.cctx is not None]):
        raise UnreadableError("There is no decoder for its video codec")
    return max(
        decodable,
        key=lambda each: (each.id == pid, each.frames != 1, each.cctx.width * each.cctx.height),
    )


def is_joined(file: BinaryIO) -> bool:
    """Whether an MP4 or QuickTime file has a second movie after its first, as `cat` leaves it."""
    position = movies = 0
    for _ in range(_MOST_BOXES):
        file.seek(position)
        head = file.read(16)
        size, kind = int.from_bytes(head[:4]), head[4:8]
        size = int.from_bytes(head[8:]) if size == 1 else size
        if not 8 <= size < 2**48 or kind == b"moof":  # FFmpeg reads on through fragments
            break
        movies += kind == b"ftyp"
        position += size
    return movies > 1


def _refuse(*_: object) -> NoReturn:
    raise NotMediaError("It points to other files, which are not followed")
