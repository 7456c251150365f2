import numpy as np
import pytest
from scipy.special import expit, logit

from shotindex.learning.calibration import calibrate


def draw(rng, n, share, gap=3.5):
    present = rng.random(n) < share
    return (rng.normal(size=n) + gap * present).astype(np.float32), present


@pytest.mark.parametrize("n_absent", [50, 0])
def test_balanced_or_positive_labels_give_the_probabilities_of_a_rare_concept(n_absent):
    rng = np.random.default_rng(1)
    curve = calibrate(draw(rng, 50, 1)[0], draw(rng, n_absent, 0)[0], draw(rng, 5000, 0.01)[0])
    scores, present = draw(rng, 200_000, 0.01)
    probabilities = curve.probability(scores, curve.hidden_share)
    assert curve.hidden_share == pytest.approx(0.01, abs=0.005)
    likely = probabilities >= 0.1
    assert probabilities[likely].mean() == pytest.approx(present[likely].mean(), abs=0.1)


def test_with_everything_labelled_it_finds_the_true_curve():
    scores, present = draw(np.random.default_rng(2), 20_000, 0.2, gap=2)
    curve = calibrate(scores[present], scores[~present], scores[:0])
    assert np.abs(curve.probability(scores, 0.2) - expit(2 * scores - 2 + logit(0.2))).mean() < 0.01


@pytest.mark.parametrize("gap", [0, 50])
def test_constant_or_separate_scores_leave_some_doubt(gap):
    present, absent = np.full(3, gap, np.float32), np.zeros(5, np.float32)
    probabilities = calibrate(present, absent, absent[:0]).probability(np.r_[present, absent], 0.4)
    assert ((probabilities > 0.05) & (probabilities < 0.95)).all()
