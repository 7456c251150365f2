"""Guessing labels from a name's log odds, and weighing what is learnt from those guesses."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from shotindex.arrays import Array, Bools, Floats

USUAL_SHARE = 0.05
"""Log odds hold in an archive where this share of the moments shows the concept."""
_IMAGINED_FINDS = 2
_MOST_DOUBT = 1.0  # in log odds
_BEST_FEW = 5
_VETOES = 5  # guesses that one contradicting label takes back
_NAME_SAY, _LEARNT_SAY, _OFFSET = 0.5, 6.5, -2.4
_LEAST_GAP = 12  # in deviations of the negatives


@dataclass(frozen=True)
class Cuts:
    """Log odds above which a moment is guessed present, and below which absent."""

    present: float
    absent: float

    @classmethod
    def for_name(cls, log_odds: Array) -> "Cuts":
        """A name that suits its concept well gives look-alikes high odds too, so the cuts rise."""
        lift = np.clip(np.sort(log_odds)[-_BEST_FEW:].mean() - 3, 0, 2)
        return cls(present=lift - 0.5, absent=lift - 3)


LEARNT_CUTS = Cuts(present=0.5, absent=-2)


def rarity(log_odds: Array, sampled: Bools, n_moments: int) -> float:
    """What to add to log odds because the concept is rarer in this archive than is usual.

    log_odds: (n,) of a random sample of the archive's moments, and of its likeliest ones.
    The share and the probabilities are estimated from each other in turn (Saerens and others).
    A rare concept is doubted a little more, since its few finds are so often look-alikes.
    """
    shift = 0.0
    for _ in range(50):
        chances = expit(log_odds + shift)
        found = max(chances[sampled].sum() / max(sampled.sum(), 1) * n_moments, chances.sum())
        share = min((found + _IMAGINED_FINDS) / max(n_moments, 1), USUAL_SHARE)
        shift = float(logit(share) - logit(USUAL_SHARE))
    return shift + max(shift / 2, -_MOST_DOUBT)


def unvetoed(guessed: Bools, wrong: Bools, looks: Floats) -> Bools:
    """The guesses, less those most like each moment that would be one but is labelled absent."""
    places, kept = np.flatnonzero(guessed), guessed.copy()
    theirs = looks[places]
    distances = np.square(theirs).sum(axis=1) - 2 * looks[wrong] @ theirs.T
    for row in distances:
        nearest = places[np.argsort(row, kind="stable")]
        kept[nearest[kept[nearest]][:_VETOES]] = False
    return kept


def blend(positives: Array, negatives: Array, evidence: float) -> tuple[float, float, float]:
    """Weights of the learnt score and of the name's log odds, and an offset, that give log odds.

    positives, negatives: validation scores. evidence: how many independent guesses the positives
    are worth. With little of it, the name decides.
    """
    floor = float(np.median(negatives))
    gap = max(float(positives.mean()) - floor, _LEAST_GAP * float(negatives.std()), 1e-6)
    trust = max(evidence - 1, 0) / (evidence + 2)
    learnt = trust * _LEARNT_SAY / gap
    return learnt, 1 - trust * (1 - _NAME_SAY), trust * _OFFSET - learnt * floor
