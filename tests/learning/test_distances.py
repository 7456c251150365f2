import numpy as np
import pytest
from scipy.spatial.distance import cdist

from shotindex.learning.distances import Points, Rounding, squared_distances


@pytest.mark.parametrize("shape", [(1, 1, 1), (37, 5, 131), (3, 70, 4560)])
def test_distances_are_exact(shape):
    rng = np.random.default_rng(0)
    many, few = (rng.integers(128, size=(count, shape[2]), dtype=np.uint8) for count in shape[:2])
    many[0] = few[0] = 127  # the largest products
    found = squared_distances(Points.of(many), Points.of(few), -0.5)
    np.testing.assert_array_equal(found, np.float32(cdist(many, few, "sqeuclidean") / -2))


def test_rounding_keeps_distances_and_clips_what_lies_far_outside():
    vectors = np.random.default_rng(1).normal(3, 0.1, (50, 300)).astype(np.float32)
    rounding = Rounding.fit(vectors[:5], 0.1)
    rounded = Points.of(rounding.apply(vectors))
    found = squared_distances(rounded, rounded, rounding.step**2)
    assert found == pytest.approx(cdist(vectors, vectors, "sqeuclidean"), rel=0.02)
    assert set(rounding.apply(np.float32([[-1e9], [1e9]]).repeat(300, 1)).flat) == {0, 127}
