"""A vocabulary of visual words, and the nearest word to each descriptor.

Words lie in the space of the descriptors' first principal components. Assignment there is
approximate: a descriptor is compared only with the shortlist of its nearest coarse cell, which
holds the words that the fitting sample chose most often in that cell. On photographs about 94% get
the exact search's word.

Keeping 32 components quarters the cost, and moves cross-validated MAP by under 0.005.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from typing import Self

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.compiled import kernel
from shotindex.learning.argmax import LOWEST, packed, place_of
from shotindex.stored import Stored

_DIMENSIONS = 32
_ONE = 127  # as a byte
_CELLS = 64
_BATCH = 4096
_FEWEST_BATCHES = 8  # for k-means, which therefore goes over a small sample several times
_SURVEY = 25  # batches enough to find the shortlists
_CHUNK = 128  # points at a time, so that their products stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, tag="vocabulary"):
    axes: Floats  # (n_values, n_dimensions), orthonormal
    centres: Floats  # (n_words, n_dimensions)
    cells: Floats  # (n_cells, n_dimensions)
    shortlists: Ints  # (n_cells, n_candidates)

    @classmethod
    def fit(cls, sample: Array, n_words: int, rng: np.random.Generator) -> Self:
        """sample: (n, n_values) from `as_bytes`, at least one. Too few give repeated words."""
        parts = np.array_split(rng.permutation(len(sample)), -(-len(sample) // _BATCH))
        axes = _principal_axes(sample[np.concatenate(parts[:4])].astype(np.float32))

        def batches(count: int) -> Iterator[Floats]:
            for part in islice(cycle(parts), count):
                yield np.matmul(sample.take(part, axis=0).astype(np.float32), axes / _ONE)

        centres = _cluster(batches(max(len(parts), _FEWEST_BATCHES)), n_words)
        cells = _cluster(batches(_FEWEST_BATCHES), _CELLS)
        survey = np.concatenate(list(batches(min(len(parts), _SURVEY))))
        return cls(axes, centres, cells, _shortlists(survey, centres, cells))

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, descriptors: Floats) -> Array:
        """(..., n_values) -> (...), as uint16."""
        points = descriptors.reshape(-1, len(self.axes)) @ self.axes
        words = _search_shortlists(points, self.shortlists, *self._tables)
        return words.reshape(descriptors.shape[:-1])

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        return _table(self.cells), _table(self.centres[self.shortlists])


def as_bytes(descriptors: Floats) -> Array:
    """Values in [-1, 1] as int8, so that a sample of a million descriptors takes 128 MB."""
    return np.rint(descriptors * _ONE).astype(np.int8)


def nearest(points: Floats, centres: Floats) -> Ints:
    """(n, d), (k, d) -> (n,): exact search, apart from ties closer than rounding."""
    return _search(points, _table(centres))


def _table(centres: Floats) -> Floats:
    """(..., k, d) -> (..., d + 1, k): a column for each centre, with half its squared length."""
    half_squares = (centres**2).sum(axis=-1, keepdims=True) / 2
    return np.concatenate([centres, half_squares], axis=-1).swapaxes(-1, -2).copy()


def _principal_axes(descriptors: Floats) -> Floats:
    """(n, n_values) -> (n_values, n_dimensions), with the strongest axis last."""
    from sklearn.decomposition import PCA  # slow to import, and only fitting needs it

    pca = PCA(min(_DIMENSIONS, *descriptors.shape), random_state=0)
    with np.errstate(invalid="ignore"):  # a flat sample has no variance to share out
        pca.fit(descriptors)
    return pca.components_[::-1].T.copy()


def _cluster(batches: Iterator[Floats], count: int) -> Floats:
    """Sculley's mini-batch k-means, on batches of shuffled points.

    It starts from distinct points, since flat patches are many and all the same.
    """
    opening = list(islice(batches, 3))
    points = np.concatenate(opening)
    _, firsts = np.unique(points[:, -1], return_index=True)
    centres, seen = points[np.resize(np.sort(firsts), count)], np.zeros(count, np.float32)
    for batch in chain(opening, batches):
        _absorb(batch, nearest(batch, centres), centres, seen)
    return centres


def _shortlists(points: Floats, centres: Floats, cells: Floats) -> Ints:
    """Each cell's most chosen words; those nearest to its centre fill any places left."""
    chosen = np.zeros((len(cells), len(centres)), np.int32)
    np.add.at(chosen, (nearest(points, cells), nearest(points, centres)), 1)
    distances = (centres**2).sum(axis=1) / 2 - cells @ centres.T
    length = 32 * -(-len(centres) // 256)  # about an eighth of the words, in whole vectors
    return np.lexsort((distances, -chosen))[:, :length].astype(np.uint16)


@kernel
def _absorb(points: Floats, owners: Ints, centres: Floats, seen: Floats) -> None:
    """In place: keep each centre at the mean of all the points that it has `seen`."""
    for index, owner in enumerate(owners):
        seen[owner] += 1
        for axis in range(points.shape[1]):
            centres[owner, axis] += (points[index, axis] - centres[owner, axis]) / seen[owner]


@kernel
def _search(points: Floats, table: Floats) -> Ints:
    """The nearest centre is the one whose product most exceeds half its squared length."""
    places = np.empty(len(points), np.int32)
    for start in range(0, len(points), _CHUNK):
        products = points[start : start + _CHUNK] @ table[:-1]
        for row in range(len(products)):
            best = LOWEST
            for place in range(table.shape[1]):
                best = max(best, packed(products[row, place] - table[-1, place], place))
            places[start + row] = place_of(best)
    return places


@kernel
def _search_shortlists(
    points: Floats, shortlists: Ints, cell_table: Floats, word_tables: Floats
) -> Array:
    """Group the points by cell, so that each group costs one small matrix product."""
    cells, words = _search(points, cell_table), np.empty(len(points), np.uint16)
    ends = np.cumsum(np.bincount(cells, minlength=len(shortlists)))
    starts, members, grouped = ends.copy(), np.empty(len(points), np.int64), np.empty_like(points)
    for index, cell in enumerate(cells):
        starts[cell] -= 1
        place = starts[cell]
        members[place] = index
        for axis in range(points.shape[1]):
            grouped[place, axis] = points[index, axis]
    for cell, (start, end) in enumerate(zip(starts, ends)):  # noqa: B905 (numba has no `strict`)
        for offset, choice in enumerate(_search(grouped[start:end], word_tables[cell])):
            words[members[start + offset]] = shortlists[cell, choice]
    return words
