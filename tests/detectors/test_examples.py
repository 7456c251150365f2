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


def long_take(n_moments, keyframes=5):
    return archive(1, shots=n_moments, keyframes=keyframes).assign(shot_id="f0000_0")


def test_a_long_take_is_counted_and_learnt_from_by_the_moment():
    examples = examples_of(long_take(10), [(0, True, 0, 5), (0, True, 10, 20), (0, False, 20, 35)])
    assert examples.archive == (1, 2, 3, 4)
    assert [examples.count(role) for role in list(Role)[:5]] == [1, 2, 3, 0, 4]
    assert len(examples.rows) == 50


def test_a_range_teaches_with_the_keyframes_inside_it_and_the_rest_of_its_moment_is_left_out():
    examples = examples_of(long_take(2), [(0, True, 1, 3), (0, False, 8, 10)])
    expected = {1: Role.PRESENT, 2: Role.PRESENT, 8: Role.ABSENT, 9: Role.ABSENT}
    assert roles_by_row(examples) == expected
    assert examples.archive == (1, 0, 1, 0)


def test_a_range_that_only_grazes_a_moment_does_not_take_its_keyframe():
    examples = examples_of(long_take(2), [(0, True, 0, 5.7)])
    assert list(examples.roles) == [Role.PRESENT] * 5 + [Role.RANDOM] * 5


def test_only_a_present_range_takes_the_nearest_keyframe_in_each_moment_that_it_covers():
    sparse = long_take(3).iloc[[0, 1, 8, 9, 14]]
    examples = examples_of(sparse, [(0, True, 3, 7), (0, False, 10, 12)])
    assert roles_by_row(examples) == {1: Role.CANDIDATE, 2: Role.CANDIDATE, 4: Role.RANDOM}


def test_overlapping_labels_give_a_keyframe_to_the_narrowest_and_each_keeps_its_box():
    labels = [(0, True), (0, True, 5, 7, 0, 0, 0.5, 0.5), (0, True, 5, 7, 0.5, 0.5, 1, 1)]
    examples = examples_of(long_take(3), labels)
    assert list(examples.bags) == [0] * 5 + [1] * 2 + [0] * 8
    assert list(examples.box_rows) == [5, 6, 5, 6]
    assert list(examples.boxes[:, 0]) == [0, 0, 0.5, 0.5]
    assert examples.archive == (1, 2, 0, 0)


def test_candidates_past_the_budget_are_spread_evenly_over_each_label():
    examples = examples_of(archive(2, shots=20), [(0, True), (1, True)], max_keyframes=20)
    assert list(examples.rows) == list(range(0, 40, 4))


def test_a_negative_moment_gives_a_few_of_many_keyframes():
    examples = examples_of(long_take(2, keyframes=30), [(0, False, 0, 30)])
    assert list(examples.rows) == list(range(0, 60, 5))


def test_labels_that_cover_nothing_leave_everything_unlabelled():
    for labels in ([], [(9, True)]):
        assert examples_of(archive(3), labels).archive == (0, 0, 0, 3)
