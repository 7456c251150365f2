"""SigLIP embeddings of a frame and of its tiles, which can be compared with text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import WHOLE_FRAME, Regions, area, grid_cells, iou
from shotindex.encoders.base import Code, Encoder
from shotindex.errors import InputError
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.vision.networks.checkpoint import Checkpoint
from shotindex.vision.networks.siglip import (
    TILES_A_SIDE,
    SiglipPictures,
    SiglipText,
    text_fingerprint,
)

TILES = Regions(grid_cells(TILES_A_SIDE))
LOG_ODDS_A_UNIT = 100
"""How fast the odds that a keyframe shows a text rise with its score."""
_TILE_SHARE = 0.75  # of a tile's description; the rest is the whole frame's
_LEVELS = np.array([[-0.5, -1.5], [0.5, 1.5]], np.float32)
_UNLIKELY = 0.03
_EVERYDAY = (
    "person, crowd, child, dog, bird, insect, car, boat, chair, window, computer, book, tool, toy, "
    "food, plant, tree, water, sky, mountain, field, street, house, building, kitchen, office, "
    "shop, concert, ball game, cartoon, text, pattern"
)


class SiglipSettings(Settings):
    model: str = "google/siglip2-base-patch16-224"
    """A SigLIP model's name on the Hugging Face hub, or its folder."""
    int8: bool = True


@dataclass(frozen=True, eq=False)
class Siglip(Encoder, tag="encoders.siglip"):
    """Holds the picture tower. Executors never need the text tower, so only its hash is kept."""

    options = SiglipSettings
    downloads = True

    pictures: SiglipPictures
    model: str
    text_fingerprint: str
    everyday: tuple[float, ...] = ()
    """The mean embedding of some everyday words. An encoder of format 1 has none, and no tiles."""

    @property
    def even_odds(self) -> float:
        """A keyframe whose best tile has this score for a text is as likely to show it as not."""
        return 0.0625 if self.everyday else 0.05

    @classmethod
    def fit(
        cls, frames: Sequence[Frame], options: SiglipSettings, rng: np.random.Generator
    ) -> Self:
        source = Checkpoint(options.model, "siglip")
        everyday = tuple(_mean_of_everyday_words(SiglipText(source)).tolist())
        pictures = SiglipPictures.load(source, options.int8)
        return cls(pictures, source.model, text_fingerprint(source), everyday)

    def encode(self, frame: Frame) -> Code:
        return self.encode_all([frame])[0]

    def encode_all(self, frames: Sequence[Frame]) -> list[Code]:
        embeddings = self.pictures.embed([frame.active for frame in frames])
        return [self._code(each[0], each[1:]) for each in embeddings]

    def describe(self, code: Code, regions: Regions) -> Floats:
        """Each region is taken for the tile that it overlaps best, or for the whole frame."""
        rows = np.tile(code["embedding"].astype(np.float32), (len(regions), 1))
        if "tiles" not in code or regions is WHOLE_FRAME:
            return rows
        overlaps = iou(regions.boxes[:, None], TILES.boxes)
        small = overlaps.max(axis=1) > area(regions.boxes)
        rows[small] += _TILE_SHARE * _tile_differences(code)[overlaps[small].argmax(axis=1)]
        return rows

    def _code(self, whole: Floats, tiles: Floats) -> Code:
        """A tile is kept as its difference from the whole, in two bits a dimension."""
        code: Code = {"embedding": whole.astype(np.float16)}
        if self.everyday:
            differences = tiles - whole
            steps = differences.std(axis=1, keepdims=True)
            bits = [differences > 0, np.abs(differences) > steps]
            code |= {"tiles": np.packbits(bits, axis=2), "steps": steps.astype(np.float16)}
        return code

    @cached_property
    def text(self) -> SiglipText:
        source = Checkpoint(self.model, "siglip")
        if text_fingerprint(source) != self.text_fingerprint:
            raise InputError(
                f"{self.model} has changed since the keyframes were encoded. Put the earlier "
                "model back, or fit the encoder again."
            )
        return SiglipText(source)

    @cached_property
    def background(self) -> Floats:
        return np.array(self.everyday or _mean_of_everyday_words(self.text), np.float32)


def embed_text(encoder: Siglip, text: str) -> Floats:
    """A vector whose dot product with a keyframe's description is that keyframe's score.

    Some pictures are near every text, so the score is how much nearer this text is than everyday
    words are. It reads the model's files, so call it on the driver.
    """
    if not any(character.isalnum() for character in text):
        raise InputError(f'The query {text[:40]!r} has no words. Describe a shot: "a red bus".')
    return encoder.text.embed(text) - encoder.background


def nothing_matches(best_score: float) -> bool:
    """Whether even the best hit for a text is unlikely to show it."""
    return best_score < _UNLIKELY


def _tile_differences(code: Code) -> Floats:
    positive, large = np.unpackbits(code["tiles"], axis=2, count=len(code["embedding"]))
    return _LEVELS[positive, large] * code["steps"].astype(np.float32)


def _mean_of_everyday_words(tower: SiglipText) -> Floats:
    return np.mean([tower.embed(word) for word in _EVERYDAY.split(", ")], axis=0)
