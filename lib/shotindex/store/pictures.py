"""Keyframes at the size that an encoder asks for."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.store.tables import Tables


def read_pictures(tables: Tables, large: bool) -> DataFrame:
    """Rows of `keyframes`. A large one has only its `image`; one that is missing stays ordinary."""
    ordinary = tables.read("keyframes")
    if not large:
        return ordinary
    kept = tables.read("large_keyframes")
    others = ordinary.join(F.broadcast(kept.select("file_id").distinct()), "file_id", "anti")
    return others.unionByName(kept, allowMissingColumns=True)
