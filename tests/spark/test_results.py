"""Querying, seeing and taking away what a finished index holds."""

import csv
import io
import json

import cv2
import duckdb
import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

from shotindex.boxes import WHOLE_FRAME
from shotindex.cli import main
from shotindex.encoders.siglip import Siglip, SiglipSettings, embed_text
from shotindex.media.frame import Frame
from shotindex.query.report import report_data
from shotindex.query.sql import chunks
from shotindex.report.printing import print_rows
from shotindex.store.models import one_model
from tests.spark.support import HOSTILE, rows, write_still
from tests.vision.features.tiny_models import write_siglip


def test_sql_prints_json_and_a_csv_without_formulas(built, capsys):
    query = "SELECT concept, COUNT(*) AS n FROM scores GROUP BY concept ORDER BY concept"
    n_shots = len(rows(built, "shots"))
    main(["sql", query, "--index", built.location, "--format", "json"])
    assert json.loads(capsys.readouterr().out) == [{"concept": c, "n": n_shots} for c in HOSTILE]
    main(["sql", query, "--index", built.location, "--format", "csv"])
    assert list(csv.reader(io.StringIO(capsys.readouterr().out)))[2] == ["'=1+1", str(n_shots)]


@pytest.mark.parametrize("count", [0, 3, 30_000])
def test_results_of_any_length_and_type_are_printed_in_order(spark, count, capsys):
    columns = ["-id AS n", "FLOAT(0.1) AS part", "MAP('a', 1) AS map"]
    for more in ([], ["X'61' AS bytes"]):
        result = spark.range(count).selectExpr(*columns, *more)
        print_rows(chunks(result.orderBy("n")), "json")
        printed = json.loads(capsys.readouterr().out)
        assert [row["n"] for row in printed] == list(range(1 - count, 1))
        assert all((row["part"], row["map"]) == (0.1, {"a": 1}) for row in printed)


def test_json_keeps_columns_that_share_a_name(built, capsys):
    main(["sql", "SELECT 1 AS a, 2 AS a, 3 AS a_", "--index", built.location, "--format", "json"])
    assert json.loads(capsys.readouterr().out) == [{"a": 1, "a__": 2, "a_": 3}]


def test_a_query_on_one_concept_takes_it_as_text_and_reads_only_its_files(built):
    query = "SELECT *, ':name' AS text FROM scores WHERE concept = :name AND probability > :least"
    one = built.sql(query, {"name": HOSTILE[2], "least": -1.5})
    assert {(row.concept, row.text) for row in one.collect()} == {(HOSTILE[2], ":name")}
    assert len(one.inputFiles()) == 1


def test_a_query_leaves_the_sessions_views_alone(built, spark):
    spark.range(7).createTempView("labels")
    found = built.sql("FROM labels JOIN shots USING (media)")
    assert found.count() == len(rows(built, "labels").merge(rows(built, "shots"), on="media"))
    assert spark.table("labels").count() == 7
    assert spark.catalog.dropTempView("labels")
    assert not spark.catalog.tableExists("shots")


def test_duckdb_reads_the_scores_with_none_of_our_code(built):
    scores = DeltaTable(f"{built.location}/scores").to_pyarrow_dataset()
    counted = duckdb.from_arrow(scores).aggregate("concept, count(*)").order("concept").fetchall()
    assert counted == [(concept, len(rows(built, "shots"))) for concept in HOSTILE]


def test_status_counts_what_is_left(built):
    counts = {(row.section, row.name): row["count"] for row in built.status().collect()}
    assert counts["files", "indexed"] == 18
    assert counts["scores left for detect", "attention"] == 0


def test_learnt_boxes_are_measured_beside_blind_ones(built, demo):
    boxes = built.figures(boxes=demo / "boxes.csv")["boxes"]
    assert boxes["corloc"] > boxes["centred_corloc"] >= boxes["whole_corloc"]
    assert 0 < boxes["area"] < 0.7


def test_a_shot_is_most_like_itself_and_so_is_its_picture(built, tmp_path):
    keyframe = rows(built, "keyframes").iloc[0]
    (tmp_path / "example.jpg").write_bytes(keyframe.image)
    for example in (keyframe.shot_id, tmp_path / "example.jpg"):
        best = built.search(like=example, limit=3)
        assert best.first().shot_id == keyframe.shot_id
    assert built.gallery(best)._repr_html_().count("data:image/jpeg") == 3


