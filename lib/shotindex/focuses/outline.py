"""A region of any shape around the concept, learnt from labels alone with an encoder that votes.

A classifier votes for whatever goes with a concept, such as rails and sky. So the model here is
the mean contrast between the outline in each positive and the rest of that same frame, and
outlines and model are found in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from shotindex.arrays import Array, Floats, Ints
from shotindex.boxes import WHOLE, Regions, coverage
from shotindex.compiled import kernel
from shotindex.encoders.base import Keyframe
from shotindex.encoders.thumbnail import thumbnail_of
from shotindex.focuses.base import Focus, whole_features
from shotindex.settings import Settings
from shotindex.vision.regions.shapes import bounding_box, heaviest_region
from shotindex.vision.regions.smoothing import colour_links, smooth

_NEGATIVES = 500
_USUAL_SALIENCE = 0.4
_LEAST_HEAT = 0.1  # of the highest


class OutlineOptions(Settings):
    encoder: str = "fisher"
    thumbnail_encoder: str = "thumbnail"
    sample: int = Field(150, ge=1, le=500)
    """The most positives to learn from."""
    rounds: int = Field(3, ge=0, le=10)
    salience: float = Field(0.3, ge=0, le=10)
    """How much salience counts, where the highest vote counts 1."""
    level: float = Field(0.55, gt=0, lt=1)
    """Where an outline runs, from the mean heat outside it (0) to the mean heat inside (1)."""


@dataclass(frozen=True, eq=False)
class Outline(Focus, tag="focuses.outline"):
    """models: (n_folds + 1, n_dimensions). Each leaves out its fold, and the last leaves none."""

    encoder: str
    thumbnail_encoder: str
    salience: float
    level: float
    models: Floats

    options = OutlineOptions
    learns = True

    @classmethod
    def fit(
        cls,
        positives: Sequence[Keyframe],
        negatives: Sequence[Keyframe],
        options: OutlineOptions,
        rng: np.random.Generator,
    ) -> Self:
        shown, others = list(positives[: options.sample]), negatives[:_NEGATIVES]
        files, folds = np.array([(each.file, each.fold) for each in shown]).T
        usual = sum(whole_features(each, options.encoder).astype(np.float32) for each in others)
        contrasts = np.vstack([whole_features(each, options.encoder) for each in shown])
        contrasts = contrasts - usual / np.float32(len(others))

        focus = cls(**options.model_dump(exclude={"sample", "rounds"}), models=contrasts[:0])
        for _ in range(options.rounds):
            models = _sums_without(files, files, contrasts)
            contrasts = np.array(list(map(focus._contrast, shown, models)))
        return replace(focus, models=_sums_without(np.arange(folds.max() + 2), folds, contrasts))

    def regions(self, keyframe: Keyframe) -> Regions:
        mask = heaviest_region(self.gain(keyframe))
        weights = mask[None].astype(np.float32)
        return Regions(bounding_box(mask)[None], weights, weights)

    def gain(self, keyframe: Keyframe, model: Floats | None = None) -> Floats:
        """(rows, columns): what each cell would add to the outline. A flat map is all gain."""
        if model is None:
            model = self.models[min(keyframe.fold, len(self.models) - 1)]
        thumbnail = thumbnail_of(keyframe, self.thumbnail_encoder)
        links = keyframe.once(colour_links, lambda: colour_links(thumbnail["colours"]))
        salience = thumbnail["salience"]
        votes = cv2.resize(keyframe.votes(self.encoder, model), salience.shape[::-1])
        votes = _peak_at_one(cv2.GaussianBlur(votes, (7, 7), 1))
        votes += self.salience * (salience - _USUAL_SALIENCE)
        heat = _peak_at_one(smooth(votes, *links))
        return heat - np.float32(_threshold(heat.ravel(), self.level))

    def _contrast(self, keyframe: Keyframe, model: Floats) -> Floats:
        """The features of the user's boxes, or else of the outline, less those of the rest."""
        gain = self.gain(keyframe, model)
        if len(keyframe.drawn):
            inside = coverage(keyframe.drawn, gain.shape).max(axis=0)
        else:
            inside = heaviest_region(gain).astype(np.float32)
        sides = Regions(np.array([WHOLE, WHOLE]), np.array([inside, np.maximum(1 - inside, 0)]))
        return np.subtract(*keyframe.describe(self.encoder, sides))


def _sums_without(left_out: Ints, groups: Ints, rows: Floats) -> Floats:
    """For each group in `left_out`, the sum of the others' rows; of all rows if there are none."""
    kept = left_out[:, None] != groups
    return (kept | ~kept.any(axis=1, keepdims=True)).astype(np.float32) @ rows


def _peak_at_one(values: Array) -> Floats:
    """Scale positive values, or else lift them, so that the highest is 1."""
    peak = values.max()
    return values / peak if peak > 1e-20 else values - peak + 1


@kernel
def _threshold(heat: Floats, level: float) -> float:
    """Split heat that peaks at 1 as two-means does, so that a clear object is outlined tightly."""
    threshold = 2 * _LEAST_HEAT
    for _ in range(3):
        hot, cold = heat[heat > threshold], heat[heat <= threshold]
        threshold = float(level * hot.mean() + (1 - level) * cold.sum() / max(len(cold), 1))
        threshold = max(threshold, _LEAST_HEAT)
    return threshold
