"""Users' SQL, and getting its results out."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from numbers import Real
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame

from shotindex.errors import InputError, unknown
from shotindex.runtime.session import configured
from shotindex.runtime.transfer import stream
from shotindex.runtime.versions import as_view, error_name, is_connect, unused_name
from shotindex.store.models import current_model
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, literal

_BORROWING = threading.Lock()
_HISTORY = re.compile(
    rf"(?<![\w.`/])({'|'.join(TABLES)})(?=\s+(?:FOR\s+)?(?:VERSION|TIMESTAMP)\s+AS\s+OF\b)"
    rf"|(?<=DESCRIBE HISTORY )({'|'.join(TABLES)})\b",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(
    r"(?:\s|--[^\n]*\n|/\*(?:(?!/\*|\*/).)*\*/)*+(DESC|DESCRIBE|SHOW|EXPLAIN)\b", re.I | re.S
)
_NAME = re.compile(r"`(\w+)` cannot be found")
_PARAMETER = re.compile(  # quoted text and comments are matched only to pass over them
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|(?<!:):(?P<name>\w+)""", re.S
)


def sql(tables: Tables, query: str, args: dict[str, Any] | None) -> DataFrame:
    """Run a query in which tables go by their plain names, in time travel too."""
    names = [name for name in TABLES if re.search(rf"\b{name}\b", query, re.IGNORECASE)]
    query = _HISTORY.sub(lambda match: tables.location.reference(match[0].lower()), query)
    try:
        with _BORROWING, _as_views(tables, names):
            query = _with_values(query, args or {})
            _refuse_writing(tables, query)
            result = tables.spark.sql(query)
            if is_connect(result):
                # Spark Connect looks names up anew at each use, except inside a view
                result = tables.spark.table(as_view(result))
    except AnalysisException as error:
        if error_name(error) == "TABLE_OR_VIEW_NOT_FOUND" and (name := _NAME.search(str(error))):
            raise unknown("table", name[1], TABLES) from error
        if "direct query on files: delta" in str(error):  # Spark hides the reason behind this
            raise InputError(
                "There is no such table or version. Time travel takes a number or a quoted date "
                "that DESCRIBE HISTORY covers."
            ) from error
        raise InputError(_first_part(error)) from error
    return result


def moments_where(tables: Tables, condition: str) -> DataFrame:
    """The `moment_id`s for which a condition on `shots` and `catalogue` holds."""
    query = (
        "SELECT moment_id FROM shots LEFT JOIN catalogue USING (media) JOIN ("
        "SELECT moment_id, shot_id, start_s AS moment_start_s, end_s AS moment_end_s FROM moments"
        f") USING (shot_id) WHERE\n{condition}"
    )
    try:
        return sql(tables, query, None)
    except InputError as error:
        columns = dict.fromkeys([*tables.read("shots").columns, *tables.read("catalogue").columns])
        raise InputError(
            f"--where {condition}: {_complaint(error.__cause__ or error)} Write a condition, such "
            f"as \"width >= 1280 AND media LIKE '%news%'\", on {', '.join(columns)}."
        ) from error


def _complaint(error: BaseException) -> str:
    return _first_part(error).splitlines()[0].partition(" SQLSTATE")[0]


def _refuse_writing(tables: Tables, statement: str) -> None:
    """Spark runs a command as soon as it gets one. After DESCRIBE QUERY, only a query parses."""
    if _DESCRIBES.match(statement):
        return
    try:
        tables.spark.sql(f"DESCRIBE QUERY {statement}")
    except ParseException as error:
        complaint = _first_part(error).splitlines()[0]
        raise InputError(
            "`sql` only reads, and this is not a query, DESCRIBE, SHOW or EXPLAIN. To change the "
            f"index, use `label`, `remove` or `undo`. Spark says: {complaint}"
        ) from error


def _first_part(error: BaseException) -> str:
    return str(error).split(";\n")[0].split("\n\nJVM stacktrace")[0].strip()


@contextmanager
def _as_views(tables: Tables, names: Sequence[str]) -> Iterator[None]:
    """Borrow the names from any temporary views that have them: the user's, or another index's."""
    spark = tables.spark
    taken = {
        view.viewName.lower() for view in spark.sql("SHOW VIEWS").collect() if view.isTemporary
    }
    with ExitStack() as undo:
        for name in names:
            if name in taken:
                spark.sql(f"ALTER VIEW {name} RENAME TO {(aside := unused_name())}")
                undo.callback(spark.sql, f"ALTER VIEW {aside} RENAME TO {name}")
            tables.read(name).createTempView(name)
            undo.callback(spark.catalog.dropTempView, name)
        yield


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


def register(tables: Tables) -> None:
    for name in TABLES:
        tables.read(name).createOrReplaceTempView(name)


def status(tables: Tables) -> DataFrame:
    names = ("files", "shots", "moments", "keyframes", "labels", "set_aside", "models", "scores")
    current = tables.frame(pd.DataFrame({"model": [current_model(tables) or ""]}))
    return tables.query("status", current=current, **{name: tables.read(name) for name in names})


def chunks(rows: DataFrame) -> Iterator[pa.Table]:
    """`stream`, for a result that is read after its verb has returned."""
    with configured(rows.sparkSession):
        yield from stream(rows)
