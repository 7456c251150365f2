"""Fitting encoders, which models then share."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import functions as F

from shotindex.batches import Batches
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import PICTURES
from shotindex.encoders.base import Encoder
from shotindex.errors import InputError
from shotindex.messages import say
from shotindex.runtime.tasks import run_tasks
from shotindex.runtime.versions import to_arrow
from shotindex.stages.encode import FITTED, Recipe
from shotindex.stages.enlarge import enlarge
from shotindex.stages.placed import draw, originals
from shotindex.steps.encoding import KEY, Fit, fit_encoder, fitting_sample
from shotindex.store.identity import digest
from shotindex.store.pictures import read_pictures
from shotindex.store.tables import Tables, collect

_ENOUGH_MOVING = 100


def latest_encoders(tables: Tables) -> pd.DataFrame:
    """The encoder to use for each of the `settings`. One that was fitted here beats a copy."""
    known = tables.fetch("encoders", "settings", "encoder", "fitted_at", "sample", "moving")
    known = known.sort_values("fitted_at", na_position="first")
    return known.drop_duplicates("settings", keep="last").set_index("settings")


def stored_recipe(tables: Tables, preset: Preset) -> Recipe | None:
    """A preset with the encoders that the index has for it, unless it lacks one."""
    latest, wanted = latest_encoders(tables)["encoder"], _settings(preset)
    if not set(wanted.values()) <= set(latest.index):
        return None
    return Recipe.of(tables, preset, {name: latest[each] for name, each in wanted.items()})


def fitted_recipe(
    tables: Tables, preset: Preset, barred: Collection[str] = (), refit: bool = False
) -> Recipe:
    """Reuse the encoders that the index has, unless it has outgrown them, and fit the others.

    barred: the `content_id` of files whose keyframes must not be learnt from.
    """
    if preset.needs_large:
        enlarge(tables)
    kinds = {name: preset.encoder(name)[0] for name in preset.encoders}
    sample = _sample(tables, preset, barred, max(kind.sample_size for kind in kinds.values()))
    samples = {name: sample[: kind.sample_size] for name, kind in kinds.items()}
    latest, wanted = latest_encoders(tables), _settings(preset)
    ids = {
        name: latest["encoder"][settings]
        for name, settings in wanted.items()
        if settings in latest.index and not refit
        if not outgrown(kinds[name], latest.loc[settings], samples[name])
    }
    ready: list[pa.Table] = []
    if missing := [name for name in wanted if name not in ids]:
        again = " again, on today's archive" if wanted[missing[0]] in latest.index else ""
        say(f"Fitting encoders{again}: {', '.join(missing)}.")
        needed = sample[: max(len(samples[name]) for name in missing)]
        if needed.empty and any(kinds[name].sample_size for name in missing):
            raise InputError("The index has no keyframes to learn from, outside its test media.")
        fits = _fit(tables, preset, missing, needed)
        fitted = pd.DataFrame({"arrays": [each.arrays for each in fits]})
        fitted["settings"] = [wanted[name] for name in missing]
        fitted["encoder"] = list(map(digest, fitted["settings"].map(str.encode) + fitted["arrays"]))
        fitted["sample"] = [len(samples[name]) for name in missing]
        fitted["moving"] = [int(samples[name]["moving"].sum()) for name in missing]
        fitted["fitted_at"] = pd.Timestamp.now("UTC")
        where = {"encoder": fitted["encoder"]}
        tables.replace("encoders", fitted.drop_duplicates("encoder"), where)
        ids |= zip(missing, fitted["encoder"], strict=True)
        for fit, encoder_id in zip(fits, fitted["encoder"], strict=True):
            ready += fit.features(encoder_id)
    return replace(Recipe.of(tables, preset, ids), ready=ready)


def outgrown(kind: type[Encoder], fitted: Any, sample: pd.DataFrame) -> bool:
    """Whether today's sample has twice the keyframes, or the motion, that an encoder learnt from.

    A sample's size is capped, so this happens a few times at most, and mostly in a young archive.
    """
    if pd.isna(fitted["fitted_at"]) or not len(sample):
        return False
    lacked_motion = kind.sees_motion and fitted["moving"] < _ENOUGH_MOVING
    more_motion = sample["moving"].sum() > 2 * fitted["moving"]
    return bool(len(sample) >= 2 * fitted["sample"] or (lacked_motion and more_motion))


def _settings(preset: Preset) -> dict[str, str]:
    def described(name: str) -> str:
        size = {"large": True} if preset.encoder(name)[0].large else {}
        return json.dumps(preset.encoders[name] | size | {"seed": preset.seed}, sort_keys=True)

    return {name: described(name) for name in preset.encoders}


def _sample(tables: Tables, preset: Preset, barred: Collection[str], size: int) -> pd.DataFrame:
    """A `fitting_sample`, with whether each keyframe is `moving`: from a video."""
    moments = draw(originals(tables, barred), size, preset.seed)
    sample = fitting_sample(moments, size, preset.seed)
    videos = moments["file_id"][moments["end_s"] > 0]
    return sample.assign(moving=sample["file_id"].isin(videos))


def _fit(tables: Tables, preset: Preset, names: list[str], sample: pd.DataFrame) -> list[Fit]:
    fits: dict[str, Fit] = {}
    for large in (False, True):
        if alike := [name for name in names if preset.encoder(name)[0].large == large]:
            size = max(preset.encoder(name)[0].sample_size for name in alike)
            fits |= _fit_on(tables, preset, alike, _pictures(tables, sample[:size], large))
    return [fits[name] for name in names]


def _fit_on(tables: Tables, preset: Preset, names: list[str], pictures: pa.Table) -> dict[str, Fit]:
    """An encoder is fitted in a task, unless it must download."""
    local = [name for name in names if preset.encoder(name)[0].downloads]
    fits = {name: fit_encoder(preset, name, pictures) for name in local}
    if remote := [name for name in names if name not in local]:
        with tables.scratch.sending([pictures], pictures.schema) as file:

            def work(name: str) -> Batches:
                columns = [[name], [fit_encoder(preset, name, file.open()).arrays]]
                yield pa.RecordBatch.from_arrays(columns, schema=FITTED)

            done = collect(run_tasks(tables.spark, remote, work, FITTED))
            fits |= {name: Fit(arrays) for name, arrays in done.values}
    return fits


def _pictures(tables: Tables, sample: pd.DataFrame, large: bool) -> pa.Table:
    keyframes = read_pictures(tables, large)
    if sample.empty:
        return to_arrow(keyframes.select(*PICTURES).limit(0))
    wanted = F.broadcast(tables.frame(sample[KEY].assign(place=range(len(sample)))))
    found = to_arrow(keyframes.join(wanted, KEY).select("place", *KEY, *PICTURES))
    return found.sort_by("place")
