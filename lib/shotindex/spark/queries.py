"""Users' SQL, and getting its results out."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from shotindex.errors import InputError
from shotindex.spark.schemas import TABLES
from shotindex.spark.session import explaining
from shotindex.spark.tables import Tables

_HISTORY = re.compile(
    rf"(?<![\w.`/])({'|'.join(TABLES)})(?=\s+(?:FOR\s+)?(?:VERSION|TIMESTAMP)\s+AS\s+OF\b)"
    rf"|(?<=DESCRIBE HISTORY )({'|'.join(TABLES)})\b",
    re.IGNORECASE,
)


def sql(tables: Tables, query: str, args: dict[str, Any] | None) -> DataFrame:
    """Run a query in which tables go by their plain names, in time travel too."""
    register(tables, [name for name in TABLES if re.search(rf"\b{name}\b", query, re.IGNORECASE)])
    query = _HISTORY.sub(lambda match: tables.reference(match[0].lower()), query)
    try:
        result = tables.spark.sql(query, args)
        _ = result.schema  # Spark Connect analyses a query only when asked
    except AnalysisException as error:
        raise InputError(
            str(error).split(";\n")[0].split("\n\nJVM stacktrace")[0].strip()
        ) from error
    return result


def register(tables: Tables, names: Sequence[str] = tuple(TABLES)) -> None:
    for name in names:
        tables.read(name).createOrReplaceTempView(name)


def status(tables: Tables) -> DataFrame:
    names = ("files", "shots", "keyframes", "labels", "models", "scores")
    return tables.query("status", **{name: tables.read(name) for name in names})


def chunks(rows: DataFrame, size: int = 50_000) -> Iterator[pd.DataFrame]:
    """A result in order, in pieces. There is at least one, so that the columns are known."""
    names = [f"column_{at}" for at in range(len(rows.columns))]
    singles = {
        name: np.float32
        for name, (_, kind) in zip(names, rows.dtypes, strict=True)
        if kind == "float"
    }
    with explaining():
        each, first = rows.toLocalIterator(prefetchPartitions=True), True
        while (some := list(islice(each, size))) or first:
            chunk = pd.DataFrame(some, columns=names, dtype=object).astype(singles)
            yield chunk.set_axis(rows.columns, axis=1)
            first = False
