"""Changing labels after the fact: undo, restore and rename."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from shotindex.errors import InputError, unknown
from shotindex.formats.label_rules import refuse_respelling
from shotindex.formats.patterns import named_media
from shotindex.media.sources import exists
from shotindex.messages import counted, listed, say
from shotindex.stages import ledger
from shotindex.stages.label import source_id
from shotindex.stages.replacements import waiting_replacements
from shotindex.steps.label_log import Log
from shotindex.store.identity import READ, footage_prints
from shotindex.store.models import BY_CONCEPT
from shotindex.store.schemas import FLAG, LONG, TEXT, TIMESTAMP
from shotindex.store.tables import Tables

HISTORY = pa.schema(
    {"entry": LONG, "happened_at": TIMESTAMP, "author": TEXT, "action": TEXT, "about": TEXT}
    | {"rows": LONG, "undone": FLAG}
)


def undo(tables: Tables, what: int | str) -> list[str]:
    """Take back an entry, or all that a source gave. Returns removed files to be read again."""
    log = ledger.read_log(tables)
    entries = [_entry(log, what)] if isinstance(what, int) else _entries_of(log, what)
    log = ledger.add_events(tables, log, "undo", pd.DataFrame({"undoes": entries}))
    say(
        f"Undid entry {listed(list(map(str, entries)))}. "
        f"`shotindex undo {log.next_entry - 1}` brings that back."
    )
    removals = log.events[log.events["entry"].isin(entries) & log.events["action"].eq("remove")]
    removed = removals["media"][removals["fingerprint"].isna()].dropna()
    return [media for media in removed if exists(media)]


def restore(tables: Tables, patterns: Sequence[str]) -> None:
    """Put labels that were set aside on whatever is at their paths now, or at some of them."""
    log, files = ledger.read_log(tables), tables.fetch("files")
    prints = footage_prints(files[files["status"].isin(READ)])
    aside = tables.fetch("set_aside", "media", "fingerprint").dropna().drop_duplicates()
    last_paths = waiting_replacements(log)[["media", "fingerprint", "becomes"]]
    aside = aside.merge(last_paths, how="left")
    paths = aside["becomes"].where(aside["becomes"].notna(), aside["media"])
    wanted = named_media(patterns, files["media"]) if patterns else set(prints.index)
    events = aside.assign(becomes=paths.map(prints))[paths.isin(wanted)].dropna()
    if events.empty:
        raise InputError(
            "No label is set aside on a path that the index has read. The table `set_aside` lists "
            "them all; ingest their files first."
        )
    log = ledger.add_events(tables, log, "adopt", events)
    say(f"Restored the labels of {counted(len(events), 'file')}, as entry {log.next_entry - 1}.")


def rename(tables: Tables, old: str, new: str) -> None:
    log = ledger.read_log(tables)
    concepts = {*log.standing["concept"], *tables.fetch("models", "concept")["concept"]}
    concepts |= set(tables.fetch("names")["concept"])
    if old not in concepts:
        raise unknown("concept", old, concepts)
    if new in concepts:
        raise InputError(f"There is a concept {new!r} already. Choose another name, or remove it.")
    refuse_respelling(concepts - {old}, [new])
    log = ledger.add_events(tables, log, "rename", pd.DataFrame({"concept": [old], "becomes": new}))
    finish_renaming(tables, log)
    say(f"Renamed {old!r} to {new!r}. Label files that gave the old name may go on using it.")


def finish_renaming(tables: Tables, log: Log) -> None:
    """If the log ends with a rename, see that every table has the new name."""
    last = log.last_events.query("action == 'rename'")
    if len(last):
        for table in BY_CONCEPT:
            tables.relabel(table, "concept", last["concept"].iloc[0], last["becomes"].iloc[0])


def history(tables: Tables) -> pd.DataFrame:
    """A row for each entry of the log."""
    log = ledger.read_log(tables)
    given = log.judgments.assign(action="label", about=log.judgments["source"])
    given = given.rename(columns={"judged_at": "happened_at"})
    targets = log.events["undoes"].map("entry {:.0f}".format, na_action="ignore")
    about = log.events["concept"].where(log.events["concept"].notna(), log.events["media"])
    about = about.where(about.notna(), targets)
    columns = ["entry", "happened_at", "author", "action", "about"]
    parts = [given[columns], log.events.assign(about=about)[columns]]
    entries = pd.concat([each for each in parts if len(each)] or parts).groupby("entry")
    rows = entries.first().assign(rows=entries.size()).reset_index()
    return rows.assign(undone=rows["entry"].isin(log.undone))


def _entry(log: Log, entry: int) -> int:
    actions = set(log.events["action"][log.events["entry"] == entry])
    if not actions and entry not in set(log.judgments["entry"]):
        raise InputError(f"There is no entry {entry}. `shotindex history` lists them.")
    if entry in log.undone:
        raise InputError(f"Entry {entry} is undone already. `shotindex history` shows by which.")
    if "rename" in actions:
        raise InputError(f"Entry {entry} renamed a concept. Use `rename` to change it back.")
    return entry


def _entries_of(log: Log, source: str) -> list[int]:
    live = log.judgments[~log.judgments["entry"].isin(log.undone)]
    entries = live["entry"][live["source"] == source_id(source)]
    if entries.empty:
        raise unknown("source of labels", str(source_id(source)), live["source"].dropna().unique())
    return sorted(map(int, entries.unique()))
