"""Cutting a stretch of any readable file as an MP4 of H.264 and AAC, which browsers play."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, count, groupby
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image, ImageOps

from shotindex.media import soundtrack
from shotindex.media.cuts import Cut
from shotindex.media.display import Display
from shotindex.media.filters import filter_for
from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.outcomes import UnreadableError, explain
from shotindex.media.playback import Heard, Playback, Seen
from shotindex.media.raw import is_raw
from shotindex.media.reader import _JPEG_STREAMS, read_media
from shotindex.media.records import Outcome, Picture
from shotindex.media.settings import IngestSettings
from shotindex.media.stills import fitted, is_animation, open_picture
from shotindex.media.storage import watched
from shotindex.media.video import Animation

_TICKS = 120_000  # a second's worth, which every standard frame rate divides
_ROUNDING_S = 0.0011  # Matroska keeps whole milliseconds
_LATE_SOUND_S = 2.0  # how far behind its picture sound may be stored
_LONG_FRAME_S = 0.1  # a longer one, such as a slide, is shown only as far as the cut goes
_Rate = Fraction | av.AVRational | None
_STILL_RATE = Fraction(25)
_STILL_SIDE, _FRAME_SIDE = 1920, 480
_BT709 = 1
_STREAMED = {"movflags": "empty_moov+delay_moov+default_base_moof", "frag_duration": "250000"}


class _Quality(NamedTuple):
    longest_side: int
    x264: dict[str, str]
    sound_bits: int


_FULL = _Quality(4096, {"preset": "veryfast", "crf": "17"}, 192_000)
_QUICK = _Quality(640, {"preset": "ultrafast", "tune": "zerolatency", "crf": "25"}, 96_000)


def write_clip(cut: Cut, path: Path, *, quick: bool = False) -> None:
    """At the source's size, or small if `quick`. Raises UnreadableError if the source fails."""
    options = {"movflags": "faststart"}
    with av.open(f"file:{path}", "w", "mp4", container_options=options) as output:
        deque(_encode(cut, output, _QUICK if quick else _FULL), maxlen=0)


def stream_clip(cut: Cut) -> Iterator[bytes]:
    """A small clip that plays while it is made. Raises UnreadableError if the source fails."""
    pieces: list[bytes] = []
    sink = cast(BinaryIO, SimpleNamespace(write=pieces.append))
    with av.open(sink, "w", "mp4", container_options=_STREAMED) as output:
        for _ in _encode(cut, output, _QUICK):
            if pieces:
                yield b"".join(pieces)
                pieces.clear()
    yield b"".join(pieces)


def frames_at(cut: Cut, times: Sequence[float]) -> dict[float, bytes]:
    """Small JPEGs of what is shown at some rising times of a cut, as far as the file goes."""
    frames: dict[float, bytes] = {}
    with _opened(cut, _QUICK) as source:
        for seen in _within(cut, source.events, []):
            if due := [each for each in times if each < seen.end_s and each not in frames]:
                rgb = seen.display.show(seen.display.shrink(seen.frame, _FRAME_SIDE))
                frames[due[0]] = to_jpeg(rgb, 75)
            if len(frames) == len(times):
                break
    return frames


def _encode(cut: Cut, output: OutputContainer, quality: _Quality) -> Iterator[None]:
    """Yields after each frame."""
    with _opened(cut, quality) as source:
        heard: list[Heard] = []
        pictures = _deinterlaced(_within(cut, source.events, heard))
        if (first := next(pictures, None)) is None:
            raise UnreadableError(f"It has no frame at {cut.start_s:g} s")
        zero_s = first.start_s if cut.start_s - first.start_s < _LONG_FRAME_S else cut.start_s
        picture = _PictureWriter(output, first.display, source.rate, quality)
        sound = _SoundWriter(output, source.sound_tracks, zero_s, quality)
        for seen in chain([first], pictures):
            end_s = seen.end_s if seen.end_s - cut.stop_s < _LONG_FRAME_S else cut.stop_s
            picture.write(seen, max(0.0, seen.start_s - zero_s), end_s - zero_s)
            sound.write(heard, end_s - zero_s, _LATE_SOUND_S)
            yield
        picture.finish()
        sound.write(heard, end_s - zero_s, 0)
        sound.finish()


class _Source(NamedTuple):
    events: Iterable[Seen | Heard]
    rate: _Rate = None
    sound_tracks: int = 0


@contextmanager
def _opened(cut: Cut, quality: _Quality) -> Iterator[_Source]:
    with watched(cut.media, lambda _: None) as file:
        if cut.size not in (None, file.seek(0, os.SEEK_END)):
            raise UnreadableError("It has changed since it was ingested")
        try:
            yield _source(file, cut, quality)
        except (av.FFmpegError, ValueError) as error:
            if isinstance(error, OSError):  # the source's failures never arrive as these
                raise
            raise UnreadableError(explain(error)) from error


def _source(file: BinaryIO, cut: Cut, quality: _Quality) -> _Source:
    suffix = PurePosixPath(cut.media).suffix.lower()
    is_photograph = is_raw(file, suffix)
    image = None if is_photograph or suffix in _JPEG_STREAMS else open_picture(file)
    if image is not None and is_animation(image):
        frames = Animation(image, lambda: None)
        return _Source(Seen(f.frame, f.display, f.start_s, f.end_s) for f in frames)
    if image is not None or is_photograph:
        return _Source(_held_still(cut, quality), _STILL_RATE)
    playback = Playback(file, cut.start_s, cut.duration_s, hurried=quality is _QUICK)
    return _Source(playback, playback.rate, playback.sound_tracks)


