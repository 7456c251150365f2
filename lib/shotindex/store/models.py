"""Finding and copying trained models, and knowing how far their scores have come."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.batches import in_runs
from shotindex.errors import InputError, unknown
from shotindex.messages import counted, remind, say
from shotindex.runtime.versions import to_arrow
from shotindex.store.identity import digest
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, Where, collect

DETECTOR = ["model", "concept"]
BY_DETECTOR = (
    *("segments", "instances", "evaluations", "thresholds"),
    *("scores", "moment_scores", "models"),
)
"""The tables with rows for each detector, in the order in which those rows go."""
BY_CONCEPT = ("names", *BY_DETECTOR)
"""The tables that follow a concept when it is renamed or removed."""
SUMMARY = [name for name in TABLES["models"].columns if name != "arrays"]
_CURRENT = "shotindex.model"
_BYTES_A_QUERY = 64 * 2**20
_GROWTH = 1.25  # past this, the random negatives and the probabilities are out of date


@dataclass(frozen=True)
class ArchiveSize:
    files: int
    shots: int
    moments: int


def archive_size(moments: DataFrame) -> ArchiveSize:
    counts = F.countDistinct("file_id"), F.countDistinct("shot_id"), F.count("*")
    return ArchiveSize(*moments.agg(*counts).collect()[0])


def suit(models: pd.DataFrame, size: ArchiveSize) -> pd.Series:
    """Which detectors were made for an archive of about this size."""
    return (size.shots / models["archive_shots"].astype(float)).between(1 / _GROWTH, _GROWTH)


def version_of(encoder_ids: str, detector: bytes) -> str:
    return digest(encoder_ids.encode() + detector)


def encoder_ids(models: pd.DataFrame) -> set[str]:
    return {each for ids in models["encoders"].unique() for each in json.loads(ids).values()}


def find_models(tables: Tables, model: str | None = None) -> pd.DataFrame:
    """The rows of one model or of all, without their arrays. There is at least one."""
    models = tables.fetch("models", *SUMMARY).sort_values(DETECTOR, ignore_index=True)
    if models.empty:
        raise InputError("The index has no model yet. Make one with `train`.")
    if model is not None and model not in set(models["model"]):
        raise unknown("model", model, set(models["model"]))
    return models if model is None else models[models["model"] == model]


def current_model(tables: Tables, models: pd.DataFrame | None = None) -> str | None:
    """The one that `train` or `use` was last given. If that is gone, the one trained last."""
    models = tables.fetch("models", "model", "trained_at") if models is None else models
    names = list(models.sort_values("trained_at")["model"])
    if len(set(names)) > 1 and (chosen := _chosen(tables)) in names:
        return chosen
    return names[-1] if names else None


def make_current(tables: Tables, model: str) -> None:
    if current_model(tables) != model or _chosen(tables) not in (model, ""):
        tables.set_properties("files", {_CURRENT: model.encode().hex()})


def one_model(
    tables: Tables, model: str | None, concepts: Sequence[str] | None = None
) -> pd.DataFrame:
    """The rows of the named model, or else of the current one."""
    models = find_models(tables, model)
    name = current_model(tables, models)
    if models["model"].nunique() > 1:
        remind(f"Using the current model, {name!r}. --model chooses another.")
    models = models[models["model"] == name]
    wanted = [concepts] if isinstance(concepts, str) else concepts or models["concept"]
    if missing := sorted(set(wanted) - set(models["concept"])):
        raise unknown(f"concept in the model {name!r} named", missing[0], models["concept"])
    return models[models["concept"].isin(wanted)]


def rows_of(models: pd.DataFrame) -> Where:
    """Picks out, in any table, the concepts of one model."""
    return {"model": models["model"][:1], "concept": models["concept"]}


def read_detectors(tables: Tables, models: pd.DataFrame) -> Iterator[pa.Table]:
    """`concept` and `arrays`, for a few of one model's rows at a time."""
    for part in in_runs(models, models["size"], _BYTES_A_QUERY):
        yield to_arrow(tables.read("models", rows_of(part)).select("concept", "arrays"))


def with_progress(tables: Tables, models: pd.DataFrame) -> pd.DataFrame:
    """Add how many `files` and `moments` each detector has scored, and whether any are `rough`."""
    scores = tables.read("moment_scores", {"model": models["model"].unique()})
    counts = F.countDistinct("file_id").alias("files"), F.count("*").alias("moments")
    rough = F.max(F.col("rough").cast("int")).alias("rough")
    done = collect(scores.groupBy(*DETECTOR, "version").agg(*counts, rough))
    return models.merge(done, how="left").fillna({"files": 0, "moments": 0, "rough": 0})


def behind(tables: Tables, models: pd.DataFrame) -> list[str]:
    """The concepts of one model whose `scores` are of an earlier detector, or lack some shots."""
    scores = tables.read("scores", rows_of(models))
    done = collect(scores.groupBy("concept", "version").count())
    counts = models.merge(done, how="left")["count"].fillna(0).to_numpy()
    return list(models["concept"][counts < tables.read("shots").count()])


def require_current_scores(tables: Tables, models: pd.DataFrame) -> None:
    if concepts := behind(tables, models):
        raise InputError(f"The scores of {concepts[0]!r} are not up to date. Run `detect` first.")


def stored_preset(tables: Tables, model: str) -> dict[str, Any] | None:
    """The settings that a model was last trained with."""
    rows = tables.fetch("models", "preset", "trained_at", where={"model": [model]})
    return json.loads(rows.sort_values("trained_at")["preset"].iloc[-1]) if len(rows) else None


def copy_model(source: Tables, target: Tables, model: str | None, name: str | None) -> None:
    """Encoders go first, so that the target never has a model that it cannot run."""
    models = one_model(source, model)
    model = models["model"].iloc[0]
    theirs = target.fetch("models", "concept", "trained_at", where={"model": [model]})
    shared = theirs[theirs["concept"].isin(models["concept"])]
    if name is None and not shared["trained_at"].isin(models["trained_at"]).all():
        raise InputError(
            f"{target.location} has a model {model!r} of its own. Give the copy another --name, "
            "or that one to replace it."
        )
    if current := current_model(target):
        target.set_properties("files", {_CURRENT: current.encode().hex()})
    if new := encoder_ids(models) - set(target.fetch("encoders", "encoder")["encoder"]):
        encoders = source.read("encoders", {"encoder": new})
        target.append("encoders", encoders.withColumn("fitted_at", F.lit(None)))
    as_copy = {"model": F.lit(name or model), "inputs": F.lit(None), "archive_shots": F.lit(None)}
    copied = source.read("models", {"model": [model]}).withColumns(as_copy)
    target.replace("models", copied, {"model": [name or model], "concept": models["concept"]})
    say(f"Copied {counted(len(models), 'concept')} to {target.location} as {name or model!r}.")


def _chosen(tables: Tables) -> str:
    return bytes.fromhex(tables.properties("files").get(_CURRENT, "")).decode()
