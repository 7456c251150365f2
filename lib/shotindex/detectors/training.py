"""Training one concept's detector: focuses, then views, then their fusion and calibration."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.moments import Moments
from shotindex.detectors.pooling import Focuses, shared_focuses
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.validation import Items, Validation, validate
from shotindex.detectors.view import View, ViewTrainer
from shotindex.detectors.weak_labels import Lesson, settle
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus
from shotindex.learning.bags import chances_in_bags
from shotindex.learning.calibration import Calibration, calibrate, systematic_sample
from shotindex.learning.extras import Extra, choose_extra, fuse
from shotindex.learning.folds import grouped_folds, independent_groups, join_twins
from shotindex.learning.fusion import best_view, choose_fusion
from shotindex.learning.metrics import average_precision

_NEARLY_NONE = 0.2  # of the archive
_KEPT_SCORES = 500


def train_detector(training_set: TrainingSet, examples: Examples) -> tuple[Detector, Validation]:
    preset = training_set.preset
    rng = np.random.default_rng(preset.seed)
    moments = Moments.of(examples)
    looks = moments.looks(_whole_features(training_set, examples))
    groups, folds = _split_into_folds(moments, looks, preset.folds, rng)
    lesson = settle(moments, looks, groups, folds, rng)
    del looks  # the views need the room
    items = Items.of(moments.bags, lesson.negative[:, -1])

    keyframes = _Keyframes(training_set, examples, *map(moments.by_keyframe, (groups, folds)))
    positive, negative = moments.by_keyframe(lesson.positive), moments.by_keyframe(lesson.negative)
    focuses = _fit_focuses(preset, keyframes, positive[:, -1], negative[:, -1], rng)
    trainers = _gather_rows(preset, focuses, keyframes, positive, negative, rng)

    def merit(scores: Floats) -> float:
        return average_precision(items.best(moments.best(scores)), items.present)

    views, view_scores = _fit_views(trainers, merit, taught=positive | negative)
    item_view_scores = items.best(moments.best(view_scores))
    n_required = sum(not view.optional for view in preset.views.values())
    required = item_view_scores[:, :n_required]
    fusion, extras = choose_fusion(required, items.present, rng), list[Extra]()
    for view in range(n_required, len(views)):
        fused = fuse(item_view_scores, fusion, extras)
        extras += filter(None, [choose_extra(view, fused, item_view_scores, items.present, rng)])
    scores = moments.best(fuse(view_scores, fusion, extras))

    calibration, present_scores = _calibrate(scores, moments, lesson, examples.archive[-1])
    assumed = _assumed_absent(examples, negative[:, -1])
    detector = Detector(
        focuses=focuses,
        views=views,
        fusion=fusion,
        calibration=calibration,
        present_scores=_some_of(present_scores),
        best_view=list(views)[best_view(required, items.present)],
        locate=preset.locate,
        assumed_absent=examples.keys[assumed],
        unbiased_scores=view_scores[assumed],
        extras=tuple(extras),
    )
    return detector, validate(moments, lesson, groups, moments.best(view_scores), scores)


@dataclass(frozen=True, eq=False)
class _Keyframes:
    """A concept's keyframes, by their places among its examples. Each is loaded when it is used."""

    training_set: TrainingSet
    examples: Examples
    groups: Ints
    folds: Ints

    def at(self, places: Ints) -> Sequence[Keyframe]:
        return _Lazy(places, self._load)

    def _load(self, place: int) -> Keyframe:
        row = self.examples.rows[place]
        keyframe = self.training_set.keyframe(row)
        keyframe.file, keyframe.fold = int(self.groups[place]), int(self.folds[place])
        if self.examples.bags[place] >= 0:
            keyframe.drawn = self.examples.boxes[self.examples.box_rows == row]
        return keyframe


def _whole_features(training_set: TrainingSet, examples: Examples) -> Sequence[Array]:
    feature = f"{training_set.preset.first_encoder}@whole"
    return _Lazy(examples.rows, lambda row: training_set.shared(row)[feature][0])


def _split_into_folds(
    moments: Moments, looks: Floats, n_folds: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Each moment's group, which is never divided, and its fold."""
    bagged, negative = moments.bags >= 0, np.isin(moments.roles, (Role.ABSENT, Role.RANDOM))
    groups = independent_groups(moments.files, bagged, negative, n_folds)
    groups = join_twins(groups, looks, bagged, n_folds)
    return groups, grouped_folds(groups, bagged, n_folds, rng)


def _fit_focuses(
    preset: Preset,
    keyframes: _Keyframes,
    positive: Bools,
    negative: Bools,
    rng: np.random.Generator,
) -> dict[str, Focus]:
    positives = keyframes.at(rng.permutation(np.flatnonzero(positive)))
    negatives = keyframes.at(rng.permutation(np.flatnonzero(negative)))
    focuses = shared_focuses(preset)
    for name in sorted(preset.focuses.keys() - focuses.keys()):
        kind, options = preset.focus(name)
        focuses[name] = kind.fit(positives, negatives, options, np.random.default_rng(preset.seed))
    return focuses


def _gather_rows(
    preset: Preset,
    focuses: Focuses,
    keyframes: _Keyframes,
    positive: Bools,
    negative: Bools,
    rng: np.random.Generator,
) -> dict[str, ViewTrainer]:
    trainers = {name: ViewTrainer(view, focuses, rng) for name, view in preset.views.items()}
    signs = positive.any(axis=1).astype(int) - negative.any(axis=1)
    for keyframe, sign in zip(keyframes.at(np.arange(len(signs))), signs, strict=True):
        for trainer in trainers.values():
            trainer.add(keyframe, sign)
    return trainers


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


def _calibrate(
    scores: Floats, moments: Moments, lesson: Lesson, n_unlabelled: int
) -> tuple[Calibration, Floats]:
    """The calibration, and the scores that it took for a sample of the concept's."""
    bagged = moments.bags >= 0
    negatives = scores[lesson.negative[:, -1]]
    chances = chances_in_bags(scores[bagged], moments.bags[bagged], negatives)
    present = scores[bagged][systematic_sample(chances, round(chances.sum()))]
    absent, unlabelled = scores[moments.roles == Role.ABSENT], scores[moments.roles >= Role.RANDOM]
    if n_unlabelled < _NEARLY_NONE * moments.in_archive:  # the labels are the better guide
        rest = scores[bagged][systematic_sample(1 - chances, bagged.sum() - len(present))]
        absent, unlabelled = np.concatenate([negatives, rest]), unlabelled[:0]
    return calibrate(present, absent, unlabelled, len(present) / moments.in_archive), present


def _assumed_absent(examples: Examples, negative: Bools) -> Ints:
    """The places of the unlabelled keyframes that served as negatives, in order of key."""
    places = np.flatnonzero(negative & (examples.roles == Role.RANDOM))
    return places[np.argsort(examples.keys[places])]


def _some_of(scores: Floats) -> tuple[float, ...]:
    places = systematic_sample(np.ones(len(scores)), min(len(scores), _KEPT_SCORES))
    return tuple(np.sort(scores)[places].tolist())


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
