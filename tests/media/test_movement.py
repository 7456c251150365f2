import cv2
import numpy as np
import pytest

from shotindex.boxes import WHOLE_FRAME
from shotindex.encoders.motion import Motion
from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.movement import PARTS, measure_movement
from tests.media.clips import between_bars, card, encode, read

_RNG = np.random.default_rng(0)
GROUND, THING = (
    cv2.resize(_RNG.integers(0, 256, (cells, cells), np.uint8), (side, side))
    for cells, side in ((60, 384), (8, 48))
)
PATHS = {
    "walks": lambda t: (10 + 25 * t, 40),
    "climbs": lambda t: (60, 85 - 25 * t),
    "shakes": lambda t: (60 + 8 * np.sin(12 * t), 40 + 8 * np.cos(9 * t)),
    "stands": lambda t: (60, 40),
}


def picture(path, t, pan=0):
    """(144, 192): a patch on its path over textured ground, with `pan` pixels a second."""
    shift = np.float32([[1, 0, -pan * t], [0, 1, 0]])
    grey = cv2.warpAffine(GROUND, shift, (192, 144))
    shift[:, 2] = PATHS[path](t)
    return cv2.warpAffine(THING, shift, (192, 144), grey, borderMode=cv2.BORDER_TRANSPARENT)


def parts_of(path, pan=0, change=lambda grey: grey):
    times = np.arange(20) / 10
    greys = [change(cv2.resize(picture(path, t, pan), (128, 96))) for t in times]
    measures = measure_movement(greys, times, 4 / 3)
    return dict(zip(PARTS, np.split(measures, np.cumsum(list(PARTS.values()))), strict=False))


def frames_of(path, fps=25, seconds=2, change=lambda rgb: rgb):
    greys = (picture(path, at / fps) for at in range(seconds * fps))
    return [change(np.dstack([grey] * 3)) for grey in greys]


def described(tmp_path, frames, fps=25, **options):
    """The rows of a clip's keyframes."""
    times_ms = [round(1000 * at / fps) for at in range(len(frames))]
    pictures, _, _ = read(encode(tmp_path / "a.mp4", frames, times_ms=times_ms, **options))
    codes = Motion().encode_all([Frame(each.jpeg, motion=each.motion) for each in pictures])
    return np.concatenate([Motion().describe(code, WHOLE_FRAME) for code in codes])


def test_the_measures_say_what_their_names_do():
    walks, climbs, shakes = map(parts_of, ("walks", "climbs", "shakes"))
    assert np.exp(walks["strongest"][0]) == pytest.approx(25 / (192 * 144) ** 0.5, rel=0.3)
    assert (walks["direction"].argmax(), climbs["direction"].argmax()) == (2, 0)
    assert walks["turn"].argmax() == 0
    assert shakes["turn"].argmax() >= 2  # by 0.4 radians a step or more
    assert shakes["ratios"][0] > walks["ratios"][0] + 1


def test_a_pan_is_the_cameras_motion_and_not_the_scenes():
    followed, still = parts_of("stands", pan=30), parts_of("stands")
    assert np.exp(followed["camera"][0]) == pytest.approx(30 / (192 * 144) ** 0.5, rel=0.15)
    assert np.exp(followed["speed"][2]) < 0.2  # only the patch moves over the ground
    assert np.exp(still["speed"]).max() < 0.01


def test_a_mirror_changes_little():
    plain, mirrored = parts_of("walks"), parts_of("walks", change=lambda g: cv2.flip(g, 1))
    for part in ("direction", "place", "strongest"):
        assert mirrored[part] == pytest.approx(plain[part], abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_any_pictures_give_finite_measures(seed):
    rng = np.random.default_rng(seed)
    noise = rng.integers(0, 256, (4, 128, 96), np.uint8)
    for greys in (noise, 0 * noise, noise // 255 + 254):
        measures = measure_movement(list(greys), rng.uniform(0.09, 0.5, 4).cumsum(), 30.0**seed)
        assert measures.shape == (sum(PARTS.values()),)
        assert np.isfinite(measures.astype(np.float16)).all()


@pytest.mark.slow
def test_the_same_motion_is_nearest_at_any_rate_size_turn_or_border(tmp_path):
    def turned(stream):
        stream.set_display_rotation(90)

    known = np.array([described(tmp_path, frames_of(path))[0] for path in PATHS])
    for truth, path in enumerate(["walks", "climbs", "shakes"]):
        larger = frames_of(path, 10, change=lambda rgb: cv2.resize(rgb, (640, 480)))
        boxed = frames_of(path, 12, change=lambda rgb: between_bars(rgb, (112, 84)))
        on_its_side = frames_of(path, 15, change=lambda rgb: np.rot90(rgb, -1).copy())
        repeated = [each for each in frames_of(path, 8) for _ in range(3)]
        for rows in (
            described(tmp_path, frames_of(path, 50), 50),
            described(tmp_path, larger, 10),
            described(tmp_path, boxed, 12),
            described(tmp_path, on_its_side, 15, setup=turned),
            described(tmp_path, repeated, 24),
        ):
            assert np.linalg.norm(known - rows[0], axis=1).argmin() == truth


def test_each_moment_of_a_long_take_has_its_own_motion(tmp_path):
    calm = frames_of("stands", 10, 5)
    frames = [*calm, *frames_of("shakes", 10, 5), *calm, *calm]
    times_ms = range(0, 100 * len(frames), 100)
    pictures, shots, _ = read(encode(tmp_path / "a.mp4", frames, times_ms=times_ms))
    moving = {
        (each.time_s // 5, Frame(each.jpeg, motion=each.motion).movement[0] > -4)
        for each in pictures
    }
    assert (len(shots), moving) == (1, {(0, False), (1, True), (2, False), (3, False)})


def test_stills_and_slides_have_no_motion(tmp_path):
    (still,), _, _ = read("a.jpg", content=to_jpeg(card()))
    assert still.motion is None
    assert np.isnan(described(tmp_path, frames_of("walks", 1, 4), 1)).all()
