"""People's judgments over many nights. `tests/steps/test_label_log.py` has the finer cases."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.kills import Walk
from shotindex import Index, InputError
from shotindex.cli import main
from shotindex.media.synthetic import planted, write_video
from tests.spark.support import HOSTILE, rows, versions, write_still


def write_labels(path, **answers):
    media = [f"{name}.jpg" for name in answers]
    table = pd.DataFrame({"media": media, "concept": "car", "present": list(answers.values())})
    table.to_csv(path, index=False)
    return path


def answers(index, table="labels"):
    labels = rows(index, table)
    return {
        path.rpartition("/")[2]: int(each) for path, each in labels[["media", "present"]].values
    }


@pytest.mark.slow
def test_a_nightly_file_leaves_corrections_alone_and_all_can_be_undone(spark, tmp_path, capsys):
    index = Index(spark, tmp_path / "index")
    index.ingest([write_still(tmp_path / f"{name}.jpg", at) for at, name in enumerate("abc")])
    nightly = write_labels(tmp_path / "nightly.csv", a=1, b=1, c=1)
    index.label(nightly)
    index.label(write_labels(tmp_path / "fixes.csv", a=0, b="unknown"))
    index.label(write_labels(nightly, a=1, b=1, c=0))
    assert "Left out 2 labels that this source gave before" in capsys.readouterr().err
    assert answers(index) == {"a.jpg": 0, "c.jpg": 0}

    (exported,) = index.export(tmp_path / "out.csv", "labels")
    main(["undo", str(tmp_path / "fixes.csv"), "--index", index.location])
    assert answers(index) == {"a.jpg": 1, "b.jpg": 1, "c.jpg": 0}
    assert [row.undone for row in index.history().collect()] == [False, True, False, False]
    index.label(exported)
    assert answers(index) == {"a.jpg": 0, "b.jpg": 1, "c.jpg": 0}


@pytest.mark.slow
def test_labels_stay_on_a_transcode_and_are_set_aside_from_other_footage(spark, tmp_path, capsys):
    def write_clip(name, seed, step=1):
        picture = planted(np.random.default_rng(seed), "kite")[0][::step, ::step]
        write_video(tmp_path / "media" / name, [np.ascontiguousarray(picture)] * 20)

    (tmp_path / "media").mkdir()
    write_clip("same.mp4", 1), write_clip("other.mp4", 2)
    index, nightly = Index(spark, tmp_path / "index"), tmp_path / "nightly.csv"
    nightly.write_text("media,concept,present\nsame.mp4,car,1\nother.mp4,car,0\n")
    index.ingest(tmp_path / "media")
    index.label(nightly)
    write_clip("same.mp4", 1, step=2), write_clip("other.mp4", 3)
    index.ingest(tmp_path / "media")
    assert "Set aside 1 label" in capsys.readouterr().err
    index.label(nightly)
    assert (answers(index), answers(index, "set_aside")) == ({"same.mp4": 1}, {"other.mp4": 0})
    index.restore()
    assert (answers(index), answers(index, "set_aside")) == ({"same.mp4": 1, "other.mp4": 0}, {})


def test_a_judgment_wins_in_probability_and_segments_but_not_in_scores_or_evaluation(index, built):
    old = rows(built, "scores").query("concept == '=1+1'").sort_values("score")
    train = rows(built, "labels").query("split == 'train'").media
    worst, best = old[old.media.isin(train)].iloc[[0, -1]].itertuples()
    flipped = {"shot_id": [worst.shot_id, best.shot_id], "concept": "=1+1", "present": [1, 0]}
    index.label(pd.DataFrame(flipped))

    new = (
        rows(index, "scores")
        .query("concept == '=1+1'")
        .set_index("shot_id")
        .loc[flipped["shot_id"]]
    )
    assert new[["probability", "judged"]].values.tolist() == [[1, True], [0, True]]
    assert list(new.score) == [worst.score, best.score]
    segments = rows(index, "segments").query("concept == '=1+1'")
    for shot, count in ((worst, 1), (best, 0)):
        own = segments[segments.media == shot.media]
        over = own[(own.start_s <= shot.time_s) & (shot.time_s < own.end_s)]
        assert list(over.judged) == [True] * count
    assert versions(index, "moment_scores") == versions(built, "moment_scores")
    assert index.figures()["calibration_error"] > 0


@pytest.mark.slow
def test_a_renamed_concept_keeps_all_that_it_had(index, built, demo):
    with pytest.raises(InputError, match="already"):
        index.rename(HOSTILE[2], HOSTILE[1])
    index.rename(HOSTILE[2], "kite")
    before = versions(index, "labels", "models", "scores")
    index.run(demo / "clips", demo / "labels.csv")
    assert versions(index, "labels", "models", "scores") == before
    for table in ("labels", "models", "scores", "moment_scores", "segments", "evaluations"):
        old = rows(built, table, "concept").concept.replace(HOSTILE[2], "kite")
        assert sorted(rows(index, table, "concept").concept) == sorted(old)


@pytest.mark.slow
def test_a_file_that_is_not_ingested_stands_for_no_other(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = Index(spark, "index")
    index.ingest(write_still(tmp_path / "clips/incoming/a.jpg", 1))
    write_still(tmp_path / "incoming/a.jpg", 2)
    with pytest.raises(InputError, match="has not been ingested"):
        index.remove("incoming/a.jpg")
    with pytest.raises(InputError, match="has not been ingested"):
        index.label(pd.DataFrame({"media": ["incoming/a.jpg"], "concept": "car", "present": 1}))


@pytest.mark.slow
def test_folders_are_each_others_absent_items_and_present_labels_alone_give_no_ap(spark, tmp_path):
    for number in range(24):
        split, concept = ("train", "test")[number % 2], ("cat", "dog")[number // 2 % 2]
        write_still(tmp_path / "media" / split / concept / f"{number}.jpg", number)
    index, quick = Index(spark, tmp_path / "index"), {"encoders.words.words": 16}
    figures = index.run_figures(tmp_path / "media", tmp_path / "media", "baseline", settings=quick)
    assert 0.2 < figures["map"] < 0.9  # the pictures have nothing to do with their folders

    (exported,) = index.export(tmp_path / "labels.csv", "labels")
    index.undo(tmp_path / "media")
    index.label(exported)
    figures = index.figures()
    assert figures["map"] is figures["concepts"]["cat"]["ap"] is None
    assert rows(index, "evaluations").missing.str.contains("Add absent test labels").all()
    assert "Add absent test labels" in index.report(tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_short_walk_with_kills_loses_no_judgment(spark, tmp_path):
    walk = Walk(tmp_path, seed=3, kill_rate=1)
    for name in ("unmount", "judge"):
        walk.step(name)
    assert walk.kills


@pytest.mark.slow
def test_a_longer_walk(spark, tmp_path):
    walk = Walk(tmp_path, seed=1)
    for _ in range(8):
        walk.step()