def test_text_search_ranks_by_the_models_own_cosines(index, tmp_path):
    folder, preset = write_siglip(tmp_path), tmp_path / "tiny.toml"
    view = '[views.siglip]\nfeatures = ["siglip@whole"]'
    preset.write_text(f'[encoders.siglip]\nmodel = "{folder}"\n{view}')
    best = index.search("red bus", preset=preset, limit=1).first()
    encoder = Siglip.fit([], SiglipSettings(model=folder), None)
    codes = [encoder.encode(Frame(jpeg)) for jpeg in rows(index, "keyframes").image]
    pictures = np.vstack([encoder.describe(code, WHOLE_FRAME) for code in codes])
    assert best.score == pytest.approx((pictures @ embed_text(encoder, "red bus")).max(), abs=1e-4)


@pytest.mark.slow
def test_suggestions_are_unjudged_shots_outside_the_test_media(index, tmp_path):
    stills = [write_still(tmp_path / "new" / f"{seed}.jpg", seed) for seed in range(4)]
    index.ingest(tmp_path / "new")
    found = index.suggest(HOSTILE[0], count=3, output=tmp_path / "judge.html").toPandas()
    assert len(found) == 3
    assert set(found.media) < set(map(str, stills))
    assert HOSTILE[0] not in (tmp_path / "judge.html").read_text()


def test_the_report_and_the_displays_show_names_as_text(built, tmp_path):
    top = built.table("scores").orderBy("score", ascending=False)
    pages = [built.gallery(top, limit=50)._repr_html_(), built.curves()._repr_html_()]
    for page in (built.report(tmp_path / "report.html").read_text(), *pages):
        assert "&lt;script&gt;alert(1)" in page
        assert HOSTILE[0] not in page


@pytest.mark.slow
def test_the_report_shows_a_still_that_fires_outside_the_labels(index, tmp_path):
    still = str(write_still(tmp_path / "new.jpg", 1))
    index.ingest(still)
    index.detect()
    index.threshold(probability=0, concepts=[HOSTILE[2]])
    with index._access.reading() as tables:
        data = report_data(tables, one_model(tables, None))
    assert data.thresholds == dict(zip(HOSTILE, [0.5, 0.5, 0], strict=True))
    shown = [(hit.kind, hit.media) for hit in data.hits if hit.concept == HOSTILE[2]]
    assert [media for kind, media in shown if kind == "unlabelled"] == [still]
    assert data.unlabelled[HOSTILE[2]] == 1
    assert {kind for kind, _ in shown} == {"top", "unlabelled", "false alarm"}
    assert still in set(data.timeline.media)


def test_exports_hold_the_tables_rows(built, tmp_path):
    scores, segments = rows(built, "scores"), rows(built, "segments")
    (file,) = built.export(tmp_path / "scores.csv")
    assert sorted(pd.read_csv(file).score) == pytest.approx(sorted(scores.score))
    (file,) = built.export(tmp_path / "run.txt", "trec", depth=5)
    assert len(file.read_text().splitlines()) == 15
    assert len(built.export(tmp_path / "vtt", "vtt")) == segments.media.nunique()
    assert "(judged)" in next((tmp_path / "vtt").iterdir()).read_text()
    lists = built.export(tmp_path / "edl", "edl")
    assert sum(file.read_text().count("FROM CLIP NAME") for file in lists) == len(segments)
    masks = built.export(tmp_path / "masks", "masks", depth=1)
    assert [cv2.imread(str(path)).max() for path in masks] == [255] * 3


@pytest.mark.slow
def test_a_threshold_reshapes_the_segments_of_its_concept_alone(index, tmp_path):
    """Only the new still has no judgment, which a threshold cannot overrule."""
    index.ingest(write_still(tmp_path / "new.jpg", 1))
    index.detect()
    old = rows(index, "segments").concept.value_counts()
    index.threshold(probability=0, concepts=[HOSTILE[2]])
    new = rows(index, "segments").concept.value_counts()
    assert new.to_dict() == old.to_dict() | {HOSTILE[2]: old[HOSTILE[2]] + 1}
