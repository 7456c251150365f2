"""Concepts by name, through the real verbs. The text model is tiny and knows nothing."""

import pytest

from shotindex import Index
from shotindex.errors import InputError
from tests.spark.support import HOSTILE, QUICK, rows, versions, write_still
from tests.vision.features.tiny_models import write_siglip


def test_a_name_is_scored_beside_labelled_concepts_and_never_becomes_a_label(index, tmp_path):
    before = versions(index, "labels", "judgments")
    index.train(
        names={"bus": "red bus"},
        settings={"text_model": write_siglip(tmp_path), "with_text": True},
        concepts="bus",
    )
    index.detect()
    assert versions(index, "labels", "judgments") == before
    scores = rows(index, "scores", "concept", "probability")
    assert set(scores.concept.value_counts()) == {len(rows(index, "shots"))}
    assert set(scores.concept) == {"bus", *HOSTILE} and scores.probability.between(0, 1).all()
    model = rows(index, "models").set_index("concept").loc["bus"]
    assert model.description == "red bus" and model.missing and not model.positives
    assert rows(index, "encoders", "settings").settings.str.contains("siglip").sum() == 1


@pytest.mark.slow
def test_names_from_a_first_run_to_their_removal(spark, demo, tmp_path, capsys):
    index, settings = (
        Index(spark, tmp_path / "index"),
        QUICK | {"text_model": write_siglip(tmp_path)},
    )
    figures = index.run_figures(
        demo / "clips", None, "baseline", names="bus,cat", settings=settings
    )
    assert figures["map"] is None and set(figures["segments"]) == {"bus", "cat"}
    said = capsys.readouterr().err
    assert ("Found no segments" in said) == (0 in figures["segments"].values())

    with pytest.raises(InputError, match="'long' cannot be used"):
        index.train(names={"long": "bus " * 99})
    with pytest.raises(InputError, match="differs only in case"):
        index.train(names="Bus")

    index.rename("bus", "coach")
    index.remove(concept="cat")
    assert rows(index, "names").values.tolist() == [["coach", "bus"]]

    new = write_still(tmp_path / "new.jpg", 0)
    index.run([demo / "clips", new])
    assert rows(index, "scores").query("media == @new.as_posix()").concept.tolist() == ["coach"]
    encoded = versions(index, "features", "encoders")
    assert index.search("cat", limit=1000).where(f"media = '{new}'").count() == 1
    assert versions(index, "features", "encoders") == encoded
