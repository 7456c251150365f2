"""A memo of the last `run` on an index in a folder, so that the same run again needs no Spark.

It holds only while every file of every table is as that run left it. It may be deleted at any time.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shotindex.store.identity import digest
from shotindex.store.inbox import Inbox
from shotindex.store.location import Location
from shotindex.store.schemas import TABLES
from shotindex.store.snapshots import note_file


@dataclass(frozen=True)
class LastRun:
    request: str
    """A hash of all that the run was given."""
    figures: dict[str, Any]
    reminders: list[str]


def remember(folder: Path, run: LastRun) -> None:
    """It is for the writer, when it has made its last commit."""
    _memo_file(folder).write_text(json.dumps([_state(folder), asdict(run)]))


def recall(folder: Path, request: str) -> LastRun | None:
    """The last run, if it was given the same, and nothing has happened to the index since."""
    try:
        state, fields = json.loads(_memo_file(folder).read_text())
    except (OSError, ValueError):  # there is none, or a kill has cut it short
        return None
    if fields["request"] != request or state != _state(folder):
        return None
    is_unfinished = note_file(folder).exists()
    has_answers = bool(Inbox(Location.of(str(folder))).names())
    return None if is_unfinished or has_answers else LastRun(**fields)


def _memo_file(folder: Path) -> Path:
    return folder / "lease" / ".last-run"


def _state(folder: Path) -> str:
    """The data files count too, so that a run does not pass over damage."""
    files = []
    for table in TABLES.keys() - {"lease"}:
        for place, _, names in os.walk(folder / table):
            for name in names:
                try:
                    found = Path(place, name).stat()
                except FileNotFoundError:  # a writer is at work, which its note shows
                    continue
                files.append((place, name, found.st_size, found.st_mtime_ns))
    return digest(sorted(files))
