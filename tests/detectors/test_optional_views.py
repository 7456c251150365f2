import numpy as np
import pytest

from shotindex.detectors.preset import load_preset
from shotindex.errors import InputError
from shotindex.learning.metrics import average_precision
from tests.detectors.support import archive, noisy, train_on

SHOWN = np.arange(600) % 6 == 0
LABELS = [(file, SHOWN[file]) for file in range(300)]
VIEWS = {
    "looks": {"features": ["words@whole"]},
    "moves": {"features": ["second@whole"], "optional": True},
}
PRESET = {"encoders": {"words": {}, "second": {"kind": "words"}}, "views": VIEWS}


def found_with(second):
    vectors = {"words": noisy(SHOWN, 1.0), "second": second}
    return train_on(archive(600), LABELS, vectors, load_preset(PRESET))


def test_a_telling_view_counts_and_keyframes_without_it_are_ranked_among_the_others():
    second, still = noisy(SHOWN, 2.0, seed=2), np.arange(600) % 5 == 0
    second[still] = np.nan
    detector, found = found_with(second)
    assert detector.formula.endswith(" + moves")
    assert np.isnan(found.views[:, 1]).tolist() == still.tolist()
    fused, alone = (
        average_precision(each[300:], SHOWN[300:]) for each in (found.scores, found.views[:, 0])
    )
    assert fused > alone + 0.15
    assert found.scores[still].mean() == pytest.approx(found.scores[~still].mean(), abs=0.3)


@pytest.mark.parametrize("lacking", [np.zeros(600, bool), np.ones(600, bool), SHOWN, ~SHOWN])
def test_a_view_of_noise_or_of_one_class_changes_no_score(lacking):
    second = noisy(SHOWN, 0, seed=2)
    second[lacking] = np.nan
    _, found = found_with(second)
    assert np.array_equal(found.scores, found.views[:, 0])


def test_a_preset_needs_a_view_that_every_keyframe_has():
    with pytest.raises(InputError, match="Optional views must come last"):
        load_preset(PRESET | {"views": dict(reversed(VIEWS.items()))})
