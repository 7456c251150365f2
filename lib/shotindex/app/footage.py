"""The index's files, moments and keyframes as arrays. Each is known by its place in them."""

from dataclasses import dataclass, field
from functools import cached_property
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shotindex.app.cache import Cache
from shotindex.app.delta import Snapshot
from shotindex.app.shelves import keyframe_ids
from shotindex.arrays import Array, Bools, Ints
from shotindex.detectors.covering import _clock, covered, label_ranges, spell_out
from shotindex.errors import InputError
from shotindex.steps.moments import drawn
from shotindex.store.identity import READ

_SHUFFLED = 50_000


class NotFoundError(InputError):
    """An id that the index does not have, or has no longer."""


@dataclass(frozen=True, eq=False)
class Footage:
    files: pd.DataFrame
    """The whole table, in order of `file_id`."""
    moments: pa.Table
    """Those of the files that were read, in order of file and time, with the `file`'s place."""
    inputs: list[str]
    """The data files that these came from."""
    _shuffled: dict[int, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot, cache: Cache) -> "Footage":
        inputs = [*snapshot.parts("files"), *snapshot.parts("moments")]

        def load() -> "Footage":
            files = snapshot.read("files").sort_by("file_id")
            moments = cache.table("moments", inputs, lambda: _in_order(snapshot, files))
            return cls(files.to_pandas(), moments, inputs)

        return cache.kept("footage", inputs, load)

    def __len__(self) -> int:
        return len(self.moments)

    @cached_property
    def file_of(self) -> Ints:
        return self.moments["file"].to_numpy()

    @cached_property
    def starts(self) -> Array:
        return self.moments["start_s"].to_numpy()

    @cached_property
    def ends(self) -> Array:
        return self.moments["end_s"].to_numpy()

    @cached_property
    def times(self) -> Array:
        """Of each keyframe."""
        return pc.list_flatten(self.moments["times"]).to_numpy()

    @cached_property
    def first_keyframes(self) -> Ints:
        """(n + 1,): each moment's first keyframe, and then the number of keyframes."""
        counts = pc.list_value_length(self.moments["times"]).to_numpy()
        return np.concatenate([[0], counts.cumsum()])

    @cached_property
    def moment_of(self) -> Ints:
        """Of each keyframe."""
        return np.arange(len(self), dtype=np.int32).repeat(np.diff(self.first_keyframes))

    @cached_property
    def is_original(self) -> Bools:
        """False for the moments of identical copies."""
        return (self.files["file_id"] == self.files["content_id"]).to_numpy(bool)[self.file_of]

    @cached_property
    def root(self) -> str:
        """The folder that all files are in, with its last slash."""
        media = self.files["media"]
        ends = [media.min(), media.max()] if len(media) else []
        shared = commonprefix(ends)  # noqa: RUF071 - `commonpath` would spoil a URI
        return shared[: shared.rfind("/") + 1]

    def in_folder(self, folder: str) -> Bools:
        """Which files' paths start with a text."""
        return np.asarray(pc.starts_with(self.media, folder))

    @cached_property
    def media(self) -> pa.Array:
        return pa.array(self.files["media"], pa.string())

    def shuffled(self, seed: int) -> Ints:
        """The first moments in the random order that training draws in, without copies."""
        if seed not in self._shuffled:
            lots = pd.DataFrame({"lot": self.moments["lot"].to_numpy()})[self.is_original]
            self._shuffled[seed] = drawn(lots, _SHUFFLED, seed).index.to_numpy()
        return self._shuffled[seed]

    def keyframe_ids(self) -> Array:
        files = pa.array(self.files["file_id"], pa.string())
        owners = pa.DictionaryArray.from_arrays(self.file_of[self.moment_of], files)
        return keyframe_ids(owners, self.times)

    def file(self, file_id: str) -> int:
        if (place := int(self.by_id.get_indexer([file_id])[0])) < 0:
            raise NotFoundError("The index has no such file. It may have been removed or replaced.")
        return place

    @cached_property
    def by_id(self) -> pd.Index:
        return pd.Index(self.files["file_id"])

    @cached_property
    def by_media(self) -> pd.Index:
        return pd.Index(self.files["media"])

    def moments_of(self, file: int) -> Ints:
        return np.arange(*np.searchsorted(self.file_of, np.array([file, file + 1], np.int32)))

    def keyframes_of(self, moments: Ints) -> Ints:
        return spell_out(self.first_keyframes[moments], self.first_keyframes[moments + 1])[1]

    def keyframe_at(self, file: int, time_s: float) -> int:
        """The file's keyframe that is nearest a time."""
        moments = np.searchsorted(self.file_of, np.array([file, file + 1], np.int32))
        first, stop = self.first_keyframes[moments]
        if first == stop:
            raise NotFoundError("No picture could be read from this file.")
        return int(first + np.abs(self.times[first:stop] - time_s).argmin())

    def rows(self, moments: Ints) -> pd.DataFrame:
        """As in the table `moments`, indexed by place."""
        return self.moments.take(pa.array(moments, pa.int64())).to_pandas().set_axis(moments)

    def starting(self, files: Ints, first_s: Any, last_s: Any) -> tuple[Ints, Ints]:
        """Each moment that starts within one of some spans: the span's place, and the moment."""
        first = np.searchsorted(self._clock, _clock(files, first_s), side="left")
        return spell_out(first, np.searchsorted(self._clock, _clock(files, last_s), side="right"))

    def covered(self, files: Ints, spans: pd.DataFrame) -> tuple[Ints, Ints]:
        """Likewise for each moment that a label on `start_s` to `end_s` of a file would cover."""
        starts, ends = label_ranges(spans)
        near = np.unique(self.starting(files, starts - self._longest_s, ends)[1])
        columns = {"file_id": self.file_of, "start_s": self.starts, "end_s": self.ends}
        moments = pd.DataFrame({name: each[near] for name, each in columns.items()})
        span, moment = covered(spans.assign(file_id=files), moments)
        return span, near[moment]

    @cached_property
    def _clock(self) -> Array:
        return _clock(self.file_of, self.starts)

    @cached_property
    def _longest_s(self) -> float:
        return float((self.ends - self.starts).max(initial=0))


def _in_order(snapshot: Snapshot, files: pa.Table) -> pa.Table:
    moments = snapshot.read("moments")
    was_read = pc.is_in(files["status"], pa.array(READ))
    ids = pc.if_else(was_read, files["file_id"], None).combine_chunks()
    moments = moments.append_column("file", pc.index_in(moments["file_id"], ids))
    order = [("file", "ascending"), ("start_s", "ascending")]
    return moments.filter(pc.field("file").is_valid()).sort_by(order)
