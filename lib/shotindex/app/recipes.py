"""The presets that the app searches and teaches with, and the index's fitted encoders for them."""

import json
import threading
from dataclasses import dataclass
from typing import cast

import pandas as pd

from shotindex.app.cache import Cache
from shotindex.app.delta import Snapshot
from shotindex.detectors.preset import Preset, load_preset
from shotindex.encoders.base import Encoder
from shotindex.stages import fit
from shotindex.store.tables import Tables
from shotindex.stored import unpack

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Recipe:
    preset: Preset
    ids: dict[str, str]
    snapshot: Snapshot
    cache: Cache

    @property
    def first_id(self) -> str:
        return self.ids[self.preset.first_encoder]

    def encoder(self, name: str) -> Encoder:
        """Loaded when it is first needed, and kept for later snapshots."""

        def load() -> Encoder:
            rows = self.snapshot.read("encoders", "arrays", where={"encoder": self.ids[name]})
            return unpack(rows["arrays"][0].as_py(), Encoder)

        kind = self.preset.encoders[name]["kind"]
        with _loading:
            return self.cache.kept(f"encoder {kind} {name}", self.ids[name], load)

    @property
    def encoders(self) -> dict[str, Encoder]:
        return {name: self.encoder(name) for name in self.preset.encoders}


def model_recipe(snapshot: Snapshot, cache: Cache, model: pd.DataFrame) -> Recipe | None:
    """That of the model's latest detector. model: its rows of `models`, perhaps none."""
    if model.empty:
        return None
    latest = model.sort_values("trained_at").iloc[-1]
    preset = Preset.model_validate_json(latest["preset"])
    return Recipe(preset, json.loads(latest["encoders"]), snapshot, cache)


def stored_recipe(snapshot: Snapshot, cache: Cache, preset: str) -> Recipe | None:
    """A built-in preset's, if the index has fitted its encoders."""
    found = fit.stored_recipe(cast(Tables, snapshot), load_preset(preset))
    return Recipe(found.preset, found.ids, snapshot, cache) if found else None
