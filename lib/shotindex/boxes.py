"""Boxes and weighted regions. A box is (x0, y0, x1, y1), in fractions of the upright frame."""

from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Floats

BOX = ["x0", "y0", "x1", "y1"]
"""A box's columns in any table."""
WHOLE = np.array([0, 0, 1, 1], np.float32)
CENTRED = np.array([0.1, 0.1, 0.9, 0.9], np.float32)
NO_BOXES = np.empty((0, 4), np.float32)


def area(boxes: Floats) -> Floats:
    """(..., 4) -> (...). An inverted box has no area."""
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union of (..., 4) boxes that broadcast together; 0 if both are empty."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    shared = area(np.concatenate([low, high], axis=-1))
    return (shared / np.maximum(area(first) + area(second) - shared, 1e-12)).astype(np.float32)


def grid_cells(side: int) -> Floats:
    """(side², 4): the frame cut into equal cells, by rows."""
    cells = [(x, y, x + 1, y + 1) for y in range(side) for x in range(side)]
    return np.divide(cells, side, dtype=np.float32)


def coverage(boxes: Floats, shape: tuple[int, ...]) -> Floats:
    """(n, 4) -> (n, rows, columns): the share of each cell of a grid that lies in each box."""

    def along(low: Floats, high: Floats, cells: int) -> Floats:
        edges = np.arange(cells, dtype=np.float32)
        inside = np.minimum(high * cells, edges + 1) - np.maximum(low * cells, edges)
        return np.maximum(inside, 0)

    rows = along(boxes[:, 1:2], boxes[:, 3:4], shape[0])
    columns = along(boxes[:, 0:1], boxes[:, 2:3], shape[1])
    return rows[:, :, None] * columns[:, None, :]


@dataclass(frozen=True, eq=False)
class Regions:
    """Some parts of one frame. Each has a box, and may also have a weight map and a shape.

    boxes: (n, 4). weights: (n, height, width), non-negative, stretched over the frame; without
    them a region weighs its box evenly. masks: (n, height, width) in [0, 1], stretched likewise:
    the free shape that users are shown, where there is one. scores: (n,), falling, where each
    region is an instance of a concept.
    """

    boxes: Floats
    weights: Floats | None = None
    masks: Floats | None = None
    scores: Floats | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def on_grid(self, shape: tuple[int, ...]) -> Floats:
        """(n, rows, columns): each region's weight for the cells of a grid over the frame."""
        if self.weights is None:
            return coverage(self.boxes, shape)
        if self.weights.shape[1:] == tuple(shape):
            return self.weights
        import cv2  # slow to load, and the readers of labels need only `BOX`

        return np.array([cv2.resize(each, (shape[1], shape[0])) for each in self.weights])


WHOLE_FRAME = Regions(WHOLE[None])
