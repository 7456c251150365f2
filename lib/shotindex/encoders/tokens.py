"""DINOv2's patch tokens, packed small enough to keep, so that the network runs only once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Pixels, unit_rows
from shotindex.boxes import Regions
from shotindex.encoders.base import Code, Encoder, Result
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.vision.features.token_codes import PER_BYTE, TokenCoder
from shotindex.vision.networks.dinov2 import Dinov2

CODE_BYTES = 31_500  # with its header, a code stays under 32 KB
_PRIOR_FRAMES = 5
_PART = 32
LEAST_OF_VIDEO = 0.75  # as a share of the patches that a still gets
_BARS_VOTE = -1e-3  # at most, so that no box gains by reaching into them
_PATCH_WEIGHT, _CLASS_WEIGHT = unit_rows(np.array([1, 0.55]))


class TokenSettings(Settings):
    model: str = "facebook/dinov2-small"
    """A DINOv2 model's name on the Hugging Face hub, or its folder."""
    patches: Annotated[int, Field(ge=16, le=1024)] = 384
    """The most patches a keyframe is cut into. With more, each keeps fewer dimensions."""
    int8: bool = True


@dataclass(frozen=True, eq=False)
class Tokens(Encoder, tag="encoders.tokens"):
    """A code holds `patches`, (rows, columns, n_bytes), and the unit `class` token.

    The patches cover the picture between any bars. If there are bars, `bars` holds how many cells
    they would fill above, below, left and right. Regions and votes are over the whole frame.

    A region is described by its pooled patch tokens and then, as context, the class token.
    """

    options = TokenSettings
    sample_size = 256  # a fit on half as many gave worse boxes
    downloads = True

    network: Dinov2
    patches: int
    coder: TokenCoder
    class_mean: Floats

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: TokenSettings, rng: np.random.Generator) -> Self:
        return cls.fit_and_encode(frames, options, rng)[0]

    @classmethod
    def fit_and_encode(
        cls, frames: Sequence[Frame], options: Any, rng: np.random.Generator
    ) -> tuple[Self, list[Code]]:
        network = Dinov2.load(options.model, options.int8)
        found = on_all_cores(lambda some: _tokens(network, some, options.patches), frames)
        classes, grids = zip(*found, strict=True)
        n_bytes = (CODE_BYTES - 2 * len(classes[0])) // options.patches
        encoder = cls(network, options.patches, *fit_coder(classes, grids, n_bytes))
        return encoder, list(map(encoder._code, frames, classes, grids))

    def encode(self, frame: Frame) -> Code:
        return self.encode_all([frame])[0]

    def encode_all(self, frames: Sequence[Frame]) -> list[Code]:
        tokens = _tokens(self.network, frames, self.patches)
        return [self._code(frame, *each) for frame, each in zip(frames, tokens, strict=True)]

    def describe(self, code: Code, regions: Regions) -> Floats:
        return self.in_context(self.coder.pool(patches_of(code), weights_of(regions, code)), code)

    def in_context(self, pooled: Floats, code: Code) -> Floats:
        """Descriptions, from (n, n_dimensions) pooled patch tokens."""
        rows = np.empty((len(pooled), pooled.shape[1] + len(self.class_mean)), np.float32)
        rows[:, : pooled.shape[1]] = _PATCH_WEIGHT * pooled
        rows[:, pooled.shape[1] :] = _CLASS_WEIGHT * code["class"]
        return rows

    def votes(self, code: Code, model: Floats) -> Floats:
        """The class token is the same for every region, so its part of the model is ignored."""
        patch_part = model[None, : len(self.coder.steps)].astype(np.float32, copy=False)
        votes = self.coder.votes(patches_of(code), patch_part).reshape(grid_of(code))
        return with_bars(votes, code, min(float(votes.min()), _BARS_VOTE))

    def _code(self, frame: Frame, whole: Floats, grid: Floats) -> Code:
        code: Code = {
            "patches": self._pack(grid),
            "class": unit_rows(whole - self.class_mean).astype(np.float16),
        }
        if (bars := _cells_of_bars(frame, grid.shape[:2])).any():
            code["bars"] = bars
        return code

    def _pack(self, grid: Floats) -> Pixels:
        return self.coder.pack(grid.reshape(-1, grid.shape[2])).reshape(*grid.shape[:2], -1)


