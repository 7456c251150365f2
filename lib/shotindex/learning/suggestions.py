"""Which shots are most worth judging next."""

from itertools import cycle

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints

NEAR_DUPLICATE = 0.93
"""The cosine between whole-frame features above which two shots count as the same picture."""
_FROM_TEXT = ("best", "best", "best", "random")
_FROM_MODEL = ("unsure", "best", "unsure", "unsure", "random")


def choose_suggestions(
    scores: Array,
    probabilities: Array | None,
    features: Floats,
    count: int,
    rng: np.random.Generator,
    random: Bools,
) -> Ints:
    """Up to `count` places among n unjudged candidates, in the order in which to judge them.

    scores: (n,). probabilities: (n,), or None if the scores come from text. features: (n, d), unit.
    random: (n,), the candidates that were drawn at random from the archive.

    The kinds of candidate take turns, so the mix holds however early the judge stops. Of near
    duplicates only the first is given, even if that leaves fewer than `count`.
    """
    best = np.argsort(-scores, kind="stable")
    shuffled = np.concatenate([rng.permutation(np.flatnonzero(each)) for each in (random, ~random)])
    queues = {"best": best, "random": shuffled}
    if probabilities is not None:
        queues["unsure"] = best[np.argsort(np.abs(probabilities[best] - 0.5), kind="stable")]

    chosen: list[int] = []
    distinct = np.ones(len(scores), bool)
    turns = cycle(_FROM_TEXT if probabilities is None else _FROM_MODEL)
    while len(chosen) < count and distinct.any():
        queue = queues[next(turns)]
        chosen.append(place := queue[distinct[queue].argmax()])
        distinct &= features @ features[place] < NEAR_DUPLICATE
        distinct[place] = False
    return np.array(chosen, np.int64)
