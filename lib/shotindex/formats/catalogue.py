"""The user's own table about files: a row for each, with any columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.cells import as_text
from shotindex.formats.column_types import DateOrder, typed
from shotindex.formats.files import is_folder, list_folder
from shotindex.formats.headings import PLACE_COLUMNS, Headings, is_unnamed, option, quoted
from shotindex.formats.label_folders import parquet_parts
from shotindex.formats.paths import KnownMedia, NotIngestedError
from shotindex.formats.readers import Source, read_parquet, read_table, source_folder
from shotindex.formats.table import Table
from shotindex.messages import counted, say

_MEDIA = {"media": (*PLACE_COLUMNS["media"], "file_path", "full_path", "uri")}
_OURS = ("media", "fingerprint", "moved_from")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """files: the column `media`, as written. fields: the other columns, typed, row for row."""

    files: Table
    folder: str
    fields: pa.Table


def read_catalogue(
    source: Source, columns: Mapping[str, str] | None = None, dates: DateOrder | None = None
) -> Catalogue:
    """columns: the user's headings, each with "media" or "ignore"."""
    table = _table(source, Headings(_MEDIA, columns or {}))
    if "media" not in table:
        raise InputError(
            f"{table.name}: none of {quoted(table.all_headings())} is known to name the files. "
            f"Say which does, as in {option(next(iter(table.unused), 'Tape'), 'media')}."
        )
    others = table.others()
    others = replace(others, cells=others.cells.apply(_without_lists))
    kept = [each for each in others.cells if not is_unnamed(each) or others.sample(each)]
    if table.cells.empty or not kept:
        raise InputError(
            f"{table.name} says nothing about any file. Give it rows and more columns."
        )
    fields = {name: typed(others, heading, dates) for name, heading in _names(kept).items()}
    return Catalogue(table, source_folder(source), pa.table(fields))


def match_catalogue(
    catalogue: Catalogue, known: Collection[str], moved: Mapping[str, str]
) -> pa.Table:
    """`media` and the fields, for the rows that mean known files. moved: those by earlier paths."""
    files, finder = catalogue.files, KnownMedia(known, catalogue.folder, moved)
    unknown: list[str] = []

    def find(written: str) -> str | None:
        try:
            return finder.find(written, stems=True)
        except NotIngestedError as error:
            unknown.append(f"{written[:200]!r}. {error}")
            return None

    media = pd.Series(files.parse("media", find))
    if unknown:
        first = f"Row {files.cells.index[media.isna()][0]} has {unknown[0]}"
        if media.isna().all():
            raise InputError(f"{files.name} names no file of this index. {first}")
        rows = counted(media.isna().sum(), "row")
        say(f"Left out {rows} about files that the index does not have. {first}")
    is_new = ~catalogue.fields.to_pandas().assign(media=media).duplicated() & media.notna()
    files.refuse(
        (media.where(is_new).duplicated() & is_new).to_numpy(),
        "an earlier row says something else about the same file. Give each file one row.",
    )
    rows_with_media = catalogue.fields.add_column(0, "media", pa.array(media, pa.string()))
    return rows_with_media.filter(is_new.to_numpy())


def _table(source: Source, headings: Headings) -> Table:
    if isinstance(source, pd.DataFrame) or not is_folder(source):
        return read_table(source, headings)
    if parts := parquet_parts(list_folder(source)):
        return read_parquet(str(source), headings, parts)
    raise InputError(f"{source} is not a table. Give a CSV, Excel, Parquet or JSON file.")


def _without_lists(values: pd.Series) -> pd.Series:
    """JSON and Parquet may hold several values in a cell, such as keywords."""

    def flat(value: object) -> object:
        if isinstance(value, list | tuple | np.ndarray):
            return ", ".join(map(as_text, value))
        return str(value) if isinstance(value, dict) else value

    if values.dtype != object:
        return values
    return pd.Series([flat(each) for each in values], values.index, object)


def _names(headings: list[str]) -> dict[str, str]:
    """Each heading by its name in SQL: "Air date" is air_date."""
    names: dict[str, str] = {}
    for heading in headings:
        plain = unicodedata.normalize("NFKC", heading).lower()
        name = stem = re.sub(r"\W+", "_", plain).strip("_")[:100] or "column"
        number = 1
        while name in names or name in _OURS:
            number += 1
            name = f"{stem}_{number}"
        names[name] = heading
    return names
