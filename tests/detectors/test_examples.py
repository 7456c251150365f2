import numpy as np

from shotindex.detectors.examples import Role
from shotindex.detectors.preset import TrainingSettings
from tests.detectors.support import archive, examples_of


def roles_by_row(examples):
    return dict(zip(examples.rows.tolist(), map(Role, examples.roles), strict=True))


def test_a_range_labels_its_shot_and_a_whole_programme_only_makes_candidates():
    found = roles_by_row(
        examples_of(archive(3, shots=2, keyframes=2), [(0, True, 2, 4), (1, True)])
    )
    expected = [Role.RANDOM] * 2 + [Role.PRESENT] * 2 + [Role.CANDIDATE] * 4 + [Role.RANDOM] * 4
    assert found == dict(enumerate(expected))


def test_an_absent_range_narrows_a_present_programme():
    found = roles_by_row(examples_of(archive(1, shots=2), [(0, True), (0, False, 0, 1)]))
    assert found == {0: Role.ABSENT, 1: Role.PRESENT}


def test_a_brief_label_takes_the_nearest_keyframe_of_its_own_shot_and_none_past_the_end():
    examples = examples_of(archive(2, shots=2), [(0, True, 1.0, 1.1), (0, True, 50, 60)])
    assert examples.rows[examples.roles == Role.PRESENT].tolist() == [1]
    assert "1 usable present labels and needs 3" in examples.shortfall(TrainingSettings())


def test_test_media_are_never_negatives():
    keyframes = archive(10).assign(held=np.arange(10) >= 6)
    examples = examples_of(keyframes, [(0, True)])
    assert examples.rows[examples.roles == Role.RANDOM].tolist() == [1, 2, 3, 4, 5]


def test_the_first_papers_setting_treats_absent_shots_as_any_others():
    examples = examples_of(archive(10), [(0, True), (1, False)], negatives="random")
    assert examples.count(Role.RANDOM) == 9


def test_training_is_capped_and_concepts_share_their_negatives():
    keyframes = archive(500, shots=3, keyframes=2)
    first, second = (
        examples_of(keyframes, [(file, True) for file in files], max_keyframes=200)
        for files in (range(30), range(30, 60))
    )
    assert (first.roles != Role.WATCHED).sum() <= 200
    assert len(set(first.bags)) == 31
    negatives = [set(each.rows[each.roles == Role.RANDOM]) for each in (first, second)]
    assert len(negatives[0] & negatives[1]) > 0.7 * len(negatives[0])
