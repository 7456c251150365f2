"""One state of the index, ready to be searched and shown."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.app import shelves, vectors
from shotindex.app.cache import Cache
from shotindex.app.catalogue import Catalogue
from shotindex.app.delta import Snapshot
from shotindex.app.footage import Footage
from shotindex.app.recipes import Recipe, model_recipe, stored_recipe
from shotindex.app.scores import Scores
from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.detectors.preset import DEFAULT_PRESET, load_preset
from shotindex.detectors.records import CODES, PICTURES
from shotindex.stages.text import text_preset
from shotindex.steps.suggesting import whole_frames
from shotindex.store.models import current_model
from shotindex.store.tables import Tables

Progress = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is finished."""
IMAGE = "image"
_OF_MODELS = ("model", "concept", "preset", "encoders", "trained_at")
_BATCH = 256


@dataclass(frozen=True, eq=False)
class Stock:
    """A shelf, with its row for each of the footage's keyframes, or -1 where it has none."""

    shelf: shelves.Shelf
    rows: Ints

    def values(self, keyframes: Ints) -> pa.Array:
        return self.shelf.values(self.rows[keyframes])


@dataclass(frozen=True, eq=False)
class Space:
    """The whole-frame features of a recipe's first encoder."""

    recipe: Recipe
    stock: Stock
    footage: Footage
    has: Bools
    """Which moments have all the recipe's codes."""

    @cached_property
    def vectors(self) -> vectors.Vectors:
        shelf = self.stock.shelf
        return vectors.Vectors.of(
            shelf.column, lambda rows: shelf.take("vectors", rows).view(np.float16)
        )

    @cached_property
    def keyframe_of(self) -> Ints:
        """For each row of `vectors`; -1 if the index has it no longer."""
        keyframes = np.full(len(self.vectors.scales) + 1, -1, np.int32)
        keyframes[self.stock.rows] = np.arange(len(self.stock.rows))
        return keyframes[:-1]

    @cached_property
    def moment_of(self) -> Ints:
        return np.append(self.footage.moment_of, np.int32(-1))[self.keyframe_of]

    def features(self, keyframes: Ints) -> Floats:
        return self.vectors.take(self.stock.rows[keyframes])

    def nearest(self, query: Floats, allowed: Bools, count: int) -> tuple[Ints, Floats]:
        """The best keyframes of up to `count` allowed moments, best first, and their scores."""
        rows, scores = self.vectors.nearest(query, np.append(allowed, False)[self.moment_of], count)
        best = np.flatnonzero(~pd.Index(self.moment_of[rows]).duplicated())[:count]
        return self.keyframe_of[rows[best]], scores[best]

    def estimates(self, query: Floats) -> Floats:
        """Roughly, each moment's best product with a query; -inf if it is not encoded."""
        by_keyframe = np.append(self.vectors.estimates(query), np.float32(-np.inf))[self.stock.rows]
        return cast(Floats, np.maximum.reduceat(by_keyframe, self.footage.first_keyframes[:-1]))


