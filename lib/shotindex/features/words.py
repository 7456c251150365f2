"""A vocabulary of visual words, and the nearest word to each descriptor.

Assignment is approximate. A descriptor is compared only with the shortlist of its nearest coarse
cell: the words that the fitting sample chose most often there. On photographs about 98% get the
exact search's word.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.compiled import kernel
from shotindex.learning.halves import widen
from shotindex.stored import Stored

_CELLS = 64
_BATCH = 4096
_SURVEY = 100_000  # descriptors enough to find the cells and their shortlists


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored):
    centres: Floats  # (n_words, n_dimensions)
    cells: Floats  # (n_cells, n_dimensions)
    shortlists: Ints  # (n_cells, n_candidates)

    @classmethod
    def fit(cls, descriptors: Array, n_words: int, rng: np.random.Generator) -> Self:
        """descriptors: (n, n_dimensions) of float16, at least one. Too few give repeated words."""
        order = rng.permutation(len(descriptors))
        centres = _cluster(descriptors, order, n_words, rng)
        cells = _cluster(descriptors, order[:_SURVEY], _CELLS, rng)
        return cls(centres, cells, _shortlists(widen(descriptors[order[:_SURVEY]]), centres, cells))

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, descriptors: Floats) -> Array:
        """(..., n_dimensions) -> (...), as uint16."""
        points = np.ascontiguousarray(descriptors).reshape(-1, self.centres.shape[1])
        cells = nearest(points, self.cells)
        words = _search_shortlists(points, cells, self.shortlists, *self._candidates)
        return words.reshape(descriptors.shape[:-1])

    @cached_property
    def _candidates(self) -> tuple[Floats, Floats]:
        """Each cell's words as (n_dimensions, n_candidates), and half their squared lengths."""
        centres = self.centres[self.shortlists]
        return centres.transpose(0, 2, 1).copy(), _half_squares(centres)


def nearest(points: Floats, centres: Floats) -> Ints:
    """(n, d), (k, d) -> (n,): exact search, apart from ties closer than rounding."""
    return _least_excess(points @ centres.T, _half_squares(centres))


def _half_squares(centres: Floats) -> Floats:
    return np.einsum("...i,...i->...", centres, centres) / 2


def _cluster(descriptors: Array, order: Ints, count: int, rng: np.random.Generator) -> Floats:
    """One pass of MiniBatch k-means over `descriptors[order]`, or several over a small sample."""
    from sklearn.cluster import MiniBatchKMeans  # slow to import, and detection never needs it

    means = MiniBatchKMeans(
        count, init="random", n_init=1, compute_labels=False, random_state=rng.integers(2**31)
    )
    batch = max(_BATCH, count)
    order = np.resize(order, max(len(order), 8 * batch if len(order) > count else count))
    for start in range(0, len(order), batch):
        means.partial_fit(widen(descriptors[order[start : start + batch]]))
    return means.cluster_centers_


def _shortlists(points: Floats, centres: Floats, cells: Floats) -> Ints:
    """Each cell's most chosen words; those nearest to its centre fill any places left."""
    chosen = np.zeros((len(cells), len(centres)), np.int32)
    for batch in np.array_split(points, 1 + len(points) // _BATCH):
        np.add.at(chosen, (nearest(batch, cells), nearest(batch, centres)), 1)
    distances = _half_squares(centres) - cells @ centres.T
    length = 32 * -(-len(centres) // 192)  # about a sixth of the words, in whole vectors
    return np.lexsort((distances, -chosen))[:, :length].astype(np.uint16)


@kernel
def _least_excess(products: Floats, half_squares: Floats) -> Ints:
    """The argmin of each row of `half_squares - products`, which is overwritten.

    A minimum of floats does not vectorise and one of integers does, so each value's bits are
    made to sort as an integer, with its place in the low half.
    """
    bits = products.view(np.int32)
    places = np.empty(len(products), np.int32)
    for row in range(len(products)):
        for place in range(len(half_squares)):
            products[row, place] = half_squares[place] - products[row, place]
        least = np.int64(np.iinfo(np.int64).max)
        for place in range(len(half_squares)):
            value = np.int64(bits[row, place])
            least = np.minimum(least, (value ^ ((value >> 31) & 0x7FFFFFFF)) << 32 | place)
        places[row] = least & 0x7FFFFFFF
    return places


@kernel
def _search_shortlists(
    points: Floats, cells: Ints, shortlists: Ints, candidates: Floats, half_squares: Floats
) -> Array:
    """Group the points by cell, so that each group costs one small matrix product."""
    words = np.empty(len(points), np.uint16)
    ends = np.cumsum(np.bincount(cells, minlength=len(shortlists)))
    starts, members, grouped = ends.copy(), np.empty(len(points), np.int64), np.empty_like(points)
    for index, cell in enumerate(cells):
        starts[cell] -= 1
        place = starts[cell]
        members[place] = index
        for axis in range(points.shape[1]):
            grouped[place, axis] = points[index, axis]
    for cell, (start, end) in enumerate(zip(starts, ends)):  # noqa: B905 (numba has no `strict`)
        if start < end:
            products = grouped[start:end] @ candidates[cell]
            for offset, choice in enumerate(_least_excess(products, half_squares[cell])):
                words[members[start + offset]] = shortlists[cell, choice]
    return words
