"""Keyframes as Arrow rows: stored codes, and the training set that every concept's task maps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import pairwise

import numpy as np
import pyarrow as pa
import safetensors.numpy

from shotindex.arrays import Array
from shotindex.detectors.pooling import pool, shared_focuses
from shotindex.detectors.preset import Preset
from shotindex.encoders.base import Code, Encoder, Keyframe
from shotindex.media.frame import Frame

Encoders = Mapping[str, Encoder]


def pack_codes(codes: Mapping[str, Code]) -> bytes:
    return safetensors.numpy.save(
        {
            f"{encoder}/{part}": np.asarray(array, order="C")
            for encoder, code in codes.items()
            for part, array in code.items()
        }
    )


def unpack_codes(data: bytes) -> dict[str, Code]:
    codes: dict[str, Code] = {}
    for key, array in safetensors.numpy.load(data).items():
        encoder, _, part = key.rpartition("/")
        codes.setdefault(encoder, {})[part] = array
    return codes


def keyframe_keys(file_ids: Iterable[str], times: Iterable[float]) -> list[int]:
    """63 bits for each keyframe, which it shares with the same keyframe of a copy of its file."""
    names = (
        f"{file.partition('-')[0]} {time:.4f}" for file, time in zip(file_ids, times, strict=True)
    )
    return [int.from_bytes(sha256(name.encode()).digest()[:8]) >> 1 for name in names]


def read_keyframes(batch: pa.RecordBatch, encoders: Encoders) -> list[Keyframe]:
    """Fully encoded keyframes, from a `codes` column or else from `image` and `previous_image`."""
    if "codes" in batch.schema.names:
        keyframes = [
            Keyframe(encoders, codes=unpack_codes(row)) for row in batch["codes"].to_pylist()
        ]
    else:
        frames = read_frames(batch)
        codes = zip(*(encoder.encode_all(frames) for encoder in encoders.values()), strict=True)
        keyframes = [
            Keyframe(encoders, frame, dict(zip(encoders, each, strict=True)))
            for frame, each in zip(frames, codes, strict=True)
        ]
    if "file_id" in batch.schema.names:
        keys = keyframe_keys(batch["file_id"].to_pylist(), batch["time_s"].to_pylist())
        for keyframe, key in zip(keyframes, keys, strict=True):
            keyframe.key = key
    return keyframes


def read_frames(rows: pa.RecordBatch | pa.Table) -> list[Frame]:
    return list(map(Frame, rows["image"].to_pylist(), rows["previous_image"].to_pylist()))


def training_schema(preset: Preset) -> pa.Schema:
    """`pooled` holds a float16 matrix for each shared feature, and `regions` its number of rows."""
    pictures = {} if preset.stores_codes else {"image": pa.binary(), "previous_image": pa.binary()}
    pooled = {"pooled": pa.list_(pa.binary()), "regions": pa.list_(pa.int32())}
    return pa.schema({"row": pa.int32(), "codes": pa.binary(), **pictures, **pooled})


def training_rows(batch: pa.RecordBatch, preset: Preset, encoders: Encoders) -> pa.RecordBatch:
    """Do the work that all concepts share, for keyframes numbered by a `row` column."""
    keyframes, focuses = read_keyframes(batch, encoders), shared_focuses(preset)
    features = preset.shared_features
    pooled = [[pool(keyframe, each, focuses) for each in features] for keyframe in keyframes]
    kept = [name for name, encoder in encoders.items() if encoder.stored]
    made = {
        "codes": [pack_codes({name: each.codes[name] for name in kept}) for each in keyframes],
        "pooled": [[rows.astype(np.float16).tobytes() for rows in each] for each in pooled],
        "regions": [[len(rows) for rows in each] for each in pooled],
    }
    schema = training_schema(preset)
    columns = [made[name] if name in made else batch[name] for name in schema.names]
    return pa.record_batch(columns, schema=schema)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Random access to `training_rows`, in any order and of any number of batches."""

    table: pa.Table
    preset: Preset
    encoders: Encoders

    def keyframe(self, row: int) -> Keyframe:
        """A fresh keyframe whose shared features are views into the table."""
        batch, at = self._places[row]
        keyframe = Keyframe(self.encoders, codes=unpack_codes(batch["codes"][at].as_py()))
        if "image" in batch:
            keyframe.frame = Frame(batch["image"][at].as_py(), batch["previous_image"][at].as_py())
        keyframe.kept.update(self.shared(row).items())
        return keyframe

    def shared(self, row: int) -> dict[str, Array]:
        """Each shared feature's (n_regions, n_dimensions) rows."""
        batch, at = self._places[row]
        parts = batch["pooled"][at].values
        _, offsets, data = parts.buffers()  # Arrow would copy each part to make a scalar of it
        spans = pairwise(
            np.frombuffer(offsets, np.int32, len(parts) + 1, 4 * parts.offset).tolist()
        )
        pooled = zip(self._features, spans, batch["regions"][at].as_py(), strict=True)
        return {
            feature: np.frombuffer(data[start:end], np.float16).reshape(count, -1)
            for feature, (start, end), count in pooled
        }

    @cached_property
    def _features(self) -> Sequence[str]:
        return self.preset.shared_features

    @cached_property
    def _places(self) -> dict[int, tuple[dict[str, pa.Array], int]]:
        def walk() -> Iterator[tuple[int, tuple[dict[str, pa.Array], int]]]:
            for batch in self.table.to_batches():
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                for at, row in enumerate(batch["row"].to_pylist()):
                    yield row, (columns, at)

        return dict(walk())
