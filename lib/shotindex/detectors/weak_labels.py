"""Settling what labels leave open, with a quick classifier on whole frames."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.detectors.examples import Examples, Role
from shotindex.learning.calibration import calibrate
from shotindex.learning.linear import LONG_ROWS, fit_linear
from shotindex.learning.svm import fit_svms

_ROUNDS = 4
_NEGATIVES = 1500
_POSITIVES = 2000


def settle_roles(
    examples: Examples, features: Sequence[Array], folds: Ints, rng: np.random.Generator
) -> Ints:
    """New roles: candidates that show the concept become present, and random shots that probably
    show it are no longer negatives. Every judgment comes from a model that left the keyframe out.
    """
    roles = examples.roles.copy()
    if 5 * examples.count(Role.RANDOM) < examples.count(Role.ABSENT):
        roles[roles == Role.RANDOM] = Role.WATCHED  # so few would add little but doubt
    candidate, random = roles == Role.CANDIDATE, roles == Role.RANDOM
    if not candidate.any() and not random.any():
        return roles
    negative = random | (roles == Role.ABSENT)
    taught = _some(negative, _NEGATIVES, rng)

    def judge(positive: Bools, wanted: Bools) -> Floats:
        """Each wanted keyframe's score, averaged over its piece."""
        signs = _some(positive, _POSITIVES, rng).astype(int) - taught
        rows = np.flatnonzero(wanted | (signs != 0))
        scores = np.full(len(roles), np.nan, np.float32)
        chosen = [features[row] for row in rows.tolist()]
        fit = fit_linear if len(chosen[0]) >= LONG_ROWS else partial(fit_svms, gamma=1.0)
        scores[rows] = fit(chosen, signs[rows], folds[rows], [1.0])[1][:, 0]
        return pd.Series(scores).groupby(examples.pieces).transform("mean").to_numpy(np.float32)

    sure = roles == Role.PRESENT
    witnesses = candidate
    for _ in range(_ROUNDS if candidate.any() else 0):
        scores = judge(sure | witnesses, candidate)
        witnesses = _witnesses(scores, candidate, examples.bags, scores[taught])
    roles[witnesses] = Role.PRESENT

    if random.any():
        positive = roles == Role.PRESENT
        scores = judge(positive, positive | random)
        found = len(np.unique(examples.pieces[positive])) / sum(examples.archive)
        curve = calibrate(scores[positive], scores[taught & ~random], scores[random], found)
        likely = curve.probability(scores[random], curve.hidden_share) > 0.5
        roles[np.flatnonzero(random)[likely]] = Role.WATCHED
        if np.isin(roles, (Role.RANDOM, Role.ABSENT)).sum() < 2:  # there must be some negatives
            roles[random] = Role.RANDOM
    return roles


def _witnesses(scores: Floats, candidate: Bools, bags: Ints, negatives: Floats) -> Bools:
    """Each bag's best piece, and any other clearly nearer to those than to the negatives."""
    best = pd.Series(np.where(candidate, scores, -np.inf)).groupby(bags).transform("max").to_numpy()
    leaders = candidate & (scores == best)
    near = 0.6 * np.median(scores[leaders]) + 0.4 * np.median(negatives)
    return leaders | (candidate & (scores > max(near, np.quantile(negatives, 0.95))))


def _some(members: Bools, most: int, rng: np.random.Generator) -> Bools:
    chosen = np.zeros_like(members)
    chosen[rng.permutation(np.flatnonzero(members))[:most]] = True
    return chosen
