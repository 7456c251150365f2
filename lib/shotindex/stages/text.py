"""The index's text vectors, which searching by text and detectors from names share."""

import json

from shotindex.detectors.preset import TEXT_PRESET, Preset, Table, load_preset
from shotindex.stages.fit import latest_encoders, stored_recipe
from shotindex.store.tables import Tables


def text_preset(tables: Tables, model: str | None = None) -> Preset:
    """With this SigLIP model, or the one that the index last used, or else the default one."""
    settings = {"model": model} if model else _last_used(tables) or {}
    changes = {f"encoders.siglip.{key}": value for key, value in settings.items()}
    if "seed" in settings:
        changes["seed"] = changes.pop("encoders.siglip.seed")
    return load_preset(TEXT_PRESET, changes)


def keep_current(tables: Tables) -> None:
    """Once the index has been asked for text, give new keyframes their text vectors too."""
    if _last_used(tables) and (recipe := stored_recipe(tables, text_preset(tables))):
        recipe.encode()


def _last_used(tables: Tables) -> Table | None:
    settings = map(json.loads, latest_encoders(tables).index[::-1])
    return next((each for each in settings if each["kind"] == "siglip"), None)