@dataclass(frozen=True, eq=False)
class Library:
    snapshot: Snapshot
    footage: Footage
    catalogue: Catalogue
    scores: Scores
    stocks: dict[str, Stock]
    """Columns of `keyframes` by name, and codes by their encoder's id."""
    text: Space | None
    """None until the first search by words."""
    looks: Space | None
    """What is taught with, and compared with pictures: the current model's, or the next best."""

    @classmethod
    def of(cls, snapshot: Snapshot, cache: Cache, progress: Progress) -> Self:
        """Bring the cache up to date with a snapshot."""
        footage, models = Footage.of(snapshot, cache), snapshot.fetch("models", *_OF_MODELS)
        model = models[models["model"] == current_model(cast(Tables, snapshot), models)]
        text = stored_recipe(snapshot, cache, text_preset(cast(Tables, snapshot)))
        looks = model_recipe(snapshot, cache, model)
        looks = looks or stored_recipe(snapshot, cache, load_preset(DEFAULT_PRESET))
        stocks = _Stocker(snapshot, cache, footage, progress).stocks(text, looks)

        def space(recipe: Recipe | None) -> Space | None:
            if recipe is None or recipe.first_id not in stocks:
                return None
            first = footage.first_keyframes[:-1]
            has = np.all([stocks[each].rows[first] >= 0 for each in recipe.stored_ids], axis=0)
            return Space(recipe, stocks[recipe.first_id], footage, has) if has.any() else None

        catalogue, scores = (
            Catalogue.of(snapshot, cache, footage),
            Scores(snapshot, cache, footage, model),
        )
        return cls(
            snapshot, footage, catalogue, scores, stocks, space(text), space(looks) or space(text)
        )

    @cached_property
    def names(self) -> dict[str, str]:
        """What each concept that has been asked for by name looks like."""
        return dict(self.snapshot.fetch("names", "concept", "description").values)

    def picture(self, keyframe: int) -> bytes | None:
        return self.stocks[IMAGE].shelf.value(self.stocks[IMAGE].rows[keyframe])

    def batches(self, recipe: Recipe, keyframes: Ints, rows: Array) -> Iterator[pa.RecordBatch]:
        """Rows for `read_keyframes`, as `Archive.batches` gives them. rows: their numbers."""
        footage, stored = self.footage, recipe.preset.stored_encoders
        pictures = PICTURES if recipe.preset.needs_pictures else []
        for start in range(0, len(keyframes), _BATCH):
            some = keyframes[start : start + _BATCH]
            moments = footage.moments.select(["shot_id", "content_id"]).take(
                footage.moment_of[some]
            )
            columns = {name: moments[name].combine_chunks() for name in moments.column_names}
            columns |= {"time_s": footage.times[some], "row": rows[start : start + _BATCH]}
            columns |= {name: self.stocks[name].values(some) for name in pictures}
            if stored:
                columns["codes"] = _as_codes(
                    {name: self.stocks[recipe.ids[name]].values(some) for name in stored}
                )
            yield pa.RecordBatch.from_pydict(columns)


@dataclass(frozen=True, eq=False)
class _Stocker:
    snapshot: Snapshot
    cache: Cache
    footage: Footage
    progress: Progress

    def stocks(self, *recipes: Recipe | None) -> dict[str, Stock]:
        used = [each for each in recipes if each]
        pictures = PICTURES if any(each.preset.needs_pictures for each in used) else [IMAGE]
        stocks = {name: self._stock(name, "keyframes", name) for name in pictures}
        described = {each.first_id: partial(_described, each) for each in used}
        for encoder in {own for each in used for own in each.stored_ids}:
            stocks[encoder] = self._stock(encoder, "features", "code", described.get(encoder))
        self.cache.keep_shelves(set(stocks))
        return stocks

    def _stock(
        self, name: str, table: str, column: str, describe: shelves.Describe | None = None
    ) -> Stock:
        parts = self.snapshot.parts(table, {"encoder": name} if table == "features" else None)
        tick = partial(self.progress, "pictures" if table == "keyframes" else "descriptions")

        def load() -> Stock:
            folder = self.cache.folder / "shelves" / name
            shelf = shelves.filled(folder, parts, column, describe, tick)
            inputs = [self.footage.inputs, shelf.contents]
            rows = self.cache.table(
                name, inputs, lambda: pa.table({"row": shelf.rows_of(self.footage.keyframe_ids())})
            )
            return Stock(shelf, rows["row"].to_numpy())

        return self.cache.kept(
            f"stock {name}", [self.footage.inputs, [*parts], bool(describe)], load
        )


def _described(recipe: Recipe, codes: pa.Array, places: Ints) -> dict[str, Array]:
    name = recipe.preset.first_encoder
    batch = pa.RecordBatch.from_pydict({"codes": _as_codes({name: codes})})
    return vectors.packed(whole_frames(batch, recipe.preset, {name: recipe.encoder(name)}), places)


def _as_codes(by_encoder: Mapping[str, pa.Array]) -> pa.Array:
    """Columns of one length as one column of the type `CODES`."""
    values = pa.concat_arrays(list(by_encoder.values()))
    by_keyframe = np.arange(len(values)).reshape(len(by_encoder), -1).T
    names = pa.array(list(by_encoder) * len(by_keyframe))
    bounds = len(by_encoder) * np.arange(len(by_keyframe) + 1)
    return pa.MapArray.from_arrays(bounds, names, values.take(by_keyframe.ravel()), CODES)
