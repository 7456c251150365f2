import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score

from shotindex.report.curves import RECALL_STEPS, calibration, precision_recall
from tests.report.samples import judged


@pytest.mark.parametrize(("items", "decimals", "error"), [(300, 0, 1e-9), (100_000, 9, 0.005)])
def test_the_area_under_the_curve_is_average_precision(items, decimals, error):
    rows = judged(["car"], items).round(decimals)
    recall, precision = precision_recall(rows["score"].values, rows["present"].values).T
    expected = average_precision_score(rows["present"], rows["score"])
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(expected, abs=error)
    assert len(recall) <= RECALL_STEPS + 1


def test_an_unscored_positive_is_never_recalled():
    curve = precision_recall(np.array([2, 1, np.nan]), np.array([False, True, True]))
    assert curve.tolist() == [[0.5, 0.5]]


def test_calibration_matches_scikit_learn():
    rows = judged(["car"], 500)
    given, share, sizes = calibration(rows["probability"].values, rows["present"].values).T
    expected = calibration_curve(rows["present"], rows["probability"], n_bins=10)
    np.testing.assert_allclose([share, given], expected)
    assert sizes.sum() == 500
