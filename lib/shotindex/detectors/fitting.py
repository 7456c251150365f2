"""Fitting a concept's focuses, views and fusion to one choice of positives and negatives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.moments import Moments
from shotindex.detectors.pooling import Focuses, shared_focuses
from shotindex.detectors.preset import NAME
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.validation import Items
from shotindex.detectors.view import View, ViewTrainer
from shotindex.detectors.weak_labels import Lesson
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus
from shotindex.learning.extras import Extra, choose_extra, fuse
from shotindex.learning.folds import grouped_folds, independent_groups, join_twins
from shotindex.learning.fusion import Fusion, best_view, choose_fusion
from shotindex.learning.metrics import average_precision


@dataclass(frozen=True, eq=False)
class Fitted:
    focuses: dict[str, Focus]
    views: dict[str, View]
    fusion: Fusion
    extras: tuple[Extra, ...]
    best_view: str
    locate: str | None
    view_scores: Floats  # (n_keyframes, n_views), each by the fold that left it out

    @property
    def scores(self) -> Floats:
        return fuse(self.view_scores, self.fusion, self.extras)


@dataclass(frozen=True, eq=False)
class Course:
    """A concept's examples, as moments in folds."""

    training_set: TrainingSet
    examples: Examples
    moments: Moments
    groups: Ints  # of moments that are not independent, and so share a fold
    folds: Ints
    rng: np.random.Generator

    def fit(self, lesson: Lesson, bags: Ints) -> Fitted:
        """bags: as in `Items`, the positives by which settings and fusion are chosen."""
        moments, preset = self.moments, self.training_set.preset
        items = Items.of(bags, lesson.negative[:, -1])
        positive, negative = map(moments.by_keyframe, (lesson.positive, lesson.negative))
        focuses = self._fit_focuses(positive[:, -1], negative[:, -1])
        trainers = self._gather_rows(focuses, positive, negative)

        def merit(scores: Floats) -> float:
            return average_precision(items.best(moments.best(scores)), items.present)

        views, view_scores = _fit_views(trainers, merit, taught=positive | negative)
        by_item = items.best(moments.best(view_scores))
        n_required = sum(not view.optional for view in preset.views.values())
        required = by_item[:, :n_required]
        fusion, extras = choose_fusion(required, items.present, self.rng), list[Extra]()
        for view in range(n_required, len(views)):
            fused = fuse(by_item, fusion, extras)
            if extra := choose_extra(view, fused, by_item, items.present, self.rng):
                extras.append(extra)
        best = list(views)[best_view(required, items.present)]
        return Fitted(focuses, views, fusion, tuple(extras), best, preset.locate, view_scores)

    def _fit_focuses(self, positive: Bools, negative: Bools) -> dict[str, Focus]:
        preset = self.training_set.preset
        positives = self._keyframes(self.rng.permutation(np.flatnonzero(positive)))
        negatives = self._keyframes(self.rng.permutation(np.flatnonzero(negative)))
        focuses = shared_focuses(preset)
        for name in sorted(preset.focuses.keys() - focuses.keys()):
            (kind, options), rng = preset.focus(name), np.random.default_rng(preset.seed)
            focuses[name] = kind.fit(positives, negatives, options, rng)
        return focuses

    def _gather_rows(
        self, focuses: Focuses, positive: Bools, negative: Bools
    ) -> dict[str, ViewTrainer]:
        trainers = {
            name: ViewTrainer(view, focuses, self.rng)
            for name, view in self.training_set.preset.views.items()
            if view.kernel != NAME
        }
        signs = positive.any(axis=1).astype(int) - negative.any(axis=1)
        for keyframe, sign in zip(self._keyframes(np.arange(len(signs))), signs, strict=True):
            for trainer in trainers.values():
                trainer.add(keyframe, sign)
        return trainers

    def _keyframes(self, places: Ints) -> Sequence[Keyframe]:
        """By their places among the examples. Each is loaded when it is used."""
        examples = self.examples
        groups, folds = map(self.moments.by_keyframe, (self.groups, self.folds))

        def load(place: int) -> Keyframe:
            row = examples.rows[place]
            keyframe = self.training_set.keyframe(row)
            keyframe.file, keyframe.fold = int(groups[place]), int(folds[place])
            if examples.bags[place] >= 0:
                keyframe.drawn = examples.boxes[examples.box_rows == row]
            return keyframe

        return _Lazy(places, load)


def whole_features(training_set: TrainingSet, examples: Examples, encoder: str) -> Sequence[Array]:
    return _Lazy(examples.rows, lambda row: training_set.shared(row)[f"{encoder}@whole"][0])


def split_into_folds(
    moments: Moments, looks: Floats, shown: Bools, n_folds: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Each moment's group, which is never divided, and its fold. shown: the likely positives."""
    negative = np.isin(moments.roles, (Role.ABSENT, Role.RANDOM)) & ~shown
    groups = independent_groups(moments.files, shown, negative, n_folds)
    groups = join_twins(groups, looks, shown, n_folds)
    return groups, grouped_folds(groups, shown, n_folds, rng)


def _fit_views(
    trainers: dict[str, ViewTrainer], merit: Callable[[Floats], float], taught: Bools
) -> tuple[dict[str, View], Floats]:
    """The views, and their (n_keyframes, n_views) validation scores.

    Empties `trainers`, so that each view's rows are freed before the next is fitted.
    """
    views, columns = {}, []
    for name in list(trainers):
        views[name], scores = trainers.pop(name).fit(merit, taught)
        columns.append(scores)
    return views, np.stack(columns, axis=1)


@dataclass(frozen=True, eq=False)
class _Lazy(Sequence[Any]):
    """A list whose items are made when they are asked for, and not kept."""

    places: Ints
    make: Callable[[int], Any]

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Any]:
        return map(self.make, self.places.tolist())

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _Lazy(self.places[at], self.make)
        return self.make(self.places[at])
