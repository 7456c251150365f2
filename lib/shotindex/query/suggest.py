"""Finding the moments that are most worth judging next."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.access import Access
from shotindex.arrays import Floats
from shotindex.batches import Batches
from shotindex.detectors.preset import TEXT_PRESET
from shotindex.errors import BusyError, InputError
from shotindex.messages import say
from shotindex.query.judging import write_judging_page
from shotindex.query.search import FOUND, searchable, similar_moments, text_query
from shotindex.runtime.tasks import map_batches
from shotindex.stages import placed
from shotindex.stages.detect import detect
from shotindex.stages.encode import Recipe, by_recipe
from shotindex.steps import placing, suggesting
from shotindex.store import models
from shotindex.store.schemas import BYTES, DOUBLE, TEXT
from shotindex.store.tables import Tables, collect

_SKETCHES = pa.schema({"shot_id": TEXT, "time_s": DOUBLE, "sketch": BYTES})


def suggest(
    access: Access, concept: str, text: str | None, model: str | None, count: int, page: Path | None
) -> DataFrame:
    """Moments in the order to judge them, ranked first by the concept's detector or by a text."""
    with _ranking(access, concept, text, model) as (recipe, scored):
        tables, labels = recipe.tables, placed.placed_labels(recipe.tables)
        seed = int((labels["concept"] == concept).sum())  # each round draws anew
        pool = suggesting.shortlist(_candidates(tables, scored, labels, concept, seed), count)
        pool, sketches = _with_sketches(recipe, pool)
        rows = suggesting.choose(pool, sketches, count, seed)
        rows = rows[[name for name in [*FOUND, "probability"] if name in rows]]
        if page:
            write_judging_page(tables, concept, model, rows, page)
        return tables.frame(rows)


@contextmanager
def _ranking(
    access: Access, concept: str, text: str | None, model: str | None
) -> Iterator[tuple[Recipe, DataFrame]]:
    if text is None and (name := _scoring_model(access, concept, model)):
        with access.reading() as tables:
            detector = models.one_model(tables, name, concept)
            recipe, _ = next(by_recipe(tables, detector))
            yield recipe, tables.read("moment_scores", models.rows_of(detector))
        return
    say(f"Starting from the text {text or concept!r}.")
    with searchable(access, None, TEXT_PRESET) as recipe:
        yield recipe, similar_moments(recipe, text_query(recipe, text or concept))


def _scoring_model(access: Access, concept: str, model: str | None) -> str | None:
    """The named or current model, if it has the concept. Its scores are brought up to date."""
    with access.reading() as tables:
        if model is None and not models.current_model(tables):
            return None
        detector = models.one_model(tables, model).query("concept == @concept")
        if detector.empty:
            return None
        name, is_behind = detector["model"].iloc[0], bool(models.behind(tables, detector))
        has_scores = not tables.read("moment_scores", models.rows_of(detector)).isEmpty()
    if is_behind:
        try:
            with access.writing() as tables:
                detect(tables, name)
        except BusyError:
            if not has_scores:
                raise
            say("Another command is writing, so these come from scores that are not up to date.")
    return str(name)


def _candidates(
    tables: Tables, scored: DataFrame, labels: pd.DataFrame, concept: str, seed: int
) -> pd.DataFrame:
    """The best and some random moments that labels leave open, apart from copies and test media."""
    settled = placed.verdicts(tables, labels[labels["concept"] == concept])
    settled = tables.frame(settled, placed.REACH).withColumnRenamed("file_id", "judged_in")
    within = F.expr("file_id = judged_in AND start_s BETWEEN first_s AND last_s")
    moments = placed.originals(tables, but=placing.held_out(labels)).join(settled, within, "anti")
    shown = [name for name in [*FOUND, "probability"] if name in scored.columns]
    open_moments = scored.select(*shown).join(moments, "moment_id", "semi")

    shuffled = open_moments.orderBy(F.xxhash64("moment_id", F.lit(seed)))
    random = collect(shuffled.limit(suggesting.RANDOM)).assign(random=True)
    if random.empty:
        raise InputError(f"Every shot outside the test media has been judged for {concept!r}.")
    if len(random) < suggesting.RANDOM:
        return random
    best = collect(open_moments.orderBy(F.desc("score"), "moment_id").limit(suggesting.BEST))
    return pd.concat([random, best.assign(random=False)]).drop_duplicates(
        "moment_id", ignore_index=True
    )


def _with_sketches(recipe: Recipe, pool: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    portable, wanted = recipe.portable, recipe.tables.frame(pool[["shot_id", "time_s"]])

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            rows = suggesting.sketch(suggesting.whole_frames(batch, *portable.open()))
            columns = [batch["shot_id"], batch["time_s"], [row.tobytes() for row in rows]]
            yield pa.RecordBatch.from_arrays(columns, schema=_SKETCHES)

    keyframes = recipe.keyframes(wanted, len(pool), recipe.preset.first_encoder)
    pool = pool.merge(collect(map_batches(keyframes, work, _SKETCHES, 64)))
    return pool, np.frombuffer(b"".join(pool.pop("sketch")), np.float32).reshape(len(pool), -1)
