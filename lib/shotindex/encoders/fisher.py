"""Fisher vectors of shape and colour patches, under any weighting of the frame.

An archive with video has two more kinds of patch, which count by how fast they move: the shape of
whatever is moving, and the shape of its change. There a still is a video in which nothing moves.

A point ends with its patch's place, which gives layout without the length of a spatial pyramid.
Each Gaussian's part is scaled to about one length, so that sky and grass do not drown small things.
Points are bytes and keep five Gaussians at most; the cosine with VLFeat's vectors is 0.999.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Ints, unit_rows
from shotindex.boxes import Regions
from shotindex.compiled import kernel
from shotindex.encoders.base import Code, Encoder
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.stored import Stored
from shotindex.vision.features.mixture import Mixture, Posteriors
from shotindex.vision.features.motion import SIZE, Motion, find_motion
from shotindex.vision.features.patches import (
    COLOUR_MIRROR,
    SIFT_MIRROR,
    Patches,
    Reduction,
    cell_grid,
    colour_patches,
    sift_patches,
)

_PATCHES_A_GAUSSIAN = 1000  # to fit on
_FEW_PATCHES = 5  # a Gaussian with this much mass has half the usual squared length
_ORDER_SCALES = np.array([[1], [0.5**0.5]], np.float32)  # z² − 1 has twice the variance of z
_PARTS = "counts", "cells", "points", "owners", "shares", "mass", "sums"


class FisherOptions(Settings):
    side: int = Field(320, ge=32, le=1024)
    """Every keyframe is resized to this longest side."""
    gaussians: int = Field(128, ge=1, le=1024)
    sift_scales: int = Field(5, ge=1, le=8)
    sift_dimensions: int = Field(64, ge=8, le=128)
    colour_scales: int = Field(2, ge=0, le=4)
    """0 leaves colour out."""
    colour_dimensions: int = Field(48, ge=8, le=96)
    motion_scales: int = Field(3, ge=0, le=6)
    """0 leaves motion out."""
    motion_dimensions: int = Field(48, ge=8, le=128)


class _Kind(NamedTuple):
    patches: Callable[[Array, int, int], Patches]
    mirror: Ints
    weight: float
    moves: bool = False


class _Sizes(NamedTuple):
    side: int
    scales: int
    dimensions: int
    gaussians: int


_KINDS = {
    "sift": _Kind(sift_patches, SIFT_MIRROR, 1.0),
    "colour": _Kind(colour_patches, COLOUR_MIRROR, 0.7),
    "mover": _Kind(sift_patches, SIFT_MIRROR, 1.4, moves=True),
    "change": _Kind(sift_patches, SIFT_MIRROR, 1.4, moves=True),
}


@dataclass(frozen=True, eq=False)
class PatchChannel(Stored, tag="patch_channel"):
    """One kind of patch and its mixture. Its part of a code has keys that start with `kind`."""

    kind: str
    side: int
    scales: int
    reduction: Reduction
    mixture: Mixture

    @classmethod
    def fit(
        cls, kind: str, pictures: Sequence[Array], options: FisherOptions, rng: np.random.Generator
    ) -> Self:
        side, scales, dimensions, gaussians = _sizes(kind, options)

        def sample(rows: Callable[[Patches], Array], some: Sequence[Array], count: int) -> Array:
            found = (rows(_KINDS[kind].patches(picture, side, scales)) for picture in some)
            share = -(-count // len(some))
            return np.concatenate([each[rng.permutation(len(each))[:share]] for each in found])

        descriptors = sample(lambda each: np.concatenate(each.descriptors), pictures[:100], 30_000)
        reduction = Reduction.fit(descriptors, _KINDS[kind].mirror, dimensions)
        points = sample(reduction.points, pictures, _PATCHES_A_GAUSSIAN * gaussians)
        return cls(kind, side, scales, reduction, Mixture.fit(points, gaussians, rng))

    def encode(self, picture: Array, counts: Floats) -> Code:
        """counts: (rows, columns), how much the patches in each cell of the grid count."""
        patches, grid = _KINDS[self.kind].patches(picture, self.side, self.scales), counts.shape
        points = self.reduction.points(patches)
        x, y, _ = (patches.places.T + 1) / 2
        cells = (y * grid[0]).astype(np.int32) * grid[1] + (x * grid[1]).astype(np.int32)
        posteriors = self.mixture.posteriors(points)
        whole = self.mixture.moments(points, posteriors, counts.take(cells))
        parts = counts.ravel(), cells, points, *posteriors, *whole
        return {f"{self.kind}_{name}": part for name, part in zip(_PARTS, parts, strict=True)}

    def moments(self, code: Code, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """`Mixture.moments` under (n_cells,) weights, or of the whole frame."""
        counts, cells, points, owners, shares, mass, sums = self._parts(code)
        if weights is None:
            return mass, sums
        weights = (weights * counts).take(cells)
        return self.mixture.moments(points, Posteriors(owners, shares), weights)

    def votes(self, code: Code, model: Floats) -> Floats:
        """(n_cells,): the total of `Mixture.votes` in each."""
        counts, cells, points, owners, *_ = self._parts(code)
        return counts * _totals(cells, self.mixture.votes(points, owners, model), len(counts))

    def _parts(self, code: Code) -> list[Array]:
        return [code[f"{self.kind}_{name}"] for name in _PARTS]


@dataclass(frozen=True, eq=False)
class Fisher(Encoder, tag="encoders.fisher"):
    """The gradients of each mixture's means and deviations, side by side."""

    channels: tuple[PatchChannel, ...]

    options = FisherOptions
    sample_size = 300
    sees_motion = True
    stored = False
    orders: ClassVar[int] = 2

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: FisherOptions, rng: np.random.Generator) -> Self:
        """A sample without video gives no kinds that move."""
        samples = defaultdict(list)
        for frame in frames:
            motion = None
            if options.motion_scales and frame.previous is not None:
                motion = find_motion(frame.grey, frame.previous)
            for kind, picture in _pictures(frame, motion).items():
                samples[kind].append(picture)
        kinds = [kind for kind in samples if _sizes(kind, options).scales]
        return cls(tuple(PatchChannel.fit(kind, samples[kind], options, rng) for kind in kinds))

    def encode(self, frame: Frame) -> Code:
        grid, motion = cell_grid(frame.rgb), None
        even = strength = np.ones(grid, np.float32)
        if any(_KINDS[channel.kind].moves for channel in self.channels):
            motion = find_motion(frame.grey, frame.previous)
            strength = motion.speed_on(grid) ** 3
        pictures = _pictures(frame, motion)
        code: Code = {"grid": np.array(grid)}
        for channel in self.channels:
            counts = strength if _KINDS[channel.kind].moves else even
            code |= channel.encode(pictures[channel.kind], counts)
        return code

    def describe(self, code: Code, regions: Regions) -> Floats:
        maps = regions.on_grid(tuple(code["grid"]))
        return unit_rows(np.array([self._describe(code, each.ravel()) for each in maps]))

    def votes(self, code: Code, model: Floats) -> Floats:
        """Normalised features do not quite add up, so the votes follow a linear stand-in."""
        total, start = np.zeros(code["grid"], np.float32), 0
        for channel in self.channels:
            mass, sums = channel.moments(code)
            size = self.orders * channel.mixture.means.size
            part = model[start : start + size].reshape(len(mass), self.orders, -1)
            gains = _KINDS[channel.kind].weight * self._gains(channel.mixture, mass, sums)
            total += channel.votes(code, part * gains).reshape(total.shape)
            start += size
        return total

    def _describe(self, code: Code, weights: Floats) -> Floats:
        heaviest = weights.max()
        uneven = None if weights.min() == heaviest > 0 else weights / (heaviest or np.float32(1))
        parts = []
        for channel in self.channels:
            pooled = self._normalise(channel.mixture, *channel.moments(code, uneven))
            parts.append(_KINDS[channel.kind].weight * unit_rows(pooled.ravel()))
        return np.concatenate(parts)

    def _normalise(self, mixture: Mixture, mass: Floats, sums: Floats) -> Floats:
        """Square roots, then one length for every Gaussian that has enough patches to trust."""
        gradients = (sums * _ORDER_SCALES).reshape(len(mass), -1)
        roots = np.copysign(np.sqrt(np.abs(gradients)), gradients)
        return unit_rows(roots) * np.sqrt(mass / (mass + _FEW_PATCHES))[:, None]

    def _gains(self, mixture: Mixture, mass: Floats, sums: Floats) -> Floats:
        """(n_gaussians, 2, 1): factors on `sums` that stand in for `_normalise`."""
        lengths = np.sqrt(np.einsum("kod,kod->k", sums, sums))
        return _ORDER_SCALES / (lengths[:, None, None] + 10 * _FEW_PATCHES)


def _sizes(kind: str, options: FisherOptions) -> _Sizes:
    """Kinds that move have fewer patches, and so half as many Gaussians."""
    if _KINDS[kind].moves:
        gaussians = -(-options.gaussians // 2)
        return _Sizes(max(SIZE), options.motion_scales, options.motion_dimensions, gaussians)
    scales, dimensions = (getattr(options, f"{kind}_{name}") for name in ("scales", "dimensions"))
    return _Sizes(options.side, scales, dimensions, options.gaussians)


def _pictures(frame: Frame, motion: Motion | None) -> dict[str, Array]:
    """What each kind cuts its patches from."""
    pictures: dict[str, Array] = {"sift": frame.grey, "colour": frame.rgb}
    if motion is not None:
        pictures |= {"mover": motion.grey, "change": motion.change}
    return pictures


@kernel
def _totals(cells: Ints, votes: Floats, n_cells: int) -> Floats:
    """`np.bincount`, without its widening of both arrays."""
    totals = np.zeros(n_cells, np.float32)
    for patch, cell in enumerate(cells):
        totals[cell] += votes[patch]
    return totals
