"""From a map of votes to a few separate boxes."""

import cv2
import numpy as np

from shotindex.arrays import Floats, Ints
from shotindex.boxes import iou

_ZOOM = 3  # odd, so that each cell's centre keeps its vote
_RIVAL = 0.6  # of the best peak's height
_SAME = 0.3  # IoU


def places(votes: Floats, level: float, least: float, most: int) -> tuple[Floats, Floats]:
    """(n, 4) boxes and their (n,) peak votes, best first, for a finite (rows, columns) map.

    A box holds what is connected to a peak and above `level`, a share of its height over the
    median. The best peak always gives a box. Others must rival it, and reach `least`.
    """
    floor = float(np.median(votes))
    bar = max(least, floor + _RIVAL * (float(votes.max()) - floor))
    is_peak = (votes >= cv2.dilate(votes, np.ones((3, 3), np.uint8))) & (
        votes >= min(bar, float(votes.max()))
    )
    heights = cv2.resize(votes, None, fx=_ZOOM, fy=_ZOOM) - np.float32(floor)
    taken, boxes, peaks = np.zeros((len(heights) + 2, heights.shape[1] + 2), np.uint8), [], []
    for row, column in np.argwhere(is_peak)[np.argsort(-votes[is_peak], kind="stable")].tolist():
        x, y = column * _ZOOM + _ZOOM // 2, row * _ZOOM + _ZOOM // 2
        if taken[y + 1, x + 1]:
            continue
        drop = (1 - level) * max(float(heights[y, x]), 0)
        flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
        left, top, width, height = cv2.floodFill(
            heights, taken, (x, y), (0,), (drop,), (1e9,), flags
        )[3]
        boxes.append([left, top, left + width, top + height])
        peaks.append(votes[row, column])
        if len(boxes) == most:
            break
    fractions = np.array(boxes) / np.tile(heights.shape[::-1], 2)
    return fractions.astype(np.float32), np.array(peaks, np.float32)


def distinct(boxes: Floats, scores: Floats) -> Ints:
    """The boxes that overlap no better one that is kept, best first."""
    kept: list[int] = []
    for at in np.argsort(-scores, kind="stable"):
        if not (iou(boxes[kept], boxes[at]) > _SAME).any():
            kept.append(int(at))
    return np.array(kept, int)
