"""A stretch of a file's pictures and sound, at the times that ingest gave its frames."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from shotindex.media import transport
from shotindex.media.containers import main_stream, open_container
from shotindex.media.display import Display
from shotindex.media.storage import sliced
from shotindex.media.tracks import Track

_TWO_MONO_TRACKS = ("mxf", "mov")  # where broadcasters keep left and right apart
_SAME_LENGTH_S = 0.7  # how seldom an MPEG stream may state the time
_SAME_FRAME_S = 0.004
_APART_S = 10.0  # sound that lies further from the picture belongs to the other side of a splice
_DECODE_ALL_S = 0.5


class Seen(NamedTuple):
    frame: av.VideoFrame
    display: Display
    start_s: float
    end_s: float


class Heard(NamedTuple):
    """`track` counts among the `sound_streams`."""

    frame: av.AudioFrame
    track: int
    start_s: float


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    """The first sound track, or the first two if they are its left and right."""
    streams = [each for each in container.streams.audio if each.cctx and each.cctx.channels]
    are_mono = [each.cctx.channels for each in streams[:2]] == [1, 1]
    return streams[: 2 if are_mono and container.format.name.startswith(_TWO_MONO_TRACKS) else 1]


class Playback:
    """Iterates from some time before `start_s` to the end of the file.

    `duration_s` is the length that ingest read. `hurried` skips what it can before `start_s`,
    and may be a few frames out after a slight splice.
    """

    def __init__(
        self, file: BinaryIO, start_s: float, duration_s: float | None, hurried: bool
    ) -> None:
        self._file, self._start_s, self._hurried = file, start_s, hurried
        self._size = file.seek(0, os.SEEK_END)
        with open_container(file) as container:
            stream = main_stream(container)
            self.rate = stream.guessed_rate or stream.average_rate
            self.sound_tracks = len(sound_streams(container))
            self._is_transport = container.format.name == "mpegts"
            is_broadcast = Flags.ts_discont in Flags(container.format.flags)
            self._origin_s = None
            if _has_one_clock(container, stream, duration_s):
                track = _SoundTrack(container, stream, self._size)
                self._origin_s = next((track.clock_s(frame) for frame, _, _ in track), None)
        if is_broadcast and duration_s and not hurried and not self._ends_at(duration_s):
            self._origin_s = None

    def __iter__(self) -> Iterator[Seen | Heard]:
        events = self._sought(self._start_s)
        first = next(events, None)
        return self._from_the_start() if first is None else chain([first], events)

    def _ends_at(self, duration_s: float) -> bool:
        """Whether the clock is true to the last frame. A splice may shift it by a single one."""
        events = self._sought(duration_s - _SAME_LENGTH_S)
        end_s = max((each.end_s for each in events if isinstance(each, Seen)), default=0.0)
        return abs(end_s - duration_s) < _SAME_FRAME_S

    def _sought(self, start_s: float) -> Iterator[Seen | Heard]:
        """Nothing, if no seek leads there."""
        early_s = 0.0 if self._hurried else 0.5  # sound may be stored ahead of its picture
        while self._origin_s is not None and early_s < start_s:
            events = self._after_seek(self._origin_s, start_s, early_s)
            if first := next(events, None):
                yield from chain([first], events)
                return
            early_s = 1 + 3 * early_s

    def _after_seek(
        self, origin_s: float, start_s: float, early_s: float
    ) -> Iterator[Seen | Heard]:
        """Nothing, if the seek does not lead to a key frame at or before the start."""
        with open_container(self._file) as container:
            stream = main_stream(container)
            try:
                ticks = (origin_s + start_s - early_s + 0.001) / (stream.time_base or 1)
                container.seek(int(ticks), stream=stream)
            except av.FFmpegError:
                return
            track = _SoundTrack(container, stream, self._size)
            if self._hurried and container.format.name != "avi":
                track.skim_until_s = origin_s + start_s - _DECODE_ALL_S
            # In a program stream, a frame that the seek cut in two takes its neighbour's time.
            now_s, doubtful_keys = None, int(container.format.name == "mpeg")
            for frame, display, seconds in track:
                if now_s is None:
                    clock_s = track.clock_s(frame)
                    if clock_s is not None and clock_s - origin_s > start_s + 0.001:
                        return
                    doubtful_keys -= frame.key_frame
                    if clock_s is None or not frame.key_frame or doubtful_keys >= 0:
                        continue
                    now_s = clock_s - origin_s
                yield from track.with_sound(Seen(frame, display, now_s, now_s + seconds))
                now_s += seconds

    def _from_the_start(self) -> Iterator[Seen | Heard]:
        parts = [transport.Part(0, self._size, None)]
        if self._is_transport and self._origin_s is None:
            parts = transport.parts(self._file, self._size, lambda: None)
        now_s = 0.0
        for start, end, pid in parts:
            with open_container(sliced(self._file, start, end)) as container:
                track = _SoundTrack(container, main_stream(container, pid), end - start)
                for frame, display, seconds in track:
                    yield from track.with_sound(Seen(frame, display, now_s, now_s + seconds))
                    now_s += seconds


class _SoundTrack(Track):
    """A track that keeps the packets of sound that pass while its pictures are read."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, size: int) -> None:
        super().__init__(container, stream, size, lambda: None, lambda _: None)
        stream.cctx.thread_count = 0
        self.skim_until_s = float("-inf")
        self._sound = {each.index: n for n, each in enumerate(sound_streams(container))}
        self._waiting: deque[av.Packet[Any]] = deque()
        self._shift_s: float | None = None

    def clock_s(self, frame: av.VideoFrame) -> float | None:
        """When the container says that the frame is shown."""
        ticks = frame.dts if self._container.format.name == "avi" else frame.pts
        return None if ticks is None else float(ticks * (self._stream.time_base or 0))

    def with_sound(self, seen: Seen) -> Iterator[Seen | Heard]:
        """The sound that has come since the last frame, and then this one."""
        if (clock_s := self.clock_s(seen.frame)) is not None:
            self._shift_s = seen.start_s - clock_s
        while self._waiting and self._shift_s is not None:
            packet = self._waiting.popleft()
            with suppress(av.FFmpegError):  # damaged sound becomes silence
                for frame in packet.decode():
                    start_s = seen.start_s if frame.pts is None else frame.time + self._shift_s
                    if start_s > seen.start_s - _APART_S and start_s < seen.end_s + _APART_S:
                        yield Heard(frame, self._sound[packet.stream_index], start_s)
        yield seen

    def _demuxed(self, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
        for packet in super()._demuxed(streams):
            if packet.size and packet.stream_index in self._sound:
                self._waiting.append(packet)
            elif packet.stream_index == self._stream.index:
                is_early = packet.pts and packet.pts * packet.time_base < self.skim_until_s
                self._stream.cctx.skip_frame = "NONREF" if is_early else "DEFAULT"
            yield packet


def _has_one_clock(
    container: InputContainer, stream: av.VideoStream, duration_s: float | None
) -> bool:
    """A broadcast stream may be spliced, unless its clock spans just what ingest has read."""
    flags = Flags(container.format.flags)
    if Flags.ts_discont not in flags:
        return Flags.no_timestamps not in flags
    span_s = float((stream.duration or 0) * (stream.time_base or 0))
    return duration_s is not None and abs(span_s - duration_s) < _SAME_LENGTH_S
