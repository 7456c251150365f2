"""The first paper's bag of visual words.

A patch has a word for its shape, which is the paper's, one for its colour and, in video, one for
the shape of its change since the previous frame. Each kind has its own vocabulary.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Ints
from shotindex.boxes import Regions
from shotindex.compiled import kernel
from shotindex.encoders.base import Code, Encoder
from shotindex.features.contrasts import colour_patches
from shotindex.features.sift import dense_sift
from shotindex.features.words import Vocabulary
from shotindex.media.frame import Frame
from shotindex.settings import Settings

_LENGTHS = {"shape": 1.0, "colour": 0.5, "change": 0.7}  # of each kind's part of a histogram


class WordsOptions(Settings):
    words: int = Field(1000, ge=2, le=8192)
    colour_words: int = Field(256, ge=0, le=8192)
    change_words: int = Field(256, ge=0, le=8192)
    descriptors: int = Field(1_000_000, ge=1, le=4_000_000)
    """How many are sampled for the shape words. The other kinds take a quarter as many."""
    radius: int = Field(10, ge=2, le=64)
    step: int = Field(6, ge=2, le=64)


@dataclass(frozen=True, eq=False)
class Words(Encoder):
    """The code is `words`: (n_kinds, rows, columns), numbered through all the vocabularies."""

    vocabularies: dict[str, Vocabulary]
    radius: int
    step: int

    options = WordsOptions
    sample_size = 1000

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: WordsOptions, rng: np.random.Generator) -> Self:
        """A sample without video gives no change words."""
        sizes = {
            "shape": options.words,
            "colour": options.colour_words,
            "change": options.change_words,
        }
        kinds = [kind for kind, size in sizes.items() if size]
        samples = defaultdict(list)
        for frame in map(replace, frames):  # copies, so that their pixels are not kept
            for kind, grid in _patches(frame, kinds, options.radius, options.step).items():
                share = -(-options.descriptors // (len(frames) * (1 if kind == "shape" else 4)))
                found = grid.reshape(-1, grid.shape[2])
                samples[kind].append(found[rng.permutation(len(found))[:share]].astype(np.float16))
        vocabularies = {
            kind: Vocabulary.fit(np.concatenate(samples.pop(kind)), sizes[kind], rng)
            for kind in list(samples)
        }
        return cls(vocabularies, options.radius, options.step)

    def encode(self, frame: Frame) -> Code:
        words, first = [], 0
        for kind, grid in _patches(frame, list(self.vocabularies), self.radius, self.step).items():
            words.append(first + self.vocabularies[kind].assign(grid))
            first += len(self.vocabularies[kind])
        return {"words": np.array(words)}

    def describe(self, code: Code, regions: Regions) -> Floats:
        """The square root of each word's share of a region's weight."""
        words = code["words"]
        return _root_histograms(words, regions.on_grid(words.shape[1:]), self._lengths)

    def votes(self, code: Code, model: Floats) -> Floats:
        """Equation 13: a patch votes with the model's weights for its words."""
        return _look_up(code["words"], model * self._lengths)

    @cached_property
    def _lengths(self) -> Floats:
        parts = self.vocabularies.items()
        return np.concatenate(
            [np.full(len(each), _LENGTHS[kind], np.float32) for kind, each in parts]
        )


def _patches(frame: Frame, kinds: list[str], radius: int, step: int) -> dict[str, Floats]:
    """Each kind's (rows, columns, n_dimensions) descriptors, all on one grid."""
    found = {"shape": dense_sift(frame.grey, radius, step, root=True)}
    if "colour" in kinds:
        found["colour"] = colour_patches(frame.rgb, found["shape"].shape, step)
    if "change" in kinds and frame.previous is not None:
        change = frame.grey.astype(np.float32) - cv2.cvtColor(frame.previous, cv2.COLOR_RGB2GRAY)
        found["change"] = dense_sift(change, radius, step, root=True)
    return found


@kernel
def _root_histograms(words: Ints, weights: Floats, lengths: Floats) -> Floats:
    """weights: (n, rows, columns). Returns (n, n_words), of length 1 or without any weight."""
    histograms = np.zeros((len(weights), len(lengths)), np.float32)
    kinds = words.reshape(len(words), -1)
    for region, histogram in enumerate(histograms):
        for patch, weight in enumerate(weights[region].ravel()):
            for kind in range(len(kinds)):
                histogram[kinds[kind, patch]] += weight
        total = np.float32(1e-20)
        for word in range(len(lengths)):
            total += histogram[word] * lengths[word] * lengths[word]
        for word in range(len(lengths)):
            histogram[word] = lengths[word] * np.sqrt(histogram[word] / total)
    return histograms


@kernel
def _look_up(words: Array, worth: Floats) -> Floats:
    votes = np.zeros(words[0].size, np.float32)
    for kind in words.reshape(len(words), -1):
        for patch in range(len(votes)):
            votes[patch] += worth[kind[patch]]
    return votes.reshape(words.shape[1:])
