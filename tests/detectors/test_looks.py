import numpy as np
import pytest

from shotindex.detectors.moments import Moments


@pytest.mark.parametrize("n_moments", [1, 32, 33, 100])
def test_a_look_is_the_mean_of_its_moments_features(n_moments):
    rng = np.random.default_rng(n_moments)
    sizes = rng.integers(1, 5, n_moments)
    order, features = rng.permutation(sizes.sum()), rng.random((sizes.sum(), 7)).astype("f2")
    starts = sizes.cumsum() - sizes
    moments = Moments(order, starts, *np.zeros((3, n_moments), int), n_moments)
    means = [features[own].astype(float).mean(axis=0) for own in np.split(order, starts[1:])]
    assert moments.looks(list(features)) == pytest.approx(np.array(means), abs=1e-6)
