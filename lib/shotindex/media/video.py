"""A video or an animation as a series of timed frames, and what was wrong with it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer
from PIL.Image import Image

from shotindex.media import transport
from shotindex.media.containers import is_joined, main_stream, open_container
from shotindex.media.display import Display
from shotindex.media.outcomes import UnreadableError, explain
from shotindex.media.records import Outcome, Status
from shotindex.media.settings import MAX_FRAME_PIXELS
from shotindex.media.stills import animation_frames
from shotindex.media.storage import sliced
from shotindex.media.tracks import Track


@dataclass(slots=True)
class Shown:
    """A frame, its number from 0, and the seconds during which it is on screen."""

    frame: av.VideoFrame
    display: Display
    index: int
    start_s: float
    end_s: float


class Footage:
    """Frames in the order shown. Iterate once; damage ends or thins them and is told after."""

    def __init__(self) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None
        self.timecode: str | None = None
        self.offset_s = 0.0
        self.claimed_rates: list[float] = []

    def _decode(self) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        """Each frame with its duration in seconds."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Shown]:
        try:
            for frame, display, seconds in self._decode():
                start_s, self.duration_s = self.duration_s, self.duration_s + seconds
                self.frames += 1
                yield Shown(
                    frame, display, self.frames - 1, round(start_s, 6), round(self.duration_s, 6)
                )
        except (OSError, EOFError, SyntaxError, IndexError) as error:  # Pillow's, on a broken frame
            self._note(explain(error))
        if not self.frames:
            raise UnreadableError(self.damage or "It has no frame that can be decoded")

    @property
    def frame_rate(self) -> float:
        """The header's rate if the frames so far bear it out; else their mean rate."""
        measured = self.frames / self.duration_s
        close = (rate for rate in self.claimed_rates if abs(rate / measured - 1) < 0.05)
        return next(close, round(measured, 3))

    def outcome(self) -> Outcome:
        status: Status = "partial" if self.damage else "indexed"
        duration_s = round(self.duration_s, 6)
        return Outcome(
            status, self.damage, duration_s, self.frame_rate, self.timecode, self.offset_s
        )

    def _note(self, problem: str) -> None:
        self.damage = self.damage or f"Damaged or cut short at {self.duration_s:.1f} s: {problem}"


class Animation(Footage):
    def __init__(self, image: Image, progress: Callable[[], None]) -> None:
        super().__init__()
        _check_size(*image.size)
        self._image, self._progress = image, progress

    def _decode(self) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        display = Display(*self._image.size)
        for rgb, seconds in animation_frames(self._image):
            self._progress()
            yield av.VideoFrame.from_image(rgb), display, seconds


class Video(Footage):
    """The main video of a file, through any change of PID. `progress` is called for each packet."""

    def __init__(self, file: BinaryIO, progress: Callable[[], None], threads: int = 1) -> None:
        super().__init__()
        self._file, self._progress, self._threads = file, progress, threads
        self._size = file.seek(0, os.SEEK_END)

    def _decode(self) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        with open_container(self._file) as container:
            parts = self._parts(container)
            if len(parts) < 2:
                yield from self._play(container, self._size)
                if container.format.name.startswith("mov") and is_joined(self._file):
                    self._note("another file is joined on to its end, and is not read")
                return
        for start, end, pid in parts:
            try:
                with open_container(sliced(self._file, start, end)) as container:
                    yield from self._play(container, end - start, pid)
            except UnreadableError as error:
                self._note(f"one of its parts cannot be read ({error})")

    def _parts(self, container: InputContainer) -> list[transport.Part]:
        if container.format.name != "mpegts":
            return []
        position = self._file.tell()
        parts = transport.parts(self._file, self._size, self._progress)
        self._file.seek(position)
        return parts

    def _play(
        self, container: InputContainer, size: int, pid: int | None = None
    ) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        stream = main_stream(container, pid)
        _check_size(stream.cctx.width, stream.cctx.height)
        track = Track(container, stream, size, self._progress, self._note, self._threads)
        self.claimed_rates += track.claimed_rates
        for frame, display, seconds in track:
            if not self.frames:
                self.timecode, self.offset_s = track.timecode(), track.offset_s()
            yield frame, display, seconds
        if self.frames and not track.first_frame:
            self._note("one of its parts has no frame that can be decoded")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise UnreadableError(
            f"Its frames are {width}×{height}, past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
