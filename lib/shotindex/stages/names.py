"""Concepts that are asked for by name: keeping their names, and finding where those point."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd
import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as F

from shotindex.batches import Batches
from shotindex.detectors.preset import NAME
from shotindex.formats.label_rules import refuse_respelling
from shotindex.learning.svm import LinearSvm
from shotindex.messages import listed, remind
from shotindex.runtime.progress import showing
from shotindex.runtime.tasks import map_batches
from shotindex.stages import placed
from shotindex.stages.encode import Recipe
from shotindex.steps import naming
from shotindex.store.models import rows_of
from shotindex.store.tables import Tables, collect


def stored_names(tables: Tables) -> dict[str, str]:
    """Each named concept's description."""
    return dict(tables.fetch("names", "concept", "description").values.tolist())


def with_new(tables: Tables, new: Mapping[str, str], labelled: Collection[str]) -> dict[str, str]:
    """The index's names and some more. One that is given bare keeps its earlier description."""
    known = stored_names(tables)
    refuse_respelling({*known, *labelled}, new)
    return known | {name: text for name, text in new.items() if name != text or name not in known}


def store_names(tables: Tables, names: Mapping[str, str]) -> None:
    if names != stored_names(tables):
        tables.replace("names", pd.DataFrame(names.items(), columns=["concept", "description"]))


def find_leads(
    recipe: Recipe, names: Mapping[str, LinearSvm], held: Collection[str], n_moments: int
) -> pd.DataFrame:
    """Rows of `moments`, with the `concept` of whose likeliest moments each is one."""
    tables, portable = recipe.tables, recipe.portable

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (naming.likely_keyframes(batch, portable.open()[1], names) for batch in batches)

    likely = map_batches(recipe.keyframes(None, n_moments, NAME), work, naming.LIKELY, 1024)
    moments = placed.originals(tables, but=held)
    keyframes = moments.select("moment_id", "shot_id", F.explode("times").alias("time_s"))
    scored = likely.join(keyframes, ["shot_id", "time_s"]).groupBy("concept", "moment_id")
    order = Window.partitionBy("concept").orderBy(F.desc("best"), "moment_id")
    ranked = scored.agg(F.max("score").alias("best")).withColumn("place", F.rank().over(order))
    leads = ranked.where(F.col("place") <= naming.LEADS).select("concept", "moment_id")
    with showing(tables.spark, "Reading names"):
        return collect(moments.join(leads, "moment_id"))


def count_segments(tables: Tables, models: pd.DataFrame) -> dict[str, int]:
    """For each named concept of one model."""
    named = models.dropna(subset="description")
    if named.empty:
        return {}
    counts = collect(tables.read("segments", rows_of(named)).groupBy("concept").count())
    return dict.fromkeys(named["concept"], 0) | dict(counts.values.tolist())


def say_not_found(tables: Tables, models: pd.DataFrame) -> None:
    for _, own in models.groupby("model"):
        if unseen := [repr(name) for name, n in count_segments(tables, own).items() if not n]:
            remind(
                f"Found no segments of {listed(unseen)}: nothing in the archive is likely enough. "
                "`search` shows what comes nearest. Other words, as in `--names 'NAME: what it "
                "looks like'`, or a few labels may help."
            )
