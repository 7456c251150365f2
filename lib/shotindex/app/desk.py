"""Taking people's judgments, and taking them back. Each is in the inbox before it is confirmed."""

import threading
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd

from shotindex.app.labels import Labels, Published, after_acts
from shotindex.arguments import check_concept
from shotindex.boxes import BOX
from shotindex.detectors.covering import label_ranges
from shotindex.formats.cells import folded
from shotindex.formats.label_rules import RANGE
from shotindex.store.inbox import Act, Inbox

_UNDOABLE = 2000


class Desk:
    def __init__(self, inbox: Inbox) -> None:
        self.inbox = inbox
        self._lock = threading.Lock()
        self._acts: dict[str, Act] = {}
        """By name: those that the published labels may lack."""
        self._labels: dict[str, Labels] = {}
        self._before: dict[str, tuple[pd.DataFrame, Sequence[Act]]] = {}
        """By act: the published labels of its file and concept, and the acts on them before it."""
        self._last = datetime.now(UTC)

    @property
    def waiting(self) -> list[Act]:
        """Oldest first."""
        with self._lock:
            return [self._acts[name] for name in sorted(self._acts)]

    def follow(self, known: Iterable[Act], listed: Sequence[str]) -> None:
        """Forget the acts that are published, and learn of those that another server took.

        known, listed: `waiting` and then the inbox's names, from before the tables were read.
        """
        others = self.inbox.read([name for name in listed if name not in self._acts])
        with self._lock:
            self._acts |= {act.name: act for act in others}
            for name in {act.name for act in known} - set(listed):
                del self._acts[name]

    def concepts(self, published: Published) -> set[str]:
        return published.concepts | {act.concept for act in self.waiting}

    def labels(self, published: Published, concept: str) -> Labels:
        """The same object for as long as nothing changes."""
        acts, kept = self._acts_on(concept), self._labels.get(concept)
        if any(each.published is not published for each in list(self._labels.values())):
            self._labels, kept = {}, None  # or they would keep an earlier index in memory
        if kept is None or kept.acts != acts:
            kept = self._labels[concept] = Labels(published, concept, acts)
        return kept

    def give(self, published: Published, **fields: Any) -> Act:
        """fields: those of an `Act`, but for its time."""
        with self._lock:
            self._last = judged_at = max(datetime.now(UTC), self._last + timedelta(microseconds=1))
        act = Act(**fields, judged_at=judged_at)
        old = published.of(act.concept)
        before = old[old["media"] == act.media], self._acts_on(act.concept, act.media)
        self.inbox.put(act)
        with self._lock:
            self._acts[act.name], self._before[act.name] = act, before
            if len(self._before) > _UNDOABLE:
                del self._before[next(iter(self._before))]
        return act

    def undo(self, published: Published, name: str, **fields: Any) -> None:
        """Withdraw the label that an act gave, and give again those that it may have overruled.

        After a restart, it is no longer known what those were.
        """
        before = self._before.get(name)
        act = self.give(published, **fields | {"present": None, "boxes": ()})
        if before is None:
            return
        rows = after_acts(*before)
        starts, ends = label_ranges(rows)
        touched = rows[(starts < (act.end_s or float("inf"))) & ((act.start_s or 0) < ends)]
        for _, label in touched.fillna(dict.fromkeys(RANGE, -1)).groupby(RANGE):
            self.give(published, **fields | _given_again(label))

    def _acts_on(self, concept: str, media: str | None = None) -> tuple[Act, ...]:
        on_concept = (act for act in self.waiting if act.concept == concept)
        return tuple(act for act in on_concept if media in (None, act.media))


def spelt_as_known(name: str, known: Iterable[str]) -> str:
    """A typed name means the concept that differs from it only in case or spacing, if any."""
    name = check_concept(name)
    return next((each for each in sorted(known) if folded(each) == folded(name)), name)


def _given_again(label: pd.DataFrame) -> dict[str, Any]:
    """label: its rows, with -1 for null times."""
    first = label.iloc[0]
    return {
        **{name: None if first[name] < 0 else first[name] for name in RANGE},
        "present": bool(first["present"]),
        "split": first["split"],
        "boxes": label[BOX].dropna().to_numpy().tolist(),
        **({"author": first["author"]} if pd.notna(first["author"]) else {}),
    }
