"""A view: one classifier on concatenated features, scored by its best region.

A negative keyframe gives a few of its regions. They teach more than one does, and need no second
fit to find the hardest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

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
class View(Stored, tag="view"):
    features: tuple[str, ...]
    svm: Svm | None
    """None for an optional view that had too little to learn from."""
    softness: float = 0.0

    def score(self, keyframes: Sequence[Keyframe], focuses: Focuses) -> list[Floats]:
        """For each keyframe, its (n_regions,) margins, shifted so that the best is its score.

        They are NaN where an optional view has nothing to say.
        """
        if self.svm is None:
            return [np.full(1, np.nan, np.float32)] * len(keyframes)
        rows = [_describe(keyframe, self.features, focuses) for keyframe in keyframes]
        stacked = np.concatenate(rows, dtype=np.float32)
        lacking = np.isnan(stacked.sum(axis=1))
        stacked[lacking] = 0
        margins = np.where(lacking, np.float32("nan"), self.svm.score(stacked))
        sizes = np.array([len(each) for each in rows])
        if self.softness:
            shifts = _soft_maximum(margins, sizes, self.softness) - _soft_maximum(margins, sizes, 0)
            margins += shifts.repeat(sizes)
        bounds = [0, *sizes.cumsum().tolist()]
        return [margins[start:end] for start, end in pairwise(bounds)]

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
    owners: list[int] = field(default_factory=list)  # each row's keyframe
    spans: list[range] = field(default_factory=list)  # the rows that detection would score
    filtered: list[int] = field(default_factory=list)  # positives that gave no example
    described: list[bool] = field(default_factory=list)  # whether each keyframe has the features

    def add(self, keyframe: Keyframe, sign: int) -> None:
        """sign: 1 for a positive, -1 for a negative, 0 for a keyframe that is only scored."""
        rows = _describe(keyframe, self.settings.features, self.focuses)
        self.described.append(not (self.settings.optional and np.isnan(rows).any()))
        if not self.described[-1]:
            return
        self.spans.append(range(len(self.rows), len(self.rows) + len(rows)))
        if sign > 0:
            rows, signs = self._positive_rows(keyframe, rows)
        elif sign < 0:
            signs = self._negative_signs(len(rows))
        else:
            signs = [0] * len(rows)
        self.rows.extend(rows.astype(np.float16, copy=False))
        self.signs.extend(signs)
        self.folds.extend([keyframe.fold] * len(rows))
        self.owners.extend([len(self.described) - 1] * len(rows))

    def fit(
        self, merit: Callable[[Floats], float], taught: Bools | None = None
    ) -> tuple[View, Floats]:
        """The view whose (n_keyframes,) validation scores have most merit, and those scores.

        taught: (n_keyframes, n_folds + 1), as for `signed_costs`.
        """
        signs, folds = np.array(self.signs, int), np.array(self.folds, int)
        taught = None if taught is None else taught[self.owners]
        final_signs = signs if taught is None else signs * taught[:, -1]
        if self.settings.optional and not _can_validate(final_signs, folds):
            return View(self.settings.features, None), self._for_all(np.zeros(0, np.float32))
        if len(set(folds[final_signs > 0])) < 2:  # the filter left too little to learn from
            signs[self.filtered] = 1
        scored = np.concatenate(self.spans)
        sizes = np.array([len(span) for span in self.spans])
        gammas = self.settings.gammas if self.settings.kernel == "rbf" else [None]
        softnesses = _SOFTNESSES if sizes.max() > 1 else [0.0]
        candidates = []
        for gamma in gammas:
            svms, margins = self._fit_each_cost(signs, folds, gamma, taught)
            for svm, own_margins in zip(svms, margins[scored].T, strict=True):
                for softness in softnesses:
                    view = View(self.settings.features, svm, softness)
                    scores = _soft_maximum(own_margins, sizes, softness)
                    candidates.append((view, self._for_all(scores)))
        return max(candidates, key=lambda candidate: merit(candidate[1]))

    def _for_all(self, scores: Floats) -> Floats:
        """From the scores of the described keyframes, or from none, to one for every keyframe."""
        spread = np.full(len(self.described), np.nan, np.float32)
        spread[np.flatnonzero(self.described)[: len(scores)]] = scores
        return spread

    def _fit_each_cost(
        self, signs: Ints, folds: Ints, gamma: float | None, taught: Bools | None
    ) -> tuple[list[Svm], Floats]:
        if gamma is None and len(self.rows[0]) >= LONG_ROWS:
            return fit_linear(self.rows, signs, folds, self.settings.costs, taught)
        return fit_svms(self.rows, signs, folds, self.settings.costs, gamma, taught)

    def _negative_signs(self, n_regions: int) -> list[int]:
        if n_regions == 1:
            return [-1]
        signs = [0] * n_regions
        first = self.rng.integers(n_regions)
        for step in range(_NEGATIVE_REGIONS):
            offset = step * n_regions // _NEGATIVE_REGIONS
            signs[(first + offset) % n_regions] = -1
        return signs

    def _positive_rows(self, keyframe: Keyframe, own: Array) -> tuple[Array, list[int]]:
        """The rows that detection would score, then any examples, and the signs of all."""
        examples = self._examples(keyframe)
        if examples is None:
            return own, [1] * len(own)
        own_signs = [0] * len(own)
        if not len(examples):
            self.filtered.append(len(self.rows))
        elif len(own) > 1 and self.settings.examples:
            own_signs = self._overlapping(keyframe, self.settings.examples).astype(int).tolist()
        return np.concatenate([own, examples]), own_signs + [1] * len(examples)

    def _examples(self, keyframe: Keyframe) -> Array | None:
        """A positive's training rows, or None if they are the rows that detection would score."""
        parts, same_as_detection = [], True
        for feature in self.settings.features:
            encoder, focus = split(feature)
            teacher = self.settings.examples or focus
            regions = _examples_of(self.focuses[teacher], keyframe)
            if regions is None:
                parts.append(pool(keyframe, f"{encoder}@{teacher}", self.focuses))
            elif len(regions):
                parts.append(keyframe.describe(encoder, regions))
            else:  # no rows, but of the feature's width
                parts.append(pool(keyframe, feature, self.focuses)[:0])
            if regions is not None or teacher != focus:
                same_as_detection = False
        return None if same_as_detection else side_by_side(parts)

    def _overlapping(self, keyframe: Keyframe, teacher: str) -> Bools:
        """Which of a positive's own regions lie over its examples.

        Detection meets loose cells and segments, never a tight box, so these are examples too.
        """
        focus = self.focuses[teacher]
        examples = _examples_of(focus, keyframe) or regions_of(focus, keyframe)
        own = _boxes(keyframe, self.settings.features, self.focuses)
        overlaps = iou(examples.boxes[:, None], own)
        best_fits = overlaps.max(axis=1, keepdims=True)
        return (overlaps > _OVERLAP * best_fits).any(axis=0)


