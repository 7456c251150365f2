"""Scoring keyframes."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from shotindex.boxes import BOX, Regions
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import Encoders, read_keyframes
from shotindex.store.schemas import DOUBLE, FLOAT, INSTANCES, TEXT


def view_columns(preset: Preset) -> list[str]:
    return [f"view_{at}" for at in range(len(preset.views))]


def scored_schema(preset: Preset) -> pa.Schema:
    """A row per keyframe and concept. A moment takes the row of its best keyframe."""
    numbers = ["score", "probability", *BOX, *view_columns(preset)]
    keys = {"concept": TEXT, "shot_id": TEXT, "time_s": DOUBLE}
    return pa.schema(keys | dict.fromkeys(numbers, FLOAT) | {"instances": INSTANCES})


def score_batch(
    batch: pa.RecordBatch, preset: Preset, encoders: Encoders, detectors: Mapping[str, Detector]
) -> Iterator[pa.RecordBatch]:
    """batch: rows for `read_keyframes`. detectors: by concept."""
    keyframes, schema, parts = read_keyframes(batch, encoders), scored_schema(preset), []
    for concept, detector in detectors.items():
        found = detector.detect(keyframes)
        keys = [pa.repeat(concept, len(batch)), batch["shot_id"], batch["time_s"]]
        numbers = [found.scores, found.probabilities, *found.boxes.T, *found.views.T]
        with_nulls = (pa.array(each, from_pandas=True) for each in np.array(numbers, np.float32))
        columns = [*keys, *with_nulls, pa.array(map(_instances, found.regions), INSTANCES)]
        parts.append(pa.RecordBatch.from_arrays(columns, schema=schema))
    yield from pa.Table.from_batches(parts).combine_chunks().to_batches()


def _instances(regions: Regions) -> list[tuple[float, ...]] | None:
    if regions.scores is None:
        return None
    return list(map(tuple, np.column_stack([regions.scores, regions.boxes]).tolist()))
