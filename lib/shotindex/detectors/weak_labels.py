"""Settling what labels leave open, with a quick classifier on whole frames."""

from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.detectors.examples import Role
from shotindex.detectors.moments import Moments
from shotindex.learning.bags import find_witnesses
from shotindex.learning.calibration import calibrate
from shotindex.learning.ridge import Ridge, compact

# A hidden positive among the negatives does more harm than a lost negative.
_SUSPECTS_A_POSITIVE = 2
_MOST_SUSPECTS = 0.6
_PENALTY_A_MOMENT = 1 / 60  # so strong that the judge cannot learn hidden positives by heart
_ENOUGH_ABSENT = 10


@dataclass(frozen=True, eq=False)
class Lesson:
    """What each of n moments is trained on as, if anything. Each field is (n, n_folds + 1).

    A column is for the model that leaves out that fold, and the last for the final one. It owes
    nothing to that fold's labels, or validation would find a concept in labels made by a coin.
    """

    positive: Bools
    negative: Bools
    suspect: Bools  # unlabelled, and too like the positives to be a negative


def settle(
    moments: Moments, looks: Floats, groups: Ints, folds: Ints, rng: np.random.Generator
) -> Lesson:
    """looks, groups, folds: one for each moment."""
    absent, random = moments.roles == Role.ABSENT, moments.roles == Role.RANDOM
    if 5 * random.sum() < absent.sum():
        random[:] = False  # so few would add little but doubt
    positive = np.tile((moments.roles == Role.PRESENT)[:, None], folds.max() + 2)
    if (moments.roles == Role.CANDIDATE).any():
        # The concept may be as common among unlabelled moments as it is under the present labels.
        against = absent if absent.sum() >= _ENOUGH_ABSENT else absent | random
        positive |= _find_witnesses(moments.bags, against, looks, groups, folds, rng)
    suspect = np.zeros_like(positive)
    if random.any() and positive.any():
        outside_fold = folds[:, None] != np.arange(positive.shape[1])
        scores = _judge(positive & outside_fold, absent | random, looks, groups, rng)
        shown, final = positive[:, -1], scores[:, -1]
        found = shown.sum() / moments.in_archive
        count = _count_suspects(final[shown], final[absent], final[random], found)
        suspect[random] = scores[random] > np.sort(scores[random], axis=0)[-1 - count]
    return Lesson(positive, (absent | random)[:, None] & ~suspect, suspect)


def _find_witnesses(
    bags: Ints, against: Bools, looks: Floats, groups: Ints, folds: Ints, rng: np.random.Generator
) -> Bools:
    """(n, n_folds + 1): those that are found without each fold, and then with them all."""
    used = np.flatnonzero((bags >= 0) | against)
    rows = compact(looks[used], bags[used] >= 0, rng)
    witnesses = np.zeros((len(bags), folds.max() + 2), bool)
    for fold, chosen in enumerate(witnesses.T):
        outside = folds[used] != fold
        seen = used[outside]
        chosen[seen] = find_witnesses(rows[outside], bags[seen], groups[seen])
    return witnesses


def _judge(
    positive: Bools, others: Bools, looks: Floats, groups: Ints, rng: np.random.Generator
) -> Array:
    """Scores for each column of `positive`, by models without a moment's own group."""
    ever_positive, scores = positive.sum(axis=1) > 0, np.zeros(positive.shape)
    used = ever_positive | others
    rows = compact(looks[used], ever_positive[used], rng)
    ridge = Ridge.of(rows, groups[used], _PENALTY_A_MOMENT * len(rows))
    scores[used] = ridge.left_out(positive[used])
    return scores


def _count_suspects(present: Array, absent: Array, random: Array, found: float) -> int:
    """How many of the random moments may well show the concept, from the judge's scores."""
    share = calibrate(present, absent, random, found).probability(random).mean()
    wanted = int(min(_SUSPECTS_A_POSITIVE * float(share), _MOST_SUSPECTS) * len(random))
    return min(wanted, max(len(absent) + len(random) - 2, 0))  # two negatives must be left
