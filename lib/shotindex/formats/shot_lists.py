"""The user's own shot boundaries: tables in seconds or frames, PySceneDetect's, TRECVID's."""

import math
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from shotindex.arrays import Array
from shotindex.errors import InputError
from shotindex.formats import cells
from shotindex.formats.files import is_folder, list_folder, read_text
from shotindex.formats.paths import NOT_MEDIA, KnownMedia
from shotindex.formats.readers import READERS, read_delimited, suffix
from shotindex.formats.table import PLACE_COLUMNS, Table
from shotindex.media.records import ListedShot

COLUMNS = {
    **PLACE_COLUMNS,
    "start": (),  # to tell when the heading does not give the unit
    "first_frame": ("start_frame",),
    "last_frame": (),
    "end_frame": (),
    "length_frames": (),
    "scene_number": (),
}
LIST_SUFFIXES = {".csv", ".tsv", ".txt", ".msb", *READERS}
ROUNDING_S = 0.002

_FRAME_PAIR = re.compile(r'\s*"?(\d[\d.Ee+]*)"?[\s,;]+"?(\d[\d.Ee+]*)"?[\s,;]*')
_GROUPED_FRAMES = re.compile(r"[1-9]\d{0,2}(,\d{3}|\.(?!000)\d{3})")


def read_shot_list(source: str | Path, known: Collection[str]) -> dict[str, list[ListedShot]]:
    """The listed shots of each known file that has any, in order of time.

    `source` is one list, or a folder of lists named after their videos. Lists in a folder whose
    videos are not known are passed over, so that a collection's lists serve any part of it.
    """
    videos = [path for path in known if suffix(path) not in NOT_MEDIA | LIST_SUFFIXES]
    lists = _lists_in(str(source), videos) if is_folder(source) else _one_list(str(source), videos)
    found: dict[str, _List] = {}
    for each in lists:
        if (other := found.setdefault(each.media, each)) is not each:
            raise InputError(f"{other.name} and {each.name} both list {each.media}. Remove one.")
    _check_ids(found.values())
    return {media: each.shots for media, each in found.items()}


@dataclass(frozen=True)
class _List:
    """One video's shots, and the file and rows that they came from."""

    name: str
    media: str
    shots: list[ListedShot]
    rows: list[int]


def _one_list(name: str, videos: list[str]) -> Iterator[_List]:
    known = KnownMedia(videos, posixpath.dirname(name))
    table = _read(name)
    if "media" in table:
        return _by_video(table, table.parse("media", known.find))
    video = videos[0] if len(videos) == 1 else _namesake(name, posixpath.basename(name), known)
    if video is None:
        raise InputError(
            f"{name} does not say which video it is for. Add a media column, name the list after "
            "its video, or ingest that video alone."
        )
    return _by_video(table, np.full(len(table.cells), video, object))


def _lists_in(folder: str, videos: list[str]) -> Iterator[_List]:
    known = KnownMedia(videos, folder)
    names = [name for name in list_folder(folder) if suffix(name) in LIST_SUFFIXES]
    namesakes = {name: _namesake(f"{folder}/{name}", name, known) for name in names}
    if not any(namesakes.values()):
        raise InputError(
            f"{folder} has no shot list that is named after one of the videos. For news.mp4, "
            "name it news.csv, news-Scenes.csv or news.msb."
        )
    for name, video in namesakes.items():
        if video:
            table = _read(f"{folder}/{name}")
            yield from _by_video(table, np.full(len(table.cells), video, object))


def _namesake(name: str, path: str, known: KnownMedia) -> str | None:
    """The video that a list is named after, by as much of the list's path as it takes."""
    whole = posixpath.splitext(path)[0]
    for stem in (whole, whole.removesuffix("-Scenes")):
        for written in (stem, posixpath.basename(stem)):
            found = known.candidates(written) or known.with_stem(written)
            if len(found) > 1:
                raise InputError(
                    f"{name} could be for {found[0]!r} or {found[1]!r}. Put the video's extension "
                    "in the list's name, or the list in a subfolder named like the video's."
                )
            if found:
                return found[0]
    return None


def _read(name: str) -> Table:
    if reader := READERS.get(suffix(name)):
        table = reader(name, COLUMNS)
    else:
        text = read_text(name)
        headless = _FRAME_PAIR.fullmatch(text.lstrip().partition("\n")[0])
        if headless or suffix(name) == ".msb":
            table = _master_shots(name, text)
        else:
            table = read_delimited(name, text, COLUMNS)
    table.check_spelling(["media", "end_s", "last_frame"])
    if table.cells.empty:
        raise InputError(f"{name} lists no shots. Add a row for each.")
    return table


