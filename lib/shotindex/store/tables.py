"""All access to an index's Delta tables. Each method that writes makes one commit."""

import copy
import json
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib import resources
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from shotindex.errors import ShotIndexError
from shotindex.runtime.versions import error_name, from_arrow, run_sql, to_arrow
from shotindex.store.location import Location, files_at
from shotindex.store.schemas import FORMAT_KEY, TABLES
from shotindex.store.scratch import Scratch

Where = Mapping[str, Collection[str]]
"""The values that each of some text columns may have."""
Versions = Mapping[str, int]
"""The Delta version of each table that exists."""

_AT_ONCE = 4
_ON_DRIVER = {"files", "judgments", "events", "labels", "set_aside", "names", "models", "encoders"}
"""A command needs these whole, and often. They are fetched once, without their arrays."""
_MISSING = {"PATH_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST", "DELTA_MISSING_DELTA_TABLE"}
_MISSING |= {"DELTA_TABLE_NOT_FOUND", "TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND"}


class Tables:
    def __init__(self, spark: SparkSession, location: Location) -> None:
        self.spark, self.location, self._name = spark, location, location.reference
        self._existing: set[str] = set()
        self.before_commit = lambda: None
        self.scratch = Scratch(spark, location)
        self._versions: Versions | None = None
        self._fetched: dict[str, pa.Table] = {}
        self._altering = threading.RLock()  # a lease is renewed from another thread

    def as_of(self, versions: Versions) -> Self:
        """The same tables as they once were, to be read."""
        pinned = copy.copy(self)
        pinned._versions, pinned._fetched = versions, {}
        return pinned

    def exists(self, table: str) -> bool:
        """Only Spark can say, since the driver's disk may not be the one that it writes to."""
        if self._versions is not None:
            return table in self._versions
        if table not in self._existing and self._can_load(table):
            self._existing.add(table)
        return table in self._existing

    def forget(self, table: str) -> None:
        """After its log has been changed behind Spark's back."""
        self._existing.discard(table)
        self._fetched.pop(table, None)

    def read(self, table: str, where: Where | None = None) -> DataFrame:
        """A table that has not been written yet is empty."""
        rows = self._load(table) if self.exists(table) else self._empty(table)
        return rows.where(condition(where)) if where else rows

    def fetch(self, table: str, *columns: str, where: Where | None = None) -> pd.DataFrame:
        """Bring some columns, or all, to the driver."""
        names = list(columns or TABLES[table].columns)
        if not self.exists(table):
            return TABLES[table].arrow.empty_table().select(names).to_pandas()
        if table not in _ON_DRIVER or "arrays" in names:
            return collect(self.read(table, where).select(*names))
        if table not in self._fetched:
            self._fetched[table] = to_arrow(self.read(table).drop("arrays"))
        rows = self._fetched[table]
        for column, values in (where or {}).items():
            rows = rows.filter(pc.is_in(rows[column], pa.array(list(values), pa.string())))
        return rows.select(names).to_pandas()

    def append(self, table: str, rows: DataFrame | pd.DataFrame) -> None:
        if not self._create(table, rows):
            self._conform(table, rows).writeTo(self._name(table)).append()

    def replace(
        self,
        table: str,
        rows: DataFrame | pd.DataFrame,
        where: Where | None = None,
        *,
        reshape: bool = False,
    ) -> None:
        """Put `rows` in place of those that match, or of all. `reshape` lets the layout change."""
        if self._create(table, rows):
            return
        rows = self._conform(table, rows)
        if self.location.in_catalog and not reshape:
            columns = ", ".join(self.read(table).columns)
            replacing = f"INSERT INTO {{table}} REPLACE WHERE {condition(where or {})}"
            self._run(table, f"{replacing} SELECT {columns} FROM {{rows}}", rows)
            return
        writer = rows.write.format("delta").mode("overwrite")
        writer = writer.option("partitionOverwriteMode", "static")
        if where:
            writer = writer.option("replaceWhere", condition(where))
        if reshape:
            writer = writer.option("overwriteSchema", True).partitionBy(*TABLES[table].partitions)
        if self.location.in_catalog:
            writer.saveAsTable(self._name(table))
        else:
            writer.save(self.location.path(table))

    def rewrite(self, table: str) -> None:
        """Write a table's rows anew, in whatever layout it has."""
        self._about_to_change(table)
        self._run(table, "INSERT OVERWRITE {table} SELECT * FROM {rows}", self.read(table))

    def delete(self, table: str, where: Where | str) -> None:
        """`where` may be a condition of ours in SQL."""
        if self.exists(table) and (isinstance(where, str) or all(map(len, where.values()))):
            chosen = where if isinstance(where, str) else condition(where)
            self.command(table, f"DELETE FROM {self._name(table)} WHERE {chosen}")

    def relabel(self, table: str, column: str, old: str, new: str) -> None:
        if self.exists(table):
            change = f"{column} = {literal(new)} WHERE {column} = {literal(old)}"
            self.command(table, f"UPDATE {self._name(table)} SET {change}")

    def add_new_columns(self, table: str) -> None:
        """Give an older table the columns that it lacks, without writing its rows again."""
        having = self.read(table).columns
        if added := [name for name in TABLES[table].columns if name not in having]:
            columns = _declared(table, added)
            self.command(table, f"ALTER TABLE {self._name(table)} ADD COLUMNS ({columns})")

    def command(self, table: str, text: str) -> None:
        """Run SQL of ours that changes a table."""
        self._about_to_change(table)
        self.spark.sql(text)

    def merge(
        self, table: str, rows: pd.DataFrame, on: Sequence[str], *, delete: bool = False
    ) -> None:
        """Where the `on` columns match one of `rows`, set its other columns, or else delete."""
        if not len(rows) or not self.exists(table):
            return
        self._about_to_change(table)
        match = " AND ".join(f"old.{column} = new.{column}" for column in on)
        changes = ", ".join(f"{column} = new.{column}" for column in rows if column not in on)
        action = "DELETE" if delete else f"UPDATE SET {changes}"
        text = f"MERGE INTO {{table}} old USING {{rows}} new ON {match} WHEN MATCHED THEN {action}"
        self._run(table, text, self.frame(rows, TABLES[table].arrow))

    def frame(self, rows: pd.DataFrame, types: pa.Schema | None = None) -> DataFrame:
        """Send rows to Spark, typed as `types` says if given."""
        if types is None:
            table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        else:
            table = as_table(rows, types)
        return from_arrow(self.spark, table.combine_chunks())

    def query(self, name: str, **inputs: DataFrame | int) -> DataFrame:
        """Run sql/NAME.sql, with `inputs` for the names in braces."""
        text = (resources.files(__package__) / "sql" / f"{name}.sql").read_text("utf-8")
        return run_sql(self.spark, text, inputs)

    def properties(self, table: str) -> dict[str, str]:
        if not self.exists(table):
            return {}
        rows = self.spark.sql(f"SHOW TBLPROPERTIES {self._name(table)}").collect()
        return {row.key: row.value for row in rows}

    def set_properties(self, table: str, values: Mapping[str, str]) -> None:
        """The values are ours, not the user's: they hold no single quote and no backslash."""
        pairs = _assigned(values)
        with self._altering:
            if not self.exists(table):
                self._create(table, self._empty(table))
            self.spark.sql(f"ALTER TABLE {self._name(table)} SET TBLPROPERTIES ({pairs})")

    def is_foreign(self, table: str) -> bool:
        """Whether something of the user's lies where a table of ours would go."""
        if self.exists(table):
            return FORMAT_KEY not in self.properties(table)
        if self.location.in_catalog:
            return False
        # A killed first run may have left data files of the two tables that come first.
        files = files_at(self.spark, self.location.path(table))
        return any(
            table not in ("files", "lease") or f"/{table}/part-" not in each for each in files
        )

    @cached_property
    def slots(self) -> int:
        """How many tasks run at once."""
        last = self.spark.range(2**12).select("id", F.spark_partition_id()).tail(1)[0]
        return int(last[1]) + 1

    def _run(self, table: str, text: str, rows: DataFrame) -> None:
        """SQL of ours that speaks of {table} and {rows}."""
        name = self._name(table).replace("{", "{{").replace("}", "}}")
        run_sql(self.spark, text.replace("{table}", name), {"rows": rows})

    def _about_to_change(self, table: str) -> None:
        self.before_commit()
        self._fetched.pop(table, None)

    def _can_load(self, table: str) -> bool:
        try:
            return bool(self._load(table).columns)
        except AnalysisException as error:
            if error_name(error) not in _MISSING:
                raise
            return False

    def _load(self, table: str) -> DataFrame:
        reader = self.spark.read.format("delta")
        if self._versions is not None:
            reader = reader.option("versionAsOf", self._versions[table])
        if self.location.in_catalog:
            return reader.table(self._name(table))
        return reader.load(self.location.path(table))

    def _empty(self, table: str) -> DataFrame:
        types = from_arrow_schema(TABLES[table].arrow)
        nulls = (F.lit(None).cast(field.dataType).alias(field.name) for field in types)
        return self.spark.range(1).select(*nulls).limit(0)

    def _conform(self, table: str, rows: DataFrame | pd.DataFrame) -> DataFrame:
        layout = TABLES[table]
        self._about_to_change(table)
        if isinstance(rows, pd.DataFrame):
            rows = self.frame(rows[list(layout.columns)], layout.arrow).coalesce(1)
        columns = [
            F.col(name).cast(_sql_type(kind)).alias(name, metadata={"comment": comment})
            for name, (kind, comment) in layout.columns.items()
        ]
        if layout.has_more_columns:  # they come second, where a reader looks for them
            more = ((name, kind) for name, kind in rows.dtypes if name not in layout.columns)
            columns[1:1] = (F.col(f"`{name}`").cast(kind).alias(name) for name, kind in more)
        return rows.select(*columns)

    def _create(self, table: str, rows: DataFrame | pd.DataFrame) -> bool:
        """See that a table exists. Returns whether `rows` have become its first version."""
        if self.exists(table):
            return False
        if self.location.in_catalog:
            schema = self._name(table).rpartition(".")[0]
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        elif files_at(self.spark, self.location.path(f"{table}/_delta_log")):
            raise ShotIndexError(
                f"{self.location.path(table)} has a Delta log that Spark did not open, so it was "
                "left as it is. Try again, or restore it from a backup."
            )
        elif files_at(self.spark, self.location.path(table)):
            self._create_over_leftovers(table)
            return False
        layout = TABLES[table]
        writer = self._conform(table, rows).writeTo(self._name(table)).using("delta")
        for key, value in {"comment": layout.comment, **layout.properties}.items():
            writer = writer.tableProperty(key, value)
        if layout.partitions:
            writer = writer.partitionedBy(*map(F.col, layout.partitions))
        writer.create()
        self._existing.add(table)
        return True

    def _create_over_leftovers(self, table: str) -> None:
        """CREATE refuses the data files that a killed attempt has left without a log."""
        layout = TABLES[table]
        writer = self._conform(table, self._empty(table)).write.format("delta").mode("append")
        writer.options(**layout.properties).save(
            self.location.path(table), partitionBy=list(layout.partitions) or None
        )
        self.set_properties(table, layout.properties)
        self.command(table, f"COMMENT ON TABLE {self._name(table)} IS {json.dumps(layout.comment)}")


