"""Ridge regression on a few long rows, with one model for each validation fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from shotindex.arrays import Array, Bools, Floats
from shotindex.stored import Stored


@dataclass(frozen=True, eq=False)
class Lines(Stored, tag="lines"):
    weights: Floats  # (n_models, n_dimensions, n_targets)
    biases: Floats  # (n_models, n_targets)

    @classmethod
    def ridge(cls, rows: Floats, targets: Array, seen: Bools, penalty: float) -> Self:
        """rows: (n, n_dimensions). targets: (n, n_targets). seen: (n_models, n).

        The penalty is a share of the rows' variance. A model that sees no row says 0.
        """
        kernel = _products(rows).astype(np.float64) + 1 + penalty * np.eye(len(rows))  # 1: a bias
        duals = np.zeros((len(seen), *targets.shape), np.float32)
        for own, used in zip(duals, seen, strict=True):
            if used.any():
                own[used] = cho_solve(cho_factor(kernel[np.ix_(used, used)]), targets[used])
        centre = rows.mean(axis=0)
        weights = (rows - centre).T @ duals
        weights /= _variance(rows)
        return cls(weights, duals.sum(axis=1) - centre @ weights)

    def apply(self, rows: Floats, fold: int) -> Floats:
        """(n, n_targets), by the model that left out the fold; the last has seen every fold."""
        model = min(fold, len(self.weights) - 1)
        return rows @ self.weights[model] + self.biases[model]


def _products(rows: Floats) -> Floats:
    """(n, n), of the rows centred and scaled to a mean squared length of 1."""
    centred = rows - rows.mean(axis=0)
    return (centred @ centred.T / _variance(rows)).astype(np.float32, copy=False)


def _variance(rows: Floats) -> float:
    return max(float(rows.var(axis=0).sum()), 1e-6)
