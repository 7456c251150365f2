"""Optional views: each adds to the fused score if validation shows that it helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shotindex.arrays import Array, Bools, Floats
from shotindex.learning.fusion import Fusion, surest_gain
from shotindex.stored import Stored

_SAYS = (0.25, 0.5, 1.0, 2.0)
_STANDARD_ERRORS = 0.75


@dataclass(frozen=True)
class Extra(Stored, tag="extra"):
    """Where the view has no score, a line on the fused score stands in for it.

    So a still is neither favoured nor punished for having no motion.
    """

    view: int
    weight: float
    centre: float
    slope: float = 0.0
    offset: float = 0.0
    keep: float = 1.0
    """The weight of the fused score."""

    @classmethod
    def fit(cls, view: int, fused: Array, scores: Array, say: float) -> Self:
        """fused: (n,). scores: (n, n_views), NaN where missing.

        say: the spread of what the view adds, as a multiple of the spread of the fused scores.
        """
        known = ~np.isnan(scores[:, view])
        own, beside = scores[known, view].astype(np.float64), fused[known].astype(np.float64)
        covariance = np.mean((own - own.mean()) * (beside - beside.mean()))
        slope = max(covariance, 0) / max(beside.var(), 1e-12)
        weight = say * fused.std() / max(own.std(), 1e-6)
        return cls(view, float(weight), own.mean(), slope, own.mean() - slope * beside.mean())

    def add(self, fused: Array, scores: Array) -> Floats:
        own = scores[:, self.view]
        own = np.where(np.isnan(own), self.slope * fused + self.offset, own)
        return (self.keep * fused + self.weight * (own - self.centre)).astype(np.float32)


def fuse(scores: Array, fusion: Fusion, extras: Sequence[Extra]) -> Floats:
    """(n, n_views) -> (n,). The optional views are the last columns."""
    fused = fusion.apply(scores[:, : len(fusion.offsets)])
    for extra in extras:
        fused = extra.add(fused, scores)
    return fused


def choose_extra(
    view: int, fused: Floats, scores: Array, present: Bools, rng: np.random.Generator
) -> Extra | None:
    """The say that most surely raises the average precision of validation scores, if any does."""
    if np.isnan(scores[:, view]).all():
        return None
    extras = [Extra.fit(view, fused, scores, say) for say in _SAYS]
    rankings = [fused, *(extra.add(fused, scores) for extra in extras)]
    return [None, *extras][surest_gain(rankings, present, _STANDARD_ERRORS, rng)]
