"""Whether two files show the same footage, as a remux or a transcode does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from shotindex.arrays import Array, Pixels
from shotindex.media.frame import Frame
from shotindex.stored import Stored

MOST_PICTURES = 24
NEAR_S = 1.0
"""How far apart in time two keyframes may lie and still be compared."""
_SAME_TIME_S = 0.6  # a keyframe that has no partner this near was passed over, which says nothing
_SIDE = 24
_LENGTH_SLACK_S = 0.5
_MOST_MEAN, _MOST_LOCAL = 10, 48  # differences in levels of 255: over a picture, and in one cell
_LEAST_ALIKE = 0.85  # a cut may be found a frame off, and its keyframe is then another


@dataclass(frozen=True, eq=False)
class Likeness(Stored, tag="likeness"):
    """Tiny copies of some keyframes. `whole` is false if the file was cut short."""

    duration_s: float
    whole: bool
    times: Array  # (n,)
    pictures: Pixels  # (n, _SIDE, _SIDE, 3)

    @classmethod
    def of(
        cls, duration_s: float, whole: bool, times: Sequence[float], jpegs: Sequence[bytes]
    ) -> Self:
        size = _SIDE, _SIDE
        small = [cv2.resize(Frame(each).rgb, size, interpolation=cv2.INTER_AREA) for each in jpegs]
        pictures = np.array(small, np.uint8).reshape(len(jpegs), *size, 3)
        return cls(duration_s, whole, np.array(times, float), pictures)

    def matches(self, later: "Likeness") -> bool:
        """later: with its keyframes that are `NEAR_S` or less from these."""
        excess_s = later.duration_s - self.duration_s
        if excess_s < -_LENGTH_SLACK_S or (self.whole and excess_s > _LENGTH_SLACK_S):
            return False
        n_alike = n_unlike = 0
        for time, picture in zip(self.times, self.pictures, strict=True):
            apart_s = abs(later.times - time)
            if any(_alike(picture, other) for other in later.pictures[apart_s <= NEAR_S]):
                n_alike += 1
            elif (apart_s <= _SAME_TIME_S).any():
                n_unlike += 1
        return n_alike > 0 and n_alike >= _LEAST_ALIKE * (n_alike + n_unlike)


def spread(times: Sequence[float]) -> list[float]:
    """Up to `MOST_PICTURES` of a file's keyframe times, from first to last."""
    places = np.unique(np.linspace(0, len(times) - 1, MOST_PICTURES).round().astype(int))
    return np.sort(times)[places].tolist()


def _alike(first: Pixels, second: Pixels) -> bool:
    difference = cv2.absdiff(first, second).mean(axis=2)
    return bool(difference.mean() <= _MOST_MEAN and difference.max() <= _MOST_LOCAL)
