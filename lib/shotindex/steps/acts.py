"""People's single acts in the app, gathered into entries of the log."""

import math
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from shotindex.boxes import BOX
from shotindex.formats.label_rules import RANGE
from shotindex.store.inbox import SOURCE, Act
from shotindex.store.schemas import TABLES


def as_judgments(acts: Sequence[Act], first_entry: int) -> pd.DataFrame:
    """Rows of `judgments`, which have the effect of the acts one after another."""
    rows = [
        act.model_dump()
        | dict(zip(BOX, box, strict=False))
        | {"entry": first_entry + entry, "source": SOURCE, "from_folder": False}
        | {"present": bool(act.present), "withdrawn": act.present is None, "shot_id": None}
        for act, entry in zip(acts, _entries(acts), strict=True)
        for box in act.boxes or [()]
    ]
    table = pd.DataFrame(rows, columns=list(TABLES["judgments"].columns))
    return table.astype(dict.fromkeys([*RANGE, *BOX], float))


def _entries(acts: Sequence[Act]) -> list[int]:
    """An entry is one person's work on one concept, so that `undo` can take that back.

    An act that may correct an earlier one must be in a later entry than it.
    """
    open_entries: dict[tuple[str, str], int] = {}
    earlier: dict[tuple[str, str], list[tuple[float, float, int]]] = defaultdict(list)
    entries, count = [], 0
    for act in acts:
        start, end = act.start_s or 0.0, math.inf if act.end_s is None else act.end_s
        on_footage = earlier[act.fingerprint, act.concept]
        touched = [entry for first, last, entry in on_footage if first < end and start < last]
        if open_entries.get((act.author, act.concept), -1) <= max(touched, default=-1):
            open_entries[act.author, act.concept] = count
            count += 1
        entries.append(open_entries[act.author, act.concept])
        on_footage.append((start, end, entries[-1]))
    return entries
