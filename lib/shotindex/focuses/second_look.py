"""Attend, and then look again: close-ups of the places where attention points decide."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Bools, Floats, Pixels
from shotindex.boxes import Regions, iou
from shotindex.encoders.base import Keyframe
from shotindex.encoders.tiles import Tiles
from shotindex.errors import InputError
from shotindex.focuses.base import Focus, regions_of
from shotindex.focuses.token_attention import TokenAttention, TokenAttentionSettings, boxed_first
from shotindex.learning.metrics import average_precision
from shotindex.vision.features.close_ups import Cutting, Magnifier
from shotindex.vision.regions.inspection import Inspector, Sighting, first_impressions
from shotindex.vision.regions.places import distinct, places

_POSITIVES, _SEARCHED, _FALSE_ALARMS = 80, 1500, 300
_LEVELS, _USUAL_LEVEL = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9), 0.55
_FEWEST_DRAWN = 3
_MISSED = 0.03  # the share of positives that may go without a look
_DOUBT = 2.5  # standard errors, since a few positives do not show how weak one can be
_PLAIN = 0.25  # the share of negatives that are taken to hold no look-alike
_POOR = 0.4  # an AP at which places are so often wrong that a quick trial says little
_NOT_SEEN = -1.2  # the score of a typical false alarm
_ANOTHER, _BEHIND = -0.3, 1.0  # a further instance's least score, and its most below the best


class SecondLookSettings(TokenAttentionSettings):
    encoder: str = "tiles"
    negatives: Annotated[int, Field(ge=10, le=10_000)] = 400
    places: Annotated[int, Field(ge=0, le=50)] = 6
    """The most places that are looked at in a keyframe, and so the most instances. 0: none."""


@dataclass(frozen=True, eq=False)
class SecondLook(Focus, tag="focuses.second_look"):
    """Its feature is two numbers: the score of the best close-up, and the highest vote.

    level: how far a place extends around its peak. least: the vote that is worth a look.
    inspector: None where close-ups told the concept no better than votes did.
    """

    options = SecondLookSettings
    learns = True
    needs_picture = True

    finder: TokenAttention
    level: float
    least: float
    most: int
    inspector: Inspector | None

    @classmethod
    def fit(
        cls,
        positives: Sequence[Keyframe],
        negatives: Sequence[Keyframe],
        options: SecondLookSettings,
        rng: np.random.Generator,
    ) -> Self:
        magnifier = _magnifier(positives[0], options.encoder)
        finder = TokenAttention.fit(positives, negatives, options, rng)
        shown, others = boxed_first(positives, _POSITIVES), negatives[:_SEARCHED]
        peaks = [np.array([_votes(finder, each).max() for each in own]) for own in (shown, others)]
        focus = cls(
            finder, _best_level(finder, shown), _least_vote(*peaks), max(options.places, 1), None
        )
        if not options.places:
            return focus

        sightings = [each for at, one in enumerate(shown) for each in focus._lessons(one, at)]
        sightings += focus._false_alarms(others, len(shown))
        if not any(len(each.drawn) for each in shown):
            looks = first_impressions(magnifier, sightings, len(shown) + len(others), rng)
            if not _may_help(looks, np.concatenate(peaks), np.arange(len(looks)) < len(shown)):
                return focus
        inspector = Inspector.fit(magnifier, sightings, len(finder.models), rng)
        return replace(focus, inspector=inspector)

    def regions(self, keyframe: Keyframe) -> Regions:
        """The places, best first. They have scores if they were worth a look."""
        boxes, peaks = self._places(keyframe)
        if peaks[0] < self.least or self.inspector is None:
            return Regions(boxes[:1])
        assert keyframe.frame is not None
        picture, magnifier = keyframe.frame.rgb, _magnifier(keyframe, self.finder.encoder)
        boxes = boxes * _size(picture)
        boxes, scores = self.inspector.inspect(magnifier, picture, boxes, keyframe.fold)
        boxes = np.clip(boxes / _size(picture), 0, 1)
        kept = distinct(boxes, scores)
        return Regions(boxes[kept], scores=scores[kept])

    def describe(self, keyframe: Keyframe, encoder: str) -> Floats:
        if self.inspector is None:
            return np.zeros((1, 2), np.float32)
        scores = regions_of(self, keyframe).scores
        best = _NOT_SEEN if scores is None else scores[0]
        return np.array([[best, _votes(self.finder, keyframe).max()]], np.float32)

    def locate(self, keyframe: Keyframe) -> Regions:
        if self.inspector is None and _votes(self.finder, keyframe).max() >= self.least:
            return self.finder.instances(keyframe, self.most)
        found = regions_of(self, keyframe)
        if found.scores is None:
            return found
        least = max(_ANOTHER, found.scores[0] - _BEHIND)
        count = max(int((found.scores >= least).sum()), 1)
        return Regions(found.boxes[:count], scores=found.scores[:count])

    def _places(self, keyframe: Keyframe) -> tuple[Floats, Floats]:
        return places(_votes(self.finder, keyframe), self.level, self.least, self.most)

    def _lessons(self, keyframe: Keyframe, number: int) -> list[Sighting]:
        """A positive's drawn boxes, or else the places of which one should show the concept."""
        drawn = keyframe.drawn[: self.most]
        found = self._places(keyframe)[0]
        sightings = _sightings(keyframe, drawn if len(drawn) else found, number)
        return [replace(each, present=True, drawn=bool(len(drawn))) for each in sightings]

    def _false_alarms(self, negatives: Sequence[Keyframe], first: int) -> list[Sighting]:
        """The places that attention likes best among the negatives, numbered from `first`."""
        eager = replace(self, least=-np.inf)
        alarms = (
            (peak, number, box)
            for number, keyframe in enumerate(negatives)
            for box, peak in zip(*eager._places(keyframe), strict=True)
        )
        by_keyframe: dict[int, list[Floats]] = {}
        for _, number, box in heapq.nlargest(_FALSE_ALARMS, alarms, key=lambda alarm: alarm[0]):
            by_keyframe.setdefault(number, []).append(box)
        return [
            each
            for number, boxes in by_keyframe.items()
            for each in _sightings(negatives[number], np.array(boxes), first + number)
        ]


