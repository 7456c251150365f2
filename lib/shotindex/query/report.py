"""Gathering what the report shows."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from shotindex.query.hits import hits, top_of_each
from shotindex.report.page import ReportData, mistakes, pictures_of_a_kind
from shotindex.stages import placed
from shotindex.stages.evaluate import FUSED, measure
from shotindex.stages.publish import current_thresholds
from shotindex.store.models import require_current_scores, rows_of
from shotindex.store.schemas import DOUBLE, TEXT
from shotindex.store.tables import Tables, collect

_TOP, _SEGMENTS = 10, 50_000
_TESTED = "Measured on the test labels."
_VALIDATED = "There are no test labels, so AP is the cross-validated estimate from training."
_CUTS = pa.schema({"concept": TEXT, "least": DOUBLE})


def report_data(tables: Tables, models: pd.DataFrame) -> ReportData:
    model, most = models["model"].iloc[0], pictures_of_a_kind(len(models))
    require_current_scores(tables, models)
    scores = tables.read("moment_scores", rows_of(models)).drop("views")
    aps, judged = measure(tables, models, None)
    cuts = current_thresholds(tables, models)[_CUTS.names]
    thresholds = dict(cuts.values)

    top = _top_shots(tables, models, scores, min(_TOP, most)).withColumn("kind", F.lit("top"))
    fired = _best_of_shots(_unlabelled(tables, scores.join(tables.frame(cuts, _CUTS), "concept")))
    shown = top.unionByName(_spread(fired, most), allowMissingColumns=True)
    worst = mistakes(judged, thresholds).dropna(subset="score").groupby(["concept", "kind"])
    if len(picked := worst.head(most)[["concept", "moment_id", "kind"]].drop_duplicates()):
        wrong = scores.join(F.broadcast(tables.frame(picked)), ["concept", "moment_id"])
        shown = shown.unionByName(wrong, allowMissingColumns=True)
    rows = collect(shown)
    rows["order"] = rows["score"].where(rows["kind"] == "miss", -rows["score"])

    durations = tables.read("files").select("media", "duration_s")
    segments = tables.read("segments", rows_of(models)).drop("model").join(durations, "media")
    timeline = collect(segments.orderBy(F.desc("probability")).limit(_SEGMENTS + 1))
    return ReportData(
        model=model,
        note=" ".join([_TESTED if len(judged) else _VALIDATED, *aps["missing"].dropna().unique()]),
        concepts=aps[aps["view"] == FUSED][["concept", "ap", "positives"]].sort_values("concept"),
        views=aps[aps["view"] != FUSED][["concept", "view", "ap"]],
        judged=judged[["concept", "present", "score", "probability"]],
        hits=hits(tables, rows.sort_values(["concept", "order"]), models),
        timeline=timeline[:_SEGMENTS],
        timeline_cut=len(timeline) > _SEGMENTS,
        failures=tables.fetch("failures"),
        thresholds=thresholds,
        unlabelled=rows.groupby("concept")["total"].max().dropna().astype(int).to_dict(),
    )


def _top_shots(tables: Tables, models: pd.DataFrame, moments: DataFrame, count: int) -> DataFrame:
    """Their best moments. To rank by `scores` first saves sorting all the moments."""
    shots = tables.read("scores", rows_of(models)).select("concept", "shot_id", "score")
    best = F.broadcast(top_of_each(shots, count).drop("score"))
    return _best_of_shots(moments.join(best, ["concept", "shot_id"], "semi"))


def _unlabelled(tables: Tables, scores: DataFrame) -> DataFrame:
    """The moments that reach their `least` probability, where no label on their concept is."""
    labels = placed.reached(tables, placed.placed_labels(tables))[placed.REACH.names]
    covers = tables.frame(labels.dropna(), placed.REACH)
    covers = covers.withColumnsRenamed({"concept": "labelled_for", "file_id": "labelled_in"})
    within = (
        "concept = labelled_for AND file_id = labelled_in AND start_s BETWEEN first_s AND last_s"
    )
    return scores.where("probability >= least").join(covers, F.expr(within), "anti")


def _spread(shots: DataFrame, count: int) -> DataFrame:
    """At most `count` of each concept, at even steps down its ranking, with their `total`."""
    concept = Window.partitionBy("concept")
    place = F.row_number().over(concept.orderBy(F.desc("score"), "shot_id")) - 1
    ranked = shots.withColumns({"place": place.cast("long"), "total": F.count("*").over(concept)})
    return ranked.where(f"place * {count} % total < {count}").withColumn(
        "kind", F.lit("unlabelled")
    )


def _best_of_shots(moments: DataFrame) -> DataFrame:
    best_first = Window.partitionBy("concept", "shot_id").orderBy(F.desc("score"), "time_s")
    numbered = moments.withColumn("place", F.row_number().over(best_first))
    return numbered.where("place = 1").drop("place")
