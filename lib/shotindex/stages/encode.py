"""The encode stage, and how the other stages get keyframes with their codes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.batches import Batches, in_runs
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import Encoders
from shotindex.encoders.base import Encoder
from shotindex.messages import counted, say
from shotindex.runtime.progress import tracked
from shotindex.runtime.tasks import map_batches
from shotindex.runtime.transfer import Broadcast
from shotindex.runtime.versions import to_arrow
from shotindex.steps.encoding import KEY, encode_batch, ready_codes
from shotindex.store.pictures import read_pictures
from shotindex.store.schemas import BYTES, TABLES, TEXT
from shotindex.store.tables import Tables, collect
from shotindex.stored import unpack

FITTED = pa.schema({"encoder": TEXT, "arrays": BYTES})
_PER_TASK = 250  # keyframes: few enough for progress to show every minute
_MOST_WAVES = 40
_PER_ROUND = 30_000  # keyframes per core between commits
_MOST_ROUNDS = 16  # each round scans the table again


@dataclass(frozen=True)
class Portable:
    """What a task needs in order to use a recipe's encoders."""

    preset: str
    ids: str
    file: Broadcast = field(compare=False)

    @lru_cache(maxsize=1)  # noqa: B019 - a worker keeps the last ones for its next task
    def open(self) -> tuple[Preset, Encoders]:
        preset = Preset.model_validate_json(self.preset)
        rows = self.file.open()
        arrays = dict(zip(rows["encoder"].to_pylist(), rows["arrays"], strict=True))
        ids = json.loads(self.ids)
        return preset, {
            name: unpack(arrays[ids[name]].as_py(), Encoder) for name in preset.encoders
        }


