"""Validation folds that keep related moments together."""

import cv2
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from shotindex.arrays import Bools, Floats, Ints
from shotindex.learning.distances import Points, Rounding, squared_distances
from shotindex.learning.sketches import folded

_TWIN = 0.5  # as a share of the usual squared distance
_NEIGHBOUR = 20
_SEARCHED, _WIDTH = 4000, 1024  # these bound the time that the search for twins takes
_LARGE_RECORDING = 20  # moments
_BLOCK = 256
_TINY = 1e-6  # a deviation, which only matters if all looks are the same


def grouped_folds(groups: Ints, present: Bools, n_folds: int, rng: np.random.Generator) -> Ints:
    """(n,) fold numbers. A group is never split, and positives spread as evenly as groups allow."""
    _, member = np.unique(groups, return_inverse=True)
    positives = np.bincount(member, weights=present)
    shuffled = rng.permutation(len(positives))
    richest_first = shuffled[np.argsort(-positives[shuffled], kind="stable")]
    fold_of_group = np.empty(len(positives), np.int32)
    fold_of_group[richest_first] = np.arange(len(positives)) % n_folds
    return fold_of_group[member]


def independent_groups(files: Ints, present: Bools, negative: Bools, n_folds: int) -> Ints:
    """(n,) groups for moments sorted by file and time: files, or stretches where files are few.

    A class that comes from fewer files than there are folds would leave some fold without it, so
    its files are cut into stretches that hold equal numbers of its moments.
    """
    stretch = np.zeros(len(files), np.int64)
    for members in (negative, present):
        holders = np.unique(files[members])
        for file in holders if len(holders) < n_folds else ():
            inside = files == file
            before = np.cumsum(members[inside]) - members[inside]
            stretch[inside] = np.minimum(before * n_folds // members[inside].sum(), n_folds - 1)
    return files.astype(np.int64) * n_folds + stretch


def join_twins(groups: Ints, looks: Floats, present: Bools, n_folds: int) -> Ints:
    """(n,) groups, joined where a moment has a twin: a copy, or the same recording.

    looks: (n, n_dimensions). The closest twins are joined first, and no group grows so large that
    too little would be left to learn from without it.
    """
    members = np.unique(groups, return_inverse=True)[1]
    sizes = np.column_stack([np.bincount(members, present), np.bincount(members, ~present)])
    totals = sizes.sum(axis=0)
    largest = np.maximum(totals / n_folds, np.minimum(totals / 2, _LARGE_RECORDING))
    joined = DisjointSet(range(len(sizes)))
    for pair in _twin_groups(members, folded(looks, _WIDTH), present):
        first, second = (joined[each] for each in pair)
        together = sizes[first] + sizes[second]
        no_growth = together == np.maximum(sizes[first], sizes[second])
        if first != second and (no_growth | (together <= largest)).all():
            joined.merge(first, second)
            sizes[joined[first]] = together
    return np.array([joined[each] for each in range(len(sizes))])[members]


def _twin_groups(groups: Ints, looks: Floats, present: Bools) -> list[tuple[int, int]]:
    """Pairs of groups, closest first.

    Twins are far closer than present moments usually are. Other moments may be of any kind, some
    of them very uniform, so theirs must also be far closer than their other neighbours.
    """
    sample = _at_most(np.flatnonzero(present), _BLOCK)
    if len(set(groups[sample])) < 2:
        return []
    points = Points.of(Rounding.fit(looks, _TINY).apply(looks))

    def distances(some: Ints, others: Ints | slice) -> Floats:
        found = cv2.transpose(squared_distances(points[others], points[some], 1))
        found[groups[some, None] == groups[others]] = np.inf
        return np.asarray(found)

    between_present = distances(sample, sample)
    usual = np.median(between_present[np.isfinite(between_present)])
    searched = np.concatenate(
        [_at_most(np.flatnonzero(each), _SEARCHED) for each in (present, ~present)]
    )
    neighbour, pairs = min(_NEIGHBOUR, len(looks) - 1), []
    for some in np.array_split(searched, len(searched) // _BLOCK + 1):
        found = distances(some, slice(None))
        nearby = np.minimum(np.partition(found, neighbour)[:, neighbour], usual)
        is_twin = found < _TWIN * np.where(present[some], usual, nearby)[:, None]
        rows, columns = np.divmod(np.flatnonzero(is_twin), len(looks))
        close = {"one": groups[some[rows]], "other": groups[columns], "by": found[rows, columns]}
        pairs.append(pd.DataFrame(close).groupby(["one", "other"])["by"].min())
    return list(pd.concat(pairs).sort_values(kind="stable").index)


def _at_most(places: Ints, most: int) -> Ints:
    return places[:: len(places) // most + 1]
