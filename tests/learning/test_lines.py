import numpy as np
from sklearn.svm import SVC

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


def test_each_separating_model_is_the_svm_of_the_rows_that_it_sees():
    rng = np.random.default_rng(0)
    rows, present = rng.normal(3, 2, (40, 20)).astype("f"), rng.random(40) < 0.4
    seen = np.array([rng.random(40) < 0.7, ~present])
    lines = Lines.separating(rows, present, seen, cost=2)
    svm = SVC(kernel="linear", C=2 / rows.var(axis=0).sum()).fit(rows[seen[0]], present[seen[0]])
    np.testing.assert_allclose(lines.apply(rows, 0)[:, 0], svm.decision_function(rows), atol=0.1)
    assert (lines.apply(rows, 1) == -1).all()
