"""Training a concept that has a name: the name guesses labels, and real ones join or veto them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shotindex.arrays import Bools, Floats
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.fitting import Course, Fitted, split_into_folds
from shotindex.detectors.moments import Moments
from shotindex.detectors.pooling import shared_focuses
from shotindex.detectors.preset import NAME, NAME_FEATURE
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.validation import Items
from shotindex.detectors.view import View
from shotindex.detectors.weak_labels import Lesson, settle
from shotindex.learning.calibration import Calibration, correct_log_odds
from shotindex.learning.extras import Extra
from shotindex.learning.fusion import Fusion, surest_gain
from shotindex.learning.guesses import LEARNT_CUTS, Cuts, blend, rarity, unvetoed
from shotindex.learning.halves import widen
from shotindex.learning.svm import LinearSvm

_ROUNDS = 2
_GUESSES_A_LABEL = 4
_SAYS, _STANDARD_ERRORS = (1.0, 0.4, 0.1), 0.75


@dataclass(frozen=True, eq=False)
class Naming:
    """A concept's moments, and what its name says of them."""

    training_set: TrainingSet
    examples: Examples
    moments: Moments
    name: LinearSvm

    def fit(self, looks: Floats, rng: np.random.Generator) -> tuple[Course, Lesson, Fitted]:
        """A fit whose scores are log odds. Each round guesses from the last one's scores."""
        moments, log_odds = self.moments, self.moments.best(self._said)
        is_there = bool((log_odds[self._unlabelled] + self._rarity(log_odds) > 0).any())
        cuts = Cuts.for_name(log_odds) if is_there else Cuts(np.inf, LEARNT_CUTS.absent)
        shown = (moments.bags >= 0) | self._guess(log_odds, cuts, looks)
        groups, folds = split_into_folds(moments, looks, shown, self.training_set.preset.folds, rng)
        course = Course(self.training_set, self.examples, moments, groups, folds, rng)
        labelled = settle(moments, looks, groups, folds, rng)

        lesson, fitted = labelled, self._name_alone()
        for _ in range(_ROUNDS if is_there else 1):
            guessed = self._guess(log_odds, cuts, looks)
            taught = self._with_guesses(labelled, guessed, log_odds >= cuts.absent)
            if not taught.positive[:, -1].any() or taught.negative[:, -1].sum() < 2:
                break
            bags = np.where(guessed, moments.bags.max() + 1 + np.arange(len(guessed)), moments.bags)
            n_labels = len(np.unique(moments.bags[moments.bags >= 0]))
            evidence = len(np.unique(groups[guessed])) + _GUESSES_A_LABEL * n_labels
            lesson = taught
            fitted = self._with_name(course.fit(lesson, bags), lesson, evidence, rng)
            log_odds, cuts = moments.best(fitted.scores), LEARNT_CUTS
        return course, lesson, fitted

    def calibrate(self, present: Floats, absent: Floats, log_odds: Floats) -> Calibration:
        """present, absent: the labels' log odds. log_odds: every moment's."""
        unlabelled = log_odds[self.moments.roles >= Role.RANDOM]
        return correct_log_odds(present, absent, unlabelled, self._rarity(log_odds))

    def _guess(self, log_odds: Floats, cuts: Cuts, looks: Floats) -> Bools:
        likely, roles = log_odds > cuts.present, self.moments.roles
        teachable = np.isin(roles, (Role.LEAD, Role.RANDOM))
        return unvetoed(likely & teachable, likely & (roles == Role.ABSENT), looks)

    def _with_guesses(self, labelled: Lesson, guessed: Bools, doubtful: Bools) -> Lesson:
        spared = ((doubtful | guessed) & (self.moments.roles == Role.RANDOM))[:, None]
        positive, negative = labelled.positive | guessed[:, None], labelled.negative & ~spared
        return Lesson(positive, negative, labelled.suspect | spared)

    def _with_name(
        self, fitted: Fitted, lesson: Lesson, evidence: int, rng: np.random.Generator
    ) -> Fitted:
        """Add the name's view. It gets less say where real labels show that it misleads."""
        scores, negative = self.moments.best(fitted.scores), lesson.negative[:, -1]
        keep, weight, offset = blend(scores[lesson.positive[:, -1]], scores[negative], evidence)
        usual = float(np.median(self._said))
        views = fitted.views | {NAME: View((NAME_FEATURE,), self.name)}
        view_scores = np.column_stack([fitted.view_scores, self._said])

        def with_say(say: float) -> Fitted:
            centre = usual - (weight * usual + offset) / (say * weight)
            extras = (*fitted.extras, Extra(len(fitted.views), say * weight, centre, keep=keep))
            return replace(fitted, views=views, extras=extras, view_scores=view_scores)

        choices = [with_say(say) for say in _SAYS]
        if (self.moments.bags < 0).all():
            return choices[0]
        items = Items.of(self.moments.bags, negative)
        rankings = [items.best(self.moments.best(each.scores)) for each in choices]
        return choices[surest_gain(rankings, items.present, _STANDARD_ERRORS, rng)]

    def _name_alone(self) -> Fitted:
        """For an archive with nothing to learn from. It can still score what arrives later."""
        preset = self.training_set.preset
        views = {name: View(view.features, None) for name, view in preset.views.items()}
        views[NAME] = View(views[NAME].features, self.name)
        last = len(views) - 1
        fusion = Fusion("mean", "none", (last,), np.zeros(len(views)), np.ones(len(views)))
        scores = np.full((len(self._said), len(views)), np.nan, np.float32)
        scores[:, last] = self._said
        return Fitted(shared_focuses(preset), views, fusion, (), NAME, None, scores)

    def _rarity(self, log_odds: Floats) -> float:
        return rarity(log_odds, self.moments.roles >= Role.RANDOM, self.moments.in_archive)

    @cached_property
    def _said(self) -> Floats:
        """Each keyframe's log odds by the name alone, which are those of its best tile."""
        tiles = (self.training_set.shared(row)[NAME_FEATURE] for row in self.examples.rows.tolist())
        return np.array([self.name.score(widen(each)).max() for each in tiles], np.float32)

    @cached_property
    def _unlabelled(self) -> Bools:
        return self.moments.roles >= Role.LEAD
