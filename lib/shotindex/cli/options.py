"""The options that commands share, and what their values mean."""

import logging
import os
import sys
import tomllib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Exit, Option

from shotindex.errors import InputError
from shotindex.runtime import resident

if TYPE_CHECKING:
    from shotindex.index import Index

Location = Annotated[
    str, Option("--index", envvar="SHOTINDEX_INDEX", help="A folder, a URI or catalog.schema.")
]
Media = Annotated[list[str], Argument(help="Files, folders, globs, URIs, or a table of pictures.")]
Model = Annotated[str | None, Option(help="The model's name, if not the current one.")]
Preset = Annotated[
    str | None,
    Option(
        help="deep (the default), classic, attention, weight, baseline, granular or a TOML file."
    ),
]
Concepts = Annotated[str | None, Option(help="Only these concepts, separated by commas.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")
]
Shots = Annotated[str | None, Option(help="Your own shot list, or a folder of them.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="HEADING=NAME", help="Say what a column is, or HEADING=ignore."),
]
Exclude = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Leave out files and folders that match.")
]
Depth = Annotated[int | None, Option(help="Look only at each concept's best N shots.", metavar="N")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[Literal["table", "csv", "json"], Option(help="How to print the rows.")]
HERE = "index"
TYPED, IN_RESIDENT = "typed", "in the resident"
"""Where a command comes from, unless a program has called `main` with it."""


def prepare_for_spark() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are for Spark's workers
    logging.getLogger().addHandler(logging.NullHandler())  # py4j logs each error that it raises


def open_index(location: str, read_only: bool = False) -> "Index":
    prepare_for_spark()
    from shotindex import Index

    return Index(None, location, read_only=read_only)


def open_to_read(
    context: Context, location: str, write: Callable[[], None] | None = None
) -> "Index":
    """As `open_index`, unless the resident runs the whole command, which then ends here."""
    if context.obj == TYPED:
        code = resident.hand_over(sys.argv[1:], location, ["-m", "shotindex.cli.resident"], write)
        if code is not None:
            raise Exit(code)
    return open_index(location, read_only=context.obj == IN_RESIDENT)


def print_frame(rows: Any, form: str) -> None:
    from shotindex.query.sql import chunks
    from shotindex.report.printing import print_rows

    print_rows(chunks(rows), form)


def split_names(text: str | None) -> list[str] | None:
    """Split at commas. A name that holds one goes in double quotes, as in CSV."""
    import csv

    if text is None:
        return None
    names = [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]
    if not any(names):
        raise InputError("--concepts names no concept.")
    return [name for name in names if name]


def column_meanings(pairs: Sequence[str] | None) -> dict[str, str]:
    columns = {}
    for pair in pairs or ():
        heading, equals, name = pair.rpartition("=")
        if not equals:
            raise InputError(f"--column {pair}: write it as HEADING=NAME, or HEADING=ignore.")
        columns[heading.strip()] = name.strip()
    return columns


def setting_values(changes: Sequence[str] | None) -> dict[str, Any]:
    """Values are read as TOML. Plain words need no quotes."""
    settings = {}
    for change in changes or ():
        key, equals, value = (part.strip() for part in change.partition("="))
        if not equals:
            raise InputError(f"--set {change}: write it as KEY=VALUE.")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return settings
