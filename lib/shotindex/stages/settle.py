"""Making the other tables agree with `files` and with the log of judgments, which are the truth.

No commit spans two tables. So a file's rows go into `shots` before any other table and leave it
last, and `files` marks a file as read only when all are in. Whatever a killed command left half
done then shows as a difference between `shots` and `files`, which the next writer settles.
"""

import pandas as pd
from pyspark.sql import functions as F

from shotindex.stages import ledger
from shotindex.stages.amend import finish_renaming
from shotindex.stages.catalogue import follow_files
from shotindex.stages.publish import publish_scores, rebuild_segments
from shotindex.stages.replacements import adopt_labels
from shotindex.store.identity import READ
from shotindex.store.models import BY_CONCEPT, DETECTOR
from shotindex.store.tables import Tables, all_at_once, collect

_SCORED = ("instances", "scores", "moment_scores")
BY_FILE = (*_SCORED, "features", "large_keyframes", "keyframes", "moments", "shots")
"""The tables with rows for each file. Those of `shots` go last."""


def settle_all(tables: Tables) -> None:
    """Finish what any killed command may have left."""
    log = ledger.read_log(tables)
    finish_renaming(tables, log)
    finish_removing_concept(tables, log.last_events)
    settle_files(tables)
    list_failures(tables, tables.fetch("files"))
    ledger.publish_labels(tables, adopt_labels(tables))
    publish_scores(tables)
    if len(chosen := tables.fetch("thresholds", *DETECTOR)) and tables.exists("moment_scores"):
        rebuild_segments(tables, chosen)


def settle_files(tables: Tables) -> None:
    """Drop the rows of files that are gone or unfinished, and follow the files that have moved."""
    follow_files(tables)
    if not tables.exists("shots"):
        return
    files = tables.read("files", {"status": READ}).select("file_id", "media")
    shots = tables.read("shots").select("file_id", F.col("media").alias("was")).distinct()
    astray = collect(shots.join(files, "file_id", "left").where("NOT was <=> media"))
    if astray.empty:
        return
    gone, moved = astray[astray["media"].isna()][["file_id"]], astray.dropna()[["file_id", "media"]]
    all_at_once(lambda table: tables.merge(table, gone, ["file_id"], delete=True), BY_FILE[:-1])
    all_at_once(lambda table: tables.merge(table, moved, ["file_id"]), _SCORED)
    tables.merge("segments", astray[["was"]].set_axis(["media"], axis=1), ["media"], delete=True)
    if len(moved) and tables.exists("moment_scores"):
        rebuild_segments(tables)
    tables.merge("shots", gone, ["file_id"], delete=True)
    tables.merge("shots", moved, ["file_id"])


def settle_labels(tables: Tables) -> None:
    """After the log or the files have changed."""
    if ledger.publish_labels(tables):
        publish_scores(tables)


def finish_removing_concept(tables: Tables, events: pd.DataFrame) -> None:
    concepts = events["concept"][events["action"] == "remove"].dropna()
    for table in BY_CONCEPT:
        tables.delete(table, {"concept": list(concepts)})


def list_failures(tables: Tables, files: pd.DataFrame) -> None:
    failed = files[files["status"].isin(("failed", "partial"))]
    stage = failed["opened"].map({False: "open", True: "decode"})
    failures = failed.assign(stage=stage)[["media", "stage", "reason"]]
    same = sorted(tables.fetch("failures").values.tolist()) == sorted(failures.values.tolist())
    if not (same and tables.exists("failures")):
        tables.replace("failures", failures)
