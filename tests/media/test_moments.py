import numpy as np
import pytest

from shotindex.media.moments import cut_moments


@pytest.mark.parametrize("seed", range(10))
def test_moments_tile_the_shot_and_each_holds_its_keyframes(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        start = rng.uniform(0, 10_000)
        end = start + 10 ** rng.uniform(-2, 3)
        times = np.sort(rng.uniform(start, end, rng.integers(1, 60)))
        bounds, owners = cut_moments(start, end, times)
        assert (bounds[0], bounds[-1]) == (start, end)
        assert (np.diff(bounds) > 0).all()
        assert set(owners) == set(range(len(bounds) - 1))
        assert ((bounds[owners] <= times) & (times < bounds[owners + 1])).all()
        assert all(np.ptp(times[owners == each]) <= 5.5 for each in set(owners))


@pytest.mark.parametrize("length", [5.51, 9, 10.5, 10.6, 61, 3600])
def test_with_enough_keyframes_moments_last_five_seconds_but_for_two_equal_ones(length):
    bounds, _ = cut_moments(7, 7 + length, np.arange(7, 7 + length))
    lengths = np.diff(bounds)
    assert lengths[:-2] == pytest.approx(5)
    assert lengths[-2] == pytest.approx(lengths[-1])
    assert 2.75 < lengths[-1] <= 5.25


@pytest.mark.parametrize(("start", "end"), [(0, 0), (3, 3.04), (0, 5.5), (2.8, 8.3)])
def test_a_still_or_a_short_shot_stays_whole(start, end):
    bounds, owners = cut_moments(start, end, [start, end])
    assert (list(bounds), list(owners)) == ([start, end], [0, 0])


def test_an_empty_stretch_joins_the_moment_before_it_or_else_the_first():
    bounds, owners = cut_moments(0, 30, [6, 15, 19])
    assert (list(bounds), list(owners)) == ([0, 15, 30], [0, 1, 1])


def test_keyframes_just_outside_the_shot_go_to_its_ends():
    bounds, owners = cut_moments(10, 20, [9.99, 20.01])
    assert (list(bounds), list(owners)) == ([10, 15, 20], [0, 1])


def test_a_shot_needs_a_keyframe():
    with pytest.raises(ValueError, match="no keyframe"):
        cut_moments(0, 9, [])
