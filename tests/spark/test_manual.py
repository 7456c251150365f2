"""The guide and the cookbook, as they are written."""

import os
import re
import shlex
import time
from datetime import date, timedelta

import pandas as pd
import pytest

from shotindex import Index
from shotindex.cli import main
from shotindex.media.synthetic import write_demo
from shotindex.stages.publish import rebuild_segments
from shotindex.store.location import Location
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables
from tests.manual import blocks


def run_commands(page):
    """A quoted argument may span lines."""
    for command in "".join(blocks(page, "sh")).split("shotindex ")[1:]:
        main(shlex.split(command))


@pytest.mark.slow
def test_the_guides_commands_and_program_work(spark, tmp_path, monkeypatch, capsys):
    """On the demo's clips, with the real models."""
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path)
    (tmp_path / "programmes.csv").write_text(*blocks("guide", "csv"))
    run_commands("guide")
    assert list((tmp_path / "cuts").glob("*.mp4"))
    assert "kite" in (tmp_path / "kites.otio").read_text()
    capsys.readouterr()

    exec(*blocks("guide", "python"))
    mean_ap, similar = capsys.readouterr().out.split()
    assert float(mean_ap) > 0.8
    assert similar == "5"

    run_commands("measuring")
    assert "CorLoc" in capsys.readouterr().out
    run_commands("upkeep")
    assert "The index is whole" in capsys.readouterr().err


def test_the_cookbook_gives_the_right_answers(spark, tmp_path):
    tables = Tables(spark, Location.of(str(tmp_path)))

    def write(table, rows):
        full = rows.reindex(columns=list(TABLES[table].columns)).astype(object)
        tables.replace(table, full.where(full.notna(), None))

    probabilities = {  # of four shots, 10 s each; None is not scored
        ("attention", "kite"): [0.9, 0.8, 0.1, 0.7],
        ("attention", "balloon"): [0.6, 0.1, 0.9, 0.6],
        ("attention", "target"): [0.1, 0.1, 0.1, None],
        ("baseline", "kite"): [0.9, 0.1, 0.1, 0.7],
    }
    scores = pd.DataFrame(
        {"model": model, "concept": concept, "shot": shot, "probability": value, "score": value}
        | {"shot_id": f"s{shot}", "media": "a.mp4", "start_s": 10 * shot, "end_s": 10 * shot + 10}
        for (model, concept), values in probabilities.items()
        for shot, value in enumerate(values)
        if value
    )
    write("files", pd.DataFrame({"media": ["a.mp4"], "duration_s": 40}))
    write("scores", scores.assign(probability=scores.probability.where(scores.index > 0, 0.2)))
    write("scores", scores)
    write("moment_scores", scores)
    rebuild_segments(tables)
    described = [("a.mp4", "", ["b.mp4"], "Kites", date(2020, 5, 1), "cleared")]
    columns = ["media", "fingerprint", "moved_from", "title", "date", "rights"]
    tables.replace("catalogue", spark.createDataFrame(described, columns))
    (first_commit,) = tmp_path.glob("scores/_delta_log/*0000.json")
    os.utime(first_commit, (time.time() - 9 * 86_400,) * 2)  # Delta dates a version by this file

    index, last_week = Index(spark, tmp_path), str(date.today() - timedelta(days=7))
    top, cleared, both, seen, followed, compared, changed = (
        index.sql(re.sub(r"\d{4}-\d\d-\d\d", last_week, query)).toPandas()
        for query in blocks("tables", "sql")
    )
    assert list(top.start_s) == [0, 10, 30, 20]
    assert cleared[["title", "start_s"]].values.tolist() == [["Kites", 0], ["Kites", 30]]
    assert list(both.shot_id) == ["s0"]
    assert seen.values.tolist() == [["a.mp4", 30, 0.75]]
    assert followed.values.tolist() == [["a.mp4", 0, 20]]
    assert compared.start_s[0] == 10
    assert changed[["concept", "shot_id"]].values.tolist() == [["kite", "s0"]]
