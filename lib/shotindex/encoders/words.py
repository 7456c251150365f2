"""The first paper's bag of visual words, on dense RootSIFT."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Floats, Ints
from shotindex.boxes import Regions
from shotindex.compiled import kernel
from shotindex.encoders.base import Code, Encoder
from shotindex.features.sift import DIMENSIONS, dense_sift
from shotindex.features.words import Vocabulary
from shotindex.media.frame import Frame
from shotindex.settings import Settings


class WordsOptions(Settings):
    words: int = Field(1000, ge=2, le=8192)
    descriptors: int = Field(1_000_000, ge=1, le=4_000_000)
    radius: int = Field(10, ge=2, le=64)
    step: int = Field(6, ge=2, le=64)


@dataclass(frozen=True, eq=False)
class Words(Encoder):
    """The code is `words`: (rows, columns) of uint16, one for each patch."""

    vocabulary: Vocabulary
    radius: int
    step: int

    options = WordsOptions
    sample_size = 1000

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: WordsOptions, rng: np.random.Generator) -> Self:
        share = -(-options.descriptors // len(frames))
        sample = np.empty((share * len(frames), DIMENSIONS), np.float16)
        count = 0
        for frame in frames:
            found = dense_sift(frame.grey, options.radius, options.step, root=True)
            found = found.reshape(-1, DIMENSIONS)
            found = found[rng.permutation(len(found))[:share]]
            sample[count : count + len(found)] = found
            count += len(found)
        return cls(Vocabulary.fit(sample[:count], options.words, rng), options.radius, options.step)

    def encode(self, frame: Frame) -> Code:
        descriptors = dense_sift(frame.grey, self.radius, self.step, root=True)
        return {"words": self.vocabulary.assign(descriptors)}

    def describe(self, code: Code, regions: Regions) -> Floats:
        """The square root of each word's share of a region's weight."""
        words = code["words"]
        return _root_histograms(words, regions.on_grid(words.shape), len(self.vocabulary))

    def votes(self, code: Code, model: Floats) -> Floats:
        return model.take(code["words"])


@kernel
def _root_histograms(words: Ints, weights: Floats, n_words: int) -> Floats:
    """(rows, columns), (n, rows, columns) -> (n, n_words), of length 1 or without any weight."""
    histograms = np.zeros((len(weights), n_words), np.float32)
    for region, histogram in enumerate(histograms):
        for row in range(words.shape[0]):
            for column in range(words.shape[1]):
                histogram[words[row, column]] += weights[region, row, column]
        total = max(histogram.sum(), np.float32(1e-20))
        for word in range(n_words):
            histogram[word] = np.sqrt(histogram[word] / total)
    return histograms
