"""The presets that the app searches and teaches with, and the index's fitted encoders for them."""

import json
import threading
from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

from shotindex.app.cache import Cache
from shotindex.app.delta import Snapshot
from shotindex.detectors.preset import NAME, Preset, without_name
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

    @property
    def stored_ids(self) -> list[str]:
        return [self.ids[name] for name in self.preset.stored_encoders]

    def encoder(self, name: str) -> Encoder:
        """Loaded when it is first needed, and kept for later snapshots."""

        def load() -> Encoder:
            rows = self.snapshot.read("encoders", "arrays", where={"encoder": self.ids[name]})
            return unpack(rows["arrays"][0].as_py(), Encoder)

        with _loading:
            return self.cache.kept(f"encoder {self.ids[name]}", None, load)

    @property
    def encoders(self) -> dict[str, Encoder]:
        return {name: self.encoder(name) for name in self.preset.encoders}

    def with_name(self, text: "Recipe") -> "Recipe":
        """For a concept that has a name, which the text recipe's encoder reads."""
        preset = self.preset.with_name(text.preset.encoders[text.preset.first_encoder])
        return replace(self, preset=preset, ids=self.ids | {NAME: text.first_id})


def model_recipe(snapshot: Snapshot, cache: Cache, model: pd.DataFrame) -> Recipe | None:
    """That of the model's latest detector. model: its rows of `models`, perhaps none.

    One that looks at large keyframes is too slow to teach with.
    """
    if model.empty:
        return None
    latest = model.sort_values("trained_at").iloc[-1]
    preset = Preset.model_validate(without_name(json.loads(latest["preset"])))
    ids = json.loads(latest["encoders"])
    return None if preset.needs_large else Recipe(preset, ids, snapshot, cache)


def stored_recipe(snapshot: Snapshot, cache: Cache, preset: Preset) -> Recipe | None:
    """If the index has fitted the preset's encoders."""
    found = fit.stored_recipe(cast(Tables, snapshot), preset)
    return Recipe(found.preset, found.ids, snapshot, cache) if found else None
