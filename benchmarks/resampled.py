"""A large index, resampled from the real pictures and codes of a corpus and written without Spark.

Each file is 1,000 moments of 3.6 s, with two keyframes each, and draws on 32 of the pictures. So
that the index fits on a disk, a picture and its `deep` code are stored once for each file. No two
text vectors are alike: each is a random mix of its own picture's and two others'.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema
from deltalake.transaction import AddAction

from benchmarks import harness
from shotindex.arrays import unit_rows
from shotindex.detectors.preset import DEFAULT_PRESET, TEXT_PRESET, load_preset
from shotindex.detectors.records import pack_code, unpack_codes
from shotindex.stages.fit import _settings
from shotindex.store.identity import digest
from shotindex.store.schemas import TABLES
from shotindex.stored import pack

PER_FILE, KEYFRAMES, MOMENT_S = 1000, 2, 3.6
_PICTURES, _FILES_A_PART, _ROWS = 32, 50, PER_FILE * KEYFRAMES
TEXT = load_preset(TEXT_PRESET, {"encoders.siglip.model": "google/siglip-base-patch16-224"})


def write_table(index, name, rows, mode="append"):
    """rows: a DataFrame, or a list of Arrow tables that become a row group each of one data file.

    The columns that they lack are null. Dictionary arrays stay dictionaries in the file.
    """
    layout, folder = TABLES[name], Path(index, name)
    groups = [pa.table(rows.reset_index(drop=True))] if isinstance(rows, pd.DataFrame) else rows
    own = [each for each in groups[0].schema if each.name not in layout.columns]
    schema = pa.schema([*layout.arrow, *(own if layout.has_more_columns else [])])
    partition = {each: groups[0][each][0].as_py() for each in layout.partitions}

    def conformed(group, field):
        if field.name not in group.column_names:
            return pa.nulls(len(group), field.type)
        column = group[field.name]
        return column if pa.types.is_dictionary(column.type) else column.cast(field.type)

    stored = [field for field in schema if field.name not in partition]
    tables = [pa.table({each.name: conformed(group, each) for each in stored}) for group in groups]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"part-{uuid4()}.parquet"
    options = {"store_schema": False, "write_statistics": False, "dictionary_pagesize_limit": 2**23}
    with pq.ParquetWriter(path, tables[0].schema, **options) as writer:
        for table in tables:
            writer.write_table(table)
    added = [AddAction(path.name, path.stat().st_size, partition, 0, True, "{}")]
    schema, partitions = Schema.from_arrow(schema), list(layout.partitions)
    properties = {"configuration": layout.properties, "raise_if_key_not_exists": False}
    table = DeltaTable.create(folder, schema, "ignore", partitions, **properties)
    table.create_write_transaction(added, mode, schema, partitions)


def write_encoders(index, preset, encoders):
    """Returns their ids by name."""
    settings, arrays = _settings(preset), {name: pack(encoders[name]) for name in preset.encoders}
    ids = {name: digest(settings[name].encode() + arrays[name]) for name in arrays}
    rows = pd.DataFrame({"encoder": ids, "settings": settings, "arrays": arrays})
    fitted = {"fitted_at": pd.Timestamp.now("UTC"), "sample": 256, "moving": 256}
    for name in ids:
        write_table(index, "encoders", rows.loc[[name]].assign(**fitted))
    return ids


def file_rows(media, ids, duration_s, size=1):
    columns = dict.fromkeys(["file_id", "content_id", "fingerprint"], ids)
    read = {"status": "indexed", "opened": True, "in_table": False, "temporary": False}
    about = {"duration_s": duration_s, "bytes": size, "frame_rate": 25.0, "shot_list": ""}
    return pd.DataFrame({"media": media, **columns, **read, **about, "modified": ""})


def write_archive(index, archive, preset, encoders, sizes=1):
    """An archive in memory as an index, with the codes of one preset."""
    read = archive.files
    files = file_rows(read.media, read.file_id, read.duration_s, sizes)
    write_table(index, "files", files.assign(**read[["status", "reason", "content_id"]]))
    write_table(index, "shots", archive.shots)
    write_table(index, "moments", archive.moments)
    write_table(index, "keyframes", [archive.keyframes])
    write_codes(index, archive, preset, encoders)


def write_codes(index, archive, preset, encoders):
    for name, encoder in write_encoders(index, preset, encoders).items():
        rows = archive.keyframes.append_column("code", archive.codes[name])
        rows = rows.append_column("encoder", pa.repeat(encoder, len(rows)))
        write_table(index, "features", [rows])


@dataclass(frozen=True)
class Resampler:
    corpus: harness.Corpus

    @cached_property
    def deep(self):
        return harness.encode(self.corpus, load_preset(DEFAULT_PRESET))

    @cached_property
    def text(self):
        return harness.encode(self.corpus, TEXT)

    @cached_property
    def embeddings(self):
        (codes,) = self.text[1].codes.values()
        packed = (unpack_codes([("", code)])[""] for code in codes.to_pylist())
        return np.float32([code["embedding"] for code in packed])

    @cached_property
    def present(self):
        """Pairs of a picture's `file_id` and a concept that it shows."""
        labels = self.corpus.labels[self.corpus.labels.present]
        return set(zip(labels.file_id, labels.concept, strict=True))

    def pictures(self, file):
        """The corpus's picture for each moment of a file."""
        rng = np.random.default_rng([0, file])
        return rng.choice(rng.choice(len(self.corpus.pictures), _PICTURES), PER_FILE)

    def mixes(self, file):
        """For each keyframe of a file, three pictures and their weights."""
        rng, own = np.random.default_rng([1, file]), self.pictures(file).repeat(KEYFRAMES)
        others = rng.integers(len(self.embeddings), size=(len(own), 2))
        weights = np.column_stack([np.ones(len(own)), rng.uniform(0, 0.6, (len(own), 2))])
        return np.column_stack([own, others]), weights.astype(np.float32)

    def vectors(self, pictures, weights):
        mixed = np.einsum("np,npd->nd", weights, self.embeddings[pictures])
        return unit_rows(mixed)

    def exact_scores(self, n_files, queries):
        """For each file, (n_keyframes, n_queries) products, in full precision."""
        products, cosines = self.embeddings @ queries.T, self.embeddings @ self.embeddings.T
        for pictures, weights in map(self.mixes, range(n_files)):
            pairs = cosines[pictures[:, :, None], pictures[:, None]]
            lengths = np.sqrt(np.einsum("np,npq,nq->n", weights, pairs, weights))
            yield np.einsum("np,npq->nq", weights, products[pictures]) / lengths[:, None]

    def write(self, index, n_files, real_files):
        """real_files: rows of `files` for footage that can be played."""
        ids = write_encoders(index, load_preset(DEFAULT_PRESET), self.deep[0])
        ids |= write_encoders(index, TEXT, self.text[0])
        files = range(n_files)
        media = [f"/archive/{1990 + file % 30}/reel-{file:05}.mxf" for file in files]
        rows = file_rows(media, list(map(file_id, files)), PER_FILE * MOMENT_S)
        write_table(index, "files", pd.concat([rows, real_files]))
        rights = np.where(np.arange(n_files) % 4, "restricted", "cleared")
        write_table(index, "catalogue", pd.DataFrame({"media": media, "rights": rights}))
        for first in files[::_FILES_A_PART]:
            self._write_part(index, files[first : first + _FILES_A_PART], media, ids)

    def _write_part(self, index, files, media, ids):
        moments = [_moments(file, media[file]) for file in files]
        write_table(index, "moments", pd.concat(moments))
        write_table(index, "shots", pd.concat(moments).assign(width=640, height=480))
        keys = list(map(_keyframe_keys, moments))

        def write(table, column, values_of, **same):
            groups = [
                pa.table(
                    {**own, column: values_of(file), **{k: [v] * _ROWS for k, v in same.items()}}
                )
                for file, own in zip(files, keys, strict=True)
            ]
            write_table(index, table, groups)

        write("keyframes", "image", partial(self._drawn, self.corpus.pictures["image"]))
        for name, codes in self.deep[1].codes.items():
            write("features", "code", partial(self._drawn, codes), encoder=ids[name])
        write("features", "code", self._text_codes, encoder=ids["siglip"])

    def _drawn(self, values, file):
        used, places = np.unique(self.pictures(file).repeat(KEYFRAMES), return_inverse=True)
        distinct = pa.array([values[at].as_py() for at in used], pa.binary())
        return pa.DictionaryArray.from_arrays(places.astype(np.int32), distinct)

    def _text_codes(self, file):
        vectors = self.vectors(*self.mixes(file)).astype(np.float16)
        header = pack_code({"embedding": vectors[0]})[: -vectors[0].nbytes]
        return pa.array([header + vector.tobytes() for vector in vectors])


def _keyframe_keys(moments):
    rows = moments[["shot_id", "file_id", "times"]].explode("times")
    return {
        "shot_id": rows["shot_id"],
        "file_id": rows["file_id"],
        "time_s": rows["times"].astype(float),
    }


def file_id(file):
    return f"{file:020}"


def _moments(file, media):
    shots, name = np.arange(PER_FILE), file_id(file)
    starts = shots * MOMENT_S
    return pd.DataFrame(
        {
            **dict.fromkeys(["file_id", "content_id"], name),
            "media": media,
            "shot": shots,
            "shot_id": [f"{name}_{shot}" for shot in shots],
            "moment_id": [f"{name}_{shot}_0" for shot in shots],
            "start_s": starts,
            "end_s": (shots + 1) * MOMENT_S,
            "times": (
                starts[:, None] + MOMENT_S * (np.arange(KEYFRAMES) + 0.5) / KEYFRAMES
            ).tolist(),
            "lot": np.random.default_rng([2, file]).integers(2**63 - 1, size=PER_FILE),
        }
    )
