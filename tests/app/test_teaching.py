from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.resampled import write_table
from shotindex.app import learning
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import NAME, load_preset
from shotindex.steps import naming
from shotindex.stored import unpack
from tests.app.support import FILM, App, is_red


def stretch(small, start_s, end_s):
    return {"file": small.id_of(FILM), "start_s": start_s, "end_s": end_s}


def teach_some(app):
    hits = sorted(app.get("search", folder="2019")["hits"], key=lambda hit: hit["name"])
    for hit in hits[:8] + hits[-6:]:
        app.judge(hit, is_red(hit))
    return app.post("rounds", concept="red", author="one")


def test_a_name_starts_from_words_and_a_detector_takes_over(app):
    first = app.post("rounds", concept="red", author="one")
    assert (first["by"], first["curve"]) == ("words", None)
    assert first["best"][0]["name"] == app.names(text="red")[0]

    taught = teach_some(app)
    assert taught["by"] == "detector"
    assert (taught["concept"]["yes"], taught["concept"]["no"]) == (6, 8)
    assert sum(map(is_red, taught["best"][:15])) >= 14  # of the 15 that are left
    found = [point["found"] for point in taught["curve"]]
    assert found == sorted(found, reverse=True)
    assert taught["curve"][49]["found"] == sum(hit["probability"] >= 0.5 for hit in taught["best"])
    labelled = {each["name"] for each in app.get("labels", concept="red")["labels"]}
    assert not labelled & {hit["name"] for hit in taught["judge"]}


@pytest.mark.parametrize("has_name", [False, True])
def test_in_a_small_archive_the_scores_are_those_of_train_and_detect(small, app, place, has_name):
    preset, archive, encoders, names = load_preset("deep"), small.archive, small.encoders, None
    if has_name:
        preset = preset.with_name(load_preset("text").encoders["siglip"])
        encoders = encoders | {NAME: encoders["siglip"]}
        archive = replace(archive, codes=archive.codes | {NAME: archive.codes["siglip"]})
        names = naming.scorers(encoders[NAME], {"red": "red"})
    else:
        label = {"media": str(small.media / "2020/red-3.jpg"), "concept": "red", "present": True}
        write_table(place, "labels", pd.DataFrame([label | {"split": "train", "source": "a.csv"}]))
        app.keeper.refresh()
    taught = teach_some(app)
    assert taught["text"] == ("red" if has_name else None)

    best = pd.DataFrame(taught["best"]).set_index(["file", "start_s"]).score
    encoders = {name: encoders[name] for name in preset.encoders}
    placed = archive.place(app.keeper.view().labels("red").rows)
    detector = unpack(archive.train(placed, preset, encoders, names)["red"]["arrays"], Detector)
    expected = archive.detect(preset, encoders, {"red": detector}).set_index(["file_id", "start_s"])
    assert best.to_numpy() == pytest.approx(expected.score[best.index].to_numpy(), abs=1e-4)


def test_a_shortlist_stands_for_every_open_moment_once(app, monkeypatch):
    monkeypatch.setattr(learning, "_BEST", 20)
    monkeypatch.setattr(learning, "_OF_THE_REST", 5)
    taught = teach_some(app)
    view = app.keeper.view()
    scored = learning.learn(view.library, view.library.looks, view.labels("red"), None).scored
    assert len(scored) <= 25
    assert scored.stands_for.sum() == len(view.footage) - 14
    assert sum(map(is_red, taught["best"][:12])) >= 11


def test_people_get_different_moments_and_none_that_they_were_unsure_of(app):
    def given(author, **more):
        return app.post("rounds", concept="red", author=author, count=3, **more)["judge"]

    first = given("one")
    assert given("one") == first
    assert not [hit for hit in given("two") + given("one", skip=first) if hit in first]


def test_test_media_are_never_offered(small, app, place):
    held = [str(each) for each in small.media.glob("2019/*")]
    labels = pd.DataFrame({"media": held, "concept": "other", "present": True, "split": "test"})
    write_table(place, "labels", labels)
    app.keeper.refresh()
    offered = app.post("rounds", concept="red", author="one", count=60)["judge"]
    assert offered
    assert not [hit for hit in offered if hit["name"].startswith("2019")]


def test_a_judgment_outlasts_the_server_and_its_cache(small, app, place, tmp_path):
    app.judge(
        stretch(small, 2, 4), True, concept="Red Disc", boxes=[[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]]
    )
    app.judge(stretch(small, 4, 8), False, concept="reddisc", author="two")
    again = App(place, tmp_path / "new cache")
    assert again.get("index")["concepts"] == ["Red Disc"]
    assert again.labels("Red Disc") == [(2, 4, True, "one"), (4, 8, False, "two")]
    (lane,) = again.get(f"files/{small.id_of(FILM)}/lanes")["lanes"]
    assert lane["found"] == [False, True, False, False]
    assert sorted(len(each["boxes"]) for each in lane["labels"]) == [0, 2]


def test_undo_gives_back_the_label_that_was_overruled(small, app):
    app.judge(stretch(small, 0, 8), False, author="two")
    act = app.judge(stretch(small, 2, 4), True)["act"]
    assert app.labels() == [(2, 4, True, "one")]
    app.judge(stretch(small, 2, 4), True, undoes=act)
    assert app.labels() == [(0, 8, False, "two")]
    app.judge(stretch(small, 0, 8), None)
    assert app.labels() == []


def test_published_scores_filter_and_rank_but_yield_to_people(small, app, place):
    moments = small.archive.moments.query("file_id == @small.id_of(@FILM)").sort_values("start_s")
    probability = np.float32([0.1, 0.7, 0.9, 0.2])
    detector = {"model": "deep", "concept": "red"}
    recipe = app.keeper.view().library.looks.recipe
    trained = {
        "preset": recipe.preset.model_dump_json(),
        "encoders": pd.Series(recipe.ids).to_json(),
    }
    write_table(
        place,
        "models",
        pd.DataFrame([detector | trained | {"trained_at": pd.Timestamp.now("UTC")}]),
    )
    write_table(
        place,
        "moment_scores",
        moments.assign(**detector, score=probability, probability=probability),
    )
    segment = {"media": str(small.media / FILM), "start_s": 2, "end_s": 6, "probability": 0.9}
    write_table(place, "segments", pd.DataFrame([detector | segment]))
    app.keeper.refresh()

    def starts(**more):
        return [hit["start_s"] for hit in app.get("search", concept="red", **more)["hits"]]

    assert starts() == [4, 2]
    app.judge(stretch(small, 4, 6), False)
    app.judge(stretch(small, 6, 8), True)
    assert starts() == sorted(starts(text="red")) == [2, 6]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"start_s": 5, "end_s": 4}, "start before it ends"),
        ({"start_s": 9, "end_s": 10}, "before 8 s"),
        ({"author": " "}, "author"),
        ({"concept": "x" * 201}, "concept"),
        ({"boxes": [[0, 0, 1, 2]]}, "less than or equal to 1"),
        ({"boxes": [[0, 0, 1, 1]], "present": False}, "says yes"),
    ],
)
def test_a_bad_judgment_is_refused_and_not_kept(small, reader, wrong, words):
    judgment = stretch(small, 2, 4) | {"concept": "red", "author": "one", "present": True}
    assert words in reader.client.post("/api/judgments", json=judgment | wrong).json()["error"]
    assert not reader.keeper.desk.inbox.names()
