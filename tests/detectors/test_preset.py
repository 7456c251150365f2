import pytest

from shotindex import InputError
from shotindex.detectors.preset import Preset, built_in_presets, load_preset


@pytest.mark.parametrize("name", sorted(built_in_presets()))
def test_a_built_in_preset_survives_being_stored(name):
    preset = load_preset(name)
    assert Preset.model_validate_json(preset.model_dump_json()) == preset


def test_a_focus_that_looks_at_pixels_keeps_the_pictures_coming():
    assert not load_preset("baseline").needs_pictures
    assert load_preset("baseline", {"focuses": {"segments": {}}}).needs_pictures


def test_the_first_papers_presets_differ_only_in_weighting_and_filter():
    baseline, weight, attention = map(load_preset, ("baseline", "weight", "attention"))
    assert load_preset("attention", {"focuses.attention.min_area": 0.0}) == weight != attention
    assert baseline.encoders["words"] == weight.encoders["words"]
    tuning = (
        {str(view.model_dump(exclude={"features"})) for view in p.views.values()}
        for p in (baseline, weight)
    )
    assert next(tuning) == next(tuning)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sead": 1}, "Did you mean 'seed'"),
        ({"folds": 1}, "folds is 1"),
        ({"encoders.words.wrods": 5}, "Did you mean 'encoders.words.words'"),
        ({"encoders.wrods.words": 5}, "Did you mean 'words'"),
        ({"views.words.cost": [1]}, "Did you mean 'views.words.costs'"),
        ({"views.words.features": ["words@grid"]}, "no focus in the preset named 'grid'"),
        ({"encoders.words.kind": "os"}, "no kind of encoder 'os'"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        load_preset("baseline", changes)


def test_a_broken_or_missing_file_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text("[encoders")
    with pytest.raises(InputError, match=r"mine\.toml is not valid TOML"):
        load_preset(tmp_path / "mine.toml")
    with pytest.raises(InputError, match="Did you mean 'classic'"):
        load_preset("clasic")


def test_with_text_adds_the_text_presets_encoder_and_can_be_taken_back():
    plain, wider = load_preset("deep"), load_preset("deep", {"with_text": True})
    assert list(wider.views) == ["attention", "with_text", "motion"]
    assert wider.encoders["with_text"] == load_preset("text").encoders["siglip"]
    assert load_preset(wider.model_dump()).model_dump_json() == wider.model_dump_json()
    assert load_preset(wider.model_dump(), {"with_text": False}) == plain
