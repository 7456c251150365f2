"""Measures for choosing among models. What users are shown is computed in `spark/sql`."""

import numpy as np

from shotindex.arrays import Array, Bools


def average_precision(scores: Array, present: Bools) -> float:
    """Non-interpolated AP of (n,) scores, or 0 with no positives.

    Tied items all take the precision at the end of their tie, so their order cannot matter.
    """
    hits = np.sort(scores[present])
    if not len(hits):
        return 0.0
    found = len(hits) - np.searchsorted(hits, hits)
    retrieved = len(scores) - np.searchsorted(np.sort(scores), hits)
    return float(np.mean(found / retrieved))
