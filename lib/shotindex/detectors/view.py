"""A view: one classifier on concatenated features, scored by its best region."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.boxes import Regions, iou
from shotindex.detectors.pooling import Focuses, pool, side_by_side
from shotindex.detectors.preset import ViewSettings, split
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus, regions_of
from shotindex.learning.linear import LONG_ROWS, fit_linear
from shotindex.learning.svm import Svm, fit_svms
from shotindex.stored import Stored

_SOFTNESSES = (1.0, 0.5, 0.0)
"""Validation chooses how a view's regions combine: by a soft maximum, or by the maximum."""
_NEGATIVE_REGIONS = 3  # of each negative keyframe, evenly spaced from a random one
_OVERLAP = 0.4  # as a share of the IoU of the region that fits an example best


@dataclass(frozen=True, eq=False)
class View(Stored):
    features: tuple[str, ...]
    svm: Svm
    softness: float = 0.0

    def score(self, keyframes: Sequence[Keyframe], focuses: Focuses) -> list[Floats]:
        """For each keyframe, its (n_regions,) margins, shifted so that the best is its score."""
        rows = [_describe(keyframe, self.features, focuses) for keyframe in keyframes]
        margins = self.svm.score(np.concatenate(rows, dtype=np.float32))
        sizes = np.array([len(each) for each in rows])
        ends = sizes.cumsum()
        if self.softness:
            best = _soft_maximum(margins, sizes, 0)
            margins += (_soft_maximum(margins, sizes, self.softness) - best).repeat(sizes)
        return [
            margins[end - len(each) : end] for each, end in zip(rows, ends.tolist(), strict=True)
        ]

    def boxes(self, keyframe: Keyframe, focuses: Focuses) -> Floats:
        """(n_regions, 4): where the regions that `score` judged are."""
        return _boxes(keyframe, self.features, focuses)


@dataclass
class ViewTrainer:
    """Gathers a view's rows a keyframe at a time, so that one pass serves all views."""

    settings: ViewSettings
    focuses: Focuses
    rng: np.random.Generator
    rows: list[Array] = field(default_factory=list)
    signs: list[int] = field(default_factory=list)
    folds: list[int] = field(default_factory=list)
    spans: list[range] = field(default_factory=list)  # the rows that detection would score
    filtered: list[int] = field(default_factory=list)  # positives that gave no example

    def add(self, keyframe: Keyframe, sign: int) -> None:
        """sign: 1 for a positive, -1 for a negative, 0 for a keyframe that is only scored."""
        rows = _describe(keyframe, self.settings.features, self.focuses)
        signs = [0] * len(rows)
        self.spans.append(range(len(self.rows), len(self.rows) + len(rows)))
        if sign < 0:
            first = self.rng.integers(len(rows))
            for at in range(_NEGATIVE_REGIONS):
                signs[(first + at * len(rows) // _NEGATIVE_REGIONS) % len(rows)] = -1
        elif sign > 0 and (examples := self._examples(keyframe)) is None:
            signs = [1] * len(rows)
        elif sign > 0 and examples is not None:
            if not len(examples):
                self.filtered.append(len(self.rows))
            elif len(rows) > 1 and self.settings.examples:
                signs = self._overlapping(keyframe, self.settings.examples).astype(int).tolist()
            rows, signs = np.concatenate([rows, examples]), signs + [1] * len(examples)
        self.rows.extend(rows.astype(np.float16, copy=False))
        self.signs.extend(signs)
        self.folds.extend([keyframe.fold] * len(rows))

    def fit(self, merit: Callable[[Floats], float]) -> tuple[View, Floats]:
        """The view whose (n_keyframes,) validation scores have most merit, and those scores."""
        signs, folds = np.array(self.signs), np.array(self.folds)
        if len(set(folds[signs > 0])) < 2:  # the filter left too little to learn from
            signs[self.filtered] = 1
        scored, sizes = np.concatenate(self.spans), np.array([len(span) for span in self.spans])
        candidates = []
        for gamma in self.settings.gammas if self.settings.kernel == "rbf" else [None]:
            if gamma is None and len(self.rows[0]) >= LONG_ROWS:
                svms, margins = fit_linear(self.rows, signs, folds, self.settings.costs)
            else:
                svms, margins = fit_svms(self.rows, signs, folds, self.settings.costs, gamma)
            candidates += [
                (View(self.settings.features, svm, softness), _soft_maximum(own, sizes, softness))
                for svm, own in zip(svms, margins[scored].T, strict=True)
                for softness in (_SOFTNESSES if sizes.max() > 1 else [0.0])
            ]
        return max(candidates, key=lambda candidate: merit(candidate[1]))

    def _examples(self, keyframe: Keyframe) -> Array | None:
        """A positive's training rows, or None if they are the rows that detection would score."""
        parts, own = [], True
        for feature in self.settings.features:
            encoder, name = split(feature)
            teacher = self.settings.examples or name
            if (regions := _examples_of(self.focuses[teacher], keyframe)) is None:
                parts.append(pool(keyframe, f"{encoder}@{teacher}", self.focuses))
            elif len(regions):
                parts.append(keyframe.describe(encoder, regions))
            else:
                parts.append(pool(keyframe, feature, self.focuses)[:0])
            own &= regions is None and teacher == name
        return None if own else side_by_side(parts)

    def _overlapping(self, keyframe: Keyframe, teacher: str) -> Bools:
        """Which of a positive's own regions lie over its examples.

        Detection meets loose cells and segments, never a tight box, so these are examples too.
        """
        focus = self.focuses[teacher]
        examples = _examples_of(focus, keyframe) or regions_of(focus, keyframe)
        own = _boxes(keyframe, self.settings.features, self.focuses)
        overlaps = iou(examples.boxes[:, None], own)
        return (overlaps > _OVERLAP * overlaps.max(axis=1, keepdims=True)).any(axis=0)


def _soft_maximum(margins: Floats, sizes: Ints, softness: float) -> Floats:
    """For each run of margins, softness · log mean exp(margin / softness); at 0, the maximum."""
    starts = sizes.cumsum() - sizes
    best = np.maximum.reduceat(margins, starts)
    if not softness:
        return best
    total = np.add.reduceat(np.exp((margins - best.repeat(sizes)) / softness), starts)
    return (best + softness * np.log(total / sizes)).astype(np.float32)


def _examples_of(focus: Focus, keyframe: Keyframe) -> Regions | None:
    return keyframe.once(("examples", focus), lambda: focus.examples(keyframe))


def _boxes(keyframe: Keyframe, features: Sequence[str], focuses: Focuses) -> Floats:
    return max((regions_of(focuses[split(each)[1]], keyframe) for each in features), key=len).boxes


def _describe(keyframe: Keyframe, features: Sequence[str], focuses: Focuses) -> Array:
    return side_by_side([pool(keyframe, feature, focuses) for feature in features])
