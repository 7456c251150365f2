"""Laying decoded sound of any kind on a clip's stereo track."""

from fractions import Fraction

import av
import numpy as np

from shotindex.media.playback import Heard

RATE = 48_000
_SLACK = RATE // 25  # timestamps are rough, so sound within this many samples simply follows on


class Soundtrack:
    """Sound from `zero_s` on, with silence wherever there is none."""

    def __init__(self, tracks: int, zero_s: float) -> None:
        self._zero_s = zero_s
        self._ends: list[int | None] = [None] * tracks
        self._resamplers: dict[tuple[int, str, str, int], av.AudioResampler] = {}
        self._samples = np.zeros((2, 0), np.float32)
        self._taken = 0

    @property
    def filled_s(self) -> float:
        """How far every track has come."""
        return min(end or 0 for end in self._ends) / RATE

    def add(self, heard: Heard) -> None:
        frame, track = heard.frame, heard.track
        is_stereo = len(self._ends) == 1
        kind = track, frame.format.name, frame.layout.name, frame.rate
        if kind not in self._resamplers:
            layout = "stereo" if is_stereo else "mono"
            self._resamplers[kind] = av.AudioResampler("fltp", layout, RATE)
        at, end = round((heard.start_s - self._zero_s) * RATE), self._ends[track]
        if end is not None and abs(at - end) < _SLACK:
            at = end
        for resampled in self._resamplers[kind].resample(frame):
            samples = resampled.to_ndarray()[:, max(0, self._taken - at) :]
            at += resampled.samples
            if length := samples.shape[1]:
                self._extend_to(at)
                place = slice(at - self._taken - length, at - self._taken)
                self._samples[slice(None) if is_stereo else track, place] = samples
        self._ends[track] = at

    def take(self, until_s: float) -> av.AudioFrame | None:
        """What has not been taken yet, up to a time of the clip."""
        until = round(until_s * RATE)
        if until <= self._taken:
            return None
        self._extend_to(until)
        samples, self._samples = np.hsplit(self._samples, [until - self._taken])
        frame = av.AudioFrame.from_ndarray(np.nan_to_num(samples).copy(), "fltp", "stereo")
        frame.rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._taken
        self._taken = until
        return frame

    def _extend_to(self, sample: int) -> None:
        if (missing := sample - self._taken - self._samples.shape[1]) > 0:
            self._samples = np.pad(self._samples, ((0, 0), (0, missing)))
