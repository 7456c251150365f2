"""The presets that `test_job` does not use, and what changing a preset costs."""

import pandas as pd
import pytest

from shotindex import Index
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import load_preset
from shotindex.media.settings import IngestSettings
from shotindex.stages import train
from shotindex.steps import placing
from shotindex.steps.decoding import Job, decode_files
from shotindex.steps.in_memory import Archive
from shotindex.stored import unpack
from tests.spark.support import HOSTILE, QUICK, assert_same_scores, rows, versions, write_still
from tests.vision.features.tiny_models import write_dinov2

SMALL = {
    "classic": {"encoders.fisher.gaussians": 8, "encoders.fisher.side": 160},
    "granular": QUICK,
    "deep": {"encoders.tokens.patches": 48},
}


@pytest.mark.parametrize(
    "preset",
    [pytest.param(each, marks=[pytest.mark.slow] * (each != "deep")) for each in SMALL],
)
def test_a_preset_trains_and_scores_through_spark(index, built, tmp_path, preset):
    """The tiny network of `deep` has random weights, so only the others need be right."""
    network = {"encoders.tokens.model": write_dinov2(tmp_path)} if preset == "deep" else {}
    index.train(preset, concepts=[HOSTILE[1]], settings=SMALL[preset] | network)
    index.detect(preset)
    figures = index.figures()
    assert figures["model"] == preset
    assert preset == "deep" or figures["map"] > 0.5
    scores = rows(index, "scores").query("model == @preset")
    assert sorted(scores.shot_id) == sorted(rows(built, "shots").shot_id)
    assert scores.score.nunique() == len(scores)
    assert (scores.x0 < scores.x1).all()
    shared = rows(built, "features", "encoder").encoder.value_counts()
    assert rows(index, "features", "encoder").encoder.value_counts()[shared.index].equals(shared)


@pytest.mark.slow
def test_an_added_encoder_runs_alone_and_the_last_model_named_is_current(index, tmp_path, capsys):
    more = {"encoders.tokens": {"model": write_dinov2(tmp_path), "patches": 16}}
    index.train("attention", model="more", concepts=[HOSTILE[0]], settings=QUICK | more)
    assert "keyframes by tokens.\n" in capsys.readouterr().err
    before = versions(index, "features", "encoders")
    index.use("attention")
    assert index.figures()["model"] == "attention"
    assert index.search(like=rows(index, "shots").shot_id[0], limit=1).count() == 1
    assert versions(index, "features", "encoders") == before


def test_the_steps_in_memory_give_the_scores_that_spark_gives(built):
    files, preset = rows(built, "files"), load_preset("attention", QUICK)
    jobs = [Job(each.file_id, each.content_id, each.media) for each in files.itertuples()]
    archive = Archive.of(decode_files(jobs, IngestSettings(thin=False)))
    placed = archive.place(rows(built, "labels"))
    held = placing.held_out(placed)
    encoders = {name: archive.fit_encoder(preset, name, held) for name in preset.encoders}
    archive = archive.encoded(encoders)
    trained = archive.train(placed, preset, encoders)
    detectors = {concept: unpack(row["arrays"], Detector) for concept, row in trained.items()}
    assert_same_scores(archive.detect(preset, encoders, detectors), rows(built, "moment_scores"))


@pytest.mark.slow
def test_detectors_learn_anew_once_unlabelled_footage_is_a_good_part(index, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "_FEWEST_OTHERS", 5)
    index.ingest([write_still(tmp_path / f"{seed}.jpg", seed) for seed in range(8)])
    before = versions(index, "models")
    index.train(concepts=[HOSTILE[0]])
    assert versions(index, "models") != before


@pytest.mark.slow
def test_encoders_that_saw_only_stills_are_fitted_again_when_video_comes(spark, demo, tmp_path):
    stills = [str(write_still(tmp_path / "stills" / f"{seed}.jpg", seed)) for seed in range(12)]
    labels = pd.DataFrame({"media": stills, "concept": "car", "present": [1, 0] * 6})
    index = Index(spark, tmp_path / "index")
    index.run(tmp_path / "stills", labels, "baseline", settings=QUICK)
    index.run([tmp_path / "stills", min((demo / "clips").iterdir())])
    moving = rows(index, "encoders", "fitted_at", "moving", "encoder")
    assert list(moving.moving > 0) == [False, True]
    assert moving.encoder[1] in rows(index, "models").encoders[0]
