"""Bottom-up saliency: the first paper's retina, from feature maps to 22 × 18 blocks.

The blur acts on blocks, which is cheaper than on pixels. 1 is most salient: the paper's sentence to
the contrary is a slip.
"""

import numpy as np

from shotindex.arrays import Array, Floats
from shotindex.compiled import kernel

BLOCKS = (18, 22)
SCALES = 3
DIRECTIONS = 3
_SIGMA = 2.0  # blocks


def _gaussian(size: int) -> Floats:
    """A blur along one side, as a matrix. Nothing lies beyond the frame, so its rim fades."""
    apart = np.arange(size)[:, None] - np.arange(size)
    return (np.exp(-0.5 * (apart / _SIGMA) ** 2) / np.sqrt(2 * np.pi) / _SIGMA).astype(np.float32)


_DOWN, _ACROSS = map(_gaussian, BLOCKS)


def edge_maps(maps: Floats) -> Floats:
    """`feature_maps` -> the paper's Gaussian images, by feature, scale and edge direction.

    Returns (54, 18, 22) for video and the first 27 for a still, non-negative.
    """
    edges = _block_edges(maps)
    if len(maps) > 3:  # the cosine and sine of motion direction are one feature
        edges[5] = np.sqrt(edges[5] ** 2 + edges[6] ** 2)
    return _DOWN @ edges[:6].reshape(-1, *BLOCKS) @ _ACROSS


def bottom_up(edges: Array) -> Floats:
    """(n, 18, 22) -> (18, 22): the mean of the edge maps, from 0 to 1 where it is most salient."""
    return stretch(edges.sum(axis=0, dtype=np.float32))


@kernel
def stretch(values: Floats) -> Floats:
    """Scale a map to run from 0 to 1. A flat map is salient everywhere."""
    low, high = values.min(), values.max()
    return (values - low) / (high - low) if high > low else np.ones_like(values)


@kernel
def _block_edges(maps: Floats) -> Floats:
    """(n, 144, 176) -> (n, n_scales, n_directions, 18, 22)."""
    edges = np.empty((len(maps), SCALES, DIRECTIONS, *BLOCKS), np.float32)
    for feature in range(len(maps)):
        plane = maps[feature]  # numba knows that this is contiguous, but not an item of a loop
        for scale in range(SCALES):
            plane = _halve(plane) if scale else plane
            _sobel_by_block(plane, edges[feature, scale])
    return edges


@kernel
def _halve(plane: Floats) -> Floats:
    """The Haar wavelet's low band."""
    half = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        upper, lower = plane[2 * y], plane[2 * y + 1]
        for x in range(half.shape[1]):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            half[y, x] = np.float32(0.25) * total
    return half


@kernel
def _sobel_by_block(plane: Floats, out: Floats) -> None:
    """out: (3, 18, 22), the mean size of the vertical, horizontal and diagonal Sobel responses."""
    height, width = plane.shape
    side = height // out.shape[1]
    sums = np.empty((DIRECTIONS, width), np.float32)
    for row in range(out.shape[1]):
        sums[:] = 0
        for y in range(row * side, (row + 1) * side):
            up, level, down = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width - 2):
                across, along = level[x + 2] - level[x], down[x + 1] - up[x + 1]
                falling, rising = down[x + 2] - up[x], up[x + 2] - down[x]
                sums[0, x + 1] += abs(across + across + falling + rising)
                sums[1, x + 1] += abs(along + along + falling - rising)
                sums[2, x + 1] += abs(falling + falling + across + along)
        for direction in range(DIRECTIONS):
            sums[direction, 0], sums[direction, -1] = sums[direction, 1], sums[direction, -2]
            for column in range(out.shape[2]):
                total = np.float32(0)
                for offset in range(side):
                    total += sums[direction, np.uint64(column * side + offset)]
                out[direction, row, column] = total / np.float32(side * side)
