"""The stages one after another in this process, for an archive that fits in its memory."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shotindex.batches import Batches
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import CODES, Encoders, TrainingSet, training_rows
from shotindex.encoders.base import Encoder
from shotindex.steps import naming, placing, suggesting, training
from shotindex.steps.decoding import DECODED
from shotindex.steps.encoding import encode_batch, fit_encoder, fitting_sample
from shotindex.steps.moments import drawn, keyframes_of
from shotindex.steps.naming import Scorers
from shotindex.steps.scoring import score_batch, view_columns
from shotindex.store.schemas import TABLES
from shotindex.stored import unpack

_BATCH = 64


@dataclass(frozen=True, eq=False)
class Archive:
    """Tables like an index's. `codes` has, by encoder name, one for each row of `keyframes`.

    `large` is `keyframes` with large pictures, if the files were read for a preset that needs them.
    """

    files: pd.DataFrame
    shots: pd.DataFrame
    moments: pd.DataFrame
    keyframes: pa.Table
    codes: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    large: pa.Table | None = None

    @classmethod
    def of(cls, decoded: Batches) -> Self:
        """From the rows that `decode_files` gives."""
        rows = pa.Table.from_batches(decoded, DECODED)

        def part(table: str, *more: str) -> pa.Table:
            columns = [name for name in TABLES[table].columns if name in DECODED.names]
            return rows.filter(pc.field("table") == table).select([*columns, *more])

        files, shots, moments = (part(each).to_pandas() for each in ("files", "shots", "moments"))
        keyframes = part("keyframes", "content_id", "shot")
        ids = keyframes.select(["file_id", "shot"]).to_pandas().merge(shots, how="left")["shot_id"]
        keyframes = keyframes.set_column(0, "shot_id", pa.array(ids))
        images, place = part("large_keyframes")["image"], keyframes.column_names.index("image")
        large = keyframes.set_column(place, "image", images) if len(images) else None
        return cls(files, shots, moments, keyframes, large=large)

    @cached_property
    def originals(self) -> pd.DataFrame:
        """`moments`, without those of identical copies."""
        return self.moments[self.moments["file_id"] == self.moments["content_id"]]

    def place(self, labels: pd.DataFrame) -> pd.DataFrame:
        """labels: with the columns of `labels`, of which the missing ones are taken for null."""
        labels = labels.reindex(columns=list(TABLES["labels"].columns))
        labels = labels.astype({"media": object, "shot_id": object, "present": bool})
        return placing.on_footage(labels, self.files, self.shots)

    def fit_encoder(self, preset: Preset, name: str, barred: Collection[str]) -> Encoder:
        usable = self.originals[~self.originals["content_id"].isin(barred)]
        largest = max(preset.encoder(each)[0].sample_size for each in preset.encoders)
        sample = fitting_sample(usable, largest, preset.seed)
        pictures = self._pictures(preset.encoder(name)[0].large).take(self._places(sample))
        return unpack(fit_encoder(preset, name, pictures).arrays, Encoder)

    def encode(self, encoder: Encoder) -> pa.ChunkedArray:
        batches = self._pictures(encoder.large).to_batches(_BATCH)
        made = (each for batch in batches for each in encode_batch(batch, {"": encoder}))
        return pa.chunked_array([each["code"] for each in made])

    def encoded(self, encoders: Encoders) -> Self:
        """With the codes of those encoders that an index would store."""
        codes = {name: self.encode(each) for name, each in encoders.items() if each.stored}
        return replace(self, codes=codes)

    def batches(self, wanted: pd.DataFrame) -> Iterable[pa.RecordBatch]:
        """Rows for `read_keyframes`. wanted: `shot_id, time_s`, and perhaps a `row` number."""
        places, pictures = self._places(wanted), self._pictures(large=True)
        for start in range(0, len(places), _BATCH):
            some = places[start : start + _BATCH].tolist()
            rows = pa.concat_tables([pictures.slice(at, 1) for at in some]).combine_chunks()
            codes = [[(name, own[at].as_py()) for name, own in self.codes.items()] for at in some]
            rows = rows.append_column("codes", pa.array(codes, CODES))
            if "row" in wanted:
                rows = rows.append_column("row", pa.array(wanted["row"][start : start + _BATCH]))
            yield from rows.to_batches()

    def training_set(
        self, placed: pd.DataFrame, preset: Preset, encoders: Encoders, names: Scorers | None = None
    ) -> tuple[TrainingSet, dict[str, Examples]]:
        """With the examples of each concept that has a name or enough labels."""
        sample = drawn(self.originals, training.random_moments(preset), preset.seed)
        near = self.originals["file_id"].isin(placed["content_id"])
        held, n_moments, named = placing.held_out(placed), len(self.originals), {}
        if names:
            leads = self._leads(encoders, names, held)
            near |= self.originals["moment_id"].isin(leads["moment_id"])
            named = naming.with_leads(names, leads)
        labelled, labels = self.originals[near], placing.teaching(placed, named)
        catalogue = training.catalogue_of(sample, labelled, held, n_moments, preset.seed)
        examples, _ = training.choose_examples(catalogue, labels, preset, named)
        batches = self.batches(training.needed_keyframes(catalogue, examples))
        rows = pa.Table.from_batches([training_rows(each, preset, encoders) for each in batches])
        return TrainingSet(rows, preset, encoders), examples

    def train(
        self, placed: pd.DataFrame, preset: Preset, encoders: Encoders, names: Scorers | None = None
    ) -> dict[str, dict[str, Any]]:
        """Each concept's row of `models`. With `names`, all have one, and so has the preset."""
        rows, examples = self.training_set(placed, preset, encoders, names)
        return {name: training.train_concept(rows, each) for name, each in examples.items()}

    def detect(
        self,
        preset: Preset,
        encoders: Encoders,
        detectors: Mapping[str, Detector],
        moments: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """A row per concept and moment, for some moments or all."""
        keyframes = keyframes_of(self.moments if moments is None else moments)
        scored = pa.Table.from_batches(
            rows
            for batch in self.batches(keyframes)
            for rows in score_batch(batch, preset, encoders, detectors)
        )
        rows = scored.to_pandas().merge(keyframes, on=["shot_id", "time_s"])
        return best_of(rows, ["concept", "moment_id"], view_columns(preset))

    def suggest(
        self, preset: Preset, encoders: Encoders, scored: pd.DataFrame, count: int, seed: int
    ) -> pd.DataFrame:
        """The rows to judge next. scored: one concept's unjudged moments, as from `detect`."""
        random = scored.index.isin(drawn(scored, suggesting.RANDOM, seed).index)
        best = scored.index.isin(scored.nlargest(suggesting.BEST, "score").index)
        candidates = drawn(scored.assign(random=random)[random | best], len(scored), seed)
        pool = suggesting.shortlist(candidates, count)
        features = (suggesting.whole_frames(each, preset, encoders) for each in self.batches(pool))
        sketches = np.concatenate([suggesting.sketch(each) for each in features])
        return suggesting.choose(pool, sketches, count, seed)

    def judged_items(self, placed: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
        """Each test item with its best moment's row of `scores`, which `detect` gave."""
        items = placing.with_reach(placing.ranked_items(placed), self.moments)
        items = items[["concept", "item", "present", "file_id", "first_s", "last_s"]]
        pairs = items.merge(scores, on=["concept", "file_id"])
        pairs = pairs[pairs["start_s"].between(pairs["first_s"], pairs["last_s"])]
        return best_of(pairs, ["concept", "item"], list(scores.filter(regex=r"^view_\d+$")))

    def _leads(self, encoders: Encoders, names: Scorers, held: Collection[str]) -> pd.DataFrame:
        keyframes = keyframes_of(self.originals[~self.originals["content_id"].isin(held)])
        found = (naming.likely_keyframes(each, encoders, names) for each in self.batches(keyframes))
        likely = pa.Table.from_batches(found, naming.LIKELY).to_pandas().merge(keyframes)
        return best_of(likely, ["concept", "moment_id"], []).groupby("concept").head(naming.LEADS)

    def _pictures(self, large: bool) -> pa.Table:
        return self.large if large and self.large is not None else self.keyframes

    def _places(self, wanted: pd.DataFrame) -> np.ndarray[Any, Any]:
        return self._keys.get_indexer(pd.MultiIndex.from_frame(wanted[["shot_id", "time_s"]]))

    @cached_property
    def _keys(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.keyframes.select(["shot_id", "time_s"]).to_pandas())


def best_of(rows: pd.DataFrame, keys: list[str], views: list[str]) -> pd.DataFrame:
    """Each group's best-scoring row, with each view's own best score."""
    rows = rows.sort_values(["score", "time_s"], ascending=[False, True], ignore_index=True)
    rows[views] = rows.groupby(keys)[views].transform("max")
    return rows.drop_duplicates(keys, ignore_index=True)
