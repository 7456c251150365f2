from itertools import accumulate

import cv2
import numpy as np
import pytest

from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.moments import stretches
from shotindex.media.records import ListedShot
from tests.media.clips import card, encode, read, scene


def read_at(tmp_path, frames, fps=10, shots=None, **settings):
    times_ms = [round(1000 * at / fps) for at in range(len(frames))]
    return read(encode(tmp_path / "a.mp4", frames, times_ms=times_ms), shots, **settings)


def times_of(pictures):
    return np.array([each.time_s for each in pictures])


def test_a_take_that_only_sways_has_one_keyframe_a_moment(tmp_path):
    wide = scene(1, 1)[0]
    shifts = np.rint(4 + 4 * np.sin(np.arange(300) / 9)).astype(int)
    pictures, _, _ = read_at(tmp_path, [wide[:, at : at + 120].copy() for at in shifts])
    assert times_of(pictures) == pytest.approx(2.5 + 5 * np.arange(6), abs=0.5)


@pytest.mark.parametrize("seed", range(6))
def test_no_five_seconds_pass_unseen_and_every_moment_has_a_keyframe(tmp_path, seed):
    rng = np.random.default_rng(seed)
    fps = [10, 12, 7][seed % 3]
    lengths = (fps * rng.choice([0.7, 4.9, 5.4, 5.6, 10.4, 16], 4)).astype(int)
    frames = [frame for at, length in enumerate(lengths) for frame in scene(at, length, 0)]
    ends = [0, *accumulate(lengths / fps)]
    listed = list(map(ListedShot, ends[:-1], ends[1:])) if seed >= 3 else None
    pictures, shots, outcome = read_at(tmp_path, frames, fps, listed)
    times = times_of(pictures)
    unseen = np.append(times, outcome.duration_s) - np.append(0, times + 1 / fps)
    assert unseen.max() < 5
    assert len(times) < 0.5 * outcome.duration_s
    for shot in shots:
        assert np.histogram(times, stretches(shot.start_s, shot.end_s))[0].all()


@pytest.mark.parametrize("start", [0, 23, 26, 71, 88])
def test_a_speck_that_shows_for_five_seconds_is_in_a_keyframe(tmp_path, start):
    frames = np.concatenate([scene(1, 54, 0), scene(2, 110, 0)])
    frames[start : start + 50, 10:13, 10:13] = 0
    pictures, _, _ = read_at(tmp_path, frames)
    assert min(Frame(each.jpeg).grey[11, 11] for each in pictures) < 30


@pytest.mark.parametrize("at", [3, 39, 48])
def test_so_is_a_speck_in_one_frame_that_stands_for_five_seconds(tmp_path, at):
    frames = scene(1, 120, 0)
    frames[at, 10:13, 10:13] = 0
    times_ms = [100 * n + 5000 * (n > at) for n in range(len(frames))]
    pictures, _, _ = read(encode(tmp_path / "a.mkv", frames, times_ms=times_ms))
    assert min(Frame(each.jpeg).grey[11, 11] for each in pictures) < 30


@pytest.mark.parametrize("light", [1, 0.15])
def test_a_thing_that_enters_a_calm_scene_for_a_second_is_seen(tmp_path, light):
    frames = scene(1, 150, 0)
    frames[86:97, 60:76, 10:26] = (250, 250, 0)
    pictures, _, _ = read_at(tmp_path, (light * frames).astype(np.uint8))
    assert [8.6 <= time < 9.7 for time in times_of(pictures)] == [False, False, True, False]


def test_a_pan_to_another_place_is_followed(tmp_path):
    wide = np.hstack([scene(seed, 1)[0] for seed in range(9)])
    pictures, shots, _ = read_at(tmp_path, [wide[:, 4 * at :][:, :128] for at in range(250)], 25)
    assert len(shots) == 1
    assert len(pictures) >= 6


def test_a_short_clip_or_a_set_interval_keeps_every_candidate(tmp_path):
    assert len(read_at(tmp_path, scene(1, 50, 0))[0]) == 5
    assert len(read_at(tmp_path, scene(1, 120, 0), every_s=1)[0]) == 12
    assert len(read_at(tmp_path, scene(1, 120, 0), thin=False)[0]) == 12


def test_a_set_quality_holds_for_video_and_stills_which_otherwise_differ(tmp_path):
    def tables(picture):
        return picture.jpeg[: picture.jpeg.index(b"\xff\xc0")]

    png = cv2.imencode(".png", card())[1].tobytes()
    for settings, qualities in (({}, (75, 90)), ({"quality": 90}, (90, 90))):
        (keyframe,), _, _ = read_at(tmp_path, scene(1, 9), **settings)
        (still,), _, _ = read("a.png", content=png, **settings)
        for picture, quality in zip((keyframe, still), qualities, strict=True):
            assert to_jpeg(card(), quality).startswith(tables(picture))


def test_the_frame_before_is_rebuilt_upright_from_its_difference(tmp_path):
    frames = scene(1, 20, pace=3)
    path = encode(tmp_path / "a.mp4", frames, setup=lambda stream: stream.set_display_rotation(90))
    (picture,), _, _ = read(path)
    frame, at = Frame(picture.jpeg, motion=picture.motion), round(25 * picture.time_s)
    before, now = (cv2.cvtColor(np.rot90(frames[n]), cv2.COLOR_RGB2GRAY) for n in (at - 1, at))
    rebuilt = cv2.cvtColor(frame.previous, cv2.COLOR_RGB2GRAY)
    assert cv2.absdiff(rebuilt, before).mean() < 0.5 * cv2.absdiff(now, before).mean()


def test_the_whole_frame_before_is_kept_on_request(tmp_path):
    frames = scene(1, 20, pace=3)
    path = encode(tmp_path / "a.mp4", frames)
    (picture,), _, _ = read(path, previous=True)
    before = frames[round(25 * picture.time_s) - 1]
    assert cv2.absdiff(Frame(picture.previous_jpeg).rgb, before).mean() < 6
    assert read(path)[0][0].previous_jpeg is None
