"""Ridge regression that scores each group by a model without it, for any targets, in closed form.

Unlike an SVM's, its direction hardly changes when some of the rows that are called absent show the
concept. So it is the judge of what labels leave open.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from shotindex.arrays import Array, Bools, Floats, Ints

_LARGEST_BLOCK = 256
_WIDEST = 768


@dataclass(frozen=True, eq=False)
class Ridge:
    whitened: Array  # (n, n_dimensions): fitted values are whitened @ whitened.T @ targets
    correction: sparse.csr_array  # (n, n): from residuals to those of a model without the group

    @classmethod
    def of(cls, rows: Floats, groups: Ints, penalty: float) -> Self:
        """rows: (n, n_dimensions), from `compact`. A very large group is left out in parts."""
        design = np.column_stack([rows, np.ones(len(rows), np.float32)])
        scatter = (design.T @ design).astype(np.float64) + penalty * np.eye(design.shape[1])
        factor = cholesky(scatter, lower=True).astype(np.float32)
        whitened = solve_triangular(factor, design.T, lower=True).T

        return cls(whitened, _correction(whitened, groups))

    def left_out(self, targets: Array) -> Array:
        """(n, ...): each row's prediction by the model that was fitted without its group."""
        targets = targets.astype(np.float32)
        residuals = targets - self.whitened @ (self.whitened.T @ targets)
        return targets - self.correction @ residuals


def _correction(whitened: Array, groups: Ints) -> sparse.csr_array:
    """A block for each group, the inverse of 1 less its leverages. Those of a size go together."""
    parts = pd.Series(groups).groupby(groups).cumcount().to_numpy() // _LARGEST_BLOCK
    blocks = pd.Series(groups).groupby([groups, parts]).ngroup().to_numpy()
    by_block, sizes = np.argsort(blocks, kind="stable"), np.bincount(blocks)[blocks]
    entries = []
    for size in np.unique(sizes):
        members = by_block[sizes[by_block] == size].reshape(-1, size)
        own = whitened[members]
        inverses = np.linalg.inv(np.eye(size) - own @ own.transpose(0, 2, 1))
        down, across = np.broadcast_arrays(members[:, :, None], members[:, None, :])
        entries.append([inverses.ravel(), down.ravel(), across.ravel()])
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)), shape=(len(groups), len(groups)))


def compact(rows: Floats, preferred: Bools, rng: np.random.Generator) -> Floats:
    """Rows centred, scaled to a mean squared length of 1, and in at most 768 dimensions.

    Long rows are projected on the span of as many of them, the preferred ones first.
    """
    rows = rows - rows.mean(axis=0)
    rows /= max(np.linalg.norm(rows) / np.sqrt(len(rows)), 1e-6)
    if rows.shape[1] <= min(_WIDEST, len(rows)):
        return rows
    basis = np.argsort(rng.random(len(rows)) - preferred)[:_WIDEST]
    products = rows @ rows[basis].T
    values, vectors = np.linalg.eigh(products[basis])
    real = values > 1e-3
    return products @ (vectors[:, real] / np.sqrt(values[real]))
