"""Measures for choosing among models. What users are shown is computed in `store/sql`."""

import numpy as np

from shotindex.arrays import Array, Bools


def average_precision(scores: Array, present: Bools) -> float:
    """Non-interpolated AP of (n,) scores, or 0 with no positives.

    Tied items all take the precision at the end of their tie, so their order cannot matter.
    Items whose score is NaN come last.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    hits = np.sort(scores[present])
    if not len(hits):
        return 0.0
    found = len(hits) - np.searchsorted(hits, hits)
    retrieved = len(scores) - np.searchsorted(np.sort(scores), hits)
    return float(np.mean(found / retrieved))


def calibration_error(probabilities: Array, present: Bools, least: float = 0.1) -> float | None:
    """Expected calibration error over bins a tenth wide, among probabilities of `least` or more."""
    likely = probabilities >= least
    if not likely.any():
        return None
    bins = np.minimum(probabilities[likely] * 10, 9).astype(int)
    gaps = np.bincount(bins, weights=probabilities[likely] - present[likely])
    return float(np.abs(gaps).sum() / likely.sum())
