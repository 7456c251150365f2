import pytest

from shotindex.detectors.preset import load_preset
from shotindex.job import Intake


@pytest.mark.parametrize(
    ("preset", "given", "suited"),
    [
        ("deep", {}, {}),
        ("classic", {"every_s": 2}, {"every_s": 2, "thin": False}),
        ("attention", {}, {"thin": False}),
        ("attention", {"thin": True}, {"thin": True}),
    ],
)
def test_presets_that_see_motion_only_at_keyframes_keep_them_all(preset, given, suited):
    assert Intake([], [], {}, given).suiting(load_preset(preset)).changes == suited
