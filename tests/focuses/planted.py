"""Generated frames: clutter, and in positives a patterned object of random size and place."""

import cv2
import numpy as np

from shotindex.media.frame import Frame, to_jpeg


def planted_frame(rng, present, size=(320, 240)):
    """A frame and the object's box, which is meaningless if the object is not `present`."""
    width, height = size
    coarse = rng.integers(40, 215, (*rng.integers(4, 30, 2), 3), dtype=np.uint8)
    rgb = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    for _ in range(6):
        centre, colour = rng.integers(0, size).tolist(), rng.integers(0, 256, 3).tolist()
        cv2.circle(rgb, centre, int(rng.integers(5, height // 5)), colour, -1)
    sides = rng.uniform(0.2, 0.6, 2)
    corner = rng.uniform(0, 1 - sides)
    box = np.array([*corner, *(corner + sides)], np.float32)
    if present:
        x0, y0, x1, y1 = np.rint(box * [width, height, width, height]).astype(int)
        y, x = np.mgrid[y0:y1, x0:x1]
        rgb[y0:y1, x0:x1] = rng.integers(0, 100, 3) + 140 * ((x // 7 + y // 7) % 2)[..., None]
    return Frame(to_jpeg(rgb)), box
