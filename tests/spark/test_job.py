"""The whole job, and what later runs do and do not do again."""

import json
from pathlib import Path

import pandas as pd
import pytest
from deltalake import DeltaTable

from shotindex import Index, InputError, ShotIndexError
from shotindex.cli import main
from shotindex.store.schemas import TABLES
from tests.spark.support import (
    HOSTILE,
    QUICK,
    Killed,
    assert_same_scores,
    rows,
    versions,
    write_still,
)

DATA = ("shots", "keyframes", "judgments", "labels", "encoders", "features", "models", "scores")


def test_every_shot_is_scored_and_planted_objects_rank_first(built):
    scores, shots = rows(built, "scores"), rows(built, "shots")
    assert len(scores) == len(scores.groupby(["concept", "shot_id"])) == 3 * len(shots)
    assert scores.probability.between(0, 1).all()
    assert ((scores.start_s <= scores.time_s) & (scores.time_s < scores.end_s)).all()
    evaluations = rows(built, "evaluations")
    assert list(evaluations.concept) == HOSTILE
    assert evaluations.ap.mean() > 0.8


def test_tables_and_columns_carry_comments(built):
    unused = {"lease", "thresholds", "events", "set_aside", "names", "catalogue"}
    unused |= {"large_keyframes", "instances"}
    for name in TABLES.keys() - unused:
        table = DeltaTable(f"{built.location}/{name}")
        assert table.metadata().description == TABLES[name].comment
        assert all(field.metadata["comment"] for field in table.schema().fields)


def test_a_second_run_changes_nothing_and_a_third_needs_no_spark(index, demo, capsys, monkeypatch):
    before, labels = versions(index, *DATA), demo / "labels.csv"
    command = ["run", str(demo / "clips"), "--index", index.location, "--model", "attention"]
    main([*command, "--labels", str(labels), "--json"])
    printed = capsys.readouterr().out
    figures = json.loads(printed)
    assert versions(index, *DATA) == before
    assert figures["map"] == pytest.approx(rows(index, "evaluations").ap.mean())
    assert set(figures["concepts"]) == set(HOSTILE)

    def refuse(*_):
        raise Killed

    monkeypatch.setattr("shotindex.access.find_session", refuse)
    main([*command, "--labels", str(labels), "--json"])
    out, err = capsys.readouterr()
    assert out == printed
    assert "Nothing has changed" in err
    assert "18 indexed" in err
    for other in (["--set", "seed=1"], ["--names", "bus"], [str(demo / "boxes.csv")]):
        with pytest.raises(Killed):
            main([*command, "--labels", str(labels), *other])


@pytest.mark.slow
def test_a_new_file_and_a_corrected_concept_leave_the_rest_alone(index, built, tmp_path, capsys):
    still = write_still(tmp_path / "new.jpg", 1)
    index.ingest(still)
    index.label(pd.DataFrame({"media": str(still), "concept": ["=1+1", "rare"], "present": 1}))
    index.train()
    with pytest.raises(InputError, match="not up to date"):
        index.evaluate()
    with pytest.raises(InputError, match="not up to date"):
        index.export(tmp_path / "stale.csv")
    with pytest.raises(InputError, match="not up to date"):
        index.report(tmp_path / "stale.html")
    index.detect()
    assert "Skipped 'rare': it has 1 usable present labels" in capsys.readouterr().err
    old, new = rows(built, "scores"), rows(index, "scores")
    assert len(new) == len(old) + 3
    untouched = new[(new.concept != "=1+1") & (new.media != str(still))]
    assert_same_scores(untouched, old[old.concept != "=1+1"])
    assert set(new.version[new.concept == "=1+1"]).isdisjoint(old.version)


@pytest.mark.slow
def test_a_copied_model_scores_another_index_without_labels(spark, built, demo, tmp_path):
    other = Index(spark, tmp_path / "other")
    other.ingest(sorted((demo / "clips").iterdir())[:2], settings={"thin": False})  # as `run` does
    built.copy_model(other)
    other.detect()
    found, expected = rows(other, "scores"), rows(built, "scores")
    expected = expected[expected.media.isin(found.media)]
    assert_same_scores(found.assign(probability=0), expected.assign(probability=0))
    assert set(found.version).isdisjoint(expected.version)  # its probabilities suit this archive
    assert other.figures()["method"] == "cross-validation"
    DeltaTable(f"{other.location}/models").update({"trained_at": "trained_at + INTERVAL '1 hour'"})
    with pytest.raises(InputError, match="a model 'attention' of its own"):
        built.copy_model(other)


def test_mistakes_are_named_and_change_nothing(index, demo):
    before = versions(index, *DATA)
    label = {"concept": ["car"], "present": [1]}
    with pytest.raises(InputError, match=r"nowhere\.mp4"):
        index.run(demo / "clips", pd.DataFrame({"media": "nowhere.mp4", **label}), "attention")
    with pytest.raises(InputError, match="there is no shot 'shot1_1'"):
        index.label(pd.DataFrame({"shot_id": "shot1_1", **label}))
    shot = rows(index, "shots").iloc[0]
    torn = {"media": [shot.media, None], "shot_id": [None, shot.shot_id], "present": [0, 1]}
    with pytest.raises(InputError, match="both present and absent"):
        index.label(pd.DataFrame(torn).assign(concept="car"))
    with pytest.raises(InputError, match="starts at 900 s"):
        index.label(pd.DataFrame({"media": "clip001.mp4", "start": 900, "end": 950, **label}))
    with pytest.raises(InputError, match="labelled concept 'unicorn'"):
        index.train("attention", concepts=["unicorn"], settings=QUICK)
    with pytest.raises(InputError, match="Did you mean 'attention'"):
        index.detect("atention")
    with pytest.raises(InputError, match="nonsense"):
        index.sql("SELECT nonsense FROM scores")
    with pytest.raises(InputError, match="Did you mean 'scores'"):
        index.sql("SELECT * FROM score")
    for writing in (
        "DELETE FROM labels",
        f"/* SELECT */ VACUUM delta.`{index.location}/labels`",
        f"WITH a AS (FROM labels) INSERT INTO delta.`{index.location}/labels` FROM a",
        "SET spark.sql.shuffle.partitions = 1",
    ):
        with pytest.raises(InputError, match="only reads"):
            index.sql(writing)
    assert index.sql("-- which versions?\nDESCRIBE HISTORY labels").count() == 1
    assert versions(index, *DATA) == before


def test_a_newer_format_is_refused(index):
    DeltaTable(f"{index.location}/files").alter.set_table_properties(
        {"shotindex.format": "99"}, raise_if_not_exists=False
    )
    with pytest.raises(ShotIndexError, match="has format 99"):
        index.status()


@pytest.mark.slow
def test_removing_and_vacuuming_frees_the_space(index):
    index.remove(concept=HOSTILE[2])
    for table in ("labels", "models", "scores", "evaluations"):
        assert set(rows(index, table, "concept").concept) == set(HOSTILE[:2])
    index.remove(model="attention")
    index.vacuum(keep_days=0)
    for table in ("scores", "features"):
        assert not list(Path(index.location, table).glob("[!_]*/*.parquet"))
    assert len(rows(index, "keyframes", "shot_id")) > 0
