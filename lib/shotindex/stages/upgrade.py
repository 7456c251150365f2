"""From format 1 to format 2. It opens no video and runs no encoder.

Each step is one commit, and can tell whether it has been made. So after a kill the next writer
starts again from the top. Pictures are not written again.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import safetensors.numpy
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from shotindex.batches import Batches, in_batches
from shotindex.detectors.records import pack_code
from shotindex.errors import InputError
from shotindex.formats.label_rules import on_their_files
from shotindex.messages import say
from shotindex.runtime.progress import tracked
from shotindex.runtime.tasks import map_batches
from shotindex.stages import ledger
from shotindex.stages.ingest import settings_with, stored_settings
from shotindex.stages.label import in_folder_of_concept
from shotindex.stages.settle import settle_files
from shotindex.steps.encoding import KEY
from shotindex.steps.label_log import UPGRADE_ENTRY
from shotindex.steps.moments import moment_rows
from shotindex.store.migrations.tags import retagged
from shotindex.store.schemas import FORMAT, FORMAT_KEY, TABLES, UPGRADING_KEY
from shotindex.store.tables import Tables, collect

_NEW = ("moments", "moment_scores", "judgments", "events", "set_aside")
_WIDENED = (
    "files",
    "keyframes",
    "labels",
    "encoders",
    "models",
    "scores",
    "segments",
    "evaluations",
)
_COMPACTED = ("files", "failures", "shots", "keyframes", "labels", "features", "scores", "segments")
_NETWORKS = {"tokens", "siglip"}
_FORMAT_1_KEYFRAMES = {"thin": False, "previous": True, "quality": 90}
_USUAL_SAMPLE = 1000


def upgrade(tables: Tables) -> None:
    if UPGRADING_KEY not in tables.properties("files"):
        _check_names_are_free(tables)
    say(f"Upgrading {tables.location} to format {FORMAT}, once.")
    # From here on, an older shotindex refuses the index.
    tables.set_properties("files", {FORMAT_KEY: str(FORMAT), UPGRADING_KEY: "true"})
    for step in tracked(tables.spark, "Upgrading", _STEPS):
        step(tables)
    tables.set_properties("files", {UPGRADING_KEY: "false"})


def _check_names_are_free(tables: Tables) -> None:
    if taken := list(filter(tables.is_foreign, _NEW)):
        raise InputError(
            f"Format {FORMAT} needs a table named {taken[0]!r}, and {tables.location} has "
            "something of that name already. Move that away, and try again."
        )


def _change_layouts(tables: Tables) -> None:
    for table in filter(tables.exists, _WIDENED):
        tables.add_new_columns(table)
    for table in filter(tables.exists, _COMPACTED):
        tables.set_properties(table, {"delta.autoOptimize.autoCompact": "false"})
    _keep_reading_alike(tables)


def _keep_reading_alike(tables: Tables) -> None:
    """Encoders other than the networks were fitted on format 1's keyframes, and mistake others."""
    kinds = {json.loads(each)["kind"] for each in tables.fetch("encoders", "settings")["settings"]}
    if kinds - _NETWORKS:
        settings_with(tables, _FORMAT_1_KEYFRAMES | stored_settings(tables))


def _spell_out_ids(tables: Tables) -> None:
    """Format 1 kept these facts in the spelling of other columns."""
    plain = {
        "content_id": F.substring_index("file_id", "-", 1),
        "opened": ~F.col("fingerprint").startswith("unopened"),
        "in_table": F.col("modified").startswith("in a table"),
        "temporary": F.lit(False),
    }
    tables.replace("files", tables.read("files").withColumns(plain))


def _cut_moments(tables: Tables) -> None:
    if not tables.read("moments").isEmpty() or not tables.exists("shots"):
        return
    times = tables.read("keyframes").groupBy("shot_id").agg(F.collect_list("time_s").alias("times"))
    contents = tables.read("files").select("file_id", "content_id")
    shots = tables.read("shots").join(contents, "file_id").join(times, "shot_id")
    schema = TABLES["moments"].arrow

    def work(batches: Batches) -> Batches:
        rows = (shot for batch in batches for shot in batch.to_pylist())
        return in_batches((each for row in rows for each in moment_rows(row, row["times"])), schema)

    tables.append("moments", map_batches(shots, work, schema))


