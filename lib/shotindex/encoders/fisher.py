"""Fisher vectors of shape and colour patches, under any weighting of the frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Ints, Pixels, unit_rows
from shotindex.boxes import Regions
from shotindex.encoders.base import Code, Encoder
from shotindex.features.mixture import Mixture, Posteriors
from shotindex.features.patches import (
    COLOUR_MIRROR,
    SIFT_MIRROR,
    Patches,
    Reduction,
    cell_grid,
    colour_patches,
    sift_patches,
)
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.stored import Stored

_PATCHES_A_GAUSSIAN = 1000  # to fit on
_FEW_PATCHES = 5  # a Gaussian with this much mass has half the usual squared length
_CELLS = 40  # along the longest side of the grid on which patches are weighed and vote


class FisherOptions(Settings):
    side: int = Field(320, ge=32, le=1024)
    """Every keyframe is resized to this longest side."""
    gaussians: int = Field(128, ge=1, le=1024)
    sift_scales: int = Field(5, ge=1, le=8)
    sift_dimensions: int = Field(64, ge=8, le=128)
    colour_scales: int = Field(2, ge=0, le=4)
    """0 leaves colour out."""
    colour_dimensions: int = Field(48, ge=8, le=96)


class _Kind(NamedTuple):
    patches: Callable[[Pixels, int, int], Patches]
    mirror: Ints
    weight: float


_KINDS = {
    "sift": _Kind(sift_patches, SIFT_MIRROR, 1.0),
    "colour": _Kind(colour_patches, COLOUR_MIRROR, 0.7),
}


@dataclass(frozen=True, eq=False)
class PatchChannel(Stored):
    """One kind of patch and its mixture. Its part of a code has keys that start with `kind`."""

    kind: str
    side: int
    scales: int
    reduction: Reduction
    mixture: Mixture

    @classmethod
    def fit(
        cls, kind: str, frames: Sequence[Frame], options: FisherOptions, rng: np.random.Generator
    ) -> Self:
        size = options.side, getattr(options, f"{kind}_scales")

        def sample(rows: Callable[[Patches], Array], some: Sequence[Frame], count: int) -> Array:
            found = (rows(_KINDS[kind].patches(frame.rgb, *size)) for frame in some)
            share = -(-count // len(some))
            return np.concatenate([each[rng.permutation(len(each))[:share]] for each in found])

        descriptors = sample(lambda found: np.concatenate(found.descriptors), frames[:100], 30_000)
        dimensions = getattr(options, f"{kind}_dimensions")
        reduction = Reduction.fit(descriptors, _KINDS[kind].mirror, dimensions)
        points = sample(reduction.points, frames, _PATCHES_A_GAUSSIAN * options.gaussians)
        return cls(kind, *size, reduction, Mixture.fit(points, options.gaussians, rng))

    def encode(self, frame: Frame, grid: tuple[int, int]) -> Code:
        patches = _KINDS[self.kind].patches(frame.rgb, self.side, self.scales)
        points = self.reduction.points(patches)
        x, y, _ = (patches.places.T + 1) / 2
        cells = (y * grid[0]).astype(np.int32) * grid[1] + (x * grid[1]).astype(np.int32)
        return dict(zip(self._keys, (cells, points, *self.mixture.posteriors(points)), strict=True))

    def moments(self, code: Code, weights: Floats) -> tuple[Floats, Floats]:
        """`Mixture.moments` under (n_cells,) weights."""
        cells, points, *posteriors = (code[key] for key in self._keys)
        return self.mixture.moments(points, Posteriors(*posteriors), weights.take(cells))

    def votes(self, code: Code, model: Floats) -> Array:
        """(n_cells,): the total of `Mixture.votes` in each."""
        cells, points, *posteriors = (code[key] for key in self._keys)
        votes = self.mixture.votes(points, Posteriors(*posteriors), model)
        return np.bincount(cells, votes, code["grid"].prod())

    @property
    def _keys(self) -> list[str]:
        return [f"{self.kind}_{part}" for part in ("cells", "points", "owners", "shares")]


@dataclass(frozen=True, eq=False)
class Fisher(Encoder):
    """The gradients of each mixture's means and deviations, side by side."""

    channels: tuple[PatchChannel, ...]

    options = FisherOptions
    sample_size = 300
    stored = False

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: FisherOptions, rng: np.random.Generator) -> Self:
        kinds = [kind for kind in _KINDS if getattr(options, f"{kind}_scales")]
        return cls(tuple(PatchChannel.fit(kind, frames, options, rng) for kind in kinds))

    def encode(self, frame: Frame) -> Code:
        grid = cell_grid(frame.rgb, _CELLS)
        code: Code = {"grid": np.array(grid)}
        for channel in self.channels:
            code |= channel.encode(frame, grid)
        return code

    def describe(self, code: Code, regions: Regions) -> Floats:
        maps = regions.on_grid(tuple(code["grid"]))
        return unit_rows(np.array([self._describe(code, each.ravel()) for each in maps]))

    def _describe(self, code: Code, weights: Floats) -> Floats:
        weights = weights / max(weights.max(), np.float32(1e-20))
        parts = []
        for channel in self.channels:
            pooled = self._normalise(channel.mixture, *channel.moments(code, weights))
            parts.append(_KINDS[channel.kind].weight * unit_rows(pooled.ravel()))
        return np.concatenate(parts)

    def _normalise(self, mixture: Mixture, mass: Floats, sums: Floats) -> Floats:
        """Square roots, then one length for every Gaussian that has enough patches to trust."""
        gradients = (sums * np.float32([[1], [0.5**0.5]])).reshape(len(mass), -1)
        roots = np.copysign(np.sqrt(np.abs(gradients)), gradients)
        return unit_rows(roots) * np.sqrt(mass / (mass + _FEW_PATCHES))[:, None]
