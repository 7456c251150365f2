"""`scores`, `segments` and `instances`: what the models say of moments, with people's verdicts."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.messages import counted, say
from shotindex.stages import placed
from shotindex.steps.thresholds import DEFAULT_PROBABILITY, NONE_PASS, STEPS, least_probability
from shotindex.store.identity import digest
from shotindex.store.models import DETECTOR, rows_of
from shotindex.store.schemas import DOUBLE, TEXT
from shotindex.store.tables import Tables, collect

_CUTS = pa.schema({"model": TEXT, "concept": TEXT, "least": DOUBLE})
_SHOTS_PER_FILE = 1_000_000


def publish_scores(tables: Tables, model: str | None = None) -> None:
    """Bring the tables up to date. `scores` comes last, and so marks what is done."""
    if not tables.exists("moment_scores"):
        return
    verdicts = placed.verdicts(tables, placed.placed_labels(tables))
    for _, due in _due(tables, model, verdicts).groupby("model"):
        _write_segments(tables, due, verdicts)
        if due["has_instances"].any() or tables.exists("instances"):
            _write_instances(tables, due, verdicts)
        for only_new_files, rows in due.groupby("only_new_files"):
            _write_scores(tables, rows, verdicts, bool(only_new_files))


def rebuild_segments(tables: Tables, detectors: pd.DataFrame | None = None) -> pd.DataFrame:
    """For some rows of `model` and `concept`, or for all. Returns their `least` probabilities."""
    if detectors is None:
        detectors = collect(tables.read("moment_scores").select(*DETECTOR).distinct())
    verdicts = placed.verdicts(tables, placed.placed_labels(tables))
    cuts = [_write_segments(tables, rows, verdicts) for _, rows in detectors.groupby("model")]
    return pd.concat(cuts or [_CUTS.empty_table().to_pandas()])


def current_thresholds(tables: Tables, detectors: pd.DataFrame) -> pd.DataFrame:
    """The `least` probability of a segment, for each of one model's concepts."""
    verdicts = placed.verdicts(tables, placed.placed_labels(tables))
    return _cuts(tables, detectors, _judged(tables, detectors, verdicts))


def set_thresholds(
    tables: Tables, models: pd.DataFrame, probability: float | None, precision: float | None
) -> DataFrame:
    where = rows_of(models)
    tables.replace("thresholds", models.assign(probability=probability, precision=precision), where)
    cuts = rebuild_segments(tables, models)
    segments = tables.read("segments", where)
    counts = collect(segments.groupBy("concept").count()).set_index("concept")["count"]
    for concept, least in zip(cuts["concept"], cuts["least"], strict=True):
        found = counted(counts.get(concept, 0), "segment")
        if least == NONE_PASS:
            say(
                f"{concept}: {found}. No unjudged moment is sure enough for precision "
                f"{precision:g}. Ask for less, or judge more with `suggest` and train again."
            )
        else:
            say(f"{concept}: {found}, from probability {least:.2f}.")
    return segments


def _due(tables: Tables, model: str | None, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The detectors whose `scores` are behind, with their `inputs` and `only_new_files`."""
    where = {"model": [model]} if model else None
    files = F.countDistinct("file_id").alias("files")
    has_instances = (F.count("instances") > 0).alias("has_instances")
    totals = files, F.max("rough").alias("rough"), F.count("*").alias("moments"), has_instances
    scored = collect(tables.read("moment_scores", where).groupBy(*DETECTOR, "version").agg(*totals))
    published = collect(tables.read("scores", where).groupBy(*DETECTOR, "inputs").agg(files))

    hashes = pd.util.hash_pandas_object(verdicts.drop(columns="concept"), index=False)
    by_concept = hashes.groupby(verdicts["concept"]).sum()
    scored["inputs"] = [
        digest([row.version, row.rough, int(by_concept.get(row.concept, 0))])
        for row in scored.itertuples()
    ]
    keys = [*DETECTOR, "inputs"]
    both = scored.astype({"inputs": object}).merge(published, "left", keys, suffixes=("", "_done"))
    both["only_new_files"] = both["files_done"] < both["files"]
    return both[both["files_done"] != both["files"]]


def _judged(tables: Tables, detectors: pd.DataFrame, verdicts: pd.DataFrame) -> DataFrame:
    scores = tables.read("moment_scores", rows_of(detectors))
    own = verdicts[verdicts["concept"].isin(detectors["concept"])]
    return tables.query("judged_moments", scores=scores, verdicts=tables.frame(own, placed.REACH))


def _write_scores(
    tables: Tables, detectors: pd.DataFrame, verdicts: pd.DataFrame, only_new_files: bool
) -> None:
    moments, where = _judged(tables, detectors, verdicts), rows_of(detectors)
    if only_new_files:
        done = tables.read("scores", where).select("concept", "file_id").distinct()
        moments = moments.join(done, ["concept", "file_id"], "anti")
    shots = tables.query("shot_scores", moments=moments)
    shots = shots.join(F.broadcast(tables.frame(detectors[["concept", "inputs"]])), "concept")
    n_files = int(detectors["moments"].max()) // _SHOTS_PER_FILE + 1
    shots = shots.repartition("concept", F.pmod(F.hash("file_id"), F.lit(n_files)))
    if only_new_files:
        tables.append("scores", shots)
    else:
        tables.replace("scores", shots, where)


def _write_instances(tables: Tables, detectors: pd.DataFrame, verdicts: pd.DataFrame) -> None:
    instances = tables.query("instances", moments=_judged(tables, detectors, verdicts))
    tables.replace("instances", instances.repartition(*DETECTOR), rows_of(detectors))


def _write_segments(
    tables: Tables, detectors: pd.DataFrame, verdicts: pd.DataFrame
) -> pd.DataFrame:
    moments = _judged(tables, detectors, verdicts)
    cuts = _cuts(tables, detectors, moments)
    segments = tables.query(
        "segments", moments=moments, cuts=F.broadcast(tables.frame(cuts, _CUTS))
    )
    tables.replace("segments", segments.repartition(*DETECTOR), rows_of(detectors))
    return cuts


def _cuts(tables: Tables, detectors: pd.DataFrame, moments: DataFrame) -> pd.DataFrame:
    """Each concept's `least` probability, as it was asked for or as a precision requires."""
    asked = detectors[DETECTOR].merge(tables.fetch("thresholds"), how="left").set_index("concept")
    least = asked["probability"].fillna(DEFAULT_PROBABILITY)
    if len(precisions := asked["precision"].dropna()):
        step = (F.floor(F.col("probability").cast("double") * STEPS) / STEPS).alias("step")
        unjudged = moments.where(
            F.col("verdict").isNull() & F.col("concept").isin(*precisions.index)
        )
        histogram = collect(unjudged.groupBy("concept", step).count())
        for concept, precision in precisions.items():
            own = histogram[histogram["concept"] == concept]
            least[concept] = least_probability(own["step"].values, own["count"].values, precision)
    return asked.assign(least=least).reset_index()[_CUTS.names]
