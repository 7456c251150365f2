"""A toy encoder whose codes are given, so that the training logic is tested in milliseconds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.arrays import unit_rows
from shotindex.boxes import BOX
from shotindex.detectors.examples import Catalogue
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import (
    CODES,
    TrainingSet,
    keyframe_keys,
    pack_code,
    read_keyframes,
    training_rows,
)
from shotindex.detectors.training import train_detector
from shotindex.encoders.base import Encoder


@dataclass(frozen=True)
class Given(Encoder):
    def encode(self, frame):
        raise AssertionError("the codes are given")

    def describe(self, code, regions):
        return unit_rows(code["vector"])[None].repeat(len(regions), axis=0)


ENCODERS = {"words": Given()}


def archive(n_files, shots=1, keyframes=1):
    """Files of shots that are one moment each, and last a second for each keyframe."""
    index = pd.MultiIndex.from_product([range(n_files), range(shots), range(keyframes)])
    file, shot, at = (index.get_level_values(level).to_numpy() for level in range(3))
    table = pd.DataFrame(
        {
            "file_id": [f"f{number:04}" for number in file],
            "shot_id": [f"f{number:04}_{each}" for number, each in zip(file, shot, strict=True)],
            "moment_id": file * shots + shot,
            "start_s": shot * float(keyframes),
            "end_s": (shot + 1.0) * keyframes,
            "time_s": shot * keyframes + at + 0.5,
            "rank": np.random.default_rng(0).permutation(n_files * shots)[file * shots + shot],
            "sampled": True,
            "held": False,
        }
    )
    return table.assign(key=keyframe_keys(table.file_id, table.time_s))


def examples_of(keyframes, labels, **changes):
    """labels: (file number, present), perhaps followed by start and end, and then by a box."""
    rows = [(f"f{file:04}", *rest, *[np.nan] * (7 - len(rest))) for file, *rest in labels]
    table = pd.DataFrame(rows, columns=["file_id", "present", "start_s", "end_s", *BOX])
    catalogue = Catalogue(keyframes, keyframes.moment_id.nunique())
    return catalogue.examples(table, load_preset("baseline", changes))


def noisy(shown, gap, seed=1):
    """Keyframes that are `shown` lie `gap` away from the others, in 30 noisy dimensions."""
    vectors = np.random.default_rng(seed).normal(size=(len(shown), 30)).astype(np.float32)
    vectors[:, :4] += gap * shown[:, None]
    return vectors


def train_and_detect(keyframes, labels, shown, gap=3.0):
    return train_on(keyframes, labels, {"words": noisy(shown, gap)}, load_preset("baseline"))


def train_on(keyframes, labels, vectors, preset):
    """vectors: by encoder, one for each keyframe."""
    encoders = dict.fromkeys(vectors, Given())
    codes = [
        [(name, pack_code({"vector": own[at]})) for name, own in vectors.items()]
        for at in range(len(keyframes))
    ]
    columns = {"content_id": keyframes.file_id, "time_s": keyframes.time_s}
    batch = pa.RecordBatch.from_pydict(
        {"codes": pa.array(codes, CODES), "row": np.arange(len(codes), dtype="i4"), **columns}
    )
    rows = pa.Table.from_batches([training_rows(batch, preset, encoders)])
    training_set = TrainingSet(rows, preset, encoders)
    detector, _ = train_detector(training_set, examples_of(keyframes, labels))
    return detector, detector.detect(read_keyframes(batch, encoders))
