"""RBF and linear SVMs whose kernels are matrix products, fitted for all folds at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.learning.halves import widen
from shotindex.learning.smo import solve_dual
from shotindex.stored import Stored

Rows = Sequence[Array] | Array
"""Equally long float16 vectors. A list of views lets them stay in a memory-mapped file."""

_FIRST_SET = 4096
_LARGEST_SET = 10_000  # its kernel matrix takes 400 MB
_ROUNDS = 4
_SLACK = 0.05  # a row this little inside the margin is not worth another round


@dataclass(frozen=True, eq=False)
class Svm(Stored):
    """With no `gamma` it is linear, and `weights` apply to the features themselves."""

    weights: Floats  # (n_support,) or (n_dimensions,)
    bias: float
    gamma: float | None = None
    support: Array | None = None  # (n_support, n_dimensions), float16

    def score(self, rows: Floats) -> Floats:
        """(n, n_dimensions) -> (n,) margins."""
        if self.support is None:
            return rows @ self.weights + np.float32(self.bias)
        scores = np.full(len(rows), self.bias, np.float32)
        for span, block in _blocks(self.support, np.arange(len(self.support)), 512):
            scores += _kernel(rows, block, self.gamma) @ self.weights[span]
        return scores


def fit_svms(
    rows: Rows, signs: Ints, folds: Ints, costs: Sequence[float], gamma: float | None
) -> tuple[list[Svm], Floats]:
    """One SVM per cost, and (n, n_costs) scores of each row by the SVM that left out its fold.

    signs: (n,), 1 for positives, -1 for negatives, 0 for rows that are only scored.
    folds: (n,) from 0. With one fold there is no validation, and the scores are the SVMs' own.
    gamma: a multiple of one over the mean squared distance between rows; None for linear.

    Only a working set of rows has its kernel matrix computed. Each round adds the rows that lie
    inside some model's margin and drops those that no model uses.
    """
    limits = signed_costs(signs, folds, costs)
    working = _first_working_set(signs)
    if gamma is not None:
        gamma /= _mean_squared_distance(rows, working)

    weights, margins = np.zeros_like(limits), np.zeros_like(limits)
    for rounds_left in reversed(range(_ROUNDS)):
        biases = _solve(rows, working, limits, weights, margins, gamma)
        support = np.flatnonzero(weights.any(axis=1))
        outside = np.setdiff1d(np.flatnonzero(signs), working)
        margins[outside] = _margins(rows, outside, support, weights[support], gamma) + biases
        depth = ((limits[outside] != 0) * (1 - signs[outside, None] * margins[outside])).max(axis=1)
        wanted = outside[np.argsort(-depth, kind="stable")[: (depth > _SLACK).sum()]]
        wanted = wanted[: _LARGEST_SET - len(support)]
        if len(wanted) <= len(support) // 50 or not rounds_left:
            break
        working = np.union1d(support, wanted)

    unused = np.flatnonzero(signs == 0)
    margins[unused] = _margins(rows, unused, support, weights[support], gamma) + biases
    finals = np.arange(limits.shape[1]).reshape(len(costs), -1)[:, -1]
    svms = [_freeze(rows, weights[:, model], float(biases[model]), gamma) for model in finals]
    return svms, margins.reshape(len(signs), len(costs), -1)[np.arange(len(signs)), :, folds]


def signed_costs(signs: Ints, folds: Ints, costs: Sequence[float]) -> Floats:
    """(n, n_models): for each cost, a model that leaves out each fold, then one that leaves none.

    The rarer class costs more, by the square root of the imbalance.
    """
    n_folds = int(folds.max()) + 1
    left_out = np.array([*range(n_folds if n_folds > 1 else 0), -1])
    balance = ((signs < 0).sum() / (signs > 0).sum()) ** 0.25
    shares = np.where(signs > 0, balance, signs / balance)[:, None] * (folds[:, None] != left_out)
    return np.hstack([cost * shares for cost in costs]).astype(np.float32)


def _first_working_set(signs: Ints) -> Ints:
    def spread(members: Ints, most: int) -> Ints:
        return members[np.linspace(0, len(members) - 1, min(most, len(members))).astype(int)]

    negatives = np.flatnonzero(signs < 0)
    positives = spread(np.flatnonzero(signs > 0), max(_FIRST_SET // 2, _FIRST_SET - len(negatives)))
    return np.union1d(positives, spread(negatives, _FIRST_SET - len(positives)))


def _solve(
    rows: Rows, working: Ints, limits: Floats, weights: Floats, margins: Floats, gamma: float | None
) -> Floats:
    """Refit every model on the working set, updating `weights` and `margins`; return the biases."""
    gram = np.empty((len(working), len(working)), np.float32)
    for across, first in _blocks(rows, working):
        gram[across, across] = _kernel(first, first, gamma)
        for down, second in _blocks(rows, working[: across.start]):
            gram[across, down] = block = _kernel(first, second, gamma)
            gram[down, across] = block.T
    found, bounds = weights[working].T.copy(), limits[working].T.copy()
    biases = np.array([solve_dual(gram, *each) for each in zip(bounds, found, strict=True)])
    weights[working] = found.T
    margins[working] = gram @ found.T + biases
    return biases.astype(np.float32)


def _margins(
    rows: Rows, which: Ints, support: Ints, weights: Floats, gamma: float | None
) -> Floats:
    """(len(which), n_models) scores without their biases."""
    total = np.zeros((len(which), weights.shape[1]), np.float32)
    if gamma is None and len(which):
        planes = _planes(rows, support, weights)
        for span, block in _blocks(rows, which):
            total[span] = block @ planes
    elif len(which):
        for part, vectors in _blocks(rows, support, 4096):
            for span, block in _blocks(rows, which):
                total[span] += _kernel(block, vectors, gamma) @ weights[part]
    return total


def _planes(rows: Rows, support: Ints, weights: Floats) -> Floats:
    planes = np.zeros((len(rows[0]), *weights.shape[1:]), np.float32)
    for span, block in _blocks(rows, support):
        planes += block.T @ weights[span]
    return planes


def _freeze(rows: Rows, weights: Floats, bias: float, gamma: float | None) -> Svm:
    support = np.flatnonzero(weights)
    if gamma is None:
        return Svm(_planes(rows, support, weights[support]), bias)
    vectors = np.array([rows[row] for row in support.tolist()], np.float16).reshape(
        -1, len(rows[0])
    )
    return Svm(weights[support], bias, gamma, vectors)


def _blocks(rows: Rows, which: Ints, most: int = 1024) -> Iterator[tuple[slice, Floats]]:
    """The chosen rows as float32, in blocks of at most 128 MB, each with its place in `which`."""
    size = max(1, min(most, 2**25 // len(rows[0]))) if len(which) else 1
    for start in range(0, len(which), size):
        part = which[start : start + size]
        block = rows[part] if isinstance(rows, np.ndarray) else np.stack([rows[i] for i in part])
        yield slice(start, start + len(part)), widen(block)


def _kernel(first: Floats, second: Floats, gamma: float | None) -> Floats:
    products = first @ second.T
    if gamma is None:
        return products
    products -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    products -= np.einsum("ij,ij->i", second, second) / 2
    products *= 2 * gamma
    return np.exp(products, out=products)


def _mean_squared_distance(rows: Rows, which: Ints) -> float:
    _, sample = next(_blocks(rows, which[:: len(which) // 512 + 1]))
    return max(2 * float(sample.var(axis=0).sum()), 1e-2)
