"""Whole-frame SigLIP embeddings, which can be compared with text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import Regions
from shotindex.encoders.base import Code, Encoder
from shotindex.errors import InputError
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.vision.networks.checkpoint import Checkpoint
from shotindex.vision.networks.siglip import SiglipPictures, SiglipText, text_fingerprint

EVEN_ODDS, LOG_ODDS_A_UNIT = 0.05, 100
"""A keyframe with this score for a text is as likely to show it as not; and how fast odds rise."""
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
    """The mean embedding of some everyday words. Format 1 did not keep it."""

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
        return [{"embedding": each.astype(np.float16)} for each in embeddings]

    def describe(self, code: Code, regions: Regions) -> Floats:
        """Every region gets the unit embedding of the whole frame, less its bars."""
        return np.tile(code["embedding"].astype(np.float32), (len(regions), 1))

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


def _mean_of_everyday_words(tower: SiglipText) -> Floats:
    return np.mean([tower.embed(word) for word in _EVERYDAY.split(", ")], axis=0)
