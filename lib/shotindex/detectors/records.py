"""Keyframes as Arrow rows: stored codes, and the training set that every concept's task maps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
import pyarrow as pa
import safetensors.numpy

from shotindex.arrays import Array
from shotindex.detectors.pooling import pool, shared_focuses
from shotindex.detectors.preset import Preset
from shotindex.encoders.base import Code, Encoder, Keyframe
from shotindex.media.frame import Frame

Encoders = Mapping[str, Encoder]
CODES = pa.map_(pa.string(), pa.binary())
"""A keyframe's packed codes, by their encoders' names in the preset."""
PICTURES = ["image", "previous_image", "motion"]
"""The columns of `keyframes` that make a `Frame`, in the order of its fields."""


def pack_code(code: Code) -> bytes:
    return safetensors.numpy.save({part: np.asarray(code[part], order="C") for part in code})


def unpack_codes(packed: Iterable[tuple[str, bytes]]) -> dict[str, Code]:
    return {encoder: safetensors.numpy.load(code) for encoder, code in packed}


def keyframe_keys(content_ids: Iterable[str], times: Iterable[float]) -> list[int]:
    """63 bits for each keyframe, which it shares with the same keyframe of a copy of its file."""
    names = (f"{content} {time:.4f}" for content, time in zip(content_ids, times, strict=True))
    return [int.from_bytes(sha256(name.encode()).digest()[:8]) >> 1 for name in names]


def read_keyframes(batch: pa.RecordBatch, encoders: Encoders) -> list[Keyframe]:
    """Fully encoded keyframes. Codes that the column `codes` lacks are made from the pictures."""
    columns, keyframes = batch.schema.names, [Keyframe(encoders) for _ in range(len(batch))]
    if "codes" in columns:
        for keyframe, packed in zip(keyframes, batch["codes"].to_pylist(), strict=True):
            keyframe.codes = unpack_codes(packed)
    if "image" in columns:
        frames = read_frames(batch)
        for keyframe, frame in zip(keyframes, frames, strict=True):
            keyframe.frame = frame
        for name in [name for name in encoders if keyframes and name not in keyframes[0].codes]:
            for keyframe, code in zip(keyframes, encoders[name].encode_all(frames), strict=True):
                keyframe.codes[name] = code
    if "content_id" in columns:
        keys = keyframe_keys(batch["content_id"].to_pylist(), batch["time_s"].to_pylist())
        for keyframe, key in zip(keyframes, keys, strict=True):
            keyframe.key = key
    return keyframes


def read_frames(rows: pa.RecordBatch | pa.Table) -> list[Frame]:
    return list(map(Frame, *(rows[name].to_pylist() for name in PICTURES)))


def training_schema(preset: Preset) -> pa.Schema:
    """`pooled` holds a float16 matrix for each shared feature, and `regions` its number of rows."""
    pictures = dict.fromkeys(PICTURES if preset.needs_pictures else [], pa.binary())
    pooled = {"pooled": pa.list_(pa.binary()), "regions": pa.list_(pa.int32())}
    return pa.schema({"row": pa.int32(), "codes": CODES, **pictures, **pooled})


def training_rows(batch: pa.RecordBatch, preset: Preset, encoders: Encoders) -> pa.RecordBatch:
    """Do the work that all concepts share, for keyframes numbered by a `row` column."""
    keyframes, focuses = read_keyframes(batch, encoders), shared_focuses(preset)
    features = preset.shared_features
    pooled = [[pool(keyframe, each, focuses) for each in features] for keyframe in keyframes]
    kept = [name for name, encoder in encoders.items() if encoder.stored]
    made = {
        "codes": [[(name, pack_code(each.codes[name])) for name in kept] for each in keyframes],
        "pooled": [[rows.astype(np.float16).tobytes() for rows in each] for each in pooled],
        "regions": [[len(rows) for rows in each] for each in pooled],
    }
    schema = training_schema(preset)
    columns = [made[name] if name in made else batch[name] for name in schema.names]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


class _Batch:
    """Some `training_rows`. Arrow would copy a pooled matrix to make a scalar of it."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self.columns = dict(zip(rows.schema.names, rows.columns, strict=True))
        parts = rows["pooled"].flatten()
        _, offsets, self._data = parts.buffers()
        self._bounds = np.frombuffer(offsets, np.int32, len(parts) + 1, 4 * parts.offset).tolist()
        self._regions = rows["regions"].flatten().to_pylist()

    def pooled(self, nth: int) -> Array:
        """Counted through every row's features."""
        part = self._data[self._bounds[nth] : self._bounds[nth + 1]]
        return np.frombuffer(part, np.float16).reshape(self._regions[nth], -1)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Random access to `training_rows`, in any order and of any number of batches."""

    table: pa.Table
    preset: Preset
    encoders: Encoders

    def keyframe(self, row: int) -> Keyframe:
        """A fresh keyframe whose shared features are views into the table."""
        batch, at = self._places[row]
        keyframe = Keyframe(self.encoders, codes=unpack_codes(batch.columns["codes"][at].as_py()))
        if "image" in batch.columns:
            keyframe.frame = Frame(*(batch.columns[name][at].as_py() for name in PICTURES))
        keyframe.kept.update(self.shared(row).items())
        return keyframe

    def shared(self, row: int) -> dict[str, Array]:
        """Each shared feature's (n_regions, n_dimensions) rows."""
        batch, at = self._places[row]
        return {
            feature: batch.pooled(len(self._features) * at + nth)
            for nth, feature in enumerate(self._features)
        }

    @cached_property
    def _features(self) -> Sequence[str]:
        return self.preset.shared_features

    @cached_property
    def _places(self) -> dict[int, tuple[_Batch, int]]:
        batches = map(_Batch, self.table.to_batches())
        return {
            row: (batch, at)
            for batch in batches
            for at, row in enumerate(batch.columns["row"].to_pylist())
        }
