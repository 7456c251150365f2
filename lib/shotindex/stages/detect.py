"""The detect stage: score every moment that has no current score."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from shotindex.batches import Batches, in_runs
from shotindex.detectors.detector import Detector
from shotindex.messages import counted, say
from shotindex.runtime.progress import showing, tracked
from shotindex.runtime.tasks import map_batches
from shotindex.runtime.transfer import Broadcast
from shotindex.stages import placed
from shotindex.stages.encode import Recipe, by_recipe
from shotindex.stages.enlarge import enlarge
from shotindex.stages.names import say_not_found
from shotindex.stages.publish import publish_scores
from shotindex.steps import training
from shotindex.steps.encoding import KEY
from shotindex.steps.moments import keyframes_of
from shotindex.steps.scoring import score_batch, scored_schema, view_columns
from shotindex.store import models
from shotindex.store.models import ArchiveSize, rows_of
from shotindex.store.schemas import BYTES, TEXT
from shotindex.store.tables import Tables, collect, condition
from shotindex.stored import pack, unpack

_DETECTORS = pa.schema({"concept": TEXT, "arrays": BYTES})
_BYTES_PER_PASS = 320 * 2**20  # of detectors, which every worker holds
_MOMENTS_PER_FILE = 1_000_000
_loaded: dict[Broadcast, dict[str, Detector]] = {}


def detect(tables: Tables, model: str | None) -> None:
    """A concept with a new detector has all its scores replaced in one commit."""
    detectors = models.find_models(tables, model)
    if any(recipe.preset.needs_large for recipe, _ in by_recipe(tables, detectors)):
        enlarge(tables)
    if detectors["inputs"].isna().any():
        _adapt_copies(tables, detectors[detectors["inputs"].isna()])
        detectors = models.find_models(tables, model)
    size = models.archive_size(tables.read("moments"))
    progress = models.with_progress(tables, detectors)
    if progress["rough"].any():
        tables.delete("moment_scores", f"rough AND {condition({'model': detectors['model']})}")
        progress = models.with_progress(tables, detectors)
    due = progress[progress["files"] < size.files]
    for recipe, rows in by_recipe(tables, due):
        recipe.encode()
        groups = (same for _, same in rows.groupby(rows["files"] > 0))
        passes = [part for same in groups for part in in_runs(same, same["size"], _BYTES_PER_PASS)]
        for part in tracked(tables.spark, "Detecting", passes):
            with tables.scratch.sending(models.read_detectors(tables, part), _DETECTORS) as file:
                _score(recipe, part, file, size)
    publish_scores(tables, model)
    say(f"Wrote {counted(int((size.moments - due['moments']).sum()), 'score')}.")
    say_not_found(tables, detectors)


def _adapt_copies(tables: Tables, copies: pd.DataFrame) -> None:
    """Fit the probabilities of detectors from another index to this archive, as it is today."""
    size = models.archive_size(placed.originals(tables))
    unsuited = copies[~models.suit(copies, size)] if size.moments else copies[:0]
    for recipe, rows in by_recipe(tables, unsuited):
        recipe.encode()
        moments = placed.draw(
            placed.originals(tables), training.ADAPTING_MOMENTS, recipe.preset.seed
        )
        keyframes = keyframes_of(moments)
        wanted = recipe.keyframes(tables.frame(keyframes[KEY]), len(keyframes))
        for part in in_runs(rows, rows["size"], _BYTES_PER_PASS):
            sending = tables.scratch.sending(models.read_detectors(tables, part), _DETECTORS)
            with showing(tables.spark, "Adapting"), sending as file:
                found = collect(_score_keyframes(recipe, wanted, file)).merge(keyframes)
            scores = found.groupby(["concept", "moment_id"])["score"].max()
            adapted = tables.fetch("models", where=rows_of(part))
            adapted["arrays"] = [
                pack(training.adapt(unpack(arrays, Detector), scores[concept].to_numpy()))
                for concept, arrays in zip(adapted["concept"], adapted["arrays"], strict=True)
            ]
            adapted["version"] = [models.version_of(recipe.ids_json, x) for x in adapted["arrays"]]
            tables.replace("models", adapted.assign(archive_shots=size.shots), rows_of(part))


def _score(recipe: Recipe, detectors: pd.DataFrame, file: Broadcast, size: ArchiveSize) -> None:
    tables, where = recipe.tables, rows_of(detectors)
    if detectors["files"].eq(0).all():
        found = _score_keyframes(recipe, recipe.keyframes(None, size.moments), file)
        tables.replace("moment_scores", _by_moment(recipe, found, detectors, size.moments), where)
        return
    scored = tables.read("moment_scores", where).select("concept", "file_id").distinct()
    complete = scored.groupBy("file_id").count().where(F.col("count") == len(detectors))
    lacking = tables.read("moments").select("file_id").distinct().join(complete, "file_id", "anti")
    n_new = int(size.moments - detectors["moments"].min())
    found = _score_keyframes(recipe, recipe.keyframes(lacking, n_new), file)
    new = _by_moment(recipe, found, detectors, n_new)
    if len(detectors) > 1:
        new = new.join(scored, ["concept", "file_id"], "anti")
    tables.append("moment_scores", new)


def _score_keyframes(recipe: Recipe, keyframes: DataFrame, detectors: Broadcast) -> DataFrame:
    """A row per keyframe and concept."""
    portable, preset = recipe.portable, recipe.preset
    copies = recipe.tables.read("files").where("file_id != content_id")
    keyframes = keyframes.join(
        F.broadcast(copies.select("file_id", "content_id")), "file_id", "left"
    )
    keyframes = keyframes.withColumn("content_id", F.coalesce("content_id", "file_id"))

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from score_batch(batch, *portable.open(), _open(detectors))

    return map_batches(keyframes, work, scored_schema(preset), 64 if preset.needs_pictures else 256)


def _by_moment(
    recipe: Recipe, found: DataFrame, detectors: pd.DataFrame, n_moments: int
) -> DataFrame:
    """A moment takes its best keyframe's score, boxes and time, and each view's best score."""
    tables, preset = recipe.tables, recipe.preset
    versions = F.broadcast(tables.frame(detectors[["model", "concept", "version"]]))
    rows = found.join(placed.keyframe_moments(tables), ["shot_id", "time_s"]).join(
        versions, "concept"
    )
    bucket = F.pmod(F.hash("file_id"), F.lit(n_moments // _MOMENTS_PER_FILE + 1))
    rows = rows.withColumn("bucket", bucket).repartition("concept", "bucket")

    moment = Window.partitionBy("concept", "bucket", "moment_id").orderBy(F.desc("score"), "time_s")
    all_of_it = moment.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    best_views = (F.max(column).over(all_of_it) for column in view_columns(preset))
    views = F.map_from_arrays(F.array(*map(F.lit, preset.views)), F.array(*best_views))
    ranked = {"place": F.row_number().over(moment), "views": views, "rough": F.lit(False)}
    return rows.withColumns(ranked).where("place = 1")


def _open(detectors: Broadcast) -> dict[str, Detector]:
    """A worker keeps them for its next task, and lets go of the last pass's before it loads."""
    if detectors not in _loaded:
        _loaded.clear()
        rows = detectors.open()
        pairs = zip(rows["concept"].to_pylist(), rows["arrays"], strict=True)
        _loaded[detectors] = {name: unpack(arrays.as_py(), Detector) for name, arrays in pairs}
    return _loaded[detectors]
