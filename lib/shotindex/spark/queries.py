"""Users' SQL, and getting its results out."""

import re
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from shotindex.errors import InputError, unknown
from shotindex.spark.schemas import TABLES
from shotindex.spark.session import configured
from shotindex.spark.tables import Tables, literal
from shotindex.spark.transfer import stream

_HISTORY = re.compile(
    rf"(?<![\w.`/])({'|'.join(TABLES)})(?=\s+(?:FOR\s+)?(?:VERSION|TIMESTAMP)\s+AS\s+OF\b)"
    rf"|(?<=DESCRIBE HISTORY )({'|'.join(TABLES)})\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"`(\w+)` cannot be found")
_PARAMETER = re.compile(  # quoted text and comments are matched only to pass over them
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|(?<!:):(?P<name>\w+)""", re.S
)


def sql(tables: Tables, query: str, args: dict[str, Any] | None) -> DataFrame:
    """Run a query in which tables go by their plain names, in time travel too."""
    register(tables, [name for name in TABLES if re.search(rf"\b{name}\b", query, re.IGNORECASE)])
    query = _HISTORY.sub(lambda match: tables.location.reference(match[0].lower()), query)
    try:
        result = tables.spark.sql(_with_values(query, args or {}))
        _ = result.schema  # Spark Connect analyses a query only when asked
    except AnalysisException as error:
        if error.getCondition() == "TABLE_OR_VIEW_NOT_FOUND" and (name := _NAME.search(str(error))):
            raise unknown("table", name[1], TABLES) from error
        if "direct query on files: delta" in str(error):  # Spark hides the reason behind this
            raise InputError(
                "There is no such table or version. Time travel takes a number or a quoted date "
                "that DESCRIBE HISTORY covers."
            ) from error
        raise InputError(
            str(error).split(";\n")[0].split("\n\nJVM stacktrace")[0].strip()
        ) from error
    return result


def _with_values(query: str, args: dict[str, Any]) -> str:
    """Fill in :parameters. Delta's parser drops the ones that are handed to Spark 4.2."""

    def fill(match: re.Match[str]) -> str:
        if match["name"] not in args:
            return match[0]
        if isinstance(value := args[match["name"]], str):
            return literal(value)
        if not isinstance(value, Real):
            raise InputError(f"The parameter {match[0]} is {value!r}. Give a text or a number.")
        return f"({value})"

    return _PARAMETER.sub(fill, query)


def register(tables: Tables, names: Sequence[str] = tuple(TABLES)) -> None:
    for name in names:
        tables.read(name).createOrReplaceTempView(name)


def status(tables: Tables) -> DataFrame:
    names = ("files", "shots", "keyframes", "labels", "models", "scores")
    return tables.query("status", **{name: tables.read(name) for name in names})


def chunks(rows: DataFrame) -> Iterator[pa.Table]:
    """`stream`, for a result that is read after its verb has returned."""
    with configured(rows.sparkSession):
        yield from stream(rows)
