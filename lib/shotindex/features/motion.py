"""What moves in a keyframe, and where, once the camera's own motion is taken out."""

from typing import NamedTuple

import cv2
import numpy as np

from shotindex.arrays import Array, Floats, Pixels

SIZE = (160, 120)
_CELLS = (40, 30)
_SIGMA = 1.5  # cells
_FAINT = 4  # grey levels a pixel, under which a change is more noise than motion
_SLOW = 0.01  # pixels a frame, which every cell is granted


class Motion(NamedTuple):
    """The frame is stretched to `SIZE`, whatever its own shape."""

    grey: Floats  # (120, 160), in [0, 255]
    change: Floats  # (120, 160): `grey` less the previous frame, shifted to follow the camera
    speed: Floats  # (30, 40), in (0, 1]: a share of the highest, and all 1 if nothing moves

    def speed_on(self, grid: tuple[int, ...]) -> Floats:
        """(rows, columns): `speed` for the cells of another grid over the frame."""
        return np.asarray(cv2.resize(self.speed, (grid[1], grid[0])))


def find_motion(grey: Pixels, previous: Pixels | None) -> Motion:
    """grey: (height, width). previous: (height, width, 3), or None if nothing moves.

    The camera's motion is taken to be one shift. Speed is change over gradient, so that a strong
    edge does not pass for a fast one.
    """
    small = _shrink(grey, SIZE)
    now = before = small.astype(np.float32)
    if previous is not None:
        before = _aligned(_shrink(cv2.cvtColor(previous, cv2.COLOR_RGB2GRAY), SIZE), small)
    change = now - before
    gradient = cv2.magnitude(cv2.Sobel(now, -1, 1, 0), cv2.Sobel(now, -1, 0, 1)) / 8
    speed = _nearby(np.abs(change)) / (_nearby(gradient) + _FAINT) + _SLOW
    return Motion(now, change, speed / speed.max())


def optical_flow(now: Array, before: Array) -> tuple[Array, Array]:
    """How far each pixel came, as (2, height, width) of x and y, and the median of that, as (2,).

    The pictures are grey bytes, with sides of at least 32. The median is the camera's motion.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    flow = -np.stack(cv2.split(search.calc(now, before, None)))  # type: ignore[call-overload]
    return flow, np.median(flow[:, ::8, ::8], axis=(1, 2))


def _aligned(before: Pixels, now: Pixels) -> Floats:
    shift = np.column_stack([np.eye(2), optical_flow(now, before)[1]])
    moved = cv2.warpAffine(before.astype(np.float32), shift, SIZE, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved)


def _nearby(values: Array) -> Floats:
    return np.asarray(cv2.GaussianBlur(_shrink(values, _CELLS), (0, 0), _SIGMA))


def _shrink(picture: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
