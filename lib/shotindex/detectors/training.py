"""Training one concept's detector: what to learn from, the fit, and then its probabilities."""

import numpy as np

from shotindex.arrays import Floats, Ints
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.fitting import Course, split_into_folds, whole_features
from shotindex.detectors.moments import Moments
from shotindex.detectors.named import Naming
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.validation import Validation, validate
from shotindex.detectors.weak_labels import Lesson, settle
from shotindex.learning.bags import chances_in_bags
from shotindex.learning.calibration import calibrate, systematic_sample

_NEARLY_NONE = 0.2  # of the archive
_KEPT_SCORES = 500


def train_detector(training_set: TrainingSet, examples: Examples) -> tuple[Detector, Validation]:
    preset = training_set.preset
    rng = np.random.default_rng(preset.seed)
    moments = Moments.of(examples)
    looks = moments.looks(whole_features(training_set, examples, preset.first_encoder))
    naming = Naming(training_set, examples, moments, examples.name) if examples.name else None
    if naming:
        course, lesson, fitted = naming.fit(looks, rng)
    else:
        groups, folds = split_into_folds(moments, looks, moments.bags >= 0, preset.folds, rng)
        lesson = settle(moments, looks, groups, folds, rng)
        del looks  # the views need the room
        course = Course(training_set, examples, moments, groups, folds, rng)
        fitted = course.fit(lesson, moments.bags)

    scores = moments.best(fitted.scores)
    present, absent, unlabelled = _samples(scores, moments, lesson, examples.archive[-1])
    if naming:
        calibration = naming.calibrate(present, absent, scores)
    else:
        calibration = calibrate(present, absent, unlabelled, len(present) / moments.in_archive)
    assumed = _assumed(examples, moments, lesson)
    detector = Detector(
        focuses=fitted.focuses,
        views=fitted.views,
        fusion=fitted.fusion,
        calibration=calibration,
        present_scores=_some_of(present),
        best_view=fitted.best_view,
        locate=fitted.locate,
        assumed_absent=examples.keys[assumed],
        unbiased_scores=fitted.view_scores[assumed],
        extras=fitted.extras,
    )
    view_scores = moments.best(fitted.view_scores)
    return detector, validate(moments, lesson, course.groups, view_scores, scores)


def _samples(
    scores: Floats, moments: Moments, lesson: Lesson, n_unlabelled: int
) -> tuple[Floats, Floats, Floats]:
    """Scores of moments with the concept, of moments without it, and of unlabelled ones."""
    bagged = moments.bags >= 0
    absent, unlabelled = scores[moments.roles == Role.ABSENT], scores[moments.roles >= Role.RANDOM]
    if not bagged.any():
        return scores[:0], absent, unlabelled
    negatives = scores[lesson.negative[:, -1]]
    chances = chances_in_bags(scores[bagged], moments.bags[bagged], negatives)
    present = scores[bagged][systematic_sample(chances, round(chances.sum()))]
    if n_unlabelled < _NEARLY_NONE * moments.in_archive:  # the labels are the better guide
        rest = scores[bagged][systematic_sample(1 - chances, len(chances) - len(present))]
        absent, unlabelled = np.concatenate([negatives, rest]), unlabelled[:0]
    return present, absent, unlabelled


def _assumed(examples: Examples, moments: Moments, lesson: Lesson) -> Ints:
    """The places of the unlabelled keyframes that were trained on, in order of key."""
    taught = moments.by_keyframe(lesson.negative[:, -1] | lesson.positive[:, -1])
    places = np.flatnonzero(taught & (examples.roles >= Role.LEAD))
    return places[np.argsort(examples.keys[places])]


def _some_of(scores: Floats) -> tuple[float, ...]:
    places = systematic_sample(np.ones(len(scores)), min(len(scores), _KEPT_SCORES))
    return tuple(np.sort(scores)[places].tolist())
