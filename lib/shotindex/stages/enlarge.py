"""The enlarge stage: large keyframes for files that were ingested before a preset needed them."""

import json
from functools import partial

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.batches import Batches
from shotindex.media.settings import IngestSettings
from shotindex.messages import counted, listed, say
from shotindex.runtime.progress import tracked
from shotindex.runtime.tasks import map_batches
from shotindex.stages.ingest import in_rounds, settings_with, stored_settings
from shotindex.steps.encoding import KEY
from shotindex.steps.enlarging import CHECKED, ENLARGED, check_sizes, copy_pictures, read_again
from shotindex.store.identity import READ
from shotindex.store.models import encoder_ids
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, collect


def enlarge(tables: Tables) -> None:
    """Each file is read once, and ingest keeps large keyframes from now on. No id changes.

    A file that cannot be read is named, and is seen at the ordinary size until it can.
    """
    settings = settings_with(tables, {"large": True})
    lacking = _lacking(tables)
    if lacking.empty:
        return
    too_small = lacking["file_id"].isin(_too_small(tables, lacking))
    if not too_small.all():
        enough = _rows_of(tables, "keyframes", lacking[~too_small])
        copies = map_batches(enough, copy_pictures, TABLES["large_keyframes"].arrow)
        tables.append("large_keyframes", copies)
    files = lacking[too_small].assign(problem=None).set_index("file_id", drop=False)
    files.loc[files["in_table"].astype(bool), "problem"] = "came from a table of pictures"
    rounds = in_rounds(files[files["problem"].isna()], tables.slots)
    for part in tracked(tables.spark, "Enlarging", rounds):
        problems = _enlarge_files(tables, part, settings)
        files.loc[problems["file_id"], "problem"] = problems["problem"].to_numpy()
    _say_outcomes(files)


def awaits_sources(tables: Tables) -> bool:
    """Whether a model lacks large keyframes of some file, which each `detect` tries to read."""
    return _are_in_use(tables) and not _lacking(tables).empty


def drop_unwanted(tables: Tables) -> None:
    """Large keyframes stay while a model looks at them, or ingest is set to keep them."""
    if not _are_in_use(tables) and not stored_settings(tables).get("large"):
        tables.delete("large_keyframes", "TRUE")


def _are_in_use(tables: Tables) -> bool:
    return bool(encoder_ids(tables.fetch("models", "encoders")) & _large_encoders(tables))


def _lacking(tables: Tables) -> pd.DataFrame:
    done = tables.read("large_keyframes").select("file_id").distinct()
    return collect(tables.read("files", {"status": READ}).join(done, "file_id", "anti"))


def _too_small(tables: Tables, files: pd.DataFrame) -> pd.Series:
    sizes = _rows_of(tables, "shots", files).select("shot_id", "width", "height")
    pictures = _rows_of(tables, "keyframes", files).join(F.broadcast(sizes), "shot_id")
    pictures = pictures.select("file_id", "image", "width", "height")
    checked = map_batches(pictures, check_sizes, CHECKED)
    return collect(checked.where("too_small").distinct())["file_id"]


def _enlarge_files(tables: Tables, files: pd.DataFrame, settings: IngestSettings) -> pd.DataFrame:
    """Returns the `file_id` and `problem` of those that were left as they are."""
    keys = _rows_of(tables, "keyframes", files).select(*KEY)
    jobs = keys.groupBy("file_id").agg(F.array_sort(F.collect_set("time_s")).alias("times"))
    jobs = jobs.join(tables.frame(files[["file_id", "media", "fingerprint"]]), "file_id")
    jobs = jobs.repartition(min(len(files), 4 * tables.slots))
    read = map_batches(jobs, partial(_read_batches, settings=settings), ENLARGED)
    with tables.scratch.holding(read) as found:
        problems = collect(found.select("file_id", "problem").dropna())
        if len(whole := files[~files["file_id"].isin(problems["file_id"])]):
            _forget_results(tables, whole[["file_id"]])
            wanted = _rows_of(tables, "keyframes", whole).select(*KEY)
            tables.append("large_keyframes", found.join(F.broadcast(wanted), ["file_id", "time_s"]))
    return problems


def _read_batches(batches: Batches, settings: IngestSettings) -> Batches:
    return read_again((file for batch in batches for file in batch.to_pylist()), settings)


def _forget_results(tables: Tables, files: pd.DataFrame) -> None:
    """What was made of their ordinary keyframes, for want of large ones, is to be made again."""
    large, models = _large_encoders(tables), tables.fetch("models", "model", "encoders")
    names = [name for name, rows in models.groupby("model") if encoder_ids(rows) & large]
    for table, column, values in (
        ("scores", "model", names),
        ("moment_scores", "model", names),
        ("features", "encoder", sorted(large)),
    ):
        rows = files.merge(pd.DataFrame({column: values}), how="cross")
        tables.merge(table, rows, list(rows), delete=True)


def _large_encoders(tables: Tables) -> set[str]:
    rows = tables.fetch("encoders", "encoder", "settings").to_numpy()
    return {encoder for encoder, settings in rows if json.loads(settings).get("large")}


def _rows_of(tables: Tables, table: str, files: pd.DataFrame) -> DataFrame:
    return tables.read(table).join(F.broadcast(tables.frame(files[["file_id"]])), "file_id")


def _say_outcomes(files: pd.DataFrame) -> None:
    if n_read := files["problem"].isna().sum():
        say(f"Read {counted(n_read, 'file')} again, for larger keyframes.")
    for problem, rows in files.groupby("problem"):
        say(
            f"Small things may be missed in {counted(len(rows), 'file')} that {problem}: "
            f"{listed(sorted(rows['media']), 20)}."
        )
    if files["problem"].notna().any():
        say(
            "Their ordinary keyframes are used. `detect` tries again; after a move or a change, "
            "`ingest` first. For a table of pictures, `remove` its rows and ingest it again."
        )
