import csv
from itertools import pairwise

import numpy as np
import pytest

from shotindex.media import transitions
from shotindex.media.frame import Frame
from shotindex.media.records import ListedShot
from shotindex.media.synthetic import write_demo
from tests.media.clips import encode, read, scene


def mixed(old, new, share):
    return (old + (new - old.astype(float)) * share).astype(np.uint8)


def ramp(length):
    return np.linspace(0, 1, length + 2)[1:-1, None, None, None]


def dissolve(old, new):
    return mixed(old, new, ramp(len(old)))


def fade(old, new):
    share = ramp(len(old))
    return mixed(0 * old, np.where(share < 0.5, old, new), (abs(share - 0.5) * 2.5 - 0.25).clip(0))


def wipe(old, new):
    return mixed(old, new, np.linspace(0, 1, 128)[:, None] < ramp(len(old)))


def starts(tmp_path, frames, **settings):
    pictures, shots, outcome = read(encode(tmp_path / "a.mp4", frames), **settings)
    assert (shots[0].start_s, shots[-1].end_s) == (0, outcome.duration_s)
    assert all(one.end_s == following.start_s for one, following in pairwise(shots))
    return [shot.first_frame for shot in shots], pictures


def test_cuts_are_found_to_the_frame_even_around_a_short_shot(tmp_path):
    frames = [*scene(1, 30), *scene(2, 4), *scene(3, 200), *scene(4, 20)]
    found, pictures = starts(tmp_path, frames)
    assert found == [0, 30, 34, 234]
    for picture in pictures:
        index, frame = round(picture.time_s * 25), Frame(picture.jpeg, motion=picture.motion)
        assert np.abs(frame.rgb - frames[index].astype(int)).mean() < 8
        assert np.abs(frame.previous - frames[index - 1].astype(int)).mean() < 8
        assert index not in found


@pytest.mark.parametrize("cells", [1, 16])
def test_cuts_between_plain_colours_or_patterns_that_are_no_footage(tmp_path, cells):
    cards = np.random.default_rng(3).integers(40, 256, (5, cells, cells, 3), np.uint8)
    frames = cards.repeat(20, axis=0).repeat(64 // cells, axis=1).repeat(64 // cells, axis=2)
    assert starts(tmp_path, frames)[0] == [0, 20, 40, 60, 80]


@pytest.mark.parametrize("join", [dissolve, fade, wipe])
@pytest.mark.parametrize("length", [10, 30])
def test_a_gradual_transition_is_one_boundary_and_gives_no_keyframe(tmp_path, join, length):
    old, new = scene(1, 40 + length), scene(2, 40 + length)
    frames = [*old[:40], *join(old[40:], new[:length]), *new[length:]]
    (_, found), pictures = starts(tmp_path, frames, every_s=0.04)
    assert 40 <= found <= 40 + length
    assert not [each for each in pictures if 0.2 < (each.time_s * 25 - 40) / length < 0.8]


def test_flashes_and_fast_motion_do_not_cut(tmp_path):
    frames = scene(1, 100)
    for flash in (20, 50, 51, 70):
        frames[flash] = mixed(frames[flash], 255, 0.8)
    assert starts(tmp_path, frames)[0] == [0]
    assert starts(tmp_path, scene(2, 100, pace=14))[0] == [0]


def test_black_is_neither_a_shot_nor_a_keyframe(tmp_path):
    black = 0 * scene(1, 60)
    found, pictures = starts(tmp_path, [*black, *scene(1, 30), *black, *scene(2, 30), *black])
    assert found == [0, 150]
    assert min(Frame(picture.jpeg).grey.mean() for picture in pictures) > 30


@pytest.mark.parametrize("length", [1, 60])
def test_a_black_video_still_has_a_keyframe(tmp_path, length):
    found, pictures = starts(tmp_path, 0 * scene(1, length))
    assert (found, len(pictures)) == ([0], 1)


@pytest.mark.parametrize("every_s", [0.2, 1, 5])
def test_a_long_take_is_sampled_throughout(tmp_path, every_s):
    _, pictures = starts(tmp_path, scene(1, 400), every_s=every_s)
    times = [0, *(picture.time_s for picture in pictures), 16]
    assert np.diff(times).max() <= every_s + 0.041
    assert len(pictures) <= 16 / every_s + 1


def test_every_slide_of_a_slide_show_is_seen(tmp_path):
    slides = [scene(seed, 1)[0] for seed in range(6)]
    pictures, shots, _ = read(encode(tmp_path / "a.mkv", slides, times_ms=range(0, 36_000, 6000)))
    assert [picture.time_s for picture in pictures] == [0, 6, 12, 18, 24, 30]
    assert [shot.start_s for shot in shots] == [0, 6, 12, 18, 24, 30]


def test_the_size_of_blocks_changes_nothing(tmp_path, monkeypatch):
    old, new = scene(1, 60), scene(2, 60)
    path = encode(tmp_path / "a.mp4", [*old[:40], *dissolve(old[40:], new[:20]), *new[20:], *old])
    whole = read(path)
    monkeypatch.setattr(transitions, "_BLOCK", 7)
    assert read(path) == whole


def test_listed_shots_replace_those_found(tmp_path):
    path = encode(tmp_path / "a.mp4", [*scene(1, 50), *scene(2, 50)])
    listed = [
        ListedShot(60, None, True, "last"),
        ListedShot(0, 1, True, "one frame"),
        ListedShot(10, 70, True, "overlaps"),
    ]
    _, shots, outcome = read(path, listed)
    assert outcome.status == "indexed"
    assert [(shot.shot_id, shot.first_frame, shot.start_s, shot.end_s) for shot in shots] == [
        ("one frame", 0, 0, 0.04),
        ("overlaps", 10, 0.4, 2.8),
        ("last", 60, 2.4, 4),
    ]


def test_listed_seconds_are_kept_and_shots_past_the_end_are_reported(tmp_path):
    path = encode(tmp_path / "a.mp4", scene(1, 50))
    listed = [ListedShot(*span) for span in [(0, 0.401), (0.401, 0.402), (1.199, 9), (9, 10)]]
    _, shots, outcome = read(path, listed)
    spans = [(shot.first_frame, shot.start_s, shot.end_s) for shot in shots]
    assert spans == [(0, 0, 0.401), (10, 0.401, 0.402), (30, 1.199, 2)]
    assert outcome.status == "partial"
    assert "before 1 of its listed shots" in outcome.reason
    assert read(path, listed[-1:])[2].status == "failed"


@pytest.mark.parametrize("seed", range(5))
def test_any_list_of_shots_comes_back_whole(tmp_path, seed):
    rng = np.random.default_rng(seed)
    spans = np.sort(rng.uniform(0, 1.95, (20, 2)), axis=1).tolist()
    listed = [ListedShot(start, end) for start, end in spans]
    _, shots, _ = read(encode(tmp_path / "a.mp4", scene(seed, 50)), listed)
    assert [[shot.start_s, shot.end_s] for shot in shots] == sorted(spans)


def test_the_demo_has_the_shots_that_its_labels_say(tmp_path):
    with write_demo(tmp_path, clips=8).open() as file:
        labels = list(csv.DictReader(file))
    for media in {label["media"] for label in labels}:
        spans = {(float(x["start_s"]), float(x["end_s"])) for x in labels if x["media"] == media}
        assert {(shot.start_s, shot.end_s) for shot in read(tmp_path / media)[1]} == spans
