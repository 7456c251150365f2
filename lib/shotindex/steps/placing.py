"""Where labels lie in the footage, and what they settle there."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from shotindex.boxes import BOX
from shotindex.detectors.covering import covered

SPAN = ["file_id", "start_s", "end_s"]
_TEACHING = ["file_id", "present", "start_s", "end_s", *BOX]


def on_footage(labels: pd.DataFrame, files: pd.DataFrame, shots: pd.DataFrame) -> pd.DataFrame:
    """Rows of `labels`, each with its file's `file_id` and `content_id`, its times and an `item`.

    shots: those that are labelled by id. Null times mean the whole file. Rows share an `item`
    number when they are about the same stretch of the same file.
    """
    ids = files[["media", "file_id", "content_id"]]
    on_files = labels[labels["shot_id"].isna()].merge(ids, on="media")
    places = shots[["shot_id", *SPAN]].merge(ids, on="file_id")
    places.loc[places["end_s"] <= places["start_s"], ["start_s", "end_s"]] = np.nan  # a still
    on_shots = labels.drop(columns=["media", "start_s", "end_s"]).merge(places, on="shot_id")
    placed = pd.concat([each for each in (on_files, on_shots) if len(each)] or [on_files])
    placed = placed.reset_index(drop=True)
    return placed.assign(item=placed.groupby(SPAN, dropna=False).ngroup())


def teaching(placed: pd.DataFrame, named: Collection[str] = ()) -> dict[str, pd.DataFrame]:
    """Each concept's training labels. Those on a copy teach with the file that stands for it.

    named: concepts that are wanted even if they have none.
    """
    rows = placed[placed["split"] == "train"]
    rows = rows.assign(file_id=rows["content_id"]).sort_values(_TEACHING)
    labelled = {concept: own[_TEACHING] for concept, own in rows.groupby("concept")}
    return dict.fromkeys(named, rows[_TEACHING][:0]) | labelled


def held_out(placed: pd.DataFrame) -> set[str]:
    """The `content_id` of each file that has a test label."""
    return set(placed["content_id"][placed["split"] == "test"])


def with_reach(placed: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    """Add what each label covers, which is always a run of moments. All are null if it is none.

    `first_s` and `last_s` are the starts of the run's first and last moments, and `moments` and
    `shots` count it. moments: rows of `moments`, among them all that the labels touch.
    """
    items = placed.drop_duplicates("item")
    item, moment = covered(items, moments)
    pairs = moments.iloc[moment].groupby(items["item"].to_numpy()[item])
    reach = pairs.agg(
        first_s=("start_s", "min"),
        last_s=("start_s", "max"),
        moments=("start_s", "size"),
        shots=("shot_id", "nunique"),
    )
    return placed.join(reach, on="item")


def verdicts(reached: pd.DataFrame) -> pd.DataFrame:
    """The labels that settle every moment that they cover, and so overrule a model there.

    An absent label always does. A present one says only that the concept is somewhere in it, so
    it must name a shot or a range within one, or a file that is a single moment.
    """
    within_a_shot = reached["start_s"].notna() & (reached["shots"] == 1)
    settles = ~reached["present"] | within_a_shot | (reached["moments"] == 1)
    columns = ["concept", "content_id", "first_s", "last_s", "present"]
    return reached[settles & reached["first_s"].notna()][columns].drop_duplicates()


def ranked_items(placed: pd.DataFrame) -> pd.DataFrame:
    """A row per concept and item that evaluation ranks.

    A folder per concept has no way to say absent. So a concept with no absent test label takes the
    test files that lie in its source's other folders.
    """
    items = placed[placed["split"] == "test"].drop_duplicates(["concept", "item"])
    filed = items[items["from_folder"].eq(True)]
    lacking = filed[~filed["concept"].isin(items["concept"][~items["present"]])]
    sorted_together = filed.drop(columns="concept").drop_duplicates(["source", "item"])
    others = lacking[["concept", "source"]].drop_duplicates().merge(sorted_together, on="source")
    labelled = pd.MultiIndex.from_frame(placed[["concept", "content_id"]])
    others = others[~pd.MultiIndex.from_frame(others[["concept", "content_id"]]).isin(labelled)]
    if others.empty:
        return items
    absent = others.assign(present=False).drop_duplicates(["concept", "item"])
    return pd.concat([items, absent], ignore_index=True)
