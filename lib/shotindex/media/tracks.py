"""Decoding one container's video stream into timed frames, and noticing what is wrong with it.

Frames are decoded in full. Skipping H.264's deblocking filter would save a quarter of the time, but
it smears the keyframes of files with a low bit rate.
"""

from collections.abc import Callable, Iterator
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from shotindex.media.containers import COVERS
from shotindex.media.crops import Cropper
from shotindex.media.display import Display
from shotindex.media.outcomes import explain
from shotindex.media.settings import MAX_FRAME_PIXELS
from shotindex.media.timecodes import coded_timecode, tagged_timecode

_GROUPED = ("mpeg1video", "mpeg2video")
_BREAK_S = 10.0  # in a broadcast stream, a longer step is a splice and not a pause
_SHORTFALL_S = 0.3  # how far a whole file may end before its header says
_PIXELS_IN_THREADS = 40_000_000  # each thread holds a frame, and memory is capped
_LEAD_IN = 320  # how many frames a recording may have before its first key frame
_RESYNC_BYTES = 1 << 16  # how far FFmpeg looks for a packet before it has to be asked again
# By how much a file, or another video stream in it, may outlast what is read of it.
_SPARE_S, _TAIL_BYTES, _SPARE_SHARE = 1.0, 1 << 16, 0.05

_Decoded = tuple[av.VideoFrame, av.AVRational | None]  # with the codec's shape of a pixel


