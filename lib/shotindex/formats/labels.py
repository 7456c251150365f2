"""Label files: which concepts are present in, or absent from, which files, ranges and shots.

Labels come in three steps. `read_labels` needs only the source, `match_media` the files' paths,
and `place_labels` what ingest found out about the files.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from shotindex.arrays import Bools
from shotindex.boxes import BOX
from shotindex.formats import cells
from shotindex.formats.files import is_folder, list_folder
from shotindex.formats.headings import quoted
from shotindex.formats.label_boxes import PIXELS, SIZE, place_boxes, read_boxes
from shotindex.formats.label_folders import parquet_parts, read_concept_folders
from shotindex.formats.label_rules import RANGE, consistent
from shotindex.formats.label_tables import (
    check_columns,
    concept_columns,
    label_headings,
    one_row_each,
    without_our_own,
)
from shotindex.formats.label_times import (
    TIMECODES,
    place_timecodes,
    read_ranges,
    refuse_late_ranges,
)
from shotindex.formats.paths import KnownMedia
from shotindex.formats.presence import ABSENT, PRESENT, UNKNOWN, presence
from shotindex.formats.readers import Source, read_parquet, read_table, source_folder, source_name
from shotindex.formats.table import Table
from shotindex.formats.unused_columns import (
    refuse_lost_absences,
    refuse_lost_split,
    refuse_lost_times,
)
from shotindex.formats.unused_numbers import UNUSED, refuse_possible_ranges, unused_numbers
from shotindex.messages import say

PLACED = [
    *("media", "shot_id", "concept", "present", "withdrawn", "split"),
    *(*RANGE, *BOX, "author", "row"),
]
SPLITS = ("train", "test")


def read_labels(
    source: Source, columns: Mapping[str, str] | None = None, exclude: Sequence[str] = ()
) -> pd.DataFrame:
    """Read and check a label file, a folder per concept or a DataFrame, and say what was used.

    columns: the user's headings, each with one of our columns or "ignore".
    exclude: globs for the files to leave out of a folder.

    Returns the PLACED columns, null where not given; `row` is the place in the source. A row has
    either `media`, as written, or `shot_id`. `split` is null only if no row gives one. Further
    columns hold what only `place_labels` can settle: until then, such a row's times or box are
    null, and it is not checked against the others.
    """
    chosen = columns or {}
    headings = label_headings(chosen)
    if isinstance(source, pd.DataFrame) or not is_folder(source):
        return _from_table(read_table(source, headings), chosen)
    listing = list_folder(source, exclude)
    if parts := parquet_parts(listing):
        return _from_table(read_parquet(str(source), headings, parts), chosen)
    table, account = read_concept_folders(str(source), listing, chosen)
    labels = _parse(table)
    say(f"{table.name}: {account}")
    return _consistent_so_far(labels, table.name)


def match_media(
    labels: pd.DataFrame,
    known: Collection[str],
    source: Source,
    moved: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Replace each `media` by the known path or URI that it means, as `KnownMedia` finds it.

    Paths start at the source's folder, or for a DataFrame at the current one. Two spellings of
    one file may turn out to repeat or to contradict. moved: known paths by their earlier ones.
    """
    media = KnownMedia(known, source_folder(source), moved)
    table = Table(source_name(source), labels[["media"]].set_axis(labels["row"]))
    matched = table.parse("media", lambda text: media.find(text) if text else None)
    return _consistent_so_far(labels.assign(media=matched), table.name)


def place_labels(labels: pd.DataFrame, files: pd.DataFrame, name: str) -> pd.DataFrame:
    """Settle and check what depends on the files. Returns just the PLACED columns.

    labels: from `match_media`. files: by media, `status, duration_s, frame_rate, start_timecode,
    width, height`, any of which may be null for a file that was not read.
    """
    refuse_possible_ranges(labels, files, name)
    labels = place_timecodes(labels, files, name)
    refuse_late_ranges(labels, files, name)
    labels = place_boxes(labels, files, name)
    return consistent(labels[PLACED], name)


def _from_table(table: Table, chosen: Mapping[str, str]) -> pd.DataFrame:
    table = without_our_own(table, chosen)
    if concepts := concept_columns(table):
        table = one_row_each(table, concepts)
    check_columns(table, chosen)
    labels = _parse(table)

    whole = ~_filled(labels, ["shot_id", "start_s", *TIMECODES])
    refuse_lost_times(table.only(whole))
    if "present" not in table:
        refuse_lost_absences(table.only(~_filled(labels, [*BOX, *PIXELS])))
    if labels["split"].isna().all():
        refuse_lost_split(table)
    labels = labels.assign(**unused_numbers(table, whole))

    say(f"{table.name}: {_account(table, concepts, in_pixels=PIXELS[0] in labels)}")
    return _consistent_so_far(labels, table.name)


def _parse(table: Table) -> pd.DataFrame:
    shot_id = table.parse("shot_id", cells.optional_text)
    by_shot = pd.notna(shot_id)
    media = table.parse("media", cells.optional_text)
    media[by_shot] = None
    table.refuse(~by_shot & pd.isna(media), "there is no media or shot_id. Say what is labelled.")
    concept = table.parse("concept", cells.concept_name)
    answers = np.full(len(media), PRESENT)
    if "present" in table:
        answers = table.parse("present", presence, int)
    labels = pd.DataFrame(
        {
            "media": media,
            "shot_id": shot_id,
            "concept": concept,
            "present": answers == PRESENT,
            "withdrawn": answers == UNKNOWN,
            "split": table.parse("split", _split)
            if table.parse("split", bool, bool).any()
            else None,
            **read_ranges(table, by_shot),
            **read_boxes(table, answers == UNKNOWN),
            "author": table.parse("author", lambda text: " ".join(text.split()) or None),
            "row": table.cells.index.to_numpy(np.int64),
        }
    )
    table.refuse(
        _filled(labels, ["x0", "x0_px"]) & (answers == ABSENT),
        "an absent concept has a box. Clear the box, or write 1.",
    )
    return labels


def _account(table: Table, concepts: list[str], in_pixels: bool) -> str:
    """What was made of the table's columns."""
    if not in_pixels:
        table = table.dismiss([table.headings[each] for each in SIZE if each in table])
    sentences = [table.account()]
    if concepts:
        sentences.append(f"Used as concepts: {quoted(concepts)}.")
    if "present" not in table:
        sentences.append("Every row counts as present.")
    if in_pixels:
        sentences.append("Boxes are in pixels.")
    return " ".join(sentences)


def _consistent_so_far(labels: pd.DataFrame, name: str) -> pd.DataFrame:
    """`consistent`, for the rows that do not wait for `place_labels`."""
    unused = [column for column in labels if column.startswith(UNUSED)]
    waiting = _filled(labels, [*TIMECODES, *PIXELS, *unused])
    if not waiting.any():
        return consistent(labels, name)
    if waiting.all():
        return labels
    both = pd.concat([consistent(labels[~waiting], name), labels[waiting]])
    return both.sort_values("row", kind="stable", ignore_index=True)


def _filled(labels: pd.DataFrame, columns: list[str]) -> Bools:
    """The rows with a value in any of these columns, which need not exist."""
    return labels.filter(items=columns).notna().any(axis=1).to_numpy(bool)


def _split(text: str) -> str:
    word = cells.folded(text).removesuffix(".") or "train"
    if word not in SPLITS:
        raise ValueError("Write train or test.")
    return word