def _held_still(cut: Cut, quality: _Quality) -> Iterator[Seen]:
    side = min(quality.longest_side, _STILL_SIDE)
    settings = IngestSettings.model_validate({"longest_side": side, "quality": 98})
    *records, outcome = read_media(cut.media, settings)
    if (picture := next((each for each in records if isinstance(each, Picture)), None)) is None:
        raise UnreadableError(cast(Outcome, outcome).reason)
    frame = av.VideoFrame.from_ndarray(Frame(picture.jpeg).rgb, "rgb24")
    display, step_s = Display(frame.width, frame.height), 1 / float(_STILL_RATE)
    for number in count():
        yield Seen(
            frame, display, cut.start_s + number * step_s, cut.start_s + (number + 1) * step_s
        )


def _within(cut: Cut, events: Iterable[Seen | Heard], heard: list[Heard]) -> Iterator[Seen]:
    """The cut's frames. Its sound is added to `heard`, and read on for after the last frame."""
    heard_s: dict[int, float] = {}
    for event in events:
        if isinstance(event, Heard):
            heard_s[event.track] = event.start_s
            if cut.start_s - _LATE_SOUND_S < event.start_s < cut.stop_s + _LONG_FRAME_S:
                heard.append(event)
        elif event.start_s < cut.stop_s - _ROUNDING_S:
            if event.end_s > cut.start_s + _ROUNDING_S:
                yield event
        else:
            has_all_sound = all(each > cut.stop_s + _LONG_FRAME_S for each in heard_s.values())
            if has_all_sound or event.start_s > cut.stop_s + _LATE_SOUND_S:
                return


def _deinterlaced(pictures: Iterable[Seen]) -> Iterator[Seen]:
    def kind(seen: Seen) -> tuple[bool, int, int, str]:
        frame = seen.frame
        return frame.interlaced_frame, frame.width, frame.height, frame.format.name

    for (is_interlaced, *_), run in groupby(pictures, kind):
        if not is_interlaced:
            yield from run
            continue
        waiting = next(run)  # the filter gives a frame once it has seen the next
        graph = filter_for(waiting.frame, "bwdif", "send_frame")
        graph.vpush(waiting.frame)
        for seen in chain(run, [None]):
            graph.vpush(seen and seen.frame)
            yield waiting._replace(frame=graph.vpull())
            waiting = seen or waiting


class _PictureWriter:
    """Frames keep their own times. All take the size of the first, between bars if need be."""

    def __init__(
        self, output: OutputContainer, first: Display, rate: _Rate, quality: _Quality
    ) -> None:
        self._output, self._longest_side = output, quality.longest_side
        self._rate = rate if rate and 1 <= rate <= 240 else _STILL_RATE
        # Without B-frames, each frame's duration is stored as it is.
        options = quality.x264 | {"bf": "0", "g": str(round(2 * self._rate))}
        self._stream = stream = output.add_stream("libx264", self._rate, options)
        width, height = fitted(first.width, first.height, quality.longest_side)
        codec = stream.cctx
        self._size = codec.width, codec.height = max(2, width & ~1), max(2, height & ~1)
        stream.time_base = codec.time_base = Fraction(1, _TICKS)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG
        self._converter = VideoReformatter()
        self._durations: deque[int] = deque()
        self._last_tick = -1

    def write(self, seen: Seen, start_s: float, end_s: float) -> None:
        rgb = seen.display.show(seen.display.shrink(seen.frame, self._longest_side))
        width, height = self._size
        if (rgb.shape[1] & ~1, rgb.shape[0] & ~1) != self._size:
            rgb = np.asarray(ImageOps.pad(Image.fromarray(rgb), self._size))
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(rgb[:height, :width], "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts = self._last_tick = max(self._tick(start_s), self._last_tick + 1)
        frame.time_base = Fraction(1, _TICKS)
        self._durations.append(max(1, self._tick(end_s) - self._last_tick))
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _tick(self, time_s: float) -> int:
        """A time that is a whole number of frames but for rounding is made exactly so."""
        even_s = float(round(time_s * self._rate) / self._rate)
        return round(_TICKS * (even_s if abs(even_s - time_s) < 2 * _ROUNDING_S else time_s))

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.popleft()
            self._output.mux(packet)


class _SoundWriter:
    """It writes nothing for a source that has no sound."""

    def __init__(
        self, output: OutputContainer, tracks: int, zero_s: float, quality: _Quality
    ) -> None:
        self._output, self._track = output, soundtrack.Soundtrack(tracks, zero_s)
        self._stream = None
        if tracks:
            options = {"aac_coder": "fast", "b": str(quality.sound_bits)}
            self._stream = output.add_stream("aac", soundtrack.RATE, options, layout="stereo")

    def write(self, heard: list[Heard], until_s: float, patience_s: float) -> None:
        """Empties `heard`. Sound that is more than `patience_s` overdue is taken for silence."""
        if self._stream is None:
            return
        for each in heard:
            self._track.add(each)
        heard.clear()
        ready_s = min(until_s, max(self._track.filled_s, until_s - patience_s))
        if frame := self._track.take(ready_s):
            self._output.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._stream is not None:
            self._output.mux(self._stream.encode(None))
