"""Which moments make segments."""

import numpy as np

from shotindex.arrays import Array

DEFAULT_PROBABILITY = 0.5
NONE_PASS = 2.0
STEPS = 10_000
"""Probabilities are counted in this many equal steps, each by its lower edge."""
_WORTH_TAKING = 0.4  # as a share of the precision
_SAFETY = 2.2  # a factor on the odds, so that the precision holds nine times in ten and not five


def least_probability(probabilities: Array, counts: Array, precision: float) -> float:
    """The lowest cut that very likely keeps the precision, or `NONE_PASS`.

    probabilities, counts: (n,), a histogram of one concept's unjudged moments. Probabilities are
    calibrated, so the expected precision of some moments is their mean probability. A surplus
    of precision is not spent on moments that are very unlikely, since they add almost no recall.
    """
    best_first = np.argsort(-probabilities)
    probabilities, counts = probabilities[best_first], counts[best_first]
    expected = np.cumsum(probabilities * counts) / np.cumsum(counts)
    aim = _SAFETY * precision / (_SAFETY * precision + 1 - precision)
    allowed = (expected >= aim) & (probabilities >= _WORTH_TAKING * precision)
    return float(probabilities[allowed].min(initial=NONE_PASS))