def _part_codes(tables: Tables) -> None:
    """Format 1 packed together the codes of all of a preset's encoders."""
    if "encoders" not in (features := tables.read("features")).columns:
        return
    schema = TABLES["features"].arrow

    def rows_of(old: dict[str, Any]) -> Iterator[dict[str, Any]]:
        arrays = safetensors.numpy.load(old["codes"])
        for encoder, name in {
            each: name for name, each in json.loads(old["encoders"]).items()
        }.items():
            parts = {key.rpartition("/")[::2]: array for key, array in arrays.items()}
            code = {part: array for (owner, part), array in parts.items() if owner == name}
            yield old | {"encoder": encoder, "code": pack_code(code)}

    def work(batches: Batches) -> Batches:
        olds = (old for batch in batches for old in batch.to_pylist())
        return in_batches((row for old in olds for row in rows_of(old)), schema)

    rows = map_batches(features, work, schema, 64)
    sets = collect(features.select("encoders").distinct())["encoders"]
    ids = [each for text in sets for each in set(json.loads(text).values())]
    if len(ids) > len(set(ids)):  # presets that shared an encoder each stored its codes
        rows = rows.dropDuplicates(["encoder", *KEY])
    tables.replace("features", rows, reshape=True)


def _retag_encoders(tables: Tables) -> None:
    """Format 1 did not record an encoder's sample, which came from the files read by then."""
    if not tables.exists("encoders"):
        return
    files = tables.read("files").select("file_id", "ingested_at")
    seen = tables.read("moments").join(files, "file_id").withColumn("n", F.size("times"))
    fitted = F.broadcast(tables.read("encoders").select("encoder", "fitted_at"))
    seen = seen.join(fitted, F.col("ingested_at") <= F.col("fitted_at"))
    counts = seen.groupBy("encoder").agg(
        F.sum("n").alias("all"), F.sum(F.when(F.col("end_s") > 0, F.col("n"))).alias("video")
    )
    sample = F.least(F.coalesce("all", F.lit(_USUAL_SAMPLE)), F.lit(_USUAL_SAMPLE))
    moving = F.coalesce(F.floor(sample * F.col("video") / F.col("all")), F.lit(0))
    rows = tables.read("encoders").join(counts, "encoder", "left")
    rows = rows.withColumns({"sample": sample, "moving": moving}).drop("all", "video")
    _retag(
        tables, "encoders", rows, lambda row: [f"encoders.{json.loads(row['settings'])['kind']}"]
    )


def _retag_models(tables: Tables) -> None:
    def files_of(row: dict[str, Any]) -> list[str]:
        preset = json.loads(row["preset"])
        groups = ("encoders", "focuses")
        return [f"{group}.{each['kind']}" for group in groups for each in preset[group].values()]

    if tables.exists("models"):
        _retag(tables, "models", tables.read("models"), files_of)


def _retag(
    tables: Tables, table: str, rows: DataFrame, files_of: Callable[[dict[str, Any]], list[str]]
) -> None:
    """Ids and versions stay as they are, so that codes and scores remain current."""

    def work(batches: Batches) -> Batches:
        for batch in batches:
            (row,) = batch.to_pylist()
            row["arrays"] = retagged(row["arrays"], files_of(row))
            yield pa.RecordBatch.from_pylist([row], TABLES[table].arrow)

    tables.replace(table, map_batches(rows, work, TABLES[table].arrow, 1))


def _seed_moment_scores(tables: Tables) -> None:
    """Each moment takes its shot's score, which is exact where no shot of the file has several."""
    if not tables.read("moment_scores").isEmpty() or not tables.exists("scores"):
        return
    crowd = F.count("*").over(Window.partitionBy("file_id", "shot_id"))
    moments = tables.read("moments").withColumn("crowd", crowd)
    moments = moments.withColumn("rough", F.max("crowd").over(Window.partitionBy("file_id")) > 1)
    rows = tables.read("scores").drop("start_s", "end_s").join(moments, ["file_id", "shot_id"])
    own_time = F.when(F.array_contains("times", F.col("time_s")), F.col("time_s"))
    rows = rows.withColumn("time_s", F.coalesce(own_time, F.col("times")[0]))
    rows = rows.withColumn("instances", F.lit(None))
    tables.append("moment_scores", rows.repartition("model", "concept"))


def _start_log(tables: Tables) -> None:
    if not tables.read("judgments").isEmpty() or not tables.exists("labels"):
        return
    labels, files = tables.fetch("labels"), tables.fetch("files")
    footage = ledger.footage_of(tables, files, labels["shot_id"])
    rows = on_their_files(labels, footage.shots)
    # A label follows this if a killed command had moved the file but not yet its labels.
    known = rows["media"].isin(footage.prints.index)
    rows["fingerprint"] = rows["fingerprint"].where(~known, rows["media"].map(footage.prints))
    rows["from_folder"] = in_folder_of_concept(labels)
    tables.append("judgments", rows.assign(entry=UPGRADE_ENTRY, withdrawn=False))


def _publish_labels(tables: Tables) -> None:
    ledger.publish_labels(tables)


_STEPS = (
    *(_change_layouts, _spell_out_ids, _cut_moments, _part_codes, _retag_encoders, _retag_models),
    *(_seed_moment_scores, _start_log, settle_files, _publish_labels),
)
