import numpy as np
import pytest
from sklearn.svm import SVC

from shotindex.learning import svm
from shotindex.learning.halves import widen
from shotindex.learning.svm import fit_svms


def problem(n, seed=0):
    rng = np.random.default_rng(seed)
    signs = np.where(rng.random(n) < 0.2, 1, -1)
    rows = rng.normal(size=(n, 12)) / 4 + 0.12 * signs[:, None]
    return rows.astype(np.float16), signs, rng.integers(3, size=n)


def textbook(rows, signs, cost, gamma, balance):
    kernel = {"kernel": "linear"} if gamma is None else {"gamma": gamma}
    return SVC(C=cost, class_weight={1: balance, -1: 1 / balance}, **kernel).fit(rows, signs)


def assert_close(found, exact):
    """Seven bits cost most where there are as few dimensions as here."""
    assert np.abs(found - exact).mean() < 0.05
    assert np.abs(found - exact).max() < 0.25


@pytest.mark.parametrize("gamma", [None, 1.0])
@pytest.mark.parametrize("first_set", [4096, 120])
def test_models_and_validation_scores_match_scikit_learn(gamma, first_set, monkeypatch):
    monkeypatch.setattr(svm, "_FIRST_SET", first_set)
    rows, signs, folds = problem(400)
    balance = ((signs < 0).sum() / (signs > 0).sum()) ** 0.25
    models, held_out = fit_svms(list(rows), signs, folds, [0.5, 4.0], gamma)
    for model, scores, cost in zip(models, held_out.T, [0.5, 4.0], strict=True):
        twin = textbook(rows, signs, cost, gamma and model.gamma, balance)
        assert_close(model.score(widen(rows)), twin.decision_function(rows))
        twin = textbook(rows[folds != 1], signs[folds != 1], cost, gamma and model.gamma, balance)
        assert_close(scores[folds == 1], twin.decision_function(rows[folds == 1]))


def test_rows_without_a_sign_are_scored_but_teach_nothing():
    rows, signs, folds = problem(200)
    (alone,), _ = fit_svms(rows[:150], signs[:150], folds[:150], [1.0], 1.0)
    signs[150:] = 0
    (beside,), held_out = fit_svms(rows, signs, folds, [1.0], 1.0)
    assert beside.score(widen(rows)) == pytest.approx(alone.score(widen(rows)), abs=1e-5)
    assert np.corrcoef(held_out[150:, 0], alone.score(widen(rows[150:])))[0, 1] > 0.9


@pytest.mark.parametrize("gamma", [None, 1.0])
def test_identical_rows_and_a_fold_with_every_positive_give_finite_scores(gamma):
    signs, folds = np.array([1, 1, -1, -1]), np.array([0, 0, 1, 0])
    (model,), held_out = fit_svms(np.zeros((4, 3), np.float16), signs, folds, [1.0], gamma)
    assert np.abs(held_out).max() <= 1.01
    assert np.isfinite(model.score(np.ones((1, 3), np.float32))).all()


def test_widening_is_exact_for_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    np.testing.assert_array_equal(widen(halves), halves.astype(np.float32))
