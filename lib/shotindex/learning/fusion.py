"""Late fusion of a detector's views (Natsev, Naphade and Smith, section 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import log_expit, logsumexp

from shotindex.arrays import Array, Bools, Floats
from shotindex.learning.metrics import average_precision
from shotindex.stored import Stored

_MOST_VIEWS_FOR_EVERY_SUBSET = 5
_LARGEST_SCORE = 1e30
_LARGEST_DEVIATION = 500.0  # exp(-500) is still above zero
_SMALLEST_FACTOR = 0.01
_FEWEST_POSITIVES = 5  # on fewer, a bootstrap is sure of flukes
_RESAMPLES = 48
_STANDARD_ERRORS = 1.5


@dataclass(frozen=True, eq=False)
class Fusion(Stored, tag="fusion"):
    """Normalises some views' scores by fixed constants, and combines them by one rule.

    rule: mean, minimum, maximum or product. normalisation: none, range, standard or gaussian.
    views: the columns that are used. offsets, scales: (n_views,), from validation scores.
    """

    rule: str
    normalisation: str
    views: tuple[int, ...]
    offsets: Array
    scales: Array

    def named(self, views: Sequence[str]) -> str:
        """Such as `mean(global, grid), standard`."""
        return f"{self.rule}({', '.join(views[view] for view in self.views)}), {self.normalisation}"

    def apply(self, scores: Array) -> Floats:
        """(n, n_views) -> (n,). Finite for finite input, and never falls when a view's score rises.

        Each result ranks shots as the paper's does, but is on the scale of a margin: a product is
        a geometric mean, and Gaussian likelihoods come back as log odds, so neither saturates.
        """
        bounded = np.clip(scores.astype(np.float64), -_LARGEST_SCORE, _LARGEST_SCORE)
        normal = ((bounded - self.offsets) / self.scales).T[list(self.views)]
        return np.clip(self._combine(normal), -_LARGEST_SCORE, _LARGEST_SCORE).astype(np.float32)

    def _combine(self, normal: Array) -> Array:
        match self.rule, self.normalisation:
            case "minimum", _:
                return normal.min(axis=0)
            case "maximum", _:
                return normal.max(axis=0)
            case "mean", "gaussian":
                return logsumexp(log_expit(normal), axis=0) - logsumexp(log_expit(-normal), axis=0)
            case "mean", _:
                return normal.mean(axis=0)
            case "product", "gaussian":
                likelihood = log_expit(np.minimum(normal, _LARGEST_DEVIATION)).mean(axis=0)
                return likelihood - np.log(-np.expm1(likelihood))
            case "product", "range":
                return _geometric_mean(normal)
            case _:  # two negative factors would make a high score, so softplus goes first
                return _geometric_mean(np.logaddexp(0, normal))


def candidate_fusions(scores: Array) -> list[Fusion]:
    """Every fusion of (n, n_views) validation scores, n >= 1: 72 for four views.

    The first is the mean of all views' standard scores. One view gives only the identity. Past
    five views, the subsets are each view alone, all but one, and all.
    """
    n_views = scores.shape[1]
    if n_views == 1:
        return [Fusion("mean", "none", (0,), np.zeros(1), np.ones(1))]
    every = tuple(range(n_views))
    sizes = every if n_views <= _MOST_VIEWS_FOR_EVERY_SUBSET else (0, 1, n_views - 1)
    rules = [
        ("mean", views) for left_out in sizes for views in combinations(every, n_views - left_out)
    ]
    rules += [(rule, every) for rule in ("product", "minimum", "maximum")]
    return [
        Fusion(rule, normalisation, views, offsets, np.where(scales > 1e-9, scales, 1.0))
        for normalisation, (offsets, scales) in _normalisations(scores.astype(np.float64)).items()
        for rule, views in rules
    ]


def choose_fusion(scores: Array, present: Bools, rng: np.random.Generator) -> Fusion:
    """The predicted fusion for (n, n_views) validation scores and their (n,) labels.

    The paper takes the highest average precision, which on few positives is mostly luck. Here a
    candidate's worth is its gain over the plain mean, less 1.5 standard errors of that gain under
    a paired bootstrap. So the plain mean stays unless the evidence is against it.
    """
    candidates = candidate_fusions(scores)
    rankings = [each.apply(scores) for each in candidates]
    return candidates[surest_gain(rankings, present, _STANDARD_ERRORS, rng)]


def surest_gain(
    rankings: Sequence[Floats], present: Bools, standard_errors: float, rng: np.random.Generator
) -> int:
    """Which gains most average precision over the first, less so many errors of that gain."""
    if len(rankings) == 1 or present.all() or present.sum() < _FEWEST_POSITIVES:
        return 0
    weights = rng.standard_exponential((len(present), _RESAMPLES), np.float32)
    precisions = np.array([_resampled_ap(each, present, weights) for each in rankings])
    gains = precisions - precisions[0]
    return int(np.argmax(gains.mean(axis=1) - standard_errors * gains.std(axis=1)))


def best_view(scores: Array, present: Bools) -> int:
    """The paper's greedy choice: the column of (n, n_views) with the highest average precision."""
    return int(np.argmax([average_precision(column, present) for column in scores.T]))


def _normalisations(scores: Array) -> dict[str, tuple[Array, Array]]:
    """Each one's offsets and scales."""
    standard = scores.mean(axis=0), scores.std(axis=0)
    return {
        "standard": standard,
        "none": (np.zeros(scores.shape[1]), np.ones(scores.shape[1])),
        "range": (scores.min(axis=0), np.ptp(scores, axis=0)),
        "gaussian": standard,
    }


def _geometric_mean(factors: Array) -> Array:
    return np.exp(np.log(np.maximum(factors, _SMALLEST_FACTOR)).mean(axis=0))


def _resampled_ap(scores: Floats, present: Bools, weights: Floats) -> Floats:
    """Average precision under each column of (n, n_resamples) weights. Ties count against it."""
    order = np.lexsort((present, -scores))
    ranks = np.flatnonzero(present[order])
    ranked = weights[order[: ranks[-1] + 1]]
    hits = ranked[ranks]
    precision = hits.cumsum(axis=0) / np.maximum(ranked.cumsum(axis=0)[ranks], 1e-12)
    return (hits * precision).sum(axis=0) / hits.sum(axis=0).clip(1e-12)
