"""A view: one classifier on concatenated features, scored by its best region."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.detectors.pooling import Focuses, pool, side_by_side
from shotindex.detectors.preset import ViewSettings, split
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import regions_of
from shotindex.learning.svm import Svm, fit_svms
from shotindex.stored import Stored


@dataclass(frozen=True, eq=False)
class View(Stored):
    features: tuple[str, ...]
    svm: Svm

    def score(self, keyframes: Sequence[Keyframe], focuses: Focuses) -> list[Floats]:
        """For each keyframe, the (n_regions,) margins of its regions."""
        rows = [_describe(keyframe, self.features, focuses) for keyframe in keyframes]
        margins = self.svm.score(np.concatenate(rows, dtype=np.float32))
        ends = np.cumsum([len(each) for each in rows]).tolist()
        return [margins[end - len(each) : end] for each, end in zip(rows, ends, strict=True)]

    def boxes(self, keyframe: Keyframe, focuses: Focuses) -> Floats:
        """(n_regions, 4): where the regions that `score` judged are."""
        regions = (regions_of(focuses[split(each)[1]], keyframe) for each in self.features)
        return max(regions, key=len).boxes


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
            signs[self.rng.integers(len(rows))] = -1
        elif sign > 0 and (examples := self._examples(keyframe)) is None:
            signs = [1] * len(rows)
        elif sign > 0 and examples is not None:
            if not len(examples):
                self.filtered.append(len(self.rows))
            rows, signs = np.concatenate([rows, examples]), signs + [1] * len(examples)
        self.rows.extend(rows.astype(np.float16, copy=False))
        self.signs.extend(signs)
        self.folds.extend([keyframe.fold] * len(rows))

    def fit(self, merit: Callable[[Floats], float]) -> tuple[View, Floats]:
        """The view whose (n_keyframes,) validation scores have most merit, and those scores."""
        signs, folds = np.array(self.signs), np.array(self.folds)
        if len(set(folds[signs > 0])) < 2:  # the filter left too little to learn from
            signs[self.filtered] = 1
        candidates = []
        for gamma in self.settings.gammas if self.settings.kernel == "rbf" else [None]:
            svms, margins = fit_svms(self.rows, signs, folds, self.settings.costs, gamma)
            candidates += zip(svms, self._best_regions(margins).T, strict=True)
        svm, scores = max(candidates, key=lambda candidate: merit(candidate[1]))
        return View(self.settings.features, svm), scores

    def _examples(self, keyframe: Keyframe) -> Array | None:
        """A positive's training rows, or None if they are the rows that detection would score."""
        parts, own = [], True
        for feature in self.settings.features:
            encoder, name = split(feature)
            teacher = self.settings.examples or name
            if (regions := self.focuses[teacher].examples(keyframe)) is None:
                parts.append(pool(keyframe, f"{encoder}@{teacher}", self.focuses))
            elif len(regions):
                parts.append(keyframe.describe(encoder, regions))
            else:
                parts.append(pool(keyframe, feature, self.focuses)[:0])
            own &= regions is None and teacher == name
        return None if own else side_by_side(parts)

    def _best_regions(self, margins: Floats) -> Floats:
        edges: Ints = np.array([(span.start, span.stop) for span in self.spans]).ravel()
        padded = np.concatenate([margins, margins[-1:]])
        return np.maximum.reduceat(padded, edges)[::2]


def _describe(keyframe: Keyframe, features: Sequence[str], focuses: Focuses) -> Array:
    return side_by_side([pool(keyframe, feature, focuses) for feature in features])
