import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import spearmanr

from shotindex.learning.fusion import Fusion, best_view, candidate_fusions, choose_fusion
from shotindex.learning.metrics import average_precision
from shotindex.stored import pack, unpack


def noisy_views(rng, strengths, positives, negatives):
    present = np.arange(positives + negatives) < positives
    return rng.standard_normal((len(present), len(strengths))) + np.outer(
        present, strengths
    ), present


@pytest.fixture
def scores():
    return np.random.default_rng(1).normal([0, -1, 2, 0], [1, 0.3, 2, 1], (200, 4))


@pytest.mark.parametrize(("n_views", "expected"), [(2, 24), (4, 72), (20, 176)])
def test_candidates_are_distinct_and_bounded_in_number(n_views, expected):
    candidates = candidate_fusions(np.random.default_rng(0).random((9, n_views)))
    assert (
        len(candidates)
        == len({each.named(list(map(str, range(n_views)))) for each in candidates})
        == expected
    )


def test_one_view_is_left_as_it_is(scores):
    fusion = choose_fusion(scores[:, :1], scores[:, 1] > -1, np.random.default_rng(0))
    assert fusion.apply(scores[:, :1]) == pytest.approx(scores[:, 0], abs=1e-6)


def test_fusions_rank_as_the_papers_formulas_do(scores):
    standard = (scores - scores.mean(0)) / scores.std(0)
    normal = {
        "none": scores,
        "range": (scores - scores.min(0)) / np.ptp(scores, axis=0),
        "standard": standard,
        "gaussian": expit(standard),
    }
    rules = {"mean": np.mean, "minimum": np.min, "maximum": np.max, "product": np.prod}
    for fusion in candidate_fusions(scores):
        used = normal[fusion.normalisation][:, fusion.views]
        if fusion.rule == "product" and used.min() < 0:
            used = np.log1p(np.exp(used))
        literal = rules[fusion.rule](used, axis=1)
        assert spearmanr(literal, fusion.apply(scores)).statistic > 0.999, fusion


def test_scores_above_all_validation_scores_do_not_tie(scores):
    rising = scores.max(0) + np.arange(30)[:, None]
    for fusion in candidate_fusions(scores):
        assert (np.diff(fusion.apply(rising)) > 0).all(), fusion


def test_extreme_scores_and_constant_views_stay_finite(scores):
    scores[:, 1] = 3
    extreme = np.random.default_rng(2).choice([-1e308, -1e4, 0, 1e4, 1e308], (300, 4))
    for fusion in candidate_fusions(scores):
        assert np.isfinite(fusion.apply(extreme)).all(), fusion


def test_a_stored_fusion_scores_each_shot_on_its_own(scores):
    for fusion in candidate_fusions(scores):
        alone = unpack(pack(fusion), Fusion).apply(scores[7:8])
        assert alone == pytest.approx(fusion.apply(scores)[7:8], abs=1e-6)


def test_clear_evidence_drops_useless_views():
    rng = np.random.default_rng(3)
    scores, present = noisy_views(rng, [0, 2.5, 0, 2], 100, 900)
    assert choose_fusion(scores, present, rng).views == (1, 3)
    assert best_view(scores, present) == 1


def test_the_guard_beats_the_highest_validation_score_on_few_positives():
    rng = np.random.default_rng(4)
    new, truth = noisy_views(rng, [1, 1, 1, 1], 300, 3000)
    gains = []
    for _ in range(15):
        scores, present = noisy_views(rng, [1, 1, 1, 1], 6, 100)
        greedy = max(
            candidate_fusions(scores), key=lambda f: average_precision(f.apply(scores), present)
        )
        guarded = choose_fusion(scores, present, rng)
        gains.append(
            average_precision(guarded.apply(new), truth)
            - average_precision(greedy.apply(new), truth)
        )
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("positives", [0, 4, 200])
def test_too_little_evidence_gives_the_plain_mean(scores, positives):
    present = np.argsort(np.argsort(-scores[:, 0])) < positives  # the first view looks perfect
    fusion = choose_fusion(scores, present, np.random.default_rng(0))
    assert fusion.named(list("abcd")) == "mean(a, b, c, d), standard"
