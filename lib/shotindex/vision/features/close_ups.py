"""A close look at a box: its own few tokens, from the middle of the network. Boxes are in pixels.

The last layers know what kind of thing they see. The middle ones still know its colours, strokes
and layout, which tell one sign or logo from the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from shotindex.arrays import Array, Floats, Pixels, unit_rows
from shotindex.boxes import coverage
from shotindex.stored import Stored
from shotindex.vision.networks.dinov2 import Dinov2

CELLS = 5  # patches across a close-up
_MARGIN = 1.3  # a close-up's side, as a multiple of its box's longer side
_REACH = 1.5  # how far a cutting extends from the box's centre, in close-up sides
_DETAIL = 100  # the most pixels that a cutting keeps for a close-up's side
_LARGEST_MOVE = np.array([0.4, 0.4, 2.0, 2.0], np.float32)
_SAMPLES = 8  # of each picture
_BANDS = coverage(np.array([[x, 0, x + 0.25, 1] for x in (0.125, 0.375, 0.625)], "f"), (1, CELLS))


@dataclass(frozen=True, eq=False)
class Cutting:
    """The surroundings of a box, from which close-ups of nearby boxes can be taken."""

    pixels: Pixels
    corner: Array  # (2,): where it begins in the picture
    scale: Array  # (2,)

    @classmethod
    def of(cls, picture: Pixels, box: Floats) -> Self:
        size, reach = np.array(picture.shape[1::-1]), _REACH * _side(box)
        low = np.clip(_centre(box) - reach, 0, size - 1).astype(int)
        high = np.clip(_centre(box) + reach, low + 1, size).astype(int)
        kept = np.ceil((high - low) * min(_DETAIL / _side(box), 1)).astype(int)
        part = picture[low[1] : high[1], low[0] : high[0]]
        pixels = cv2.resize(part, kept.tolist(), interpolation=cv2.INTER_AREA)
        return cls(np.asarray(pixels, np.uint8), low, kept / (high - low))

    def close_up(self, box: Floats, side: int) -> Pixels:
        """(side, side, 3): the square around a box of the picture."""
        step = self.scale * _side(box) / side
        first = (_centre(box) - _side(box) / 2 - self.corner) * self.scale + step / 2 - 0.5
        warp = np.column_stack([np.diag(step), first])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(self.pixels, warp, (side, side), None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(warped, np.uint8)


@dataclass(frozen=True, eq=False)
class Magnifier(Stored, tag="magnifier"):
    """The first half of a network, and how its tokens vary over ordinary close-ups."""

    network: Dinov2
    mean: Floats  # (CELLS, CELLS, width)
    spread: Floats  # (width,)

    @classmethod
    def fit(cls, network: Dinov2, pictures: Sequence[Pixels], rng: np.random.Generator) -> Self:
        blocks = network.network.blocks
        half = replace(network, network=replace(network.network, blocks=blocks[: len(blocks) // 2]))
        boxes = [(each, _random_box(each, rng)) for each in pictures for _ in range(_SAMPLES)]
        tokens = _tokens(half, [(Cutting.of(each, box), box) for each, box in boxes])
        spread = tokens.std(axis=(0, 1, 2))
        return cls(half, tokens.mean(axis=0), spread + spread.mean() / 100 + np.float32(1e-6))

    def look(self, boxes: Sequence[tuple[Cutting, Floats]]) -> Floats:
        """(n, CELLS, CELLS, width) unit tokens, for one box or more."""
        return unit_rows((_tokens(self.network, boxes) - self.mean) / self.spread)


def layouts(looks: Floats) -> Floats:
    """(n, CELLS, CELLS, width) -> (n, 9 × width): unit rows, pooled in 3 × 3 parts of the box."""
    rows = np.einsum("ay,nyxd->naxd", _BANDS[:, 0], looks)
    return unit_rows(np.einsum("bx,naxd->nabd", _BANDS[:, 0], rows).reshape(len(looks), -1))


def moves_between(boxes: Floats, targets: Floats) -> Floats:
    """(..., 4): each target's centre and log size, measured by the close-up of its box."""
    side = _side(boxes)[..., None]
    sizes = np.maximum(targets[..., 2:] - targets[..., :2], 1) * _MARGIN / side
    return np.concatenate([(_centre(targets) - _centre(boxes)) / side, np.log(sizes)], axis=-1)


def moved(boxes: Floats, moves: Floats) -> Floats:
    """Undo `moves_between`, for moves that stay within sight."""
    moves, side = np.clip(moves, -_LARGEST_MOVE, _LARGEST_MOVE), _side(boxes)[..., None]
    centre = _centre(boxes) + moves[..., :2] * side
    half = np.exp(np.minimum(moves[..., 2:], 0.7)) * side / _MARGIN / 2
    return np.concatenate([centre - half, centre + half], axis=-1).astype(np.float32)


def jittered(box: Floats, strength: float, rng: np.random.Generator) -> Floats:
    """A square near the box, as far off as the strength's share of a close-up, typically."""
    shift, zoom = rng.normal(0, strength, 2), rng.normal(0, 2 * strength)
    return moved(box, np.array([*shift, zoom, zoom], np.float32))


def _tokens(network: Dinov2, boxes: Sequence[tuple[Cutting, Floats]]) -> Floats:
    pictures = [cutting.close_up(box, CELLS * network.patch_side) for cutting, box in boxes]
    return np.array([grid for _, grid in network.tokens(pictures, CELLS**2)])


def _random_box(picture: Pixels, rng: np.random.Generator) -> Floats:
    centre = rng.random(2) * picture.shape[1::-1]
    half = max(picture.shape) * 2 ** rng.uniform(-6, -3)
    return np.array([*centre - half, *centre + half], np.float32)


def _centre(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _side(boxes: Floats) -> Floats:
    return _MARGIN * np.maximum((boxes[..., 2:] - boxes[..., :2]).max(axis=-1), 4)
