import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from shotindex.learning.folds import grouped_folds, independent_groups
from shotindex.learning.metrics import average_precision


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores, present = rng.integers(8, size=60), rng.random(60) < 0.3
    assert average_precision(scores, present) == pytest.approx(
        average_precision_score(present, scores)
    )


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_share_out_the_positives(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(40, size=300)
    present = groups < 5
    folds = grouped_folds(groups, present, 5, rng)
    assert all(len(set(folds[groups == group])) <= 1 for group in range(40))
    assert set(folds[present]) == set(range(5))


def test_a_single_file_is_cut_into_stretches_that_each_hold_positives():
    present = (np.arange(100) >= 20) & (np.arange(100) < 40)
    groups = independent_groups(np.zeros(100, int), present, ~present, 4)
    assert (np.diff(groups) >= 0).all()
    assert np.bincount(groups[present]).tolist() == [5, 5, 5, 5]