def _votes(finder: TokenAttention, keyframe: Keyframe) -> Floats:
    model = finder.model_for(keyframe)
    return keyframe.once((_votes, finder), lambda: keyframe.votes(finder.encoder, model))


def _least_vote(positives: Floats, negatives: Floats) -> float:
    """From the highest votes of keyframes: one that nearly every new positive will reach."""
    doubt = _DOUBT * positives.std() / np.sqrt(len(positives))
    halfway = (np.median(positives) + np.quantile(negatives, _PLAIN)) / 2
    return float(min(np.quantile(positives, _MISSED) - doubt, halfway))


def _may_help(looks: Floats, votes: Floats, present: Bools) -> bool:
    """Whether close-ups are worth their time, from a score of each kind for each keyframe."""
    alone = average_precision(votes, present)
    both = looks * votes.std() + votes * looks.std()
    return alone < _POOR or max(average_precision(each, present) for each in (looks, both)) > alone


def _best_level(finder: TokenAttention, positives: Sequence[Keyframe]) -> float:
    """The level at which places fit the drawn boxes best."""
    boxed = [each for each in positives if len(each.drawn)]

    def fit(keyframe: Keyframe, level: float) -> float:
        boxes, _ = places(_votes(finder, keyframe), level, -np.inf, _FEWEST_DRAWN)
        return float(iou(boxes[:, None], keyframe.drawn).max())

    if len(boxed) < _FEWEST_DRAWN:
        return _USUAL_LEVEL
    return max(_LEVELS, key=lambda level: sum(fit(each, level) for each in boxed))


def _sightings(keyframe: Keyframe, boxes: Floats, number: int) -> list[Sighting]:
    assert keyframe.frame is not None
    picture = replace(keyframe.frame).rgb  # a copy is decoded, so that the keyframe stays small
    return [
        Sighting(Cutting.of(picture, box), box, number, keyframe.file, keyframe.fold)
        for box in boxes * _size(picture)
    ]


def _size(picture: Pixels) -> Floats:
    """(4,): from a box in fractions to one in pixels."""
    return np.tile(picture.shape[1::-1], 2).astype(np.float32)


def _magnifier(keyframe: Keyframe, name: str) -> Magnifier:
    encoder = keyframe.encoders[name]
    if not isinstance(encoder, Tiles):
        raise InputError(f"second_look needs an encoder of kind tiles, and {name} is not one.")
    return encoder.magnifier
