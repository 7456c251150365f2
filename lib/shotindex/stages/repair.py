"""Finding what is damaged in an index, and making again what can be made again."""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.detectors.preset import built_in_presets
from shotindex.errors import InputError, ShotIndexError
from shotindex.formats.label_rules import label_numbers, stacked
from shotindex.media.sources import exists, find_sources
from shotindex.messages import counted, say
from shotindex.stages import ledger, settle
from shotindex.stages.detect import detect
from shotindex.stages.ingest import ingest_files
from shotindex.stages.train import choose_preset, train
from shotindex.stages.upgrade import upgrade
from shotindex.steps.label_log import at_home
from shotindex.store import damage, models
from shotindex.store.identity import READ
from shotindex.store.schemas import TABLES, needs_upgrade
from shotindex.store.tables import Tables, collect

_LOG, _COPIES = ("judgments", "events"), ("labels", "set_aside")


@dataclass(frozen=True)
class Problem:
    table: str
    what: str


def find_problems(tables: Tables) -> list[Problem]:
    """Files that cannot be read, or else rows that one table has and another lacks."""
    problems = [Problem(table, what) for table in TABLES for what in damage.faults(tables, table)]
    if problems:
        return problems
    if n_files := len(_incomplete_files(tables)):
        problems.append(Problem("files", f"{counted(n_files, 'file')} with rows missing"))
    if (tables.fetch("labels", "entry")["entry"] >= ledger.read_log(tables).next_entry).any():
        problems.append(Problem("judgments", "entries that `labels` has are missing"))
    return problems


def repair(tables: Tables, problems: list[Problem]) -> None:
    """Keep every row that can be read, and compute the others again. Labels are in two places."""
    hurt = {each.table for each in problems}
    log_is_whole = not hurt.intersection(_LOG) and tables.exists("judgments")
    if hurt.intersection(_COPIES) and not log_is_whole:
        raise ShotIndexError(
            "No copy of the labels is whole, so a repair might drop some. "
            "Nothing was changed. Restore judgments, events, labels and set_aside from a backup."
        )
    for table in filter(hurt.__contains__, TABLES):
        damage.salvage(tables, table)
    if tables.exists("files") and needs_upgrade(tables.properties("files")):
        upgrade(tables)
    if hurt.intersection(_LOG):
        _log_labels_again(tables)
    names = _forget_partial_results(tables, hurt)
    _read_again(tables)
    settle.settle_all(tables)
    _train_again(tables, names)
    if len(tables.fetch("models", "model")):
        detect(tables, None)


def _incomplete_files(tables: Tables) -> pd.Series:
    """The ids of files that were read, and have since lost shots, moments or keyframes."""

    def counts(table: str, **numbers: str) -> DataFrame:
        columns = (F.expr(each).alias(name) for name, each in numbers.items())
        return tables.read(table).groupBy("file_id").agg(*columns)

    rows = tables.read("files", {"status": READ}).select("file_id")
    for counted_rows in (
        counts("shots", shots="COUNT(*)"),
        counts("moments", cut="COUNT(DISTINCT shot_id)", times="SUM(SIZE(times))"),
        counts("keyframes", keyframes="COUNT(*)"),
    ):
        rows = rows.join(counted_rows, "file_id", "left")
    return collect(rows.where("NOT COALESCE(shots = cut AND times = keyframes, FALSE)"))["file_id"]


def _log_labels_again(tables: Tables) -> None:
    """Add one entry after which the log gives just what `labels` and `set_aside` hold."""
    log = ledger.read_log(tables)
    kept = stacked(tables.fetch("labels"), tables.fetch("set_aside"))
    shot_ids = pd.concat([kept["shot_id"], log.judgments["shot_id"]])
    footage = ledger.footage_of(tables, tables.fetch("files"), shot_ids)
    kept = at_home(kept.assign(given_media=kept["media"], withdrawn=False), footage)
    logged = stacked(*ledger.current_labels(log, footage))
    numbers = pd.Series(label_numbers(stacked(logged, kept)))
    surplus = logged[~numbers[: len(logged)].isin(numbers[len(logged) :]).to_numpy()]
    entry = max(log.next_entry, int(kept["entry"].max()) + 1 if len(kept) else 0)
    rows = stacked(kept, surplus.assign(withdrawn=True, source=None))
    tables.append("judgments", rows.assign(entry=entry))


def _forget_partial_results(tables: Tables, hurt: set[str]) -> set[str]:
    """Stages take a file with any rows for done. Returns the models to train again."""
    detectors = tables.fetch("models", *models.DETECTOR, "encoders")
    scored = collect(tables.read("moment_scores").select(*models.DETECTOR).distinct())
    fitted = set(tables.fetch("encoders", "encoder")["encoder"])
    names = (
        set(scored["model"]) | set(detectors["model"]) if hurt & {"models", "encoders"} else set()
    )
    if "large_keyframes" in hurt:
        _drop_short_files(tables, "large_keyframes", [], "SUM(SIZE(times))")
    if "features" in hurt:
        _drop_short_files(tables, "features", ["encoder"], "SUM(SIZE(times))")
    if "moment_scores" in hurt:
        _drop_short_files(tables, "moment_scores", models.DETECTOR, "COUNT(*)")
    if hurt & {"scores", "segments", "instances"}:
        tables.delete("scores", "TRUE")
    for table in sorted(hurt & {"names", "thresholds", "catalogue"}):  # these have no copy
        say(f"Some {table} may be lost. Check the table `{table}`, and give them again.")
    tables.delete("features", {"encoder": models.encoder_ids(detectors) - fitted})
    return names


def _drop_short_files(tables: Tables, table: str, keys: list[str], expected: str) -> None:
    whole = tables.read("moments").groupBy("file_id").agg(F.expr(expected).alias("expected"))
    found = tables.read(table).groupBy("file_id", *keys).count().join(whole, "file_id")
    short = collect(found.where("count < expected").select("file_id", *keys))
    tables.merge(table, short, list(short), delete=True)


def _read_again(tables: Tables) -> None:
    """Files that have lost rows, and those that `files` itself has lost."""
    files = tables.fetch("files")
    files.loc[files["file_id"].isin(_incomplete_files(tables)), "status"] = "pending"
    with_shots = set(collect(tables.read("shots").select("media").distinct())["media"])
    paths = (with_shots - set(files["media"])) | set(files["media"][files["status"] == "pending"])
    if not paths:
        return
    tables.replace("files", files)
    for table in settle.BY_FILE:  # `settle_files` goes by `shots`, which may be what was lost
        ids = collect(tables.read(table).select("file_id").distinct())
        stray = ids[~ids["file_id"].isin(files["file_id"][files["status"].isin(READ)])]
        tables.merge(table, stray, ["file_id"], delete=True)
    if present := sorted(filter(exists, paths)):
        ingest_files(tables, find_sources(present), {}, {}, retry=False)
    if len(present) < len(paths):
        say(f"Cannot reach {counted(len(paths) - len(present), 'file')} that must be read again.")


def _train_again(tables: Tables, names: set[str]) -> None:
    current = models.current_model(tables)
    for name in sorted(names, key=lambda name: name == current):
        try:
            if not (models.stored_preset(tables, name) or name in built_in_presets()):
                raise InputError("Its settings are lost, so give `train` its preset.")
            train(tables, *choose_preset(tables, None, name, {}), concepts=None, refit=False)
        except InputError as error:
            say(f"The model {name!r} was not made again. {error}")