@dataclass(frozen=True, eq=False)
class Recipe:
    """A preset with the ids of its fitted encoders, both as the JSON that `models` holds."""

    tables: Tables
    preset_json: str
    ids_json: str
    ready: Sequence[pa.Table] = ()
    """Rows of `features` that fitting has just given, and that are not stored yet."""

    @classmethod
    def of(cls, tables: Tables, preset: Preset, ids: Mapping[str, str]) -> Self:
        return cls(tables, preset.model_dump_json(), json.dumps(ids, sort_keys=True))

    @cached_property
    def preset(self) -> Preset:
        return Preset.model_validate_json(self.preset_json)

    @cached_property
    def ids(self) -> dict[str, str]:
        return dict(json.loads(self.ids_json))

    @cached_property
    def portable(self) -> Portable:
        def fetch() -> pa.Table:
            rows = self.tables.read("encoders", {"encoder": self.ids.values()})
            return to_arrow(rows.select(*FITTED.names))

        file = self.tables.scratch.send_once(self.ids_json, fetch)
        return Portable(self.preset_json, self.ids_json, file)

    def load(self, name: str) -> Encoder:
        """One of the encoders, on the driver."""
        self.preset.encoder(name)  # imports its class
        where = {"encoder": [self.ids[name]]}
        return unpack(self.tables.fetch("encoders", "arrays", where=where).iloc[0, 0], Encoder)

    def keyframes(self, wanted: DataFrame | None, count: int, only: str | None = None) -> DataFrame:
        """Rows for `read_keyframes`: the `count` or so that join with `wanted`, or all.

        only: the one encoder that is needed, if not all are.
        """
        stored = [name for name in self.preset.stored_encoders if only in (None, name)]
        with_pictures = not stored if only else self.preset.needs_pictures
        parts = [self._codes(name).toDF(*KEY, f"code_{at}") for at, name in enumerate(stored)]
        parts += [read_pictures(self.tables, self.preset.needs_large)] if with_pictures else []
        first, *others = parts
        others = [_among(each, wanted, "semi") for each in others]
        rows = reduce(lambda left, right: left.join(right, KEY), others, _among(first, wanted))
        if stored:
            columns = [f"code_{at}" for at in range(len(stored))]
            codes = F.map_from_arrays(F.array(*map(F.lit, stored)), F.array(*columns))
            rows = rows.withColumn("codes", codes).drop(*columns)
        return self._dealt(rows, count) if with_pictures else rows

    def unencoded(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """`file_id`, its `count` of keyframes, and the ids of the stored encoders `lacking`."""
        stored = [name for name in self.preset.stored_encoders if names is None or name in names]
        ids = sorted({self.ids[name] for name in stored})
        if not ids:
            return pd.DataFrame(columns=["file_id", "count", "lacking"])
        by_file = self.tables.read("moments").groupBy("file_id")
        counts = by_file.agg(F.sum(F.size("times")).alias("count"))
        wanted = counts.withColumn("encoder", F.explode(F.array(*map(F.lit, ids))))
        done = self.tables.read("features", {"encoder": ids}).select("file_id", "encoder")
        rows = collect(wanted.join(done.distinct(), ["file_id", "encoder"], "anti"))
        lacking = rows.groupby(["file_id", "count"])["encoder"].agg(lambda own: tuple(sorted(own)))
        return lacking.rename("lacking").reset_index()

    def encode(self, names: Sequence[str] | None = None) -> None:
        """Store the codes that are missing, of some encoders or all. No encoder runs twice."""
        by_id = {self.ids[name]: name for name in self.preset.stored_encoders}
        for lacking, files in self.unencoded(names).groupby("lacking"):
            sizes = {each: self.preset.encoder(by_id[each])[0].large for each in lacking}
            for large in sorted(set(sizes.values())):
                alike = {each: by_id[each] for each in lacking if sizes[each] == large}
                self._encode_files(files, alike, large)

    def _encode_files(self, files: pd.DataFrame, names: Mapping[str, str], large: bool) -> None:
        """names: of the encoders to run, by id. They all see keyframes of one size."""
        tables, portable = self.tables, self.portable
        features = TABLES["features"].arrow

        def work(batches: Batches) -> Iterator[pa.RecordBatch]:
            encoders = {each: portable.open()[1][name] for each, name in names.items()}
            ready = ready_codes(sent.open())
            return (rows for batch in batches for rows in encode_batch(batch, encoders, ready))

        with tables.scratch.sending(self.ready, features) as sent:
            for part in tracked(tables.spark, "Encoding", _rounds(files, tables.slots)):
                pictures = _among(read_pictures(tables, large), tables.frame(part[["file_id"]]))
                pictures = self._dealt(pictures, part["count"].sum())
                tables.append("features", map_batches(pictures, work, features, 64))
        count = counted(files["count"].sum(), "keyframe")
        say(f"Encoded {count} by {', '.join(sorted(names.values()))}.")

    def _codes(self, name: str) -> DataFrame:
        return self.tables.read("features", {"encoder": [self.ids[name]]}).select(*KEY, "code")

    def _dealt(self, pictures: DataFrame, count: int) -> DataFrame:
        """A few pictures are dealt out evenly. Many lie in enough data files to busy every core."""
        waves = int(count) // (_PER_TASK * self.tables.slots) + 1
        if waves > _MOST_WAVES:
            return pictures
        return pictures.repartition(waves * self.tables.slots, "shot_id", "time_s")


def by_recipe(tables: Tables, models: pd.DataFrame) -> Iterator[tuple[Recipe, pd.DataFrame]]:
    """A model's concepts may have been trained at different times, with different settings."""
    for (_, preset, encoders), rows in models.groupby(["model", "preset", "encoders"]):
        yield Recipe(tables, preset, encoders), rows


def _rounds(files: pd.DataFrame, slots: int) -> list[pd.DataFrame]:
    """Split files, with a `count` of keyframes each, into rounds between commits."""
    total = files["count"].sum()
    n_rounds = np.clip(total // (_PER_ROUND * slots), 1, _MOST_ROUNDS)
    return in_runs(files, files["count"], total // n_rounds + 1)


def _among(rows: DataFrame, wanted: DataFrame | None, how: str = "inner") -> DataFrame:
    if wanted is None:
        return rows
    return rows.join(F.broadcast(wanted), [each for each in KEY if each in wanted.columns], how)
