"""Concepts that are asked for by name: a list with commas, a file, or Python's own containers."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from shotindex.errors import InputError
from shotindex.formats.cells import concept_name
from shotindex.formats.files import read_text
from shotindex.formats.label_rules import refuse_respelling

Names = str | Path | Sequence[str] | Mapping[str, str]
MOST_NAMES = 2000
_LONGEST = 1000  # characters of an entry
_FILE = re.compile(r"\.(txt|text|csv|tsv|list|md)$|^[./~]|://", re.IGNORECASE)
_HEADING = re.compile(r"(concept|name)s?\W*(description\W*)?", re.IGNORECASE)


def read_names(names: Names) -> dict[str, str]:
    """What each concept looks like. That is its name, unless it is given as `concept: more`."""
    if isinstance(names, Mapping):
        entries = [("names", str(name), str(text or "")) for name, text in names.items()]
    elif isinstance(names, Path) or (isinstance(names, str) and _is_file(names)):
        entries = list(_lines(names))
    else:
        listed = _cells(names, ",") if isinstance(names, str) else map(str, names)
        entries = [("names", *_name_and_text(each)) for each in listed if each.strip()]
    if not 0 < len(entries) <= MOST_NAMES:
        raise InputError(f"There are {len(entries):,} names. Give from 1 to {MOST_NAMES:,}.")
    described: dict[str, str] = {}
    for place, name, text in entries:
        concept = _concept(name, place)
        text = " ".join(text.split()) or concept
        if len(text) > _LONGEST:
            raise InputError(f"{place}: the description of {concept!r} is too long. Use a phrase.")
        if described.setdefault(concept, text) != text:
            raise InputError(f"{place}: {concept!r} is described in two ways. Keep one.")
    refuse_respelling([], described)
    return described


def _is_file(names: str) -> bool:
    return bool(_FILE.search(names)) or (len(names) < 255 and Path(names).is_file())


def _lines(file: str | Path) -> Iterable[tuple[str, str, str]]:
    """Each entry's place, name and description. A spreadsheet may have saved the file."""
    lines = [(at, line.strip(" \t,;")) for at, line in enumerate(read_text(file).split("\n"), 1)]
    lines = [(at, line) for at, line in lines if line.strip() and not line.startswith("#")]
    headings = [at for at, line in lines[:3] if _HEADING.fullmatch(line.replace('"', ""))]
    for at, line in lines:
        if at <= max(headings, default=0):
            continue
        place = f"{file}, line {at}"
        name, text = _name_and_text(": ".join(_cells(line, "\t")))
        if re.search("[,;]", name):
            raise InputError(
                f"{place}: {name[:50]!r} may be several concepts, or one and its description. "
                "Write one concept a line, as `bus` or as `bus: a red double-decker`."
            )
        yield place, name, text


def _cells(text: str, separator: str) -> list[str]:
    one_line = text.replace("\r", "").replace("\n", separator)
    try:
        cells = next(csv.reader([one_line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"The names cannot be read: {error}. Give a few words for each.") from None
    return [cell for cell in cells if cell.strip()]


def _name_and_text(entry: str) -> tuple[str, str]:
    name, _, text = entry.partition(":")
    return name, text


def _concept(name: str, place: str) -> str:
    try:
        if not name.strip():
            raise ValueError("Put a name before the colon.")
        return concept_name(name.strip())
    except ValueError as error:
        raise InputError(f"{place}: {name[:50]!r} will not do for a concept. {error}") from None
