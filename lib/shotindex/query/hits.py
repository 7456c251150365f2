"""Gathering the few shots that a page or a notebook shows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from shotindex.boxes import BOX, Regions
from shotindex.detectors.detector import Detector
from shotindex.detectors.records import PICTURES, unpack_codes
from shotindex.encoders.base import Keyframe
from shotindex.errors import InputError
from shotindex.formats.exports.outputs import each_row
from shotindex.media.frame import Frame
from shotindex.report.displays import Gallery
from shotindex.report.hits import Hit
from shotindex.runtime.versions import to_arrow
from shotindex.stages.encode import Recipe, by_recipe
from shotindex.store.models import find_models, read_detectors
from shotindex.store.tables import Tables, collect
from shotindex.stored import unpack


def gallery(tables: Tables, shots: DataFrame) -> Gallery:
    if missing := {"shot_id", "media", "start_s", "end_s", "time_s", "score"} - set(shots.columns):
        raise InputError(f"A gallery needs the columns {', '.join(sorted(missing))} of `scores`.")
    rows = collect(shots.drop("views"))
    if "model" not in rows or "concept" not in rows:
        return Gallery(hits(tables, rows))
    groups = rows.groupby("model", sort=False)
    return Gallery(
        [hit for name, some in groups for hit in hits(tables, some, find_models(tables, name))]
    )


def top_of_each(scores: DataFrame, count: int) -> DataFrame:
    best_first = Window.partitionBy("concept").orderBy(F.desc("score"), F.desc("shot_id"))
    place = F.row_number().over(best_first)
    return scores.withColumn("place", place).where(F.col("place") <= count).drop("place")


def hits(tables: Tables, rows: pd.DataFrame, models: pd.DataFrame | None = None) -> list[Hit]:
    """Rows of scores or search results with their pictures, and with the `models`' heat maps."""
    if rows.empty:
        return []
    rows = with_pictures(tables, rows)
    rows = rows.reindex(columns=[*dict.fromkeys([*rows, "concept", "kind", "probability", *BOX])])
    rows[["concept", "kind"]] = rows[["concept", "kind"]].astype(object).where(rows.notna(), "")
    times = ["time_s", "start_s", "end_s"]
    fields = ["concept", "kind", "shot_id", "media", *times, "score", "probability"]
    fields += ["whole_shot"] if "whole_shot" in rows else []
    found = [
        Hit(**row, box=None if np.isnan(box).any() else box, jpeg=jpeg, heat=None)
        for row, box, jpeg in zip(
            rows[fields].to_dict("records"),
            rows[BOX].to_numpy(np.float32),
            rows["image"],
            strict=True,
        )
    ]
    for at, region in () if models is None else locate(tables, rows, models):
        maps = region.weights if region.masks is None else region.masks
        found[at] = replace(found[at], heat=None if maps is None else maps[0])
    return found


def with_pictures(tables: Tables, rows: pd.DataFrame) -> pd.DataFrame:
    keys = F.broadcast(tables.frame(rows[["shot_id", "time_s"]].drop_duplicates()))
    return rows.merge(
        collect(tables.read("keyframes").drop("file_id").join(keys, ["shot_id", "time_s"]))
    )


def locate(
    tables: Tables, rows: pd.DataFrame, models: pd.DataFrame
) -> Iterator[tuple[int, Regions]]:
    """For some scores `with_pictures`, each row's number and the region that its detector finds."""
    for recipe, trained in by_recipe(tables, models[models["concept"].isin(rows["concept"])]):
        encoders = {name: recipe.load(name) for name in recipe.preset.encoders}
        codes = _stored_codes(recipe, rows)
        for model in each_row(read_detectors(tables, trained)):
            detector = unpack(model.arrays, Detector)
            for row in rows[rows["concept"] == model.concept].itertuples():
                known = unpack_codes(codes.get((row.shot_id, row.time_s), ()))
                frame = Frame(*(getattr(row, name) for name in PICTURES))
                keyframe = Keyframe(encoders, frame, known)
                yield row.Index, detector.region(keyframe)


def _stored_codes(recipe: Recipe, rows: pd.DataFrame) -> dict[tuple[str, float], Any]:
    """Packed, by shot_id and time. They save encoding the pictures again."""
    if not recipe.preset.stored_encoders:
        return {}
    keys = recipe.tables.frame(rows[["shot_id", "time_s"]].drop_duplicates())
    found = to_arrow(recipe.keyframes(keys, len(rows)).select("shot_id", "time_s", "codes"))
    return {(row["shot_id"], row["time_s"]): row["codes"] for row in found.to_pylist()}
