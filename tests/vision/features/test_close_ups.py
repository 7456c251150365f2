import numpy as np
import pytest

from shotindex.vision.features.close_ups import Cutting, jittered, moved, moves_between


@pytest.mark.parametrize("side", [20, 200])
def test_a_close_up_shows_the_box_in_its_middle_with_a_margin(side):
    picture = np.zeros((600, 800, 3), np.uint8)
    picture[100 : 100 + side, 300 : 300 + side] = 255
    box = np.float32([300, 100, 300 + side, 100 + side])
    cutting = Cutting.of(picture, box + side / 5)
    expected = np.pad(np.ones((100, 100), bool), 15)
    assert ((cutting.close_up(box, 130)[..., 0] > 127) != expected).mean() < 0.02


@pytest.mark.parametrize(
    "box", [[0, 0, 0, 0], [-50, -50, -40, -40], [0, 0, 900, 900], [2, 0, 3, 1]]
)
def test_a_box_that_is_empty_or_outside_still_has_a_close_up(box):
    picture, box = np.full((1, 3, 3), 90, np.uint8), np.float32(box)
    assert (Cutting.of(picture, box).close_up(box, 10) == 90).all()


def test_a_move_leads_from_a_jittered_box_back_to_the_box():
    rng, box = np.random.default_rng(0), np.float32([40, 50, 100, 80])
    near = np.array([jittered(box, 0.05, rng) for _ in range(50)])
    np.testing.assert_allclose(moved(near, moves_between(near, box)), [box] * 50, atol=1e-3)