def _master_shots(name: str, text: str) -> Table:
    """TRECVID's pairs of first and last frames, under at most two header lines."""
    rows: dict[int, tuple[object, ...]] = {}
    for row, line in enumerate(text.split("\n"), 1):
        if pair := _FRAME_PAIR.fullmatch(line):
            rows[row] = (*pair.groups(), len(rows) + 1)
        elif line.strip(" \t,;") and (rows or row > 2):
            raise InputError(
                f"{name}, row {row}: found {line[:80]!r}. A master shot list has a shot's first "
                "and last frame on each line; any other list needs a header."
            )
    columns = ["first_frame", "last_frame", "master_number"]
    return Table(name, pd.DataFrame(list(rows.values()), list(rows), columns))


def _by_video(table: Table, media: Array) -> Iterator[_List]:
    start, end, in_frames = _bounds(table)
    table.refuse(np.isnan(start), "the shot has no start. Give one, or delete the row.")
    ids = table.parse("shot_id", cells.optional_text)
    if "master_number" in table:
        ids = _master_ids(table, media[0])
    shots = pd.DataFrame({"media": media, "start": start, "end": end, "id": ids}, table.cells.index)
    shots = shots.drop_duplicates().sort_values(["media", "start"], kind="stable")
    following = shots.groupby("media")["start"].shift(-1)
    shots["end"] = shots["end"].fillna(following)
    empty = table.cells.index.isin(shots.index[shots["end"] <= shots["start"]])
    table.refuse(empty, "the shot does not end after it starts. Correct it, or delete the row.")
    for at in np.flatnonzero(shots["end"] > following + ROUNDING_S)[:1]:
        raise InputError(
            f"{table.name}, rows {shots.index[at]} and {shots.index[at + 1]}: the shots overlap. "
            "End each shot before the next begins."
        )
    shots["end"] = np.fmin(shots["end"], following)
    listed = [
        ListedShot(start, None if math.isnan(end) else end, in_frames, shot_id)
        for start, end, shot_id in zip(shots["start"], shots["end"], shots["id"], strict=True)
    ]
    for video, places in shots.groupby("media").indices.items():
        mine = slice(places[0], places[-1] + 1)
        yield _List(table.name, video, listed[mine], shots.index[mine].tolist())


def _bounds(table: Table) -> tuple[Array, Array, bool]:
    """Each shot's start, its exclusive end or NaN, and whether these are frames."""
    if all(column in table for column in ("scene_number", "end_frame", "length_frames")):
        # PySceneDetect's start frames count from 0 or 1, by version. Its ends and lengths agree.
        end = table.parse("end_frame", _frame, float)
        start = end - table.parse("length_frames", _frame, float)
        table.refuse(start < 0, "the scene is longer than its end frame allows.")
        return start, end, True
    last = "last_frame" if "last_frame" in table else "end_frame"
    if "first_frame" in table and (last in table or "start_s" not in table):
        start, end = table.parse("first_frame", _frame, float), table.parse(last, _frame, float)
        # An end_frame is in its shot, unless the list shows otherwise by starting the next there.
        beyond = last == "end_frame" and (start[1:] == end[:-1]).any()
        return start, end if beyond else end + 1, True
    if "start" in table and table.parse("start", str.isdecimal, bool).all():
        raise InputError(
            f"{table.name}: start could be in seconds or frames. Head the columns start_s and "
            "end_s, or first_frame and last_frame."
        )
    if "start_s" in table:
        return table.numbers("start_s", cells.seconds), table.numbers("end_s", cells.seconds), False
    raise InputError(
        f"{table.name} has no column for the shots' starts. Head the columns start_s and end_s "
        "for seconds, or first_frame and last_frame for frames."
    )


def _frame(text: str) -> float:
    value = cells.number(re.sub("[,.]", "", text) if _GROUPED_FRAMES.fullmatch(text) else text)
    if value < 0 or value > 1e10 or value % 1 > 0:
        raise ValueError("Write a whole number of frames, counting from 0.")
    return value


def _master_ids(table: Table, video: str) -> Array:
    number = PurePosixPath(table.name).stem
    prefix = f"shot{number if number.isdecimal() else PurePosixPath(video).stem}_"
    return table.parse("master_number", lambda shot: prefix + shot)


def _check_ids(lists: Collection[_List]) -> None:
    seen: dict[str, tuple[str, int]] = {}
    for each in lists:
        for shot, row in zip(each.shots, each.rows, strict=True):
            place = (each.name, row)
            if shot.shot_id and (first := seen.setdefault(shot.shot_id, place)) != place:
                raise InputError(
                    f"{each.name}, row {row}: the shot id {shot.shot_id!r} is also in {first[0]}, "
                    f"row {first[1]}. Give every shot its own id, or remove the shot_id column."
                )
