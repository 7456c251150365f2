"""The first paper's bag of visual words.

A patch has a word for its shape, which is the paper's, and one for its colour. In video it has two
more: one for the shape of its change since the previous frame, and one for that of the wider motion
round it, which counts by how fast the patch moves. Each kind has its own vocabulary.

Descriptors and histograms are square-rooted, or frequent words would dominate distances.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Ints, Pixels
from shotindex.boxes import Regions
from shotindex.compiled import kernel
from shotindex.encoders.base import Code, Encoder
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.vision.features.contrasts import colour_patches
from shotindex.vision.features.motion import Motion, frame_motion
from shotindex.vision.features.sift import dense_sift
from shotindex.vision.features.words import Vocabulary, as_bytes

_LENGTHS = {"shape": 1.0, "colour": 0.5, "change": 0.8, "motion": 1.0}  # of a histogram's parts
_MOTION_RADIUS, _MOTION_STEP = 16, 4  # in pixels of `Motion.change`
_HEIGHT = 0.4  # a patch's height runs from minus this to this, beside a descriptor of length 1
_ONCE = 16  # the `counts` of a word that counts once; they are bytes, so none counts over 16 times
_NO_COUNTS = np.zeros((0, 0), np.uint8)


class WordsOptions(Settings):
    words: int = Field(1000, ge=2, le=8192)
    colour_words: int = Field(256, ge=0, le=8192)
    change_words: int = Field(512, ge=0, le=8192)
    motion_words: int = Field(512, ge=0, le=8192)
    descriptors: int = Field(1_000_000, ge=1, le=4_000_000)
    """How many are sampled for the shape words. The other kinds take a quarter as many."""
    radius: int = Field(10, ge=2, le=64)
    step: int = Field(6, ge=2, le=64)


@dataclass(frozen=True, eq=False)
class Words(Encoder, tag="encoders.words"):
    """The code is `words`: (n_kinds, rows, columns), numbered through all the vocabularies.

    If the last kind is motion, `counts`: (rows, columns) says how much each of its words counts.
    """

    vocabularies: dict[str, Vocabulary]
    radius: int
    step: int

    options = WordsOptions
    sample_size = 1000
    sees_motion = True

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: WordsOptions, rng: np.random.Generator) -> Self:
        """A sample without video gives no change or motion words."""
        sizes = {
            "shape": options.words,
            "colour": options.colour_words,
            "change": options.change_words,
            "motion": options.motion_words,
        }
        kinds = [kind for kind, size in sizes.items() if size]
        samples = defaultdict(list)
        for frame in map(replace, frames):  # copies, so that their pixels are not kept
            grids, _ = _patches(frame, kinds, options.radius, options.step)
            for kind, grid in grids.items():
                share = -(-options.descriptors // (len(frames) * (1 if kind == "shape" else 4)))
                found = grid.reshape(-1, grid.shape[2])
                samples[kind].append(as_bytes(found[rng.permutation(len(found))[:share]]))
        vocabularies = {
            kind: Vocabulary.fit(np.concatenate(samples.pop(kind)), sizes[kind], rng)
            for kind in list(samples)
        }
        return cls(vocabularies, options.radius, options.step)

    def encode(self, frame: Frame) -> Code:
        grids, motion = _patches(frame, list(self.vocabularies), self.radius, self.step)
        words, first, shape = [], 0, grids["shape"].shape[:2]
        for kind, grid in grids.items():
            found = first + self.vocabularies[kind].assign(grid)
            words.append(cv2.resize(found, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
            first += len(self.vocabularies[kind])
        code = {"words": np.array(words)}
        if motion is not None:
            strength = motion.speed_on(shape) ** 2
            code["counts"] = cv2.convertScaleAbs(strength, alpha=_ONCE / float(strength.mean()))
        return code

    def describe(self, code: Code, regions: Regions) -> Floats:
        """The square root of each word's share of a region's weight."""
        words, counts = code["words"], code.get("counts", _NO_COUNTS)
        return _root_histograms(words, counts, regions.on_grid(words.shape[1:]), self._lengths)

    def votes(self, code: Code, model: Floats) -> Floats:
        """Equation 13: a patch votes with the model's weights for its words."""
        return _look_up(code["words"], code.get("counts", _NO_COUNTS), model * self._lengths)

    @cached_property
    def _lengths(self) -> Floats:
        parts = self.vocabularies.items()
        return np.concatenate(
            [np.full(len(each), _LENGTHS[kind], np.float32) for kind, each in parts]
        )


def _patches(
    frame: Frame, kinds: list[str], radius: int, step: int
) -> tuple[dict[str, Floats], Motion | None]:
    """Each kind's (rows, columns, n_values) descriptors. Change and motion have coarser grids."""
    motion = None
    found = {"shape": dense_sift(frame.grey, radius, step, root=True)}
    if "colour" in kinds:
        found["colour"] = colour_patches(frame.rgb, found["shape"].shape, step)
    if "change" in kinds and frame.previous is not None:
        change = frame.grey.astype(np.float32) - cv2.cvtColor(frame.previous, cv2.COLOR_RGB2GRAY)
        found["change"] = _with_height(dense_sift(change, radius, max(step, radius), root=True))
    if "motion" in kinds and frame.previous is not None:
        motion = frame_motion(frame)
        wide = dense_sift(motion.change, _MOTION_RADIUS, _MOTION_STEP, root=True)
        found["motion"] = _with_height(wide)
    return found, motion


@kernel
def _with_height(grid: Floats) -> Floats:
    """Append each patch's height in the frame, which tells a moving arm from a moving leg."""
    rows, columns, size = grid.shape
    longer = np.empty((rows, columns, size + 1), np.float32)
    for row, height in enumerate(np.linspace(-_HEIGHT, _HEIGHT, rows)):
        for column in range(columns):
            for axis in range(size):
                longer[row, column, axis] = grid[row, column, axis]
            longer[row, column, size] = height
    return longer


@kernel
def _root_histograms(words: Ints, counts: Pixels, weights: Floats, lengths: Floats) -> Floats:
    """weights: (n, rows, columns). Returns (n, n_words), of length 1 or without any weight."""
    histograms = np.zeros((len(weights), len(lengths)), np.float32)
    kinds, plain = words.reshape(len(words), -1), len(words) - (counts.size > 0)
    for region, histogram in enumerate(histograms):
        flat = weights[region].ravel()
        for patch, weight in enumerate(flat):
            for kind in range(plain):
                histogram[kinds[kind, patch]] += weight
        for patch, count in enumerate(counts.ravel()):
            histogram[kinds[-1, patch]] += flat[patch] * np.float32(count / _ONCE)
        total = np.float32(1e-20)
        for word in range(len(lengths)):
            total += histogram[word] * lengths[word] * lengths[word]
        for word in range(len(lengths)):
            histogram[word] = lengths[word] * np.sqrt(histogram[word] / total)
    return histograms


@kernel
def _look_up(words: Array, counts: Pixels, worth: Floats) -> Floats:
    votes, kinds = np.zeros(words[0].size, np.float32), words.reshape(len(words), -1)
    for kind in kinds[: len(words) - (counts.size > 0)]:
        for patch in range(len(votes)):
            votes[patch] += worth[kind[patch]]
    for patch, count in enumerate(counts.ravel()):
        votes[patch] += worth[kinds[-1, patch]] * np.float32(count / _ONCE)
    return votes.reshape(words.shape[1:])
