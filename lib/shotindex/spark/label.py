"""The label stage. Labels are kept as given, and matched to shots when they are used."""

import pandas as pd
from pyspark.sql import DataFrame

from shotindex.errors import InputError
from shotindex.formats.labels import merge_labels
from shotindex.messages import counted, say
from shotindex.spark.identity import READ
from shotindex.spark.tables import Tables, collect


def store_labels(tables: Tables, labels: pd.DataFrame, files: pd.DataFrame, name: str) -> None:
    """Add labels whose media are among `files`. They correct earlier ones that they contradict."""
    _refuse_unknown_shots(tables, labels, name)
    files = files.set_index("media")
    _refuse_late_ranges(labels, files, name)
    labels = labels.assign(fingerprint=labels["media"].map(files["fingerprint"]).astype(object))
    merged, changes = merge_labels(tables.fetch("labels"), labels.drop(columns="row"))
    if changes.added or changes.corrected:
        tables.replace("labels", merged.sort_values("concept", kind="stable"))
    say(
        f"Labels: {changes.added:,} added, {changes.corrected:,} corrected, "
        f"{changes.unchanged:,} known already."
    )
    if unread := labels["media"].isin(files.index[~files["status"].isin(READ)]).sum():
        say(
            f"Kept {counted(unread, 'label')} on files that could not be read. In a test, "
            "the present ones count as misses."
        )


def placed_labels(tables: Tables, split: str) -> DataFrame:
    """A split's labels, each with the `file_id` and times that it covers."""
    labels = tables.read("labels", {"split": [split]})
    return tables.query(
        "placed_labels", labels=labels, shots=tables.read("shots"), files=tables.read("files")
    )


def _refuse_late_ranges(labels: pd.DataFrame, files: pd.DataFrame, name: str) -> None:
    lengths = labels["media"].map(files["duration_s"][files["status"] == "indexed"])
    for late in labels.assign(length=lengths)[labels["start_s"] > lengths + 1][:1].itertuples():
        raise InputError(
            f"{name}, row {late.row}: it starts at {late.start_s:g} s, and {late.media} lasts "
            f"{late.length:g} s. Give times in seconds from the first frame."
        )


def _refuse_unknown_shots(tables: Tables, labels: pd.DataFrame, name: str) -> None:
    if len(by_shot := labels[["shot_id", "row"]].dropna()):
        unknown = tables.frame(by_shot).join(tables.read("shots"), "shot_id", "anti")
        for shot_id, row in collect(unknown.orderBy("row").limit(1)).values:
            raise InputError(
                f"{name}, row {row}: there is no shot {shot_id!r}. Ingest its file first, or "
                "copy the id from the table `shots`."
            )
