"""Fitting encoders, and turning keyframes into codes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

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
Ready = Mapping[tuple[object, ...], bytes]
"""Codes that need not be made again, by their encoder's id and their keyframe's `KEY`."""


class Fit(NamedTuple):
    """A packed encoder, and the `KEY` and `code` of any keyframes that fitting it has encoded."""

    arrays: bytes
    coded: pa.Table | None = None

    def features(self, encoder_id: str) -> list[pa.Table]:
        """Those codes as rows of `features`, in one table or none."""
        if self.coded is None:
            return []
        rows = self.coded.append_column("encoder", pa.repeat(encoder_id, len(self.coded)))
        return [rows.select(TABLES["features"].arrow.names)]


def fitting_sample(moments: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """The `KEY` of `size` random keyframes. Only the first `size` moments that are drawn matter."""
    keyframes = keyframes_of(drawn(moments, size, seed))
    ranks = keyframes["key"].to_numpy() ^ shuffler(seed)
    return keyframes.iloc[np.argsort(ranks, kind="stable")[:size]][KEY]


def fit_encoder(preset: Preset, name: str, pictures: pa.Table) -> Fit:
    """One of a preset's encoders. pictures: those of a `fitting_sample`, in its order."""
    kind, options = preset.encoder(name)
    pictures = pictures[: kind.sample_size]
    frames = read_frames(pictures)
    encoder, codes = kind.fit_and_encode(frames, options, np.random.default_rng(preset.seed))
    if not codes:
        return Fit(pack(encoder))
    packed = pa.array(map(pack_code, codes), pa.binary())
    return Fit(pack(encoder), pictures.select(KEY).append_column("code", packed))


def encode_batch(
    keyframes: pa.RecordBatch, encoders: Mapping[str, Encoder], ready: Ready | None = None
) -> Iterator[pa.RecordBatch]:
    """Rows of `features`, from rows of `keyframes` and encoders by their ids."""
    frames, ready = read_frames(keyframes), ready or {}
    places = list(zip(*(keyframes[name].to_pylist() for name in KEY), strict=True))
    for encoder_id, encoder in encoders.items():
        known = [ready.get((encoder_id, *place)) for place in places]
        lacking = [frame for frame, code in zip(frames, known, strict=True) if code is None]
        made = iter(encoder.encode_all(lacking) if lacking else ())
        codes = [code or pack_code(next(made)) for code in known]
        columns = [[encoder_id] * len(frames), *(keyframes[name] for name in KEY), codes]
        yield pa.RecordBatch.from_arrays(columns, schema=TABLES["features"].arrow)


def ready_codes(features: pa.Table) -> Ready:
    columns = [features[name].to_pylist() for name in ("encoder", *KEY)]
    return dict(zip(zip(*columns, strict=True), features["code"].to_pylist(), strict=True))
