"""Training one concept's detector: focuses, then views, then their fusion and calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.pooling import shared_focuses
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.view import ViewTrainer
from shotindex.detectors.weak_labels import settle_roles
from shotindex.encoders.base import Keyframe
from shotindex.learning.calibration import calibrate
from shotindex.learning.folds import grouped_folds, independent_groups
from shotindex.learning.fusion import best_view, choose_fusion
from shotindex.learning.metrics import average_precision

_NEGATIVE = (Role.ABSENT, Role.RANDOM)


@dataclass(frozen=True, eq=False)
class Validation:
    """Out-of-fold scores of the training shots. Random unlabelled shots count as absent."""

    present: Array  # (n,)
    views: Floats  # (n, n_views)
    scores: Floats  # (n,)


def train_detector(training_set: TrainingSet, examples: Examples) -> tuple[Detector, Validation]:
    preset, rng = training_set.preset, np.random.default_rng(training_set.preset.seed)
    bagged = examples.bags >= 0
    groups = independent_groups(
        examples.files, bagged, np.isin(examples.roles, _NEGATIVE), preset.folds
    )
    folds = grouped_folds(groups, bagged, preset.folds, rng)

    def load(at: int) -> Keyframe:
        keyframe = training_set.keyframe(examples.rows[at])
        keyframe.file, keyframe.fold = int(groups[at]), int(folds[at])
        if bagged[at]:
            keyframe.drawn = examples.boxes[examples.box_rows == examples.rows[at]]
        return keyframe

    whole = f"{preset.first_encoder}@whole"
    wholes = _Lazy(examples.rows, lambda row: training_set.shared(row)[whole][0])
    roles = settle_roles(examples, wholes, folds, rng)
    signs = (roles == Role.PRESENT).astype(int) - np.isin(roles, _NEGATIVE)

    focuses = shared_focuses(preset)
    sides = [_Lazy(rng.permutation(np.flatnonzero(signs == sign)), load) for sign in (1, -1)]
    for name in sorted(preset.focuses.keys() - focuses.keys()):
        kind, options = preset.focus(name)
        focuses[name] = kind.fit(sides[0], sides[1], options, np.random.default_rng(preset.seed))

    scored = np.flatnonzero(roles != Role.CANDIDATE)
    trainers = {name: ViewTrainer(view, focuses, rng) for name, view in preset.views.items()}
    for at in scored.tolist():
        keyframe = load(at)
        for trainer in trainers.values():
            trainer.add(keyframe, signs[at])

    assumed = np.flatnonzero(roles[scored] == Role.RANDOM)
    assumed = assumed[np.argsort(examples.keys[scored][assumed])]

    # From here on the unit is a piece of a shot, which takes its best keyframe's score.
    starts = np.flatnonzero(
        np.diff(examples.pieces[scored] * len(Role) + roles[scored], prepend=-1)
    )
    roles = roles[scored][starts]
    judged, present = roles != Role.WATCHED, roles == Role.PRESENT

    def merit(scores: Floats) -> float:
        return average_precision(np.maximum.reduceat(scores, starts)[judged], present[judged])

    fitted = {name: trainers.pop(name).fit(merit) for name in preset.views}
    by_keyframe = np.stack([scores for _, scores in fitted.values()], axis=1)
    views = np.maximum.reduceat(by_keyframe, starts)[judged]
    fusion = choose_fusion(views, present[judged], rng)
    scores = np.maximum.reduceat(fusion.apply(by_keyframe), starts)
    found = present.sum() / sum(examples.archive)
    calibration = calibrate(
        scores[present], scores[roles == Role.ABSENT], scores[roles >= Role.RANDOM], found
    )
    detector = Detector(
        focuses,
        {name: view for name, (view, _) in fitted.items()},
        fusion,
        calibration,
        _expected_share(examples, int(present.sum()), calibration.hidden_share),
        list(fitted)[best_view(views, present[judged])],
        preset.locate,
        examples.keys[scored][assumed],
        by_keyframe[assumed],
    )
    return detector, Validation(present[judged], views, scores[judged])


def _expected_share(examples: Examples, n_present: int, hidden_share: float) -> float:
    """How common the concept is among the shots that nobody has judged, today's and tomorrow's.

    Where nearly every shot has a label, the labels are the better guide to that.
    """
    present, candidates, absent, unlabelled = examples.archive
    witnessed = (n_present - examples.count(Role.PRESENT)) / max(examples.count(Role.CANDIDATE), 1)
    labelled_share = (present + witnessed * candidates + 0.5) / (present + candidates + absent + 1)
    trust = min(5 * unlabelled / sum(examples.archive), 1)
    return trust * hidden_share + (1 - trust) * labelled_share


@dataclass(frozen=True, eq=False)
class _Lazy(Sequence[Any]):
    """A list whose items are made when they are asked for, and not kept."""

    places: Ints
    make: Callable[[int], Any]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _Lazy(self.places[at], self.make)
        return self.make(self.places[at])
