import numpy as np
import pytest

from shotindex.learning.argmax import argmax


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("shift", [-10, 0, 10])
def test_matches_numpy(size, shift):
    values = np.random.default_rng(size).standard_normal(size, np.float32) + shift
    assert argmax(values) == values.argmax()


def test_the_last_of_equal_values_wins():
    assert argmax(np.array([-np.inf, -1, -2, -1, -np.inf], np.float32)) == 3
