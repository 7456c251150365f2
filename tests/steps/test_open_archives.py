"""Probabilities, segments and suggestions in archives that are mostly other things."""

import numpy as np
import pytest

from shotindex.steps.thresholds import NONE_PASS, least_probability
from shotindex.steps.training import adapt
from tests.detectors.support import ENCODERS
from tests.steps.toy import PRESET, archive_of, clips, detect, detector_of, scenes, train

CONCEPT, NARROW_POOL = 0, 1


def foreign(rng, count, seconds=1):
    return np.concatenate([scenes(rng, kind, count // 10, seconds) for kind in range(2, 12)])


@pytest.fixture(scope="module")
def taught():
    """An archive, eight present clips and a narrow pool of absent ones, and their detector."""
    rng = np.random.default_rng(0)
    present = clips("present", scenes(rng, CONCEPT, 8, 4))
    absent = clips("absent", scenes(rng, NARROW_POOL, 16, 4))
    others = clips("hidden", scenes(rng, CONCEPT, 25, 4)) | clips("foreign", foreign(rng, 200, 4))
    archive = archive_of(present | absent | others)
    labels = dict.fromkeys(present, True) | dict.fromkeys(absent, False)
    return archive, labels, detector_of(train(archive, labels))


def test_foreign_footage_is_not_taken_for_hidden_positives(taught):
    archive, labels, detector = taught
    found = detect(archive, detector, without=labels)
    fired, shown = found.probability >= 0.5, found.file_id.str.startswith("hidden")
    assert shown[fired].mean() >= 0.9 and fired[shown].mean() >= 0.8


def test_a_long_take_fires_only_where_it_shows_the_concept(taught):
    rng = np.random.default_rng(1)
    empty = rng.permutation(foreign(rng, 150, 4)).reshape(600, -1)
    planted = empty.copy()
    planted[302:308] = scenes(rng, CONCEPT, 1, 6)[0]
    files = {"empty": [empty], "shots": np.split(empty, 150), "planted": [planted]}
    found = detect(archive_of(files), taught[2])
    fired = found[found.probability >= 0.5]
    assert fired[["file_id", "start_s", "end_s"]].values.tolist() == [
        ["planted", 300, 305],
        ["planted", 305, 310],
    ]


@pytest.mark.parametrize("n_shown", [0, 4, 120])
def test_a_copied_detector_fits_its_new_archive(taught, n_shown):
    rng = np.random.default_rng(2)
    shown = clips("shown", scenes(rng, CONCEPT, n_shown, 4))
    archive = archive_of(shown | clips("foreign", foreign(rng, 200, 4)))
    before = detect(archive, taught[2])
    after = detect(archive, adapt(taught[2], before.score.to_numpy()))
    assert after.probability.sum() == pytest.approx(n_shown, rel=0.15, abs=1.5)
    assert after.score.equals(before.score)


def test_three_rounds_of_suggestions_give_sure_hits_and_segments_at_a_precision():
    rng = np.random.default_rng(3)
    shown = clips("shown", scenes(rng, CONCEPT, 60, strength=6))
    archive = archive_of(shown | clips("foreign", foreign(rng, 400)))
    labels = dict.fromkeys(list(shown)[:4], True) | {"foreign 0": False, "foreign 1": False}
    for page in range(3):
        found = detect(archive, detector_of(train(archive, labels)), without=labels)
        offered = archive.suggest(PRESET, ENCODERS, found, 20, page).file_id
        doubtful = found.file_id[(found.probability - 0.5).abs().nsmallest(10).index]
        assert set(doubtful) <= set(offered) and offered.isin(shown).any()
        labels |= {file: file in shown for file in offered}

    found = detect(archive, detector_of(train(archive, labels)), without=labels)
    cut = least_probability(found.probability.to_numpy(), np.ones(len(found)), 0.9)
    fired, right = found.probability >= cut, found.file_id.isin(shown)
    assert found.probability[right].median() > 0.9
    assert right[fired].mean() >= 0.85 and fired[right].mean() >= 0.8


def test_a_surplus_of_precision_is_not_spent_on_unlikely_moments():
    probabilities, counts = np.array([0.01, 0.6, 0.99]), np.array([5, 5, 100])
    assert least_probability(probabilities, counts, 0.8) == 0.6
    assert least_probability(probabilities, counts, 0.97) == 0.99
    assert least_probability(probabilities, counts, 0.995) == NONE_PASS


def test_a_precision_is_kept_with_room_for_error():
    probabilities, counts = np.array([0.85, 0.97]), np.array([100, 100])
    assert least_probability(probabilities, counts, 0.9) == 0.97
