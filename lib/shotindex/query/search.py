"""Ranking moments without a detector, by a text or by an example."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.access import Access
from shotindex.arrays import Floats, unit_rows
from shotindex.batches import Batches
from shotindex.detectors.preset import DEFAULT_PRESET, TEXT_PRESET, Preset, load_preset
from shotindex.detectors.records import PICTURES
from shotindex.encoders.base import Keyframe
from shotindex.errors import BusyError, InputError
from shotindex.focuses.base import whole_features
from shotindex.media.frame import Frame
from shotindex.media.reader import read_media
from shotindex.media.records import Outcome, Picture
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import exists
from shotindex.messages import counted, say
from shotindex.query.sql import moments_where
from shotindex.runtime.progress import showing
from shotindex.runtime.tasks import map_batches
from shotindex.runtime.versions import to_arrow
from shotindex.stages import placed
from shotindex.stages.encode import FITTED, Portable, Recipe, by_recipe
from shotindex.stages.fit import fitted_recipe, stored_recipe
from shotindex.stages.ingest import stored_settings
from shotindex.stages.text import text_preset
from shotindex.steps.placing import held_out
from shotindex.steps.suggesting import whole_frames
from shotindex.store.models import one_model
from shotindex.store.schemas import DOUBLE, FLOAT, TEXT
from shotindex.store.tables import Tables, collect

FOUND = ["shot_id", "media", "start_s", "end_s", "time_s", "score", "moment_id"]
_SIMILARITY = pa.schema({"shot_id": TEXT, "time_s": DOUBLE, "score": FLOAT})
_last_encoders: dict[str, pa.Table] = {}


def search(
    access: Access,
    text: str | None,
    like: str | None,
    model: str | None,
    preset: str | Path | None,
    limit: int,
    where: str | None = None,
) -> DataFrame:
    if where:  # a mistake in it should not wait for the archive to be encoded
        with access.reading() as tables:
            moments_where(tables, where)
    with searchable(access, model, _preset_for(model, preset, bool(text))) as recipe:
        query = text_query(recipe, text) if text else _example_query(recipe, str(like))
        scored = similar_moments(recipe, query)
        if where:
            scored = scored.join(moments_where(recipe.tables, where), "moment_id", "semi")
        ranking = scored.orderBy(F.desc("score"), "shot_id", "start_s")
        with showing(recipe.tables.spark, "Searching"):
            found = collect(ranking.limit(limit).select(*FOUND))
        if text and len(found):
            _say_if_nothing_matches(text, found["score"].max())
        return recipe.tables.frame(found)


def prepare(access: Access, model: str | None, preset: str | Path | None, by_text: bool) -> None:
    with suppress(BusyError), access.writing() as tables:
        _encode(tables, *_choose(tables, model, _preset_for(model, preset, by_text)))


def _preset_for(model: str | None, preset: str | Path | None, by_text: bool) -> str | Path | None:
    return preset or (TEXT_PRESET if by_text and not model else None)


def _say_if_nothing_matches(text: str, best_score: float) -> None:
    from shotindex.encoders.siglip import nothing_matches

    if nothing_matches(best_score):
        say(f"Nothing seems to match {text!r}. These are the nearest moments.")


@contextmanager
def searchable(access: Access, model: str | None, preset: str | Path | None) -> Iterator[Recipe]:
    """A recipe to read by, whose first encoder has codes for the whole archive if it can.

    The lock is taken only if codes are missing. If another command has it, those there must do.
    """
    with access.reading() as tables:
        recipe, wanted = _choose(tables, model, preset)
        unencoded = None if recipe is None else recipe.unencoded([wanted.first_encoder])
        if recipe is not None and unencoded is not None and unencoded.empty:
            yield recipe
            return
        try:
            with access.writing() as live:
                encoded = _encode(live, recipe, wanted)
        except BusyError as busy:
            if recipe is None or unencoded is None:
                raise BusyError(f"This search must first encode the archive. {busy}") from None
            files = counted(len(unencoded), "file")
            say(f"Another command is writing, so this leaves out {files} that lack codes.")
            yield recipe
            return
    with access.reading() as tables:
        yield Recipe(tables, encoded.preset_json, encoded.ids_json)


def _choose(
    tables: Tables, model: str | None, preset: str | Path | None
) -> tuple[Recipe | None, Preset]:
    """The named model or preset, or else the current model, or else the best that is fitted."""
    if model or (preset is None and not tables.read("models").isEmpty()):
        recipe, _ = next(by_recipe(tables, one_model(tables, model).nlargest(1, "trained_at")))
        return recipe, recipe.preset
    presets = [
        text_preset(tables) if each == TEXT_PRESET else load_preset(each)
        for each in ([preset] if preset else [DEFAULT_PRESET, TEXT_PRESET])
    ]
    stored = next(filter(None, (stored_recipe(tables, each) for each in presets)), None)
    return stored, stored.preset if stored else presets[0]


def _encode(tables: Tables, stored: Recipe | None, preset: Preset) -> Recipe:
    if stored is None:
        recipe = fitted_recipe(tables, preset, held_out(placed.placed_labels(tables)))
    else:
        recipe = Recipe(tables, stored.preset_json, stored.ids_json)
    recipe.encode([preset.first_encoder])
    return recipe


def _portable(recipe: Recipe) -> Portable:
    """The next search need not fetch the same encoders again, since their ids are their hashes."""
    if (rows := _last_encoders.get(recipe.ids_json)) is None:
        stored = recipe.tables.read("encoders", {"encoder": recipe.ids.values()})
        rows = to_arrow(stored.select(*FITTED.names))
        _last_encoders.clear()
        _last_encoders[recipe.ids_json] = rows
    file = recipe.tables.scratch.send_once(recipe.ids_json, lambda: rows)
    return Portable(recipe.preset_json, recipe.ids_json, file)


def text_query(recipe: Recipe, text: str) -> Floats:
    from shotindex.encoders.siglip import Siglip, embed_text

    encoder = _portable(recipe).open()[1][recipe.preset.first_encoder]
    if not isinstance(encoder, Siglip):
        raise InputError("Searching by text needs a preset whose first encoder is of kind siglip.")
    return embed_text(encoder, text)


def _example_query(recipe: Recipe, example: str) -> Floats:
    """The mean features of some keyframes of a shot, or of a picture or video file."""
    name = recipe.preset.first_encoder
    frames, encoders = _frames_of(recipe.tables, example), _portable(recipe).open()[1]
    some = frames[:: len(frames) // 16 + 1]
    features = [whole_features(Keyframe(encoders, each), name)[0] for each in some]
    return unit_rows(np.mean(features, axis=0))


def _frames_of(tables: Tables, example: str) -> list[Frame]:
    pictures = tables.fetch("keyframes", *PICTURES, where={"shot_id": [example]})
    if len(pictures):
        return [Frame(*row) for row in pictures.values]
    if not exists(example):
        raise InputError(f"{example!r} is neither a shot_id of this index nor a file.")
    frames = []
    for record in read_media(example, IngestSettings(**stored_settings(tables))):
        if isinstance(record, Picture):
            frames.append(Frame(record.jpeg, motion=record.motion))
        elif isinstance(record, Outcome) and not frames:
            raise InputError(f"{example} gives no picture to search with. {record.reason}")
    return frames


def similar_moments(recipe: Recipe, query: Floats) -> DataFrame:
    """Each moment, with the cosine of its keyframe that is nearest the query."""
    tables, portable = recipe.tables, _portable(recipe)

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            columns = [
                batch["shot_id"],
                batch["time_s"],
                whole_frames(batch, *portable.open()) @ query,
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=_SIMILARITY)

    keyframes = recipe.keyframes(None, tables.read("moments").count(), recipe.preset.first_encoder)
    scored = map_batches(keyframes, work, _SIMILARITY, 64)
    scored = scored.join(placed.keyframe_moments(tables), ["shot_id", "time_s"])
    moment = ["moment_id", "shot_id", "file_id", "media", "start_s", "end_s"]
    best = scored.groupBy(*moment).agg(F.max(F.struct("score", "time_s")).alias("best"))
    return best.select(*moment, "best.*")