class Track:
    """`progress` is called for each packet, and `note` with each problem, in words."""

    def __init__(
        self,
        container: InputContainer,
        stream: av.VideoStream,
        size: int,
        progress: Callable[[], None],
        note: Callable[[str], None],
        threads: int = 1,
    ) -> None:
        self._container, self._stream, self._size = container, stream, size
        self._progress, self._note = progress, note
        pixels = max(stream.cctx.width * stream.cctx.height, 1)
        stream.cctx.thread_count = min(threads, 1 + _PIXELS_IN_THREADS // pixels)
        if threads > 1:
            stream.cctx.thread_type = "AUTO"  # by frames where the codec can
        stream.cctx.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        rates = (stream.guessed_rate, stream.average_rate)
        self.claimed_rates = [float(rate) for rate in rates if rate]
        self.first_frame: av.VideoFrame | None = None
        self._headers = b""
        self._spliced = Flags.ts_discont in Flags(container.format.flags)

    def __iter__(self) -> Iterator[tuple[av.VideoFrame, Display, float]]:
        """Each frame, how to show it, and its duration in seconds."""
        crop = Cropper(self._container, self._stream)
        first = shape = None
        display = Display(0, 0)
        for (whole, aspect), seconds in self._timed():
            frame = crop(whole)
            if shape != (frame.width, frame.height, aspect):
                shape = frame.width, frame.height, aspect
                first = first or shape
                # The container's pixel shape overrides the codec's, but only describes the start.
                if shape == first and not (self._spliced and aspect):
                    aspect = self._stream.sample_aspect_ratio
                display = Display.of(frame, float(aspect or 1))
            yield frame, display, seconds

    def timecode(self) -> str | None:
        """Of the first frame, once that is decoded. A tag overrides the codec."""
        assert self.first_frame
        coded = coded_timecode(self._headers, self.first_frame, (self.claimed_rates or [25])[0])
        return tagged_timecode(self._container, self._stream) or coded

    def offset_s(self) -> float:
        """How long the sound plays before the first frame. Negative times are never played."""
        if not (self.first_frame and self.first_frame.pts and self._container.streams.audio):
            return 0.0
        start_s = max(0, self._container.start_time or 0) / av.time_base
        return max(0.0, round(self.first_frame.pts * _tick_s(self._stream) - start_s, 6))

    def _timed(self) -> Iterator[tuple[_Decoded, float]]:
        """A frame lasts until the next. Without a sound timestamp, it lasts as the last did.

        Decoding times stand in for presentation times once those prove missing or out of order.
        """
        tick_s = _tick_s(self._stream)
        by_dts = self._container.format.name == "avi"  # for which FFmpeg makes them up
        longest_s = _BREAK_S if self._spliced else float("inf")
        seconds = 1 / (self.claimed_rates or [25])[0]
        held: _Decoded | None = None
        for frame, aspect in self._frames():
            if held:
                shown, decoded = _step(held[0].pts, frame.pts), _step(held[0].dts, frame.dts)
                by_dts |= shown <= 0 < decoded
                step_s = (decoded if by_dts else shown) * tick_s
                seconds = step_s if 0 < step_s < longest_s else seconds
                yield held, seconds
            held = frame, aspect
        if held:
            yield held, held[0].duration * tick_s if held[0].duration > 1 else seconds

    def _frames(self) -> Iterator[_Decoded]:
        """The decoder learns a new pixel shape some frames early. It applies from a key frame."""
        codec, aspect = self._stream.cctx, None
        lead_in = 0  # a recording that begins between key frames is not damaged
        for packet in self._packets():
            if packet and not self.first_frame and not packet.is_discard:
                lead_in += 1
                if packet.is_keyframe and codec.name in _GROUPED:
                    self._headers = self._headers or bytes(packet)[:1024]
            try:
                frames = codec.decode(packet)
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise MemoryError from error
                if self.first_frame:
                    self._note(explain(error))
                continue
            for frame in frames:
                if self.first_frame and frame.is_corrupt:
                    self._note("a frame has errors")
                if frame.key_frame or not self.first_frame:
                    aspect = codec.sample_aspect_ratio
                self.first_frame = self.first_frame or frame
                yield frame, aspect
        if self.first_frame and lead_in > _LEAD_IN:
            self._note(f"about {lead_in:,} frames at its start could not be decoded")

    def _packets(self) -> Iterator["av.Packet[Any] | None"]:
        """The stream's packets, then None to drain the decoder."""
        timed = [
            stream
            for stream in self._container.streams
            if stream.type in ("video", "audio", "subtitle") and not stream.disposition & COVERS
        ]
        reach = _Reach(timed)
        for packet in self._demuxed(timed):
            self._progress()
            if not packet.size:
                continue
            reach.add(packet)
            if packet.is_corrupt and not self._spliced:
                self._note("a packet is incomplete")
            if packet.stream_index == self._stream.index:
                yield packet
        yield None
        self._check_whole(reach)

    def _demuxed(self, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
        for _ in range(1 + self._size // _RESYNC_BYTES):
            try:
                yield from self._container.demux(tuple(streams))
            except BlockingIOError:  # FFmpeg is still looking for the next packet
                self._note("some of its bytes are no part of the stream")
                self._progress()
                continue
            except (av.FFmpegError, OSError) as error:
                self._note(explain(error))
            except IndexError:  # at the end, PyAV may look for a stream that began late
                pass
            return

    def _check_whole(self, reach: "_Reach") -> None:
        if (promised_s := self._promised_s()) > max(reach.end_s.values()) + _SHORTFALL_S:
            self._note(f"its header promises {promised_s:.1f} s")
        others = (each.index for each in self._container.streams.video if each.frames != 1)
        if any(self._outlasted(reach, each) for each in others if each in reach.end_s):
            self._note("another video stream, which is not read, runs for longer")
        last_byte = max(reach.end_byte.values())
        tail = self._size - last_byte
        if self._spliced and last_byte and tail > max(_TAIL_BYTES, _SPARE_SHARE * self._size):
            self._note(f"its last {tail:,} bytes hold nothing that could be read")

    def _outlasted(self, reach: "_Reach", other: int) -> bool:
        """Whether another stream is longer, or ends later. Broadcast streams share no clock."""
        own = self._stream.index
        spare_s = max(_SPARE_S, _SPARE_SHARE * reach.length_s[own])
        if self._spliced:
            later = reach.end_byte[other] - reach.end_byte[own] > max(_TAIL_BYTES, self._size / 10)
        else:
            later = reach.end_s[other] - reach.end_s[own] > spare_s
        return later or 0 < reach.length_s[own] < reach.length_s[other] - spare_s

    def _promised_s(self) -> float:
        """The length in the header; 0 in formats where FFmpeg can only guess it."""
        stream, format = self._stream, self._container.format
        if self._spliced or Flags.no_timestamps in Flags(format.flags):
            return 0.0
        if ticks := stream.frames if format.name == "avi" else stream.duration:
            return ticks * _tick_s(stream)
        return (self._container.duration or 0) / av.time_base


class _Reach:
    """How far the packets of each stream have come, by its index."""

    def __init__(self, streams: list[Stream]) -> None:
        self._ticks_s = {stream.index: _tick_s(stream) for stream in streams}
        self.length_s = dict.fromkeys(self._ticks_s, 0.0)
        self.end_s = dict.fromkeys(self._ticks_s, 0.0)
        self.end_byte = dict.fromkeys(self._ticks_s, 0)

    def add(self, packet: "av.Packet[Any]") -> None:
        index, ticks = packet.stream_index, packet.duration or 0
        self.length_s[index] += ticks * self._ticks_s[index]
        end_s = ((packet.pts or packet.dts or 0) + ticks) * self._ticks_s[index]
        self.end_s[index] = max(self.end_s[index], end_s)
        if packet.pos is not None or self.end_byte[index]:
            self.end_byte[index] = (packet.pos or self.end_byte[index]) + packet.size


def _tick_s(stream: Stream) -> float:
    return float(stream.time_base or 0)


def _step(earlier: int | None, later: int | None) -> int:
    return 0 if earlier is None or later is None else later - earlier
