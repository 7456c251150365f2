"""Decoding a video or an animation into timed frames, and noticing what is wrong with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, BinaryIO, NoReturn, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from PIL.Image import Image

from shotindex.media.display import Display
from shotindex.media.outcomes import NotMediaError, UnreadableError, explain
from shotindex.media.records import Outcome, Status
from shotindex.media.settings import MAX_FRAME_PIXELS
from shotindex.media.stills import animation_frames

_COVERS = Disposition.attached_pic | Disposition.timed_thumbnails
_BREAK_S = 10.0  # in a broadcast stream, a longer step is a splice and not a pause
_SHORTFALL_S = 0.3  # how far a whole file may end before its header says


class NoPictureError(UnreadableError):
    """A sound file, or another that opens but holds no video."""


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
        return Outcome(status, self.damage, duration_s, self.frame_rate, self.timecode)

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
    """The main video stream of a container. `progress` is called for each packet."""

    def __init__(self, container: InputContainer, progress: Callable[[], None]) -> None:
        super().__init__()
        self._container, self._progress = container, progress
        self._stream = stream = _main_stream(container)
        _check_size(stream.width, stream.height)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        rates = (stream.guessed_rate, stream.average_rate)
        self.claimed_rates = [float(rate) for rate in rates if rate]
        tags = [stream.metadata, container.metadata, *(each.metadata for each in container.streams)]
        self.timecode = next((each["timecode"] for each in tags if "timecode" in each), None)
        self._spliced = Flags.ts_discont in Flags(container.format.flags)

    def _decode(self) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        size, display = (0, 0), Display(0, 0)
        for frame, seconds in self._timed():
            if size != (frame.width, frame.height):
                # The container's pixel shape overrides the codec's, but only describes the start.
                holder = self._stream.codec_context if self.frames else self._stream
                size = frame.width, frame.height
                display = Display.of(frame, float(holder.sample_aspect_ratio or 1))
            yield frame, display, seconds

    def _timed(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """A frame lasts until the next. Without a sound timestamp, it lasts as the last did.

        Decoding times stand in for presentation times once those prove missing or out of order.
        """
        tick_s = float(self._stream.time_base or 0)
        by_dts = self._container.format.name == "avi"  # for which FFmpeg makes them up
        longest_s = _BREAK_S if self._spliced else float("inf")
        seconds = 1 / (self.claimed_rates or [25])[0]
        held = None
        for frame in self._frames():
            if held is not None:
                shown, decoded = _step(held.pts, frame.pts), _step(held.dts, frame.dts)
                by_dts |= shown <= 0 < decoded
                step_s = (decoded if by_dts else shown) * tick_s
                seconds = step_s if 0 < step_s < longest_s else seconds
                yield held, seconds
            held = frame
        if held is not None:
            yield held, held.duration * tick_s if held.duration > 1 else seconds

    def _frames(self) -> Iterator[av.VideoFrame]:
        started = False  # a recording that begins between key frames is not damaged
        for packet in self._packets():
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise MemoryError from error
                if started:
                    self._note(explain(error))
                continue
            for frame in frames:
                if started and frame.is_corrupt:
                    self._note("a frame has errors")
                started = True
                yield frame

    def _packets(self) -> Iterator["av.Packet[Any] | None"]:
        """The stream's packets, then None to drain the decoder."""
        timed = [
            stream
            for stream in self._container.streams
            if stream.type in ("video", "audio", "subtitle") and not stream.disposition & _COVERS
        ]
        ticks_s = {stream.index: float(stream.time_base or 0) for stream in timed}
        wanted, reached_s = self._stream.index, 0.0
        try:
            for packet in self._container.demux(timed):
                self._progress()
                if not packet.size:
                    continue
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                reached_s = max(reached_s, end * ticks_s[packet.stream_index])
                if packet.is_corrupt and not self._spliced:
                    self._note("a packet is incomplete")
                if packet.stream_index == wanted:
                    yield packet
        except (av.FFmpegError, OSError) as error:
            self._note(explain(error))
        if (promised_s := self._promised_s()) > reached_s + _SHORTFALL_S:
            self._note(f"its header promises {promised_s:.1f} s")
        yield None

    def _promised_s(self) -> float:
        """The length in the header; 0 in formats where FFmpeg can only guess it."""
        stream, format = self._stream, self._container.format
        if self._spliced or Flags.no_timestamps in Flags(format.flags):
            return 0.0
        if ticks := stream.frames if format.name == "avi" else stream.duration:
            return float(ticks * (stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base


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
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise NotMediaError(explain(error)) from error


def _refuse(*_: object) -> NoReturn:
    raise NotMediaError("It points to other files, which are not followed")


def _main_stream(container: InputContainer) -> av.VideoStream:
    streams = [each for each in container.streams.video if not each.disposition & _COVERS]
    if not streams or container.format.name == "svg_pipe":
        if container.streams.audio:
            raise NoPictureError("It has sound but no video")
        raise NotMediaError("It has no video stream")
    if not (decodable := [each for each in streams if each.codec_context is not None]):
        raise UnreadableError("There is no decoder for its video codec")
    return max(decodable, key=lambda each: (each.frames != 1, each.width * each.height))


def _step(earlier: int | None, later: int | None) -> int:
    return 0 if earlier is None or later is None else later - earlier


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise UnreadableError(
            f"Its frames are {width}×{height}, past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
