"""The catalogue, and the searches and exports that it narrows."""

import json
from datetime import date
from pathlib import Path

import av
import opentimelineio as otio
import pandas as pd
import pytest

from shotindex import Index, InputError
from shotindex.cli import main
from tests.spark.support import HOSTILE, rows, write_still


def test_a_catalogue_narrows_a_search_and_an_export(index, tmp_path, capsys):
    shots = rows(index, "shots")
    media = sorted(set(shots.media))
    names = [Path(each).name for each in media[:3]]
    table = {"File": names, "Title": HOSTILE, "Air date": ["2019-01-05", "2020-06-14", None]}
    pd.DataFrame(table).to_csv(tmp_path / "catalogue.csv", index=False)
    here = ["--index", index.location]
    main(["catalogue", str(tmp_path / "catalogue.csv"), *here])
    stored = rows(index, "catalogue", "media", "title", "air_date")
    assert stored.values.tolist()[1] == [media[1], HOSTILE[1], date(2020, 6, 14)]

    example = shots.shot_id[shots.media == media[-1]].iloc[0]
    where = "YEAR(air_date) = 2020 AND shot > 0 -- not the first"
    main(["search", "--like", example, "--where", where, "--limit", "2", "--format", "json", *here])
    hits = json.loads(capsys.readouterr().out)
    assert [(hit["media"], hit["start_s"] > 0) for hit in hits] == [(media[1], True)] * 2
    with pytest.raises(InputError, match=r"`yaer`.* on .*height, title, air_date"):
        index.search(like=example, where="yaer = 2020")

    query = "SELECT * FROM shots JOIN catalogue USING (media) WHERE title = '=1+1' AND shot = 1"
    options = ["--format", "mp4", "--query", query, "--handles", "0.2"]
    main(["export", "--output", str(tmp_path / "clips"), *options, *here])
    shot = shots[(shots.media == media[1]) & (shots.shot == 1)].iloc[0]
    with av.open(capsys.readouterr().out.strip()) as clip:
        assert clip.duration / 1e6 == pytest.approx(shot.end_s - shot.start_s + 0.4, abs=0.01)


@pytest.mark.slow
def test_segments_and_results_reach_an_editor(built, tmp_path):
    (path,) = built.export(tmp_path / "all.otio", "otio", concepts=[HOSTILE[1]])
    segments = rows(built, "segments").query("concept == '=1+1'")
    timeline = otio.adapters.read_from_file(str(path))
    assert timeline.duration().to_seconds() == pytest.approx(sum(segments.end_s - segments.start_s))

    hits = built.search(like=rows(built, "shots").shot_id[0], limit=3)
    (path,) = built.export(tmp_path, "edl", query=hits)
    reels = [line.split()[1] for line in path.read_text().splitlines() if line[:3].isdigit()]
    assert reels == [Path(hit.media).stem.upper() for hit in hits.collect()]
    (path,) = built.export(tmp_path / "n.csv", query="SELECT '=1' AS text")
    assert path.read_text() == "text\n'=1\n"
    assert built.export(tmp_path, "mp4", query="SELECT * FROM shots WHERE FALSE") == []
    for query, message in {"SELECT media FROM files": "once each", "DROP TABLE x": "only"}.items():
        with pytest.raises(InputError, match=message):
            built.export(tmp_path, "otio", query=query)


@pytest.mark.slow
def test_the_catalogue_lasts_through_moves_and_upkeep(spark, tmp_path):
    a, b, c = (write_still(tmp_path / "in" / f"{name}.jpg", n) for n, name in enumerate("abc"))
    index = Index(spark, tmp_path / "index")
    index.ingest(tmp_path / "in")
    assert index.sql("SELECT media FROM catalogue").isEmpty()
    index.catalogue(pd.DataFrame({"file": ["a.jpg", "b.jpg", "c.jpg"], "año": [1, 2, 3]}))

    moved = a.rename(a.with_name("z.jpg"))
    write_still(b, 9)
    index.ingest(tmp_path / "in")
    index.remove(c)
    index.vacuum(0)
    assert index.check().isEmpty()
    assert rows(index, "catalogue", "media", "año").values.tolist() == [
        [str(b), 2],
        [str(moved), 1],
    ]

    again = index.catalogue(pd.DataFrame({"file": ["a.jpg"], "cleared": ["yes"]}))
    assert again.columns == ["media", "cleared", "fingerprint", "moved_from"]
    assert [(row.media, row.moved_from) for row in again.collect()] == [(str(moved), [str(a)])]
    assert index.sql("SELECT * FROM catalogue WHERE cleared = 'yes'").count() == 1
