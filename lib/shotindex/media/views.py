"""Looking at a stretch of video as if it filled the frame and were well lit."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from shotindex.arrays import Pixels
from shotindex.media.bars import Window, active_in_video
from shotindex.media.thumbnails import HEIGHT, WIDTH, planes, thumbnail

_FULL = Window(0, HEIGHT, 0, WIDTH)
_WORTH_CROPPING = 0.7  # the networks were fitted with bars that leave this share of the frame
_BLACK, _GREY = 16, 128
_DARK, _DULL, _USUAL_RANGE = 64, 80, 160  # in levels of luma
_MOST_GAIN, _MOST_GAIN_IN_HAZE = 16, 4
_BRIGHTEST_BLACK, _BLACK_RANGE = 36, 10
_NOISE = 2.5  # the range of a picture of nothing, at 12 by 16


class View(NamedTuple):
    """A window on the thumbnail, and a gain on luma above `floor` and on chroma about `tint`."""

    window: Window = _FULL
    gain: int = 1
    floor: int = _BLACK
    tint: tuple[int, int] = (_GREY, _GREY)

    @classmethod
    def fitting(cls, thumbnails: Sequence[Pixels], last: "View") -> "View":
        """The view that suits all of these (72, 64) thumbnails, keeping to the `last` window."""
        stack = np.array(thumbnails)
        darkest, brightest = stack.min(axis=0), stack.max(axis=0)
        window = active_in_video(darkest[:HEIGHT], brightest[:HEIGHT])
        if window.of(darkest).size > _WORTH_CROPPING * HEIGHT * WIDTH:
            window = _FULL
        elif np.abs(np.subtract(window, last.window)).max() <= 1:
            window = last.window  # each change of view costs a block
        low, high = _ranked(window.of(darkest), 0.03), _ranked(window.of(brightest), 0.97)
        if high - low >= _DULL or not any(_shows_something(each, window) for each in stack):
            return cls(window)
        most = _MOST_GAIN if high < _DARK else _MOST_GAIN_IN_HAZE
        gain = min(most, _USUAL_RANGE // max(1, high - low))
        blue, red = (int(_half(window).of(each).mean()) for each in planes(stack[0])[1:])
        return cls(window, gain, low, (blue, red))

    def thumbnail(self, double: Pixels) -> Pixels:
        """(144, 128) -> (72, 64): the window of a miniature, stretched and brightened."""
        shown = np.empty_like(double)
        windows = _double(self.window), self.window, self.window
        levels = zip((self.floor, *self.tint), (_BLACK, _GREY, _GREY), strict=True)
        for source, target, window, (old, new) in zip(
            planes(double), planes(shown), windows, levels, strict=True
        ):
            target[:] = self._filling(source, window, old, new)
        return thumbnail(shown)

    def luma(self, double: Pixels) -> Pixels:
        """(96, 128) -> (96, 128): the same for luma alone, at a miniature's size."""
        return self._filling(double, _double(self.window), self.floor, _BLACK)

    @property
    def stretch(self) -> float:
        """The window's shape, as a multiple of the frame's."""
        top, bottom, left, right = self.window
        return (right - left) / WIDTH * HEIGHT / (bottom - top)

    def is_black(self, small: Pixels) -> bool:
        """Whether a thumbnail of the whole frame is black. In dark footage, a faint one is not."""
        darkest, brightest, *_ = cv2.minMaxLoc(small[:HEIGHT])
        if brightest >= _BRIGHTEST_BLACK or brightest - darkest >= _BLACK_RANGE:
            return False
        return self.gain == 1 or not _shows_something(small, self.window)

    def change(self, before: Pixels, after: Pixels) -> float:
        """The mean difference in luma between two thumbnails of the whole frame, in this view."""
        before, after = self.window.of(before), self.window.of(after)
        return self.gain * cv2.norm(before, after, cv2.NORM_L1) / before.size

    def _filling(self, plane: Pixels, window: Window, old: int, new: int) -> Pixels:
        part = window.of(plane)
        lit = cv2.addWeighted(part, self.gain, part, 0, new - self.gain * old)
        return cast(Pixels, cv2.resize(lit, plane.shape[::-1]))


WHOLE_VIEW = View()


def _double(window: Window) -> Window:
    return Window(*(2 * side for side in window))


def _half(window: Window) -> Window:
    return Window(*(side // 2 for side in window))


def _ranked(values: Pixels, share: float) -> int:
    """A quantile, so that a clock or a logo does not count as light."""
    rank = int(share * values.size)
    return int(np.partition(values, rank, axis=None)[rank])


def _shows_something(small: Pixels, window: Window) -> bool:
    """Whether a thumbnail is more than one level and noise, which must not be brightened."""
    luma = window.of(small).astype(np.float32)
    return bool(np.ptp(cv2.resize(luma, (16, 12), interpolation=cv2.INTER_AREA)) > _NOISE)
