"""Today's labels: those that the index has published, and the acts that still wait in its inbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shotindex.app.delta import Snapshot
from shotindex.app.footage import Footage
from shotindex.arrays import Array, Bools
from shotindex.formats.label_rules import RANGE, label_numbers, on_their_files, stacked
from shotindex.steps import placing
from shotindex.steps.acts import as_judgments
from shotindex.steps.label_log import replay
from shotindex.store.inbox import Act
from shotindex.store.schemas import TABLES

UNJUDGED = -1
_NO_SHOTS = TABLES["shots"].arrow.empty_table().to_pandas()


@dataclass(frozen=True, eq=False)
class Published:
    """The table `labels`, with those on shots turned into ranges of their files."""

    snapshot: Snapshot
    footage: Footage

    def of(self, concept: str) -> pd.DataFrame:
        return self.rows.iloc[self._by_concept.get(concept, [])]

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.snapshot.fetch("labels", *TABLES["set_aside"].columns)
        if len(ids := rows["shot_id"].dropna().unique()):
            named = pc.field("shot_id").isin(pa.array(ids))
            shots = self.snapshot.fetch("shots", "shot_id", "media", *RANGE, where=named)
            lengths = shots["media"].map(self.footage.files.set_index("media")["duration_s"])
            shots.loc[is_whole(shots["start_s"], shots["end_s"], lengths), RANGE] = np.nan
            rows = on_their_files(rows, shots.set_index("shot_id"))
        return rows.assign(shot_id=None, withdrawn=False, entry=0)

    @cached_property
    def concepts(self) -> set[str]:
        return set(self._by_concept)

    @cached_property
    def held(self) -> set[str]:
        """The `content_id` of test media, which nothing may learn from."""
        return placing.held_out(_on_footage(self.rows[self.rows["split"] == "test"], self.footage))

    @cached_property
    def is_held(self) -> Bools:
        """For each moment."""
        return self.footage.files["content_id"].isin(self.held).to_numpy()[self.footage.file_of]

    @cached_property
    def _by_concept(self) -> dict[str, Array]:
        return dict(self.rows.groupby("concept").indices)


@dataclass(frozen=True, eq=False)
class Labels:
    """Of one concept. It changes neither with the index nor with later acts."""

    published: Published
    concept: str
    acts: Sequence[Act]

    @cached_property
    def rows(self) -> pd.DataFrame:
        return after_acts(self.published.of(self.concept), self.acts)

    @cached_property
    def placed(self) -> pd.DataFrame:
        """As `placing.on_footage` gives them, with the `file`'s place."""
        return _on_footage(self.rows, self.published.footage)

    @cached_property
    def counts(self) -> dict[str, int]:
        present = self.rows["present"].groupby(label_numbers(self.rows)).first()
        return {"yes": int(present.sum()), "no": int(len(present) - present.sum())}

    @cached_property
    def verdicts(self) -> Array:
        """For each moment: 1 or 0 where a person's word overrules a model's, or else `UNJUDGED`."""
        footage, placed = self.published.footage, self.placed
        verdicts = np.full(len(footage), UNJUDGED, np.int8)
        if placed.empty:
            return verdicts
        near = footage.rows(np.unique(footage.covered(placed["file"].to_numpy(), placed)[1]))
        said = placing.verdicts(placing.with_reach(placed, near))
        alike = footage.files[["content_id"]].assign(file=np.arange(len(footage.files)))
        said = said.merge(alike[alike["content_id"].isin(said["content_id"])])
        label, moments = footage.starting(said["file"].to_numpy(), said["first_s"], said["last_s"])
        np.maximum.at(verdicts, moments, said["present"].to_numpy(np.int8)[label])
        return verdicts


def after_acts(old: pd.DataFrame, acts: Sequence[Act]) -> pd.DataFrame:
    """What becomes of some rows of `Published`, by the rules of the log."""
    if not acts:
        return old
    new = as_judgments(acts, first_entry=1)
    touched = old["media"].isin(new["media"])
    return stacked(old[~touched], replay(stacked(old[touched], new)))


def is_whole(start_s: Array | float, end_s: Array | float, duration_s: Array | float) -> Bools:
    """Whether a range is all of its file, and so is written with null times."""
    return np.logical_and(start_s == 0, end_s >= duration_s)


def _on_footage(labels: pd.DataFrame, footage: Footage) -> pd.DataFrame:
    labels = labels.assign(file=footage.by_media.get_indexer(labels["media"]))
    files = footage.files.iloc[np.unique(labels["file"][labels["file"] >= 0])]
    return placing.on_footage(labels.astype({"present": bool}), files, _NO_SHOTS)
