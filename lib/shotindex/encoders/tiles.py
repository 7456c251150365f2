"""DINOv2's tokens of a large keyframe at two granularities: the whole, and each of its quarters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Floats, Pixels
from shotindex.encoders.base import Code
from shotindex.encoders.tokens import Tokens, TokenSettings, fit_coder, on_all_cores
from shotindex.media.frame import Frame
from shotindex.vision.features.close_ups import Magnifier
from shotindex.vision.networks.dinov2 import Dinov2

_TOKEN_BYTES = 72


class TileSettings(TokenSettings):
    tile_patches: Annotated[int, Field(ge=16, le=1024)] = 432
    """The most patches that each quarter is cut into."""


@dataclass(frozen=True, eq=False)
class Tiles(Tokens, tag="encoders.tiles"):
    """A code is as for `Tokens`, with the quarters' `patches` in one grid.

    `coarse` holds the patches of the whole picture. One coder packs both, so one model finds a
    thing that is small in a quarter or large in the whole. The magnifier is for a second look.
    """

    options = TileSettings
    sample_size = 64
    large = True

    tile_patches: int
    magnifier: Magnifier

    @classmethod
    def fit_and_encode(
        cls, frames: Sequence[Frame], options: TileSettings, rng: np.random.Generator
    ) -> tuple[Self, list[Code]]:
        network = Dinov2.load(options.model, options.int8)
        sizes = options.patches, options.tile_patches
        found = on_all_cores(lambda some: _granular_tokens(network, some, *sizes), frames)
        classes, coarse, fine = zip(*found, strict=True)
        coder, class_mean = fit_coder(classes, coarse + fine, _TOKEN_BYTES)
        magnifier = Magnifier.fit(network, [frame.active for frame in frames], rng)
        encoder = cls(network, options.patches, coder, class_mean, options.tile_patches, magnifier)
        return encoder, list(map(encoder._granular_code, frames, found))

    def encode_all(self, frames: Sequence[Frame]) -> list[Code]:
        tokens = _granular_tokens(self.network, frames, self.patches, self.tile_patches)
        return list(map(self._granular_code, frames, tokens))

    def _granular_code(self, frame: Frame, tokens: tuple[Floats, Floats, Floats]) -> Code:
        whole, coarse, fine = tokens
        return self._code(frame, whole, fine) | {"coarse": self._pack(coarse)}


def _granular_tokens(
    network: Dinov2, frames: Sequence[Frame], patches: int, tile_patches: int
) -> list[tuple[Floats, Floats, Floats]]:
    """For each frame: its class token, the grid of the whole, and that of the quarters."""
    pictures = [frame.active for frame in frames]
    wholes = network.tokens(pictures, patches)
    quarters = network.tokens([part for each in pictures for part in _quarters(each)], tile_patches)
    grids = (grid for _, grid in quarters)

    def next_row() -> Floats:
        return np.hstack([next(grids), next(grids)])

    return [(*whole, np.vstack([next_row(), next_row()])) for whole in wholes]


def _quarters(picture: Pixels) -> list[Pixels]:
    """All of one size, in reading order."""
    height, width = (max(side // 2, 1) for side in picture.shape[:2])
    halves = picture[:height], picture[-height:]
    return [part for half in halves for part in (half[:, :width], half[:, -width:])]
