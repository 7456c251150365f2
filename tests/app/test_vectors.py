import numpy as np
import pytest

from shotindex.app.vectors import Vectors, fitted, packed
from shotindex.arrays import unit_rows


def stored(features, batch):
    parts = np.split(features, range(batch, len(features), batch))
    made = [packed(each, np.arange(len(each))) for each in parts]
    return Vectors.of(
        lambda name, kind: np.frombuffer(b"".join(x[name].tobytes() for x in made), kind),
        lambda rows: fitted(features[rows]).astype(np.float16),
    )


@pytest.mark.parametrize("width", [3, 64, 708])
def test_estimates_are_unbiased_and_near_the_true_products(width):
    rng = np.random.default_rng(width)
    features = unit_rows(rng.normal(0.5, 1, (1001, width)))  # the last batch has one row
    query = unit_rows(rng.normal(size=width))
    errors = stored(features, 250).estimates(fitted(query)) - features @ query
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.9 / np.sqrt(len(fitted(query)))


@pytest.mark.parametrize("share", [1, 0.3, 0.001, 0])
def test_the_nearest_are_those_of_a_full_sort_among_the_allowed(share):
    rng = np.random.default_rng(0)
    features, allowed = unit_rows(rng.normal(size=(30_000, 128))), rng.random(30_000) < share
    exact = features.astype(np.float16).astype(np.float32) @ features[0]
    expected = [row for row in np.argsort(-exact) if allowed[row]][:50]
    rows, scores = stored(features, 1024).nearest(fitted(features[0]), allowed, 50)
    assert rows[:50].tolist() == expected
    assert scores == pytest.approx(exact[rows], abs=1e-6)
