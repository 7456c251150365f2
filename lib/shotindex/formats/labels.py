"""Label files: which concepts are present in, or absent from, which files, ranges and shots."""

import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from shotindex.arrays import Array, Bools
from shotindex.boxes import BOX
from shotindex.errors import InputError
from shotindex.formats import cells
from shotindex.formats.files import is_folder, list_folder
from shotindex.formats.label_rules import RANGE, consistent
from shotindex.formats.paths import NOT_MEDIA, KnownMedia
from shotindex.formats.readers import Source, read_parquet, read_table, source_name, suffix
from shotindex.formats.table import PLACE_COLUMNS, Table, heading_key

COLUMNS = {
    **PLACE_COLUMNS,
    "concept": (),
    "present": (),
    "split": (),
    "x0": ("xmin",),
    "y0": ("ymin",),
    "x1": ("xmax",),
    "y1": ("ymax",),
}
SPLITS = ("train", "test")
BOX_SLACK = 0.01

_OTHER_TIMES = "start|begin|(first|last|end)(frame|time)|(frame|time|timecode|timestamp|from|in)$"


def read_labels(source: Source) -> pd.DataFrame:
    """Read and check a label file, a folder per concept or a DataFrame.

    Returns the COLUMNS, null where not given, and `row`, the place in the source. A row has
    either `media`, as written, or `shot_id`. `split` is null only if no row gives one.
    """
    if not isinstance(source, pd.DataFrame) and is_folder(source):
        table = _read_folder(source)
    else:
        table = read_table(source, COLUMNS)
    _check_columns(table)
    shot_id = table.parse("shot_id", cells.optional_text)
    by_shot = pd.notna(shot_id)
    media = table.parse("media", cells.optional_text)
    media[by_shot] = None
    table.refuse(~by_shot & pd.isna(media), "there is no media or shot_id. Say what is labelled.")
    concept = table.parse("concept", cells.concept_name)
    boxes = _boxes(table)
    labels = {
        "media": media,
        "shot_id": shot_id,
        "concept": concept,
        "present": _presence(table, ~np.isnan(boxes[0])),
        "split": table.parse("split", _split) if table.parse("split", bool, bool).any() else None,
        **dict(zip(RANGE, _ranges(table, by_shot), strict=True)),
        **dict(zip(BOX, boxes, strict=True)),
        "row": table.cells.index.to_numpy(np.int64),
    }
    return consistent(pd.DataFrame(labels), table.name)


def match_media(
    labels: pd.DataFrame,
    known: Collection[str],
    source: Source,
    moved: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Replace each `media` by the known path or URI that it means.

    That is a path from the source's folder (the current one, for a DataFrame), or else the end of
    exactly one known path. Two spellings of one file may turn out to repeat or to contradict.
    moved: known paths by their earlier ones.
    """
    if isinstance(source, pd.DataFrame):
        folder = "."
    else:
        folder = str(source) if is_folder(source) else posixpath.dirname(source)
    media = KnownMedia(known, folder, moved)
    table = Table(source_name(source), labels[["media"]].set_axis(labels["row"]))
    matched = table.parse("media", lambda text: media.find(text) if text else None)
    return consistent(labels.assign(media=matched), table.name)


def _read_folder(folder: str | Path) -> Table:
    """CONCEPT/FILE or SPLIT/CONCEPT/FILE, at any depth; or the parts of one Parquet table."""
    names = list_folder(folder)
    if parts := [name for name in names if suffix(name) == ".parquet" and "/" not in name]:
        return read_parquet(str(folder), COLUMNS, parts)
    paths = [name.split("/") for name in names if "/" in name and suffix(name) not in NOT_MEDIA]
    if not paths:
        raise InputError(
            f"{folder} has no folders of media. Give a label file, or a folder that holds a "
            "folder of examples for each concept."
        )
    rows = {"media": ["/".join(path) for path in paths], "concept": [path[0] for path in paths]}
    if all(len(path) > 2 for path in paths) and set(SPLITS) <= set(rows["concept"]):
        rows |= {"split": rows["concept"], "concept": [path[1] for path in paths]}
    return Table(str(folder), pd.DataFrame(rows, range(1, len(paths) + 1)).assign(present="1"))


def _check_columns(table: Table) -> None:
    """Refuse a missing column, and an ignored one whose loss would change what the labels say."""
    table.check_spelling(COLUMNS)
    times = [each for each in table.ignored if re.match(_OTHER_TIMES, heading_key(each))]
    if times and "start_s" not in table and "shot_id" not in table:
        raise InputError(
            f"{table.name}: the column {times[0]!r:.80} is not known. Give ranges in seconds, as "
            "start_s and end_s; or remove it to label whole files."
        )
    for choices in (("media", "shot_id"), ("concept",), ("present", "x0")):
        if not any(column in table for column in choices):
            found = ", ".join([*table.cells, *table.ignored])[:200] or "none"
            raise InputError(
                f"{table.name} has no {choices[0]} column. It needs media (or shot_id), concept "
                f"and present; its columns are: {found}."
            )
    if table.cells.empty:
        raise InputError(f"{table.name} has no labels. Add a row for each, under the header.")


def _presence(table: Table, boxed: Bools) -> Bools:
    if "present" not in table:
        table.refuse(~boxed, "there is no box. Give one, or add a column named present.")
        return boxed
    present = table.parse("present", _present, bool)
    table.refuse(boxed & ~present, "an absent concept has a box. Clear the box, or write 1.")
    return present


def _ranges(table: Table, by_shot: Bools) -> Array:
    """(2, rows), NaN where a row has no range, or needs none because it names a shot."""
    start, end = (np.where(by_shot, np.nan, table.numbers(each, cells.seconds)) for each in RANGE)
    table.refuse(
        np.isnan(start) != np.isnan(end),
        "only one of start_s and end_s is given. Give both, or neither for the whole file.",
    )
    table.refuse(end <= start, "end_s is not after start_s. Correct the range.")
    return np.stack([start, end])


def _boxes(table: Table) -> Array:
    """(4, rows), NaN where a row has no box."""
    boxes = np.stack([table.numbers(column, _fraction) for column in BOX])
    missing = np.isnan(boxes)
    table.refuse(
        missing.any(axis=0) & ~missing.all(axis=0),
        "the box is incomplete. Give all of x0, y0, x1 and y1, or none.",
    )
    table.refuse(
        (boxes[2] <= boxes[0]) | (boxes[3] <= boxes[1]),
        "the box has no area. x0, y0 is its top left corner and x1, y1 its bottom right.",
    )
    return boxes


def _present(text: str) -> bool:
    word = re.sub(r"[.,]0*$", "", cells.folded(text))
    if word in ("1", "true", "yes", "y", "present"):
        return True
    if word in ("0", "false", "no", "n", "absent"):
        return False
    raise ValueError(
        "Write 1 if the concept is shown or 0 if it is not; delete the row if nobody judged it."
    )


def _split(text: str) -> str:
    word = cells.folded(text).removesuffix(".") or "train"
    if word not in SPLITS:
        raise ValueError("Write train or test.")
    return word


def _fraction(text: str) -> float:
    value = cells.number(text)
    if value < -BOX_SLACK or value > 1 + BOX_SLACK:
        raise ValueError("Write a fraction from 0 to 1: divide pixels by the width or height.")
    return 0.0 if value < 0 else 1.0 if value > 1 else value