def all_at_once(change: Callable[[str], None], names: Iterable[str]) -> None:
    """Change several tables, in no order. One small Delta command leaves most cores idle."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(change, names))


def _declared(table: str, names: Iterable[str]) -> str:
    columns = ((name, *TABLES[table].columns[name]) for name in names)
    return ", ".join(
        f"{name} {_sql_type(kind)} COMMENT {json.dumps(comment)}" for name, kind, comment in columns
    )


def _assigned(properties: Mapping[str, str]) -> str:
    return ", ".join(f"'{key}'='{value}'" for key, value in properties.items())


def as_table(rows: pd.DataFrame, types: pa.Schema) -> pa.Table:
    """The same columns in Arrow. pandas gives a column of nothing but nulls any type it likes."""
    fields = [types.field(name) for name in rows]
    columns = [
        pa.nulls(len(rows), field.type)
        if rows[field.name].isna().all()
        else pa.array(rows[field.name], field.type, from_pandas=True)
        for field in fields
    ]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def collect(rows: DataFrame) -> pd.DataFrame:
    return to_arrow(rows).to_pandas()


def literal(text: str) -> str:
    """Text as SQL. It is written in hex, which no quoting rule or ${variable} can touch."""
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


def _sql_type(kind: pa.DataType) -> str:
    """As text. Spark Connect gives a type object an explicit collation, which delta-rs refuses."""
    return from_arrow_type(kind).simpleString()


def condition(where: Where) -> str:
    def among(column: str, values: Iterable[str]) -> str:
        literals = ", ".join(map(literal, values))
        return f"{column} IN ({literals})" if literals else "FALSE"

    return " AND ".join(among(column, values) for column, values in where.items()) or "TRUE"
