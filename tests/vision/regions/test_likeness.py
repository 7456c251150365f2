import numpy as np

from shotindex.vision.regions.likeness import likeness, share_votes, strongest_objects
from shotindex.vision.regions.shapes import bounding_box


def test_sharing_matches_three_weighted_averages():
    rng = np.random.default_rng(0)
    alike = likeness(rng.normal(size=(30, 4)).astype(np.float32))
    votes = rng.normal(size=30).astype(np.float32)
    expected = np.linalg.matrix_power(alike / alike.sum(axis=1, keepdims=True), 3) @ votes
    expected = (expected - expected.min()) / np.ptp(expected)
    np.testing.assert_allclose(share_votes(votes, alike), expected, atol=1e-5)


def test_a_vote_for_one_part_spreads_over_its_object():
    inside = np.zeros((8, 10), bool)
    inside[2:6, 1:5] = True
    votes = np.zeros(inside.shape, np.float32)
    votes[3, 2] = 1
    heat = share_votes(votes.ravel(), likeness(np.eye(2, dtype="f")[inside.ravel().astype(int)]))
    box = bounding_box(strongest_objects(heat.reshape(inside.shape), 1)[0])
    np.testing.assert_allclose(box, [0.1, 0.25, 0.5, 0.75], atol=0.04)


def test_the_heavier_of_two_objects_wins():
    heat = np.array([[1, 0, 0.9, 0.9, 0.9, 0.9]], np.float32)
    assert bounding_box(strongest_objects(heat, 1)[0])[0] > 0.3


def test_equal_votes_give_the_whole_frame():
    heat = share_votes(np.zeros(6, np.float32), likeness(np.ones((6, 4), np.float32)))
    assert strongest_objects(heat.reshape(2, 3), 1)[0].all()
