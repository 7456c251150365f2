import cv2
import numpy as np
import pytest

from shotindex.media.frame import to_jpeg
from shotindex.media.likeness import Likeness
from shotindex.media.synthetic import planted

PICTURES = [planted(np.random.default_rng(seed), "kite")[0] for seed in range(16)]


def likeness(pictures, duration_s=8.0, whole=True, quality=90, late_s=0.0):
    times = np.arange(len(pictures)) + late_s
    return Likeness.of(duration_s, whole, times, [to_jpeg(each, quality) for each in pictures])


def test_a_smaller_and_coarser_copy_is_the_same_footage():
    small = [cv2.resize(each, (96, 72), interpolation=cv2.INTER_AREA) for each in PICTURES[:8]]
    assert likeness(PICTURES[:8]).matches(likeness(small, 8.04, quality=25, late_s=0.04))


@pytest.mark.parametrize(
    "other",
    [PICTURES[8:], PICTURES[:8][::-1], PICTURES[:5] + PICTURES[8:11], []],
    ids=["other", "reordered", "re-edited", "empty"],
)
def test_other_pictures_of_the_same_length_are_not(other):
    assert not likeness(PICTURES[:8]).matches(likeness(other))


def test_only_a_file_that_was_cut_short_may_grow():
    assert not likeness(PICTURES[:8]).matches(likeness(PICTURES, 16.0))
    assert likeness(PICTURES[:8], whole=False).matches(likeness(PICTURES, 16.0))


def test_a_thing_that_has_come_into_the_same_scene_makes_it_other_footage():
    changed = PICTURES[0].copy()
    changed[40:70, 40:70] = (255, 0, 0)
    assert not likeness(PICTURES[:1]).matches(likeness([changed]))


def test_keyframes_that_either_reading_passed_over_do_not_count():
    def some(pictures, times):
        return Likeness.of(8.0, True, times, [to_jpeg(pictures[time]) for time in times])

    assert likeness(PICTURES[:8]).matches(some(PICTURES, [2, 6]))
    assert some(PICTURES, [0, 2, 6]).matches(some(PICTURES, [2, 4, 6]))
    assert not some(PICTURES, [0, 2, 6]).matches(some(PICTURES[:4] + PICTURES[8:], [2, 4, 6]))
