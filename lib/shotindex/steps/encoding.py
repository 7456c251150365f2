"""Fitting encoders, and turning keyframes into codes."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.detectors.preset import Preset
from shotindex.detectors.records import pack_code, read_frames
from shotindex.encoders.base import Encoder
from shotindex.steps.moments import drawn, keyframes_of, shuffler
from shotindex.store.schemas import TABLES
from shotindex.stored import pack

KEY = ["shot_id", "file_id", "time_s"]


def fitting_sample(moments: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """The `KEY` of `size` random keyframes. Only the first `size` moments that are drawn matter."""
    keyframes = keyframes_of(drawn(moments, size, seed))
    ranks = keyframes["key"].to_numpy() ^ shuffler(seed)
    return keyframes.iloc[np.argsort(ranks, kind="stable")[:size]][KEY]


def fit_encoder(preset: Preset, name: str, pictures: pa.Table) -> bytes:
    """One of a preset's encoders, packed. pictures: those of a `fitting_sample`, in its order."""
    kind, options = preset.encoder(name)
    frames = read_frames(pictures[: kind.sample_size])
    return pack(kind.fit(frames, options, np.random.default_rng(preset.seed)))


def encode_batch(
    keyframes: pa.RecordBatch, encoders: Mapping[str, Encoder]
) -> Iterator[pa.RecordBatch]:
    """Rows of `features`, from rows of `keyframes` and encoders by their ids."""
    frames = read_frames(keyframes)
    for encoder_id, encoder in encoders.items():
        codes = [pack_code(code) for code in encoder.encode_all(frames)]
        columns = [[encoder_id] * len(frames), *(keyframes[name] for name in KEY), codes]
        yield pa.RecordBatch.from_arrays(columns, schema=TABLES["features"].arrow)