def _tokens(network: Dinov2, frames: Sequence[Frame], most: int) -> list[tuple[Floats, Floats]]:
    """To enlarge a video's keyframe costs much and gains little, so it gets fewer patches."""

    def wanted(frame: Frame) -> int:
        if frame.motion is None:
            return most
        rows, columns = np.ceil(np.divide(frame.active.shape[:2], network.patch_side))
        return int(np.clip(rows * columns, LEAST_OF_VIDEO * most, most))

    return network.tokens([frame.active for frame in frames], list(map(wanted, frames)))


def on_all_cores(
    work: Callable[[Sequence[Any]], list[Result]], items: Sequence[Any]
) -> list[Result]:
    """`work(items)`, in parts. The driver's cores are idle while it fits an encoder."""
    parts = (items[at : at + _PART] for at in range(0, len(items), _PART))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [each for part in pool.map(work, parts) for each in part]


def fit_coder(
    classes: Sequence[Floats], grids: Sequence[Floats], most_bytes: int
) -> tuple[TokenCoder, Floats]:
    """From some keyframes' tokens: a coder of their patches, and their mean class token."""
    width = len(classes[0])
    # An encoder is frozen, so a few first keyframes must not decide what later ones lose.
    trust = len(classes) / (len(classes) + _PRIOR_FRAMES)
    sample = np.concatenate([grid.reshape(-1, width)[::3] for grid in grids])
    coder = TokenCoder.fit(sample, min(most_bytes, width // PER_BYTE), trust)
    return coder, np.mean(classes, axis=0) * np.float32(trust)


def grid_of(code: Code) -> tuple[int, ...]:
    return code["patches"].shape[:2]


def patches_of(code: Code) -> Pixels:
    """(rows × columns, n_bytes)."""
    return code["patches"].reshape(-1, code["patches"].shape[2])


def all_patches_of(code: Code) -> Pixels:
    """`patches_of`, and then the patches of any `coarse` grid."""
    if "coarse" not in code:
        return patches_of(code)
    return np.concatenate([patches_of(code), patches_of(coarsest(code))])


def coarsest(code: Code) -> Code:
    """The code of the same keyframe with only its coarsest grid."""
    if "coarse" not in code:
        return code
    shrinking = np.divide(code["coarse"].shape[:2], grid_of(code))[:, None]
    return {
        "patches": code["coarse"],
        "bars": np.round(_bars_of(code) * shrinking).astype(np.int32),
    }


def weights_of(regions: Regions, code: Code) -> Floats:
    """(len(regions), rows × columns): each region's weight for each of the patches."""
    whole_grid = np.add(grid_of(code), _bars_of(code).sum(axis=1)).tolist()
    return without_bars(regions.on_grid(whole_grid), code).reshape(len(regions), -1)


def with_bars(cells: Floats, code: Code, value: float) -> Floats:
    """A (rows, columns) map over the patches, widened to the whole frame."""
    return np.pad(cells, code["bars"], constant_values=value) if "bars" in code else cells


def without_bars(cells: Floats, code: Code) -> Floats:
    """The part of (..., rows, columns) maps over the whole frame that the patches cover."""
    (top, _), (left, _) = _bars_of(code)
    rows, columns = grid_of(code)
    return cells[..., top : top + rows, left : left + columns]


def _bars_of(code: Code) -> Array:
    return code.get("bars", np.zeros((2, 2), np.int32))


def _cells_of_bars(frame: Frame, grid: tuple[int, ...]) -> Array:
    top, bottom, left, right = frame.window
    height, width = frame.grey.shape
    down = np.array([top, height - bottom]) * grid[0] / (bottom - top)
    across = np.array([left, width - right]) * grid[1] / (right - left)
    return np.round([down, across]).astype(np.int32)
