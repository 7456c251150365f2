"""What cross-validation ranks, and whether the labels can support its average precision."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shotindex.arrays import Bools, Floats, Ints
from shotindex.detectors.examples import Role
from shotindex.detectors.moments import Moments
from shotindex.detectors.weak_labels import Lesson

_FEWEST = 3


@dataclass(frozen=True, eq=False)
class Items:
    """Each present label is one item, and takes the best score among its moments, as in a test.

    The best of many is high by luck alone, so the negatives are ranked in runs of the same lengths.
    """

    order: Ints  # moments, by item
    starts: Ints  # (n,) where each begins in that order
    present: Bools  # (n,)

    @classmethod
    def of(cls, bags: Ints, negative: Bools) -> Self:
        bagged, negatives = np.flatnonzero(bags >= 0), np.flatnonzero(negative)
        by_bag = bagged[np.argsort(bags[bagged], kind="stable")]
        sizes = np.unique(bags[bagged], return_counts=True)[1]
        # In a shuffled order, so that even a few runs are a fair sample of the lengths.
        runs = np.resize(np.random.default_rng(0).permutation(sizes), len(negatives))
        order, lengths = np.concatenate([by_bag, negatives]), np.concatenate([sizes, runs])
        starts = lengths.cumsum() - lengths
        starts = starts[starts < len(order)]
        return cls(order, starts, np.arange(len(starts)) < len(sizes))

    def best(self, scores: Floats) -> Floats:
        """(n_moments, ...) -> (n, ...)."""
        return np.fmax.reduceat(scores[self.order], self.starts)


@dataclass(frozen=True, eq=False)
class Validation:
    """Out-of-fold scores of n `Items`."""

    present: Bools  # (n,)
    views: Floats  # (n, n_views)
    scores: Floats  # (n,)
    missing: str | None
    """What the labels lack, if an average precision of these scores would mean nothing."""


def validate(
    moments: Moments, lesson: Lesson, groups: Ints, views: Floats, scores: Floats
) -> Validation:
    """Present labels against absent ones, or else against all the unlabelled moments.

    No score decides what is ranked: to leave out the suspects would flatter the detector.
    groups: shared by moments that are not independent. views, scores: one for each moment.
    """
    if (moments.bags < 0).all():
        return Validation(np.zeros(0, bool), views[:0], scores[:0], "It has no present labels.")
    items = Items.of(moments.bags, moments.roles == Role.ABSENT)
    n_suspects = 0
    if (~items.present).sum() < _FEWEST:
        items = Items.of(moments.bags, np.isin(moments.roles, (Role.ABSENT, Role.RANDOM)))
        n_suspects = int(lesson.suspect[:, -1].sum())
    bagged = moments.bags >= 0
    n_recordings = pd.Series(groups[bagged]).groupby(moments.bags[bagged]).first().nunique()
    missing = _what_is_missing(items.present, n_recordings, n_suspects)
    return Validation(items.present, items.best(views), items.best(scores), missing)


def _what_is_missing(present: Bools, n_recordings: int, n_suspects: int) -> str | None:
    if n_recordings < _FEWEST:
        return f"It needs present labels on at least {_FEWEST} different recordings or scenes."
    if (~present).sum() < _FEWEST:
        return f"It needs at least {_FEWEST} absent labels that are as long as the present ones."
    if n_suspects > present.sum() / 2:
        return (
            f"It needs at least {_FEWEST} absent labels. Unlabelled moments cannot stand in for "
            "them, because many seem to show the concept."
        )
    return None
