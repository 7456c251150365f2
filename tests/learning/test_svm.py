import numpy as np
import pytest
from sklearn.svm import SVC

from shotindex.learning import svm
from shotindex.learning.distances import Rounding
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


@pytest.mark.parametrize("gamma", [None, 1.0])
@pytest.mark.parametrize("first_set", [4096, 120])
def test_models_and_validation_scores_match_scikit_learn(gamma, first_set, monkeypatch):
    monkeypatch.setattr(svm, "_FIRST_SET", first_set)
    monkeypatch.setattr(Rounding, "fit", lambda *_: Rounding(np.full(12, -2, np.float32), 1 / 32))
    rows, signs, folds = problem(400)
    rows = (32 * rows).round() / 32  # so that both are given the same problem
    balance = ((signs < 0).sum() / (signs > 0).sum()) ** 0.25
    models, held_out = fit_svms(list(rows), signs, folds, [0.5, 4.0], gamma)
    for model, scores, cost in zip(models, held_out.T, [0.5, 4.0], strict=True):
        twin = textbook(rows, signs, cost, gamma and model.gamma, balance)
        assert model.score(widen(rows)) == pytest.approx(twin.decision_function(rows), abs=0.1)
        twin = textbook(rows[folds != 1], signs[folds != 1], cost, gamma and model.gamma, balance)
        assert scores[folds == 1] == pytest.approx(
            twin.decision_function(rows[folds == 1]), abs=0.1
        )


def test_rounding_barely_moves_the_scores_of_long_rows():
    rng = np.random.default_rng(2)
    signs = np.where(rng.random(600) < 0.2, 1, -1)
    counts = rng.poisson(rng.gamma(1, 2, 500) * (1 + 0.1 * signs[:, None] * rng.random(500)))
    rows = np.sqrt(counts / counts.sum(axis=1, keepdims=True)).astype(np.float16)
    (model,), _ = fit_svms(rows[:400], signs[:400], np.zeros(400, int), [3.0], 2.0)
    balance = ((signs[:400] < 0).sum() / (signs[:400] > 0).sum()) ** 0.25
    exact = textbook(rows[:400], signs[:400], 3.0, model.gamma, balance).decision_function(rows)
    assert model.score(widen(rows)) == pytest.approx(exact, abs=0.05)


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
