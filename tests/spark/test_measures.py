"""The measures in store/sql, against independent ones."""

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

from shotindex.stages import placed
from shotindex.stages.evaluate import average_precisions, evaluate_run
from shotindex.stages.publish import rebuild_segments
from shotindex.steps.moments import drawn
from shotindex.store.location import Location
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, collect


@pytest.fixture
def tables(spark, tmp_path):
    return Tables(spark, Location.of(str(tmp_path)))


def write(tables, table, rows):
    tables.replace(table, rows.reindex(columns=list(TABLES[table].columns)))


def test_training_fetches_the_labelled_moments_and_the_sample_that_memory_would_draw(tables):
    moments = pd.DataFrame({"file_id": list("abc") * 100, "start_s": np.arange(300) // 3 * 1.0})
    moments = moments.assign(moment_id=moments.index.astype(str), end_s=moments.start_s + 1)
    moments["lot"] = np.random.default_rng(0).integers(2**63, size=300)
    write(tables, "moments", moments)
    spans = pd.DataFrame({"file_id": ["a", "b"], "start_s": [None, 3.5], "end_s": [None, 5.5]})
    labelled = moments.query("file_id == 'a' or file_id == 'b' and 3 <= start_s <= 5")
    assert sorted(placed.moments_near(tables, spans).moment_id) == sorted(labelled.moment_id)
    sample = placed.draw(tables.read("moments"), 40, seed=7)
    assert list(sample.moment_id) == list(drawn(moments, 40, seed=7).moment_id)


def judged_run(seed):
    rng = np.random.default_rng(seed)
    size = 3 * 80
    return pd.DataFrame(
        {
            "concept": np.repeat(["a", "b", "c"], 80),
            "shot_id": [f"shot{number % 80}" for number in range(size)],
            "present": rng.random(size) < 0.3,
            "score": np.where(rng.random(size) < 0.1, np.nan, rng.integers(6, size=size)),
            "stratum": rng.choice(["1", "2"], size),
            "unjudged": rng.random(size) < 0.4,
        }
    )


@pytest.mark.parametrize("depth", [None, 20])
def test_average_precision_agrees_with_trec_eval_on_ties_and_unscored_shots(tables, depth):
    items = judged_run(0)
    by_concept = dict(iter(items.set_index("shot_id").groupby("concept")))
    qrels = {name: rows.present.astype(int).to_dict() for name, rows in by_concept.items()}
    run = {name: rows.score.dropna().to_dict() for name, rows in by_concept.items()}
    measure = f"map_cut_{depth}" if depth else "map"
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {measure}).evaluate(run)
    expected = {name: each[measure] for name, each in theirs.items()}
    ours = collect(average_precisions(tables, tables.frame(items.assign(view="")), depth))
    assert ours.set_index("concept").ap.to_dict() == pytest.approx(expected)
    assert ours.mean_ap[0] == pytest.approx(np.mean(list(expected.values())))


def slow_inferred_ap(items, depth):
    ranked = items.dropna().sort_values(["score", "shot_id"], ascending=False)[:depth]
    total = relevant = 0
    for stratum, pool in items.groupby("stratum"):
        present = (pool.judgment == 1).sum()
        relevant += (estimate := present * len(pool) / (pool.judgment >= 0).sum())
        for place, shot in enumerate(ranked.itertuples()):
            if shot.stratum == stratum and shot.judgment == 1:
                above = sum(
                    len(each) * ((each == 1).sum() + 1e-5) / ((each >= 0).sum() + 3e-5)
                    for _, each in ranked[:place].groupby("stratum").judgment
                )
                total += estimate / present * (1 + above) / (place + 1)
    return total / min(relevant, depth)


@pytest.mark.parametrize("depth", [10, 60])
def test_inferred_ap_follows_its_definition(tables, depth):
    items = judged_run(1).rename(columns={"concept": "topic"})
    items["judgment"] = np.where(items.unjudged, -1, items.present)
    qrels, run = items.drop(columns="score"), items[["topic", "shot_id", "score"]].dropna()
    found = evaluate_run(tables, qrels, run, depth)["concepts"]
    for topic, each in items.groupby("topic"):
        assert found[topic]["ap"] == pytest.approx(slow_inferred_ap(each, depth))


def test_segments_join_adjacent_moments_above_each_concepts_threshold(tables):
    """The first three moments are of one shot, and a shot list leaves a gap before the last."""
    starts, probabilities = [0.0, 1, 2, 3, 9], [0.875, 0.625, 0.25, 0.8125, 0.6875]
    moments = pd.DataFrame(
        {"shot": [0, 0, 0, 1, 2], "start_s": starts, "probability": probabilities}
    )
    moments = moments.assign(end_s=moments.start_s + 1, model="m", media="a.mp4")
    scores = pd.concat(moments.assign(concept=name) for name in ("default", "low", "precise"))
    write(tables, "moment_scores", scores)
    asked = {"concept": ["low", "precise"], "probability": [0.1, None], "precision": [None, 0.68]}
    write(tables, "thresholds", pd.DataFrame(asked).assign(model="m"))
    rebuild_segments(tables)
    found = tables.fetch("segments", "concept", "start_s", "end_s", "probability")
    assert sorted(found.values.tolist()) == [
        *(["default", 0, 2, 0.875], ["default", 3, 4, 0.8125], ["default", 9, 10, 0.6875]),
        *(["low", 0, 4, 0.875], ["low", 9, 10, 0.6875]),
        *(["precise", 0, 1, 0.875], ["precise", 3, 4, 0.8125]),
    ]
