"""A mixture of axis-aligned Gaussians, and the statistics of points under it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.compiled import kernel
from shotindex.stored import Stored

_MOST_OWNERS = 5
_WIDEST_GAP = np.log(100)  # between the log-likelihoods of a point's owners
_CHUNK = 256  # points at a time, so that their energies stay in the processor's cache


class Posteriors(NamedTuple):
    """Each point's likeliest Gaussians, best first. Both are (n_points, 5); unused shares are 0."""

    owners: Ints
    shares: Floats


@dataclass(frozen=True, eq=False)
class Mixture(Stored, tag="mixture"):
    """priors: (n_gaussians,), summing to 1. means, deviations: (n_gaussians, n_dimensions)."""

    priors: Floats
    means: Floats
    deviations: Floats

    @classmethod
    def fit(cls, points: Array, size: int, rng: np.random.Generator, rounds: int = 12) -> Self:
        """Expectation-maximisation from random points. One point is enough.

        Points are taken to be rounded to integers, so no deviation is fitted below a quarter.
        """
        spread = np.maximum(points.std(axis=0, dtype=np.float32), 1)
        mixture = cls(
            np.full(size, 1 / size, np.float32),
            points[rng.choice(len(points), size, replace=len(points) < size)].astype(np.float32),
            np.full((size, points.shape[1]), spread.mean() / 2, np.float32),
        )
        for _ in range(rounds):
            mixture = mixture._refined(points, floor=(spread / 4).astype(np.float32))
        return mixture

    def posteriors(self, points: Array) -> Posteriors:
        """points: (n_points, n_dimensions), finite.

        A point keeps at most 5 Gaussians, and none under 1% as likely as its best.
        """
        owners = np.zeros((len(points), _MOST_OWNERS), np.uint16)
        shares = np.zeros(owners.shape, np.float32)
        for start in range(0, len(points), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            _keep_likeliest(self._energy @ _powers(points[chunk]).T, owners[chunk], shares[chunk])
        return Posteriors(owners, shares)

    def moments(
        self, points: Array, posteriors: Posteriors, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Each Gaussian's mass (n_gaussians,) and gradients (n_gaussians, 2, n_dimensions).

        These are the sums of 1, and of z and z² − 1, where z is a point's offset from the mean in
        deviations, and a point counts by its weight times its posterior.
        """
        return _moments(points, *posteriors, weights, self.means, self._scales)

    def votes(self, points: Array, owners: Ints, model: Floats) -> Floats:
        """(n_points,): each point's own gradients, dotted with a model of their shape.

        For speed, a point belongs wholly to the first of its `Posteriors.owners`.
        """
        return _votes(points, owners, model, self.means, self._scales)

    def _refined(self, points: Array, floor: Floats) -> Self:
        mass, sums = self.moments(points, self.posteriors(points), np.ones(len(points), np.float32))
        mass += 1  # as if one more point fitted each Gaussian perfectly, so that none dies
        shift, excess = (sums / mass[:, None, None]).transpose(1, 0, 2)
        deviations = self.deviations * np.sqrt(np.maximum(1 + excess - shift**2, 0))
        means = self.means + shift * self.deviations
        return type(self)(mass / mass.sum(), means, np.maximum(deviations, floor))

    @cached_property
    def _scales(self) -> Array:
        return 1 / self.deviations

    @cached_property
    def _energy(self) -> Array:
        """Takes (x, x², 1) to minus the log-likelihoods, raised to be at least 1."""
        precisions = self._scales**2
        least = np.log(self.deviations).sum(axis=1) - np.log(self.priors)
        constant = least - least.min() + 1 + (self.means**2 * precisions).sum(axis=1) / 2
        return np.column_stack([-self.means * precisions, precisions / 2, constant])


@kernel
def _powers(points: Array) -> Floats:
    count, size = points.shape
    powers = np.empty((count, 2 * size + 1), np.float32)
    for point in range(count):
        for axis in range(size):
            powers[point, axis] = points[point, axis]
        for axis in range(size):
            powers[point, np.uint64(size + axis)] = np.float32(points[point, axis]) ** 2
        powers[point, 2 * size] = 1
    return powers


@kernel
def _keep_likeliest(energies: Floats, owners: Ints, shares: Floats) -> None:
    """Fill `owners` and `shares` from positive (n_gaussians, n_points) energies.

    Positive floats sort as their bits do. Each energy's last bits are replaced by its Gaussian's
    number, and then sorted into its point's short list with no branch, for all points at once.
    """
    size, count = energies.shape
    number_bits = np.int32(2 ** int(np.ceil(np.log2(size))) - 1)
    least = np.full((_MOST_OWNERS, count), 0x7F000000, np.int32)
    bits, keys = energies.view(np.int32), np.empty(count, np.int32)
    for gaussian in range(size):
        for point in range(count):
            keys[point] = bits[gaussian, point] & ~number_bits | gaussian
        for rank in range(_MOST_OWNERS):
            for point in range(count):
                held, key = least[rank, point], keys[point]
                least[rank, point], keys[point] = min(held, key), max(held, key)
    values = least.view(np.float32)
    for point in range(count):
        total = np.float32(0)
        for rank in range(_MOST_OWNERS):
            gap = values[rank, point] - values[0, point]
            if gap > _WIDEST_GAP:
                break
            owners[point, rank], shares[point, rank] = (
                least[rank, point] & number_bits,
                np.exp(-gap),
            )
            total += shares[point, rank]
        for rank in range(_MOST_OWNERS):
            shares[point, rank] /= total


@kernel
def _moments(
    points: Array, owners: Ints, shares: Floats, weights: Floats, means: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    mass = np.zeros(len(means), np.float32)
    sums = np.zeros((len(means), 2, means.shape[1]), np.float32)
    for point in range(len(points)):
        for rank in range(owners.shape[1]):
            owner, share = owners[point, rank], shares[point, rank] * weights[point]
            if share == 0:
                break
            mass[owner] += share
            for axis in range(points.shape[1]):
                z = (np.float32(points[point, axis]) - means[owner, axis]) * scales[owner, axis]
                sums[owner, 0, axis] += share * z
                sums[owner, 1, axis] += share * z * z - share
    return mass, sums


@kernel
def _votes(points: Array, owners: Ints, model: Floats, means: Floats, scales: Floats) -> Floats:
    votes = np.empty(len(points), np.float32)
    for point in range(len(points)):
        owner, vote = owners[point, 0], np.float32(0)
        for axis in range(points.shape[1]):
            z = (np.float32(points[point, axis]) - means[owner, axis]) * scales[owner, axis]
            vote += model[owner, 0, axis] * z + model[owner, 1, axis] * (z * z - np.float32(1))
        votes[point] = vote
    return votes
