"""Today's labels, worked out from the log of judgments and events, and from the index's files.

A judgment belongs to the footage that was judged. It lies at the path where it was given while
that footage is there, and otherwise at any path that has it. With none, it is set aside.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shotindex.arrays import Bools
from shotindex.boxes import BOX
from shotindex.formats.label_rules import RANGE, merge_labels, on_their_files, stacked

UPGRADE_ENTRY = 0
"""The entry of labels that are older than the log, whose sources are not known."""


@dataclass(frozen=True, eq=False)
class Footage:
    """What the index holds today.

    prints: as `footage_prints` gives them. shots: the `media, start_s, end_s` by `shot_id` of the
    shots that are labelled by id, with null times for one that is its whole file.
    """

    prints: pd.Series
    shots: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Log:
    judgments: pd.DataFrame
    events: pd.DataFrame

    @property
    def last_events(self) -> pd.DataFrame:
        return self.events[self.events["entry"] == self.next_entry - 1]

    @property
    def next_entry(self) -> int:
        entries = np.concatenate([self.judgments["entry"], self.events["entry"]])
        return int(entries.max(initial=UPGRADE_ENTRY)) + 1

    @cached_property
    def undone(self) -> set[int]:
        """An undo that was itself undone has no effect, so the latest are followed first."""
        undone: set[int] = set()
        undos = self.events[self.events["action"] == "undo"].sort_values("entry", ascending=False)
        for entry, target in zip(undos["entry"], undos["undoes"], strict=True):
            if entry not in undone:
                undone.add(int(target))
        return undone

    @cached_property
    def live_events(self) -> pd.DataFrame:
        return self.events[~self.events["entry"].isin(self.undone)].sort_values("entry")

    @cached_property
    def standing(self) -> pd.DataFrame:
        """The judgments that still count, under today's concepts and fingerprints.

        `given_media`, `given_shot` and `given_concept` keep what each said at the time.
        """
        rows = self.judgments[~self.judgments["entry"].isin(self.undone)].reset_index(drop=True)
        rows = rows.assign(
            given_media=rows["media"], given_shot=rows["shot_id"], given_concept=rows["concept"]
        )
        for (entry, action), events in self.live_events.groupby(["entry", "action"]):
            earlier = rows["entry"] < entry
            of_concept = earlier & rows["concept"].isin(events["concept"].dropna())
            if action == "rename":
                rows.loc[of_concept, "concept"] = events["becomes"].iloc[0]
            elif action == "remove":
                of_file = earlier & _on_footage_of(rows, events).notna()
                rows = rows[~of_concept & ~of_file].copy()
            elif action == "adopt":
                event = _on_footage_of(rows[earlier], events).dropna()
                rows.loc[event.index, "fingerprint"] = events["becomes"].loc[event].to_numpy()
        return rows


def at_home(judgments: pd.DataFrame, footage: Footage) -> pd.DataFrame:
    """Standing judgments with today's `media`, and `aside` where no file has their footage.

    A judgment on a shot that is no longer there becomes one on the same times.
    """
    prints, wanted = footage.prints, judgments["fingerprint"]
    first_path = pd.Series(prints.index, prints).sort_values().groupby(level=0).first()
    given = judgments["given_media"]
    in_place = given.isin(prints.index) & (wanted.isna() | given.map(prints).eq(wanted))
    home = given.where(in_place, wanted.map(first_path).astype(object))

    shots_print = judgments["shot_id"].map(footage.shots["media"]).map(prints)
    shot_stands = shots_print.notna() & (wanted.isna() | shots_print.eq(wanted))
    aside = home.isna() & ~shot_stands
    rows = judgments.assign(
        media=home.where(home.notna(), given),
        shot_id=judgments["shot_id"].where(shot_stands, None),
        aside=aside,
    )
    rows = on_their_files(rows, footage.shots)
    rows["shot_id"] = rows["shot_id"].where(rows["media"].notna(), judgments["shot_id"])
    return rows


def replay(judgments: pd.DataFrame) -> pd.DataFrame:
    """The labels that are left when each entry corrects the earlier ones.

    Labels of one file and concept do not affect those of another. So the first entry of every such
    subject is merged at once, then the second of those that have one, and so on.
    """
    subject = judgments.groupby(["media", "concept"], dropna=False).ngroup()
    turn = judgments["entry"].groupby(subject).rank(method="dense")
    rows = judgments.assign(last_turn=turn.groupby(subject).transform("max"))
    finished, open_labels = rows[:0], rows[:0]
    for number, new in rows.groupby(turn):
        merged, _ = merge_labels(open_labels, new)
        done = merged["last_turn"] == number
        if done.any():
            finished = stacked(finished, merged[done])
        open_labels = merged[~done]
    return finished.drop(columns="last_turn")


def under_new_names(labels: pd.DataFrame, remembered: pd.DataFrame) -> pd.DataFrame:
    """A source goes on using the name that a concept had before `rename`."""
    names = remembered.sort_values("entry").drop_duplicates("given_concept", keep="last")
    renamed = labels["concept"].map(names.set_index("given_concept")["concept"])
    concept = renamed.astype(object).where(renamed.notna(), labels["concept"])
    return labels.assign(concept=concept, given_concept=labels["concept"])


def said_before(labels: pd.DataFrame, remembered: pd.DataFrame) -> Bools:
    """Which of a source's rows are of labels that are just as it last gave them.

    remembered: its standing judgments, `at_home`. A file may be named as it was then or as it is.
    """
    now = _statements(labels, labels["media"], labels["shot_id"])
    same = np.zeros(len(labels), bool)
    for media, shot_id in (
        (remembered["given_media"], remembered["given_shot"]),
        (remembered["media"], remembered["shot_id"]),
    ):
        then = _statements(remembered, media, shot_id).sort_values("entry")
        same |= now["says"].isin(then.drop_duplicates("item", keep="last")["says"]).to_numpy()
    return same


def _statements(rows: pd.DataFrame, media: pd.Series, shot_id: pd.Series) -> pd.DataFrame:
    """For each row, hashes of its `item` and concept, and of all that its entry `says` of those."""
    on_file = shot_id.isna()
    item = rows[RANGE].astype(float).where(on_file)
    item = item.assign(media=media.where(on_file), shot_id=shot_id, concept=rows["concept"])
    verdict = (
        rows[BOX]
        .astype(np.float32)
        .assign(present=rows["present"], withdrawn=rows["withdrawn"], test=rows["split"].eq("test"))
    )
    hashes = pd.DataFrame({"item": _hashed(item), "entry": rows["entry"]})
    row_says = _hashed(verdict.assign(item=hashes["item"]))
    return hashes.assign(says=row_says.groupby([hashes["item"], hashes["entry"]]).transform("sum"))


def _hashed(rows: pd.DataFrame) -> pd.Series:
    texts = {name: "" for name in ("media", "shot_id") if name in rows}
    filled = rows.astype(dict.fromkeys(texts, "string")).fillna(texts).fillna(-1)
    return pd.util.hash_pandas_object(filled, index=False)


def _on_footage_of(rows: pd.DataFrame, events: pd.DataFrame) -> pd.Series:
    """For each row, the index of the event that names its path and fingerprint, or else null."""
    events = events[events["media"].notna()].drop_duplicates(["media", "fingerprint"])
    named = rows["given_media"].isin(events["media"])
    keys = {"given_media": events["media"], "fingerprint": events["fingerprint"].astype("string")}
    found = rows.loc[named, list(keys)].astype({"fingerprint": "string"})
    found = found.merge(pd.DataFrame(keys).assign(event=events.index), how="left")
    return pd.Series(found["event"].to_numpy(), rows.index[named]).reindex(rows.index)
