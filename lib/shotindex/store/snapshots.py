"""One state of all the tables, so that a reader needs no lock and sees no half-done work.

A writer notes every table's version before it starts, and takes the note away when it has ended.
While there is a note, readers use its versions. A writer that finds one settles the index first.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shotindex.errors import DamageError
from shotindex.store.location import files_at
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, Versions

_KEY = "shotindex.began"
_COMMIT = re.compile(r"(?:^|_delta_log/)(\d{20})\.json$")


def latest_versions(tables: Tables) -> Versions:
    names = [name for name in TABLES if name != "lease"]
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda name: _latest_version(tables, name), names)
    return {name: at for name, at in zip(names, found, strict=True) if at is not None}


def settled_versions(tables: Tables) -> tuple[Versions, bool]:
    """What a reader should see, and whether that leaves out the work of an unfinished command."""
    if before := read_note(tables):
        return before, True
    latest = latest_versions(tables)
    if meanwhile := read_note(tables):
        return meanwhile, True
    return latest, False


def read_note(tables: Tables) -> Versions | None:
    """None if the last writer finished. Empty if readers are to see what it has left."""
    if (file := _note_file(tables)) is None:
        text = tables.properties("lease").get(_KEY, "null")
    else:
        try:
            text = file.read_text()
        except (FileNotFoundError, NotADirectoryError):
            return None
    return json.loads(text or "{}")  # a power cut may leave an empty file


def write_note(tables: Tables, versions: Versions | None) -> None:
    if (file := _note_file(tables)) is None:
        tables.before_commit()
        tables.set_properties("lease", {_KEY: json.dumps(versions)})
    elif versions is None:
        file.unlink(missing_ok=True)
    else:
        draft = file.with_suffix(".part")
        draft.write_text(json.dumps(versions))
        draft.replace(file)


def note_file(folder: Path) -> Path:
    return folder / "lease" / ".began"


def _note_file(tables: Tables) -> Path | None:
    folder = tables.location.folder
    return note_file(folder) if folder and tables.location.has_file_locks else None


def _latest_version(tables: Tables, table: str) -> int | None:
    location = tables.location
    if location.in_catalog:
        if not tables.exists(table):
            return None
        history = tables.spark.sql(f"DESCRIBE HISTORY {location.reference(table)} LIMIT 1")
        return int(history.collect()[0].version)
    if location.folder:
        commits = sorted((location.folder / table).glob("_delta_log/*.json"))
        if commits and not commits[-1].stat().st_size:  # Delta would take it for no change
            raise DamageError(f"{commits[-1]} is empty")
        names = [path.name for path in commits]
    else:
        names = files_at(tables.spark, location.path(f"{table}/_delta_log"))
    return max((int(found[1]) for found in map(_COMMIT.search, names) if found), default=None)
