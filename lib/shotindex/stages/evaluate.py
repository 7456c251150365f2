"""The evaluate stage: how good a model is, by its test labels or else by cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.boxes import BOX, CENTRED, WHOLE, area, iou
from shotindex.errors import InputError
from shotindex.learning.fusion import candidate_fusions
from shotindex.learning.metrics import average_precision, calibration_error
from shotindex.messages import listed, remind
from shotindex.stages import placed
from shotindex.stages.names import count_segments
from shotindex.steps import placing
from shotindex.store.models import require_current_scores, rows_of
from shotindex.store.schemas import LONG
from shotindex.store.tables import Tables, collect

Figures = dict[str, Any]
"""What `evaluate --json` prints."""
FUSED = ""  # the detector's own score, ranked like one more view
_NO_DEPTH = 2**62
_NO_ABSENT = "No test label is absent, so every ranking would be perfect. Add absent test labels."
_ITEMS = pa.schema([*placed.REACH, pa.field("item", LONG)])


def evaluate(
    tables: Tables,
    models: pd.DataFrame,
    depth: int | None = None,
    drawn: pd.DataFrame | None = None,
) -> Figures:
    """The figures of one model's rows, which also go into `evaluations`.

    drawn: labels whose boxes the learnt ones are measured by.
    """
    aps, judged = measure(tables, models, depth)
    method = "test" if len(judged) else "cross-validation"
    if method != "test" and aps["ap"].notna().any():
        remind("There are no test labels, so these are cross-validated estimates from training.")
    fused, views = aps[aps["view"] == FUSED], aps[aps["view"] != FUSED]
    if untested := sorted(set(models["concept"]) - set(fused["concept"])):
        remind(f"Left out, for want of present test labels: {', '.join(map(repr, untested))}.")
    for missing, rows in fused.groupby("missing"):
        remind(f"No AP for {listed(list(map(repr, rows['concept'])))}. {missing}")
    figures = {
        "model": models["model"].iloc[0],
        "method": method,
        "depth": depth if method == "test" else None,
        **_by_concept(fused),
        "views": {view: _number(rows["ap"].mean()) for view, rows in views.groupby("view")},
    }
    if segments := count_segments(tables, models):
        figures["segments"] = segments
    judged = judged[judged["concept"].isin(fused.dropna(subset="ap")["concept"])]
    if len(figures["views"]) > 1:
        best = views.merge(models[["concept", "best_view"]]).query("view == best_view")
        figures["best_view"] = _number(best["ap"].mean())
        if len(judged) and depth is None:
            figures["oracle"] = _oracle(judged, fused.set_index("concept")["ap"].dropna())
    if len(scored := judged.dropna(subset="score")):
        probabilities, present = scored["probability"].values, scored["present"].values
        figures["calibration_error"] = calibration_error(probabilities, present)
    if drawn is not None:
        figures["boxes"] = _evaluate_boxes(tables, models, drawn)
    rows = fused.assign(**{key: figures[key] for key in ("model", "depth", "method")})
    tables.replace("evaluations", rows, {"model": [figures["model"]]})
    return figures


def measure(
    tables: Tables, models: pd.DataFrame, depth: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`view, concept, ap, positives, missing`, and the judged test items if there are any."""
    judged = judged_items(tables, models)
    if not judged["present"].any():
        return _validation_aps(models), judged[:0]
    rows = [judged[["concept", "shot_id", "present", "score"]].assign(view=FUSED)]
    for view in _views_of(models):
        having = models["concept"][[view in dict(each) for each in models["view_aps"]]]
        by_view = rows[0].assign(view=view, score=judged[f"view {view}"])
        rows.append(by_view[judged["concept"].isin(having)])
    ranked = tables.frame(pd.concat(rows).astype({"score": np.float32}).fillna({"shot_id": ""}))
    aps = collect(average_precisions(tables, ranked, depth)).drop(columns="mean_ap")
    supported = aps["concept"].isin(judged["concept"][~judged["present"]])
    missing = supported.map({True: None, False: _NO_ABSENT})
    return aps.assign(ap=aps["ap"].where(supported), missing=missing), judged


def average_precisions(tables: Tables, judged: DataFrame, depth: int | None) -> DataFrame:
    return tables.query("average_precision", depth=depth or _NO_DEPTH, judged=judged)


