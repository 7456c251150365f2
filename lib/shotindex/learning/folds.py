"""Validation folds that keep related keyframes together."""

import numpy as np

from shotindex.arrays import Bools, Ints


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
    """(n,) groups for keyframes sorted by file and time: files, or stretches where files are few.

    A class that comes from fewer files than there are folds would leave some fold without it, so
    its files are cut into stretches that hold equal numbers of its keyframes.
    """
    stretch = np.zeros(len(files), np.int64)
    for members in (negative, present):
        holders = np.unique(files[members])
        for file in holders if len(holders) < n_folds else ():
            inside = files == file
            before = np.cumsum(members[inside]) - members[inside]
            stretch[inside] = np.minimum(before * n_folds // members[inside].sum(), n_folds - 1)
    return files.astype(np.int64) * n_folds + stretch
