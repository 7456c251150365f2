"""Shots and keyframes between bars, in the dark, at low rates and on slides."""

import cv2
import numpy as np
import pytest

from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.step_cues import STEP_CONTEXT, best_matches, patch_descriptions, step_cues
from tests.media.clips import between_bars, encode, read, scene

CUTS = [0, 1.6, 3.2, 3.44]


@pytest.fixture(scope="module")
def edited():
    return np.concatenate([scene(1, 40, 1), scene(2, 40, 1), scene(3, 6, 1), scene(4, 30, 1)])


def starts_s(tmp_path, frames, rate=25):
    times_ms = [round(1000 * index / rate) for index in range(len(frames))]
    _, shots, _ = read(encode(tmp_path / "a.mkv", frames, times_ms=times_ms))
    return [shot.start_s for shot in shots]


def slide(*lines, pointer=(0, 0)):
    rgb = np.full((180, 320, 3), 250, np.uint8)
    rgb[:24] = 20, 60, 140
    for number, line in enumerate(lines):
        cv2.putText(rgb, line, (20, 55 + 28 * number), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0))
    return cv2.circle(rgb, pointer, 3, (200, 0, 0), -1)


@pytest.mark.parametrize(
    ("size", "bars"), [((60, 108), 0), ((64, 36), 0), ((64, 36), 235), ((96, 54), "pattern")]
)
def test_cuts_between_bars(tmp_path, edited, size, bars):
    assert starts_s(tmp_path, [between_bars(rgb, size, bars) for rgb in edited]) == CUTS


def test_bars_that_come_and_go(tmp_path, edited):
    full = [between_bars(rgb, (192, 108)) for rgb in scene(5, 50, 1)]
    frames = [*full, *(between_bars(rgb, (64, 36)) for rgb in edited), *full]
    assert starts_s(tmp_path, frames) == pytest.approx([0, *(2 + cut for cut in CUTS), 6.64])


@pytest.mark.parametrize(("light", "haze"), [(0.06, 0), (0.15, 0), (0.15, 140)])
def test_cuts_in_the_dark_and_in_haze(tmp_path, edited, light, haze):
    frames = np.uint8(edited * light + haze)
    frames[:, :3, :24] = 255  # a clock
    assert starts_s(tmp_path, frames) == CUTS


def test_dark_footage_has_keyframes_and_noisy_black_has_none(tmp_path):
    noise = np.random.default_rng(0).integers(0, 8, (100, 96, 128, 1), np.uint8).repeat(3, axis=3)
    path = encode(tmp_path / "a.mp4", [*np.uint8(scene(1, 100) * 0.04), *noise])
    pictures, shots, _ = read(path, every_s=1)
    assert len(shots) == 1
    assert [int(picture.time_s) for picture in pictures][:4] == [0, 1, 2, 3]
    assert pictures[-1].time_s < 6


@pytest.mark.parametrize(("rate", "repeats"), [(2, 1), (3, 1), (3, 10), (5, 5), (10, 1), (30, 4)])
def test_cuts_at_low_rates_and_with_held_pictures(tmp_path, rate, repeats):
    takes = [scene(seed, 2 * rate, 24 / rate) for seed in (1, 2, 3)]
    frames = np.concatenate(takes).repeat(repeats, axis=0)
    assert starts_s(tmp_path, frames, rate * repeats) == pytest.approx([0, 2, 4], abs=0.002)


def test_a_take_at_a_low_rate_is_sampled_throughout(tmp_path):
    path = encode(tmp_path / "a.mkv", scene(1, 21, 12), times_ms=range(0, 4200, 200))
    pictures, shots, _ = read(path)
    assert len(shots) == 1
    assert [picture.time_s for picture in pictures] == pytest.approx([0.2, 1.2, 2.2, 3.2], abs=0.21)


@pytest.mark.parametrize(("rate", "repeats"), [(1, 1), (25, 25), (25, 40), (0.2, 1)])
def test_slides_on_one_template_are_shots(tmp_path, rate, repeats):
    slides = [
        slide("Where we stand", "Sales rose by a tenth", "Costs fell"),
        slide("Next year's plan", "Two more shops", "A new van for the north"),
        slide("Risks", "The river floods in March", "Rents"),
        slide("Thank you", "Any questions?"),
    ]
    found = starts_s(tmp_path, np.repeat(slides, repeats, axis=0), rate)
    assert found == pytest.approx(np.arange(4) * repeats / rate)


def test_a_pointer_or_an_added_line_is_no_new_slide(tmp_path):
    lines = "Where we stand", "Sales rose by a tenth", "Costs fell"
    slides = [slide(*lines[:2]), slide(*lines[:2], pointer=(200, 90)), slide(*lines)]
    assert starts_s(tmp_path, np.repeat(slides, 40, axis=0)) == [0]


@pytest.mark.parametrize(("size", "bars"), [((60, 108), 0), ((192, 80), 0), ((64, 36), 255)])
def test_a_keyframe_knows_its_bars(size, bars):
    frame = Frame(to_jpeg(between_bars(scene(1, 1)[0], size, bars)))
    assert frame.rgb.shape[:2] == (108, 192)
    assert frame.active.shape[:2] == pytest.approx(size[::-1], abs=2)


def test_a_plain_ground_is_no_bar():
    moon = cv2.circle(np.zeros((96, 128, 3), np.uint8), (64, 48), 30, (220, 220, 200), -1)
    night = scene(1, 1)[0]
    night[:40] = 0
    for rgb in (moon, night, 0 * night, night[:1, :1]):
        assert Frame(to_jpeg(rgb)).active.shape == rgb.shape


def test_best_matches_are_those_of_trying_every_place():
    rng = np.random.default_rng(0)
    luma = rng.integers(0, 256, (2, 24, 32), np.uint8)
    sought, among = patch_descriptions(luma, rng.integers(0, 256, (2, 24, 2, 32), np.uint8))
    distances, moves = best_matches(sought[None], among[None])
    for row, column in np.ndindex(distances.shape[1:]):
        apart = ((among - sought[3 * row, 3 * column]) ** 2).sum(axis=2)
        best = np.unravel_index(apart.argmin(), apart.shape)
        assert distances[0, row, column] == pytest.approx(apart.min(), abs=1e-3)
        assert tuple(moves[0, row, column]) == (best[0] - 3 * row, best[1] - 3 * column)


@pytest.mark.parametrize("value", [0, 255])
def test_flat_pictures_give_finite_step_cues(value):
    thumbnails = np.full((2 * STEP_CONTEXT + 1, 72, 64), value, np.uint8)
    assert np.isfinite(step_cues(thumbnails, np.ones(1))).all()