def _can_validate(signs: Ints, folds: Ints) -> bool:
    """Whether both classes are left when any one fold is left out."""
    return all(len(set(folds[signs == sign])) >= 2 for sign in (1, -1))


def _soft_maximum(margins: Floats, sizes: Ints, softness: float) -> Floats:
    """For each run of margins, softness · log mean exp(margin / softness); at 0, the maximum."""
    starts = sizes.cumsum() - sizes
    best = np.maximum.reduceat(margins, starts)
    if not softness:
        return best
    below_best = margins - best.repeat(sizes)  # so that the exponential cannot overflow
    total = np.add.reduceat(np.exp(below_best / softness), starts)
    return (best + softness * np.log(total / sizes)).astype(np.float32)


def _examples_of(focus: Focus, keyframe: Keyframe) -> Regions | None:
    return keyframe.once(("examples", focus), lambda: focus.examples(keyframe))


def _boxes(keyframe: Keyframe, features: Sequence[str], focuses: Focuses) -> Floats:
    """Those of the focus that has most regions, beside which the others' one region is repeated."""
    names = [focus for _, focus in map(split, features)]
    regions = [regions_of(focuses[name], keyframe) for name in names]
    return max(regions, key=len).boxes


def _describe(keyframe: Keyframe, features: Sequence[str], focuses: Focuses) -> Array:
    return side_by_side([pool(keyframe, feature, focuses) for feature in features])