def judged_items(tables: Tables, models: pd.DataFrame) -> pd.DataFrame:
    """A row per test item of the model's concepts: the best score among the moments it covers."""
    items = placing.ranked_items(placed.placed_labels(tables))
    covered = _covered(tables, models, items)
    views = {f"view_{at}": view for at, view in enumerate(_views_of(models))}
    best = F.max(F.struct("score", "shot_id", "moment_id", "probability")).alias("best")
    each = [F.max(F.col("views")[view]).alias(column) for column, view in views.items()]
    found = covered.groupBy("concept", "item", "present").agg(best, *each)
    judged = collect(found.select("*", "best.*").drop("best", "item"))
    if len(unscored := models[models["concept"].isin(judged["concept"][judged["score"].isna()])]):
        require_current_scores(tables, unscored)
    return judged.rename(columns={column: f"view {view}" for column, view in views.items()})


def _evaluate_boxes(tables: Tables, models: pd.DataFrame, drawn: pd.DataFrame) -> Figures:
    """CorLoc and mean area beside two blind baselines, on test media if there are any."""
    truths = placed.placed_labels(tables, drawn.dropna(subset="x0"))
    tested = placed.placed_labels(tables).query("split == 'test' and present")
    if len(tested):
        truths = truths.merge(tested[["concept", "file_id"]].drop_duplicates())
    covered = _covered(tables, models, truths.drop_duplicates(["concept", "item"]))
    found = collect(covered.dropna(subset="score").select("concept", "item", "score", *BOX))
    if found.empty:
        raise InputError("No scored shot has a box in that file for one of the model's concepts.")
    best = found.sort_values("score").drop_duplicates(["concept", "item"], keep="last")
    pairs = best.merge(truths, on=["concept", "item"], suffixes=("", "_true"))
    ours, truth = pairs[BOX].values, pairs[[f"{edge}_true" for edge in BOX]].values
    rivals = {"corloc": ours, "whole_corloc": WHOLE, "centred_corloc": CENTRED}
    hits = {name: iou(boxes, truth) >= 0.5 for name, boxes in rivals.items()}
    by_pair = pairs[["concept", "item"]].assign(**hits, area=area(ours))
    by_concept = by_pair.groupby(["concept", "item"]).max().groupby("concept").mean()
    return {name: float(mean) for name, mean in by_concept.mean().items()}


def evaluate_run(
    tables: Tables, qrels: pd.DataFrame, run: pd.DataFrame, depth: int | None
) -> Figures:
    """Inferred AP of any TREC run."""
    inputs = {"qrels": tables.frame(qrels), "run": tables.frame(run)}
    aps = collect(tables.query("inferred_ap", depth=depth or _NO_DEPTH, **inputs))
    if aps.empty:
        raise InputError("The run and the judgments have no topic in common.")
    return {"method": "inferred", "depth": depth, **_by_concept(aps)}


def _covered(tables: Tables, models: pd.DataFrame, labels: pd.DataFrame) -> DataFrame:
    """Each placed label with the scores of the moments that it covers, or nulls if none has any."""
    labels = placed.reached(tables, labels[labels["concept"].isin(models["concept"])])
    items = tables.frame(labels[_ITEMS.names], _ITEMS)
    scores = tables.read("moment_scores", {**rows_of(models), "version": models["version"]})
    scores = scores.withColumnsRenamed({"concept": "scored_for", "file_id": "scored_in"})
    within = "concept = scored_for AND file_id = scored_in AND start_s BETWEEN first_s AND last_s"
    return items.join(scores, F.expr(within), "left")


def _views_of(models: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(name for pairs in models["view_aps"] for name, _ in pairs))


def _by_concept(aps: pd.DataFrame) -> Figures:
    concepts = {}
    for row in aps.sort_values("concept").to_dict("records"):
        missing = {"missing": row["missing"]} if row.get("missing") else {}
        concepts[row["concept"]] = {
            "ap": _number(row["ap"]),
            "positives": row["positives"],
            **missing,
        }
    return {"map": _number(aps["ap"].mean()), "concepts": concepts}


def _number(value: float) -> float | None:
    return None if pd.isna(value) else float(value)


def _validation_aps(models: pd.DataFrame) -> pd.DataFrame:
    aps = pd.DataFrame(
        {"view": view, "concept": row.concept, "ap": ap, "positives": row.positives}
        | {"missing": row.missing}
        for row in models.itertuples()
        for view, ap in [(FUSED, row.validation_ap), *row.view_aps]
    )
    return aps.astype({"ap": float})


def _oracle(judged: pd.DataFrame, predicted: pd.Series) -> float:
    """MAP if each concept's fusion were chosen on the test labels themselves: an upper bound."""
    best = predicted.copy()
    for concept, items in judged.dropna(subset="score").groupby("concept"):
        if concept in best:
            views, present = (
                items.filter(regex="^view ").dropna(axis=1).values,
                items["present"].values,
            )
            aps = [
                average_precision(each.apply(views), present) for each in candidate_fusions(views)
            ]
            best[concept] = max(best[concept], *aps)
    return float(best.mean())
