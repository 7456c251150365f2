"""Large inputs for timing, made from the real pictures by crops and flips. Never for accuracy."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import functions as F

from benchmarks.stages import tables_of
from shotindex import Index
from shotindex.batches import in_batches
from shotindex.detectors.records import PICTURES
from shotindex.runtime.tasks import map_batches
from shotindex.store.tables import Tables

SHOTS_A_FILE = 16
_KEYFRAME = pa.schema({"id": pa.int64(), **dict.fromkeys(PICTURES, pa.binary())})


def keyframe_index(voc: Path, n_shots: int, location) -> Index:
    """An index as `ingest` would leave it: a keyframe a shot, with a previous frame that pans."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    index = Index(None, location)
    tables = tables_of(index)
    folder = os.path.abspath(voc / "images")  # noqa: PTH100
    names = sorted(path.name for path in Path(folder).iterdir())

    def keyframe(number):
        rng = np.random.default_rng(number)
        picture = cv2.imread(f"{folder}/{names[number % len(names)]}")
        picture = cv2.resize(picture, (384, 288))[:, :: rng.choice([-1, 1])]
        x, y = rng.integers(2, 64), rng.integers(48)
        frames = (picture[y : y + 240, left : left + 320] for left in (x, x - 2))
        image, previous = (cv2.imencode(".jpg", each, [1, 80])[1].tobytes() for each in frames)
        return {"id": number, "image": image, "previous_image": previous}

    def draw(batches):
        return in_batches((keyframe(n) for b in batches for n in b["id"].to_pylist()), _KEYFRAME)

    numbers = index.spark.range(0, n_shots, 1, max(2, n_shots // 4000))
    index.spark.conf.set("parquet.block.size", 2**23)
    _write_shots(tables, numbers)
    tables.append("keyframes", map_batches(numbers, draw, _KEYFRAME).withColumns(_columns()))
    return index


def scored_index(location, n_shots: int, n_concepts: int) -> tuple[Index, Tables]:
    """An index with random moment scores by two models, of which one in fifty passes 0.5."""
    index = Index(None, location)
    tables = tables_of(index)
    _write_shots(tables, index.spark.range(n_shots))
    concepts = ["kite", "balloon", "target", *map(str, range(n_concepts - 3))]
    names = pd.MultiIndex.from_product(
        [["attention", "baseline"], concepts], names=["model", "concept"]
    )
    rows = tables.frame(names.to_frame()).repartition(8)
    rows = rows.crossJoin(index.spark.range(n_shots).hint("broadcast"))
    drawn = {"score": F.randn(0), "probability": F.pow(F.rand(1), 34), "version": F.lit("")}
    drawn |= {edge: F.rand(2) for edge in ("x0", "y0", "x1", "y1")} | {"views": F.lit(None)}
    drawn |= {"rough": F.lit(False), "instances": F.lit(None)}
    tables.append("moment_scores", rows.withColumns(_columns() | drawn))
    return index, tables


def _columns():
    """What the tables say of the shot whose number is `id`."""
    file_id = F.format_string("%020x", F.floor(F.col("id") / SHOTS_A_FILE))
    return {
        **dict.fromkeys(("file_id", "content_id"), file_id),
        "moment_id": F.format_string("moment%d", "id"),
        "times": F.array(F.col("id") % SHOTS_A_FILE + 0.5),
        "lot": F.shiftrightunsigned(F.xxhash64("id"), 1),
        "media": F.format_string("/archive/%d.mp4", F.floor(F.col("id") / SHOTS_A_FILE)),
        "shot_id": F.format_string("shot%d", "id"),
        **dict.fromkeys(("shot", "first_frame", "start_s"), F.col("id") % SHOTS_A_FILE),
        "time_s": F.col("id") % SHOTS_A_FILE + 0.5,
        "end_s": F.col("id") % SHOTS_A_FILE + 1,
        "width": F.lit(320),
        "height": F.lit(240),
    }


def _write_shots(tables, numbers):
    for table in ("shots", "moments"):
        tables.append(table, numbers.withColumns(_columns()))
    files = tables.read("shots").select("file_id", "media").distinct()
    known = {"status": "indexed", "shot_list": "", "modified": "", "duration_s": SHOTS_A_FILE}
    known |= {"bytes": 1, "frame_rate": 25, "opened": True, "in_table": False, "temporary": False}
    known |= dict.fromkeys(("reason", "start_timecode", "ingested_at", "video_offset_s"))
    files = files.withColumns({name: F.lit(value) for name, value in known.items()})
    tables.append(
        "files", files.withColumns(dict.fromkeys(("fingerprint", "content_id"), F.col("file_id")))
    )


def shot_labels(voc: Path, n_labelled: int, n_concepts: int, share=1 / 30) -> pd.DataFrame:
    """Present labels among the first shots. Past VOC's 20 concepts, its names are used again."""
    names = pd.Index(sorted(f"images/{path.name}" for path in (voc / "images").iterdir()))
    shown = pd.read_csv(voc / "labels.csv").query("present == 1").groupby("concept").media
    concepts, parts = list(shown.groups), []
    for number in range(n_concepts):
        concept = concepts[number % len(concepts)]
        pictures = names.get_indexer(shown.get_group(concept))
        shots = np.flatnonzero(np.isin(np.arange(n_labelled) % len(names), pictures))
        shots = np.random.default_rng(number).permutation(shots)[: round(n_labelled * share)]
        parts.append(
            pd.DataFrame({"shot_id": [f"shot{n}" for n in shots], "concept": f"{concept} {number}"})
        )
    return pd.concat(parts).assign(present=1)
