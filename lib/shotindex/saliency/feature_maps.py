"""What reaches the retina: the first paper's six feature maps (equations 1 to 6).

Every frame is first stretched to 176 × 144, the paper's half scale, so that each of its 22 × 18
blocks is a whole number of pixels at all three scales.
"""

import cv2
import numpy as np

from shotindex.arrays import Floats, Pixels
from shotindex.features.contrasts import colour_contrasts
from shotindex.features.motion import optical_flow

SIZE = (176, 144)
FEATURES = 6
BINS = 8
_SLOW = np.float32(1)  # pixels a frame, under which direction is mostly noise
_FAST = np.float32(4)  # pixels a frame that make half of full strength


def feature_maps(rgb: Pixels, previous: Pixels | None) -> Floats:
    """(3 or 7, 144, 176) in [-1, 1]: intensity, red-green, blue-yellow, then those of video.

    Video adds flicker, motion strength and motion direction. Direction takes two planes, its
    cosine and sine, so that it does not jump at ±π. Motion is relative to the camera's.
    """
    now = _shrink(rgb)
    colour = colour_contrasts(now)
    if previous is None:
        return colour
    before = _shrink(previous)
    flicker = (colour[:1] - colour_contrasts(before)[:1]) / 2
    return np.concatenate([colour, flicker, _motion(now, before)])


def layout(maps: Floats) -> Floats:
    """(48,): an eight-bin histogram of each feature map, as shares; zeros for those of a still."""
    sample = maps[:, ::4, ::4]
    if len(maps) > 3:
        sample = np.concatenate([sample[:5], np.arctan2(sample[6:], sample[5:6]) / np.pi])
    bins = np.clip((sample.reshape(len(sample), -1) + 1) * (BINS / 2), 0, BINS - 1).astype(np.intp)
    counts = np.bincount(
        (bins + BINS * np.arange(len(bins))[:, None]).ravel(), minlength=FEATURES * BINS
    )
    return (counts / bins.shape[1]).astype(np.float32)


def _shrink(rgb: Pixels) -> Pixels:
    """Halve until plain interpolation skips no pixel; averaging by area is ten times slower."""
    while rgb.shape[1] > 2 * SIZE[0] or rgb.shape[0] > 2 * SIZE[1]:
        rgb = np.asarray(cv2.pyrDown(rgb))
    return np.asarray(cv2.resize(rgb, SIZE))


def _motion(now: Pixels, before: Pixels) -> Floats:
    """Strength, cosine and sine of the optical flow, less its median."""
    first, second = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (now, before))
    flow, camera = optical_flow(first, second)
    flow -= camera[:, None, None]
    speed = np.sqrt(flow[:1] ** 2 + flow[1:] ** 2)
    return np.concatenate([2 * speed / (speed + _FAST) - 1, flow / (speed + _SLOW)])
