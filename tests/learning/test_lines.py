import numpy as np

from shotindex.learning.lines import Lines


def test_each_model_is_the_ridge_regression_of_the_rows_that_it_sees():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(3, 1, (30, 50)).astype("f"), rng.normal(size=(30, 2))
    seen = np.array([rng.random(30) < 0.6, np.zeros(30, bool), np.ones(30, bool)])
    lines = Lines.ridge(rows, targets, seen, penalty=0.1)
    variance = rows.var(axis=0).sum()
    design = np.column_stack([rows - rows.mean(axis=0), np.full(30, variance**0.5)])
    for fold, used in [(0, seen[0]), (1, seen[1]), (-1, seen[2]), (9, seen[2])]:
        scatter = design[used].T @ design[used] + 0.1 * variance * np.eye(51)
        expected = design @ np.linalg.solve(scatter, design[used].T @ targets[used])
        np.testing.assert_allclose(lines.apply(rows, fold), expected, atol=1e-3)
