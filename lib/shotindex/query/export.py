"""Streaming a model's results to files, without holding them on the driver."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

import cv2
import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.boxes import BOX, Regions, coverage
from shotindex.errors import InputError, unknown
from shotindex.formats import exports
from shotindex.formats.exports.outputs import FileNames
from shotindex.formats.exports.ranges import CAPTION, OF_FILES, RANGE, RangeKind, export_ranges
from shotindex.media.frame import Frame
from shotindex.messages import counted, listed, say
from shotindex.query.hits import locate, top_of_each, with_pictures
from shotindex.runtime.transfer import stream
from shotindex.store.models import require_current_scores, rows_of
from shotindex.store.tables import Tables, collect

KINDS = (*get_args(exports.Kind), "masks", "labels")
EDITS = ("edl", "otio", "mp4")
_MAX_RANGES = 100_000
_DEPTHS = {"trec": 2000, "masks": 100}
_LABEL_COLUMNS = [
    *("media", "shot_id", "concept", "present", "split", "start_s", "end_s", *BOX),
    *("source", "author", "judged_at"),
]
_ROWS_A_PART, _PICTURES_A_PART = 500_000, 2000  # what the driver holds at a time


def check_options(kind: str, has_query: bool, chosen: Mapping[str, object]) -> None:
    """Refuse options that do not go together. chosen: model, concepts, depth and handles."""
    if kind not in KINDS:
        raise unknown("export format", kind, KINDS)
    if has_query and kind not in ("csv", *EDITS):
        raise InputError(f"A query can be exported as csv, edl, otio or mp4, but not as {kind}.")
    for name in ("model", "concepts", "depth") if has_query else ():
        if chosen[name]:
            raise InputError(f"The query chooses the rows. Leave out {name}.")
    if chosen["depth"] and kind in ("vtt", *EDITS):
        raise InputError(f"{kind} holds segments, which `threshold` chooses. Leave out depth.")
    if chosen["handles"] and kind not in EDITS:
        raise InputError(f"Only edl, otio and mp4 have handles, and this is {kind}.")


def export(
    tables: Tables,
    models: pd.DataFrame,
    kind: str,
    target: Path,
    depth: int | None,
    handles_s: float,
) -> list[Path]:
    """`depth` keeps each concept's best shots. Subtitles and the EDITS come from `segments`."""
    require_current_scores(tables, models)
    scores = tables.read("scores", rows_of(models)).drop("views", "version", "file_id", "inputs")
    if depth := depth or _DEPTHS.get(kind):
        scores = top_of_each(scores, depth)
    if kind == "masks":
        return _write_masks(tables, collect(scores), models, target)
    n_parts = 1
    if kind in ("csv", "trec"):
        order = F.col("concept"), F.desc("score"), F.desc("shot_id")
        n_parts += len(models) * int(depth or tables.read("shots").count()) // _ROWS_A_PART
        rows = scores.repartitionByRange(n_parts, *order).sortWithinPartitions(*order)
    else:
        files = tables.read("files").select(*OF_FILES, "video_offset_s")
        rows = tables.read("segments", rows_of(models)).join(files, "media")
        rows = rows.orderBy("media", "start_s", "concept")
    chunks, index = stream(rows, many=n_parts > 1), str(tables.location)
    written = exports.export(cast(exports.Kind, kind), chunks, target, index, handles_s)
    if not written:
        say("No segment of a video reaches the threshold, so nothing was written. See `threshold`.")
    return _beside_older(written, target, kind)


def export_rows(
    tables: Tables, rows: DataFrame, kind: str, target: Path, handles_s: float
) -> list[Path]:
    """A query's rows, in its order. csv takes any columns."""
    if kind == "csv":
        return exports.export("csv", stream(rows), target)
    names = [name.lower() for name in rows.columns]
    wanted = [*RANGE, *(name for name in CAPTION if names.count(name) == 1)]
    if any(names.count(name) != 1 for name in RANGE):
        raise InputError(
            f"For {kind}, the query must give media, start_s and end_s, once each. "
            f"It gives {listed(rows.columns, 30)}."
        )
    types = {"media": "string", "concept": "string", "judged": "boolean"}
    columns = (F.col(name).cast(types.get(name, "double")).alias(name) for name in wanted)
    ranges = collect(rows.select(*columns).limit(_MAX_RANGES + 1))
    if len(ranges) > _MAX_RANGES:
        raise InputError(f"The query gives over {_MAX_RANGES:,} rows. Add a condition or a LIMIT.")
    if ranges.empty:
        say("The query gives no rows, so nothing was written.")
        return []
    files = tables.fetch("files", *OF_FILES)
    written = export_ranges(cast(RangeKind, kind), ranges, files, target, handles_s)
    return _beside_older(written, target, kind)


def _beside_older(written: list[Path], target: Path, kind: str) -> list[Path]:
    if older := set(target.glob(f"*.{kind}")) - set(written):
        others = counted(len(older), f".{kind} file")
        say(f"{target} also holds {others} that this did not write, such as {min(older).name}.")
    return written


def export_labels(tables: Tables, concepts: Sequence[str] | None, target: Path) -> list[Path]:
    """As a CSV file that `label` reads."""
    known = set(collect(tables.read("labels").select("concept").distinct())["concept"])
    if unlabelled := sorted(set(concepts or ()) - known):
        raise unknown("labelled concept", unlabelled[0], known)
    rows = tables.read("labels", {"concept": concepts} if concepts else None)
    rows = rows.withColumn("present", F.col("present").cast("int")).select(*_LABEL_COLUMNS)
    return exports.export(
        "csv", stream(rows.orderBy("concept", "media", "shot_id", "start_s")), target
    )


def _write_masks(
    tables: Tables, rows: pd.DataFrame, models: pd.DataFrame, folder: Path
) -> list[Path]:
    """FOLDER/CONCEPT/SHOT_ID.png, of the keyframe's size: the free shape, or else the box."""
    paths = []
    folders = FileNames(folder, "")
    names = {concept: FileNames(folders.take(concept), ".png") for concept in models["concept"]}
    rows = rows.sort_values(["concept", "shot_id"])
    for start in range(0, len(rows), _PICTURES_A_PART):
        part = with_pictures(tables, rows[start : start + _PICTURES_A_PART])
        for at, region in locate(tables, part, models):
            paths.append(names[part["concept"][at]].take(part["shot_id"][at]))
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            paths[-1].write_bytes(_mask(region, Frame(part["image"][at])))
    return paths


def _mask(region: Regions, frame: Frame) -> bytes:
    height, width = frame.grey.shape
    shape = coverage(region.boxes, (height, width)) if region.masks is None else region.masks
    mask = cv2.resize(shape[0].astype(np.float32), (width, height)) >= 0.5
    return cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes()
