"""The label stage: labels that have been read are placed on the index's files, and stored."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from shotindex.arrays import Bools
from shotindex.errors import InputError
from shotindex.formats.files import is_folder
from shotindex.formats.label_rules import (
    RANGE,
    consistent,
    label_numbers,
    merge_labels,
    on_their_files,
    refuse_respelling,
    stacked,
)
from shotindex.formats.labels import match_media, place_labels
from shotindex.formats.readers import Source, source_name
from shotindex.media.locations import local_path, usual_spelling
from shotindex.messages import counted, remind, say
from shotindex.stages import ledger
from shotindex.steps.label_log import (
    UPGRADE_ENTRY,
    Footage,
    Log,
    at_home,
    said_before,
    under_new_names,
)
from shotindex.store.identity import READ
from shotindex.store.tables import Tables, collect


def on_known_media(tables: Tables, labels: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Match labels to files that the index has, or that labels have come from."""
    moved = ledger.moved_paths(tables)
    aside = set(tables.fetch("set_aside", "media")["media"].dropna()) - moved.keys()
    return match_media(labels, {*tables.fetch("files", "media")["media"], *aside}, source, moved)


def in_seconds(tables: Tables, labels: pd.DataFrame, name: str) -> pd.DataFrame:
    """Matched labels with their timecodes and pixels converted, by what is known of each file."""
    first_shots = tables.read("shots").where(F.col("shot") == 0)
    sizes = first_shots.select("file_id", "width", "height")
    files = collect(tables.read("files").join(sizes, "file_id", "left"))
    return place_labels(labels, files.set_index("media"), name)


def source_id(source: Source) -> str | None:
    """A file is the same source however its path is written. A DataFrame is no source."""
    if isinstance(source, pd.DataFrame):
        return None
    path = local_path(str(source))
    return usual_spelling(path.resolve().as_uri() if path else str(source).rstrip("/"))


def in_folder_of_concept(labels: pd.DataFrame) -> pd.Series:
    """Which are present labels on whole files that lie in a folder of their concept's name."""
    paths = zip(labels["media"].fillna(""), labels["concept"], strict=True)
    filed = [f"/{concept}/" in path for path, concept in paths]
    return labels["present"] & labels["start_s"].isna() & pd.Series(filed, labels.index, bool)


def store_labels(
    tables: Tables, labels: pd.DataFrame, source: Source, again: bool = False, nightly: bool = False
) -> None:
    """Log those of some matched labels that their source has not given before, or all `again`.

    nightly: the source may be one that gave labels before the index had a log.
    """
    log, files, name = ledger.read_log(tables), tables.fetch("files"), source_name(source)
    labels = in_seconds(tables, labels, name)
    shot_ids = pd.concat([log.judgments["shot_id"], labels["shot_id"]])
    footage = ledger.footage_of(tables, files, shot_ids)
    given = _as_judgments(labels, source, log, footage)

    remembered = log.standing[log.standing["source"].eq(source_id(source))]
    if nightly:
        remembered = stacked(log.standing[log.standing["entry"] == UPGRADE_ENTRY], remembered)
    given = under_new_names(given, remembered)
    repeats = said_before(given, at_home(remembered, footage)) & (not again)

    current, _ = ledger.current_labels(log, footage)
    new = at_home(given[~repeats], footage)
    consistent(new, name)  # a shot and a range of its file may contradict each other
    known = {*current["concept"].unique(), *tables.fetch("names")["concept"]}
    refuse_respelling(known, new["concept"].unique())
    if len(new):
        tables.append("judgments", given[~repeats])
    ledger.publish_labels(tables, None if len(new) else log)
    _say_what_changed(current, new, at_home(given[repeats], footage))
    if unread := new["media"].isin(files["media"][~files["status"].isin(READ)]).sum():
        remind(
            f"Kept {counted(unread, 'label')} on files that could not be read. In a test, "
            "the present ones count as misses."
        )


def _as_judgments(labels: pd.DataFrame, source: Source, log: Log, footage: Footage) -> pd.DataFrame:
    """Rows like those of `Log.standing`. One on a shot gets the shot's file and times too."""
    # A shot that was labelled before may have gone since, because its file was cut anew.
    earlier = log.standing.dropna(subset="shot_id").drop_duplicates("shot_id", keep="last")
    gone = earlier[~earlier["shot_id"].isin(footage.shots.index)].set_index("shot_id")
    _refuse_unknown_shots(labels, {*footage.shots.index, *gone.index}, source_name(source))
    rows = on_their_files(labels, footage.shots)
    judged_before = (
        log.standing.dropna(subset="media").drop_duplicates("media", keep="last").set_index("media")
    )
    prints = dict(judged_before["fingerprint"].items()) | dict(footage.prints.items())
    rows["fingerprint"] = rows["media"].map(prints).astype(object)
    rows = on_their_files(rows, gone[["media", "fingerprint", *RANGE]])
    by_folder = not isinstance(source, pd.DataFrame) and is_folder(source)
    return rows.assign(
        given_media=rows["media"],
        entry=log.next_entry,
        source=source_id(source),
        from_folder=in_folder_of_concept(labels) & by_folder,
        author=rows["author"].where(rows["author"].notna(), ledger.author()),
        judged_at=pd.Timestamp.now("UTC"),
    )


def _say_what_changed(current: pd.DataFrame, new: pd.DataFrame, repeats: pd.DataFrame) -> None:
    changes = merge_labels(current, new)[1]
    overruled = _no_longer_hold(repeats, current)
    known = changes.unchanged + ledger.count_labels(repeats[~overruled])
    withdrawals = ledger.count_labels(new[new["withdrawn"]])
    say(
        f"Labels: {changes.added:,} added, {changes.corrected:,} corrected, "
        + (f"{changes.withdrawn:,} withdrawn, " if withdrawals else "")
        + f"{known:,} known already."
    )
    if unmatched := withdrawals - changes.withdrawn:
        say(f"For {counted(unmatched, 'row')} marked unknown, that very item had no label.")
    if overruled.any():
        left_out = counted(ledger.count_labels(repeats[overruled]), "label")
        remind(
            f"Left out {left_out} that this source gave before, since corrected or set aside. "
            "`label --again` gives them anew."
        )


def _no_longer_hold(repeats: pd.DataFrame, current: pd.DataFrame) -> Bools:
    both = stacked(current, repeats)
    verdict = 2 * label_numbers(both) + both["present"].to_numpy(bool)
    holds = np.isin(verdict[len(current) :], verdict[: len(current)])
    return ~holds & ~repeats["withdrawn"].to_numpy(bool)


def _refuse_unknown_shots(labels: pd.DataFrame, known: Collection[str], name: str) -> None:
    by_shot = labels[["shot_id", "row"]].dropna()
    unknown = by_shot[~by_shot["shot_id"].isin(known)]
    if len(unknown):
        shot_id, row = unknown.iloc[0]
        raise InputError(
            f"{name}, row {row}: there is no shot {shot_id!r}. Ingest its file first, or copy the "
            "id from the table `shots`."
        )
