"""RBF and linear SVMs whose kernels are matrix products, fitted for all folds at once.

The rounding moves MAP by under 0.001. Rows are not shortened by PCA: on visual words that is five
times as fast, but loses about 0.01.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints, Pixels
from shotindex.learning.distances import Points, Rounding, squared_distances
from shotindex.learning.halves import widen
from shotindex.learning.smo import solve_dual
from shotindex.stored import Stored

Rows = Sequence[Array] | Array
"""Equally long float16 vectors. A list of views lets them stay in a memory-mapped file."""

_FIRST_SET = 4096
_LARGEST_SET = 14_000  # its kernel matrix takes 780 MB
_SURVEYED = 512
_ROUNDS = 4
_SLACK = 0.05  # a row this little inside a margin does not count
_CLEAR = 0.25  # a row this far outside every margin is not looked at again until the end
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class LinearSvm(Stored, tag="linear_svm"):
    weights: Floats  # (n_dimensions,)
    bias: float

    def score(self, rows: Floats) -> Floats:
        """(n, n_dimensions) -> (n,) margins."""
        return rows @ self.weights + np.float32(self.bias)


@dataclass(frozen=True, eq=False)
class RbfSvm(Stored, tag="rbf_svm"):
    rounding: Rounding
    support: Pixels  # (n_support, n_dimensions)
    weights: Floats  # (n_support,)
    bias: float
    gamma: float

    def score(self, rows: Floats) -> Floats:
        """(n, n_dimensions) -> (n,) margins."""
        kernel = _Kernel(self.rounding.step, self.gamma)
        points = Points.of(self.rounding.apply(rows))
        sums = kernel.sums(points, self._points, self.weights[:, None])
        return sums[:, 0] + np.float32(self.bias)

    @cached_property
    def _points(self) -> Points:
        return Points.of(self.support)


Svm = LinearSvm | RbfSvm


def fit_svms(
    rows: Rows,
    signs: Ints,
    folds: Ints,
    costs: Sequence[float],
    gamma: float | None,
    taught: Bools | None = None,
) -> tuple[list[Svm], Floats]:
    """One SVM per cost, and (n, n_costs) scores of each row by the SVM that left out its fold.

    signs: (n,), 1 for positives, -1 for negatives, 0 for rows that are only scored.
    folds: (n,) from 0. With one fold there is no validation, and the scores are the SVMs' own.
    gamma: a multiple of one over the mean squared distance between rows; None for linear.
    taught: as for `signed_costs`.

    Rows are rounded to bytes. Only a working set of them has its kernel matrix computed. Each
    round adds the rows that lie inside some model's margin and drops those that no model uses.
    """
    limits = signed_costs(signs, folds, costs, taught)
    working = _first_working_set(signs)
    rounding, spread = _survey(rows, working)
    gamma = gamma and gamma / spread
    kernel = _Kernel(rounding.step, gamma)
    points = _rounded(rows, rounding)

    weights, margins = np.zeros_like(limits), np.zeros_like(limits)

    def rescore(which: Ints) -> None:
        for span in _spans(len(which), 16 * _BLOCK):
            margins[which[span]] = kernel.sums(points[which[span]], *model) + biases

    def depth(which: Ints) -> Floats:
        inside = 1 - signs[which, None] * margins[which]
        return np.where(limits[which] != 0, inside, -np.inf).max(axis=1)

    room = np.empty(min(len(rows), _LARGEST_SET) ** 2, np.float32)  # fresh memory is slow to touch
    for rounds_left in reversed(range(_ROUNDS)):
        biases = _solve(kernel.gram(points[working], room), working, limits, weights, margins)
        support = np.flatnonzero(weights.any(axis=1))
        model = points[support], weights[support]
        outside = np.setdiff1d(np.arange(len(signs)), working)
        near = outside[depth(outside) > -_CLEAR]
        rescore(near)
        depths = depth(near)
        wanted = near[np.argsort(-depths, kind="stable")[: (depths > _SLACK).sum()]]
        working = _next_working_set(support, wanted)
        if len(working) == len(support) or not rounds_left:
            break
    rescore(np.setdiff1d(outside, near))

    finals = np.arange(limits.shape[1]).reshape(len(costs), -1)[:, -1]
    svms = [_freeze(rounding, points, weights[:, at], float(biases[at]), gamma) for at in finals]
    return svms, margins.reshape(len(signs), len(costs), -1)[np.arange(len(signs)), :, folds]


def signed_costs(
    signs: Ints, folds: Ints, costs: Sequence[float], taught: Bools | None = None
) -> Floats:
    """(n, n_models): for each cost, a model that leaves out each fold, then one that leaves none.

    The rarer class costs more, by the square root of the imbalance.
    taught: (n, n_folds + 1), which rows each of a cost's models may learn from; by default all.
    """
    n_folds = int(folds.max()) + 1
    left_out = np.array([*range(n_folds if n_folds > 1 else 0), -1])
    taught = np.ones((len(signs), 1), bool) if taught is None else taught[:, -len(left_out) :]
    final_signs = signs[taught[:, -1]]
    balance = ((final_signs < 0).sum() / (final_signs > 0).sum()) ** 0.25
    seen = taught & (folds[:, None] != left_out)
    shares = np.where(signs > 0, balance, signs / balance)[:, None] * seen
    return np.hstack([cost * shares for cost in costs]).astype(np.float32)


def _spread(members: Ints, most: int) -> Ints:
    return members[np.linspace(0, len(members) - 1, min(most, len(members))).astype(int)]


def _first_working_set(signs: Ints) -> Ints:
    negatives = np.flatnonzero(signs < 0)
    positives = _spread(
        np.flatnonzero(signs > 0), max(_FIRST_SET // 2, _FIRST_SET - len(negatives))
    )
    return np.union1d(positives, _spread(negatives, _FIRST_SET - len(positives)))


def _next_working_set(support: Ints, wanted: Ints) -> Ints:
    """wanted: deepest first. None is added if they are too few to repay another round, whose cost
    grows with the support.
    """
    size, places = len(support), _LARGEST_SET - len(support)
    if len(wanted) <= size * size / (4 * _LARGEST_SET) or places <= size // 15:
        return support
    deepest = wanted[: max(3 * size, _FIRST_SET)]
    # Among many more that do not fit, the deepest alone teach a model that fails on the others.
    return np.union1d(support, deepest if len(deepest) <= places else _spread(wanted, places))


def _survey(rows: Rows, which: Ints) -> tuple[Rounding, float]:
    """From a sample of the rows, how to round them, and their mean squared distance."""
    sample = widen(np.stack([rows[row] for row in which[:: len(which) // _SURVEYED + 1]]))
    spread = max(2 * float(sample.var(axis=0).sum()), 1e-2)
    return Rounding.fit(sample, (spread / 2 / sample.shape[1]) ** 0.5), spread


def _rounded(rows: Rows, rounding: Rounding) -> Points:
    values = np.empty((len(rows), len(rows[0])), np.uint8)
    for span in _spans(len(rows), _BLOCK):
        values[span] = rounding.apply(widen(np.asarray(rows[span])))
    return Points.of(values)


def _solve(gram: Floats, working: Ints, limits: Floats, weights: Floats, margins: Floats) -> Floats:
    """Refit every model on the working set, updating `weights` and `margins`; return the biases."""
    found, bounds = weights[working].T.copy(), limits[working].T.copy()
    biases = np.array([solve_dual(gram, *each) for each in zip(bounds, found, strict=True)])
    weights[working] = found.T
    margins[working] = gram @ found.T + biases
    return biases.astype(np.float32)


def _freeze(
    rounding: Rounding, points: Points, weights: Floats, bias: float, gamma: float | None
) -> Svm:
    support, weights = points.values[weights != 0], weights[weights != 0]
    if gamma is not None:
        return RbfSvm(rounding, support, weights, bias, gamma)
    vectors = rounding.zero + np.float32(rounding.step) * support
    return LinearSvm(weights @ vectors, bias - float(weights @ np.square(vectors).sum(axis=1)) / 2)


@dataclass(frozen=True)
class _Kernel:
    """A function of squared distance. With no gamma it is minus half of that, which gives the same
    SVM as the dot product does, because an SVM's weights sum to zero.
    """

    step: float
    gamma: float | None

    def between(self, many: Points, few: Points) -> Floats:
        values = squared_distances(many, few, -(self.gamma or 0.5) * self.step**2)
        return values if self.gamma is None else np.exp(values, out=values)

    def gram(self, points: Points, room: Floats) -> Floats:
        gram = room[: len(points) ** 2].reshape(len(points), -1)
        for span in _spans(len(points), _BLOCK):
            gram[: span.stop, span] = block = self.between(points[: span.stop], points[span])
            cv2.transpose(block, gram[span, : span.stop])
        return gram

    def sums(self, points: Points, support: Points, weights: Floats) -> Floats:
        """weights: (n_support, n_models). Returns (n_points, n_models)."""
        sums = np.zeros((len(points), weights.shape[1]), np.float32)
        for span in _spans(len(points) if len(support) else 0, _BLOCK):
            sums[span] = (weights.T @ self.between(support, points[span])).T
        return sums


def _spans(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
