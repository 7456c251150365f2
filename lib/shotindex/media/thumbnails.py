"""The tiny copies of each frame from which transitions are found."""

from typing import cast

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from shotindex.arrays import Array, Pixels

WIDTH, HEIGHT = 64, 48
_PLANAR = {"yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuvj420p", "yuvj422p", "yuvj444p"}


def miniature(frame: VideoFrame, scaler: VideoReformatter) -> Pixels:
    """(144, 128): luma, squeezed to 96 rows, above the two chroma planes side by side at half size.

    Each value is the mean of 4 pixels, so the cost does not grow with the frame.
    """
    double = np.empty((3 * HEIGHT, 2 * WIDTH), np.uint8)
    for pixels, part in zip(_planes_of(frame, scaler), planes(double), strict=True):
        cv2.resize(pixels, part.shape[::-1], part)
    return double


def smooth_luma(frame: VideoFrame, scaler: VideoReformatter, width: int, height: int) -> Pixels:
    """(height, width), each value the mean of 16 pixels, so that fine detail flickers little."""
    return thumbnail(cv2.resize(_planes_of(frame, scaler)[0], (2 * width, 2 * height)))


def thumbnail(double: Array) -> Pixels:
    """(72, 64): a miniature at half its size."""
    return cast(Pixels, cv2.resize(double, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def planes(small: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """The luma, blue and red parts of a miniature or a thumbnail, which share its memory."""
    rows, columns = 2 * small.shape[0] // 3, small.shape[1] // 2
    return small[:rows], small[rows:, :columns], small[rows:, columns:]


def _planes_of(frame: VideoFrame, scaler: VideoReformatter) -> list[Pixels]:
    if frame.format.name not in _PLANAR:
        frame = scaler.reformat(
            frame, 4 * WIDTH, 4 * HEIGHT, "yuv420p", interpolation="POINT", threads=1
        )
    return [
        np.ndarray((each.height, each.width), np.uint8, cast(bytes, each), 0, (each.line_size, 1))
        for each in frame.planes
    ]
