"""What the current model has published, by the footage's moments. A concept is read when needed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shotindex.app.cache import Cache
from shotindex.app.delta import Equal, Snapshot
from shotindex.app.footage import Footage
from shotindex.arrays import Bools, Floats
from shotindex.steps.thresholds import DEFAULT_PROBABILITY
from shotindex.store.identity import digest


@dataclass(frozen=True, eq=False)
class Scores:
    snapshot: Snapshot
    cache: Cache
    footage: Footage
    detectors: pd.DataFrame
    """The current model's rows of `models`."""
    _reading: threading.RLock = field(default_factory=threading.RLock)
    _tables: dict[str, pa.Table] = field(default_factory=dict)

    @cached_property
    def model(self) -> str | None:
        return next(iter(self.detectors["model"]), None)

    @cached_property
    def concepts(self) -> list[str]:
        return sorted(self.detectors["concept"])

    def ranking(self, concept: str) -> tuple[Floats, Floats]:
        """Each moment's score and probability, which are -inf and 0 if it has none."""

        def make() -> pa.Table:
            columns = ["moment_id", "score", "probability"]
            rows = self.snapshot.read("moment_scores", *columns, where=self._of(concept))
            ids = rows["moment_id"].combine_chunks()
            rows = rows.take(pc.index_in(self.footage.moments["moment_id"], ids))
            score, probability = rows["score"].fill_null(-np.inf), rows["probability"].fill_null(0)
            return pa.table({"score": score, "probability": probability})

        rows = self._cached("moment_scores", concept, make)
        return rows["score"].to_numpy(), rows["probability"].to_numpy()

    def segments(self, concept: str) -> pa.Table:
        """`file, start_s, end_s, probability, judged`, by file and time."""

        def make() -> pa.Table:
            columns = ["media", "start_s", "end_s", "probability", "judged"]
            rows = self.snapshot.fetch("segments", *columns, where=self._of(concept))
            rows["file"] = self.footage.by_media.get_indexer(rows.pop("media")).astype(np.int32)
            rows = rows[rows["file"] >= 0].sort_values(["file", "start_s"])
            return pa.Table.from_pandas(rows, preserve_index=False)

        return self._cached("segments", concept, make)

    def found(self, concept: str) -> Bools:
        """Which moments are in a segment."""

        def make() -> pa.Table:
            segments, found = self.segments(concept).to_pandas(), np.zeros(len(self.footage), bool)
            found[self.footage.covered(segments["file"].to_numpy(), segments)[1]] = True
            return pa.table({"found": found})

        return self._cached("segments", concept, make, "found")["found"].to_numpy()

    def threshold(self, concept: str) -> float:
        """The least probability that was asked for."""
        asked = self._thresholds.get(concept)
        return DEFAULT_PROBABILITY if pd.isna(asked) else float(asked)

    @cached_property
    def _thresholds(self) -> pd.Series:
        rows = self.snapshot.fetch("thresholds")
        return rows[rows["model"] == self.model].set_index("concept")["probability"]

    def _of(self, concept: str) -> Equal:
        return {"model": self.model or "", "concept": concept}

    def _cached(
        self, table: str, concept: str, make: Callable[[], pa.Table], kind: str = ""
    ) -> pa.Table:
        name = f"{table}-{kind}-{digest(concept)}"
        with self._reading:
            if name not in self._tables:
                inputs = [self.footage.inputs, *self.snapshot.parts(table, self._of(concept))]
                self._tables[name] = self.cache.table(name, inputs, make)
            return self._tables[name]
