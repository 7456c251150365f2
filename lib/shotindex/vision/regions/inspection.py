"""Learning a concept from close-ups: where its box should be, and whether a box holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shotindex.arrays import Array, Bools, Floats, Ints, Pixels, unit_rows
from shotindex.learning.bags import find_witnesses
from shotindex.learning.lines import Lines
from shotindex.learning.ridge import Ridge, compact
from shotindex.stored import Stored
from shotindex.vision.features import close_ups
from shotindex.vision.features.close_ups import Cutting, Magnifier, layouts

_COPIES, _MOST_COPIES = 240, 48  # jittered close-ups: of all examples together, and of one
_ROUGH, _NEAT = 0.14, 0.05  # how far off a place may be, and a box that has been aligned
_PENALTY = 0.1
_LOOK_ALIKES = 60
_PROMISING = -1.0  # a place that scores less is not worth aligning


@dataclass(frozen=True, eq=False)
class Sighting:
    """A box of a training keyframe, in pixels. In a positive it may still be the wrong place."""

    cutting: Cutting
    box: Floats
    keyframe: int
    file: int
    fold: int
    present: bool = False
    drawn: bool = False


@dataclass(frozen=True, eq=False)
class Inspector(Stored, tag="inspector"):
    """aligner: from a close-up to the move that fits its box. judge: 1 for the concept, else -1."""

    aligner: Lines
    judge: Lines

    @classmethod
    def fit(
        cls,
        magnifier: Magnifier,
        sightings: Sequence[Sighting],
        n_models: int,
        rng: np.random.Generator,
    ) -> Self:
        """Drawn boxes teach the aligner; with none, the places that agree with each other do."""
        looks, outside = _look(magnifier, sightings), _outside_folds(sightings, n_models)
        drawn = _column(sightings, "drawn")
        seeds = outside & drawn if drawn.any() else _witnesses(sightings, looks, outside, rng)
        copies, origins = _copies(sightings, seeds.any(axis=0), _ROUGH, rng)
        moves = close_ups.moves_between(_column(copies, "box"), _column(sightings, "box")[origins])
        aligner = Lines.ridge(_flat(_look(magnifier, copies)), moves, seeds[:, origins], _PENALTY)

        aligned = [_aligned(aligner, *each) for each in zip(sightings, looks, strict=True)]
        return cls(aligner, _fit_judge(magnifier, aligned, looks, outside, rng))

    def inspect(
        self, magnifier: Magnifier, picture: Pixels, boxes: Floats, fold: int
    ) -> tuple[Floats, Floats]:
        """(n, 4) boxes, with the first and the promising ones aligned, and their (n,) scores."""
        cuttings = [Cutting.of(picture, box) for box in boxes]
        looks = magnifier.look(list(zip(cuttings, boxes, strict=True)))
        scores, boxes = self.judge.apply(layouts(looks), fold)[:, 0], boxes.copy()
        again = np.union1d(np.flatnonzero(scores > _PROMISING), [0])  # a poor fit may hide a thing
        boxes[again] = close_ups.moved(boxes[again], self.aligner.apply(_flat(looks[again]), fold))
        better = magnifier.look([(cuttings[at], boxes[at]) for at in again])
        scores[again] = self.judge.apply(layouts(better), fold)[:, 0]
        return boxes, scores


def first_impressions(
    magnifier: Magnifier, sightings: Sequence[Sighting], n_keyframes: int, rng: np.random.Generator
) -> Array:
    """(n_keyframes,): the best of each one's sightings, by a quick model without its own file."""
    present = _column(sightings, "present")
    rows = compact(layouts(_look(magnifier, sightings)), present, rng)
    scores = Ridge.of(rows, _column(sightings, "file"), 1.0).left_out(present)
    best = np.full(n_keyframes, scores.min())
    np.maximum.at(best, _column(sightings, "keyframe"), scores)
    return best


def _fit_judge(
    magnifier: Magnifier,
    aligned: Sequence[Sighting],
    rough_looks: Floats,
    outside: Bools,
    rng: np.random.Generator,
) -> Lines:
    """Negatives are taught both before and after they were aligned, since it will meet both."""
    looks, present = _look(magnifier, aligned), _column(aligned, "present")
    examples, negatives = _witnesses(aligned, looks, outside, rng), outside & ~present
    rows = layouts(np.concatenate([looks, rough_looks]))
    signs = np.where(np.tile(present, 2), 1.0, -1.0)[:, None]
    taught = np.hstack([negatives | examples, negatives])
    first = Lines.ridge(rows, signs, taught, _PENALTY)

    # Look-alikes are jittered as the examples are, or being a little off would count for them.
    scores = np.concatenate([first.apply(rows[at], each.fold) for at, each in enumerate(aligned)])
    hardest = np.argsort(np.where(present, np.inf, -scores))[:_LOOK_ALIKES]
    alike = np.isin(np.arange(len(present)), hardest) & ~present
    for wanted in filter(np.any, (examples.any(axis=0), alike)):
        copies, origins = _copies(aligned, wanted, _NEAT, rng)
        rows = np.concatenate([rows, layouts(_look(magnifier, copies))])
        taught = np.hstack([taught, taught[:, origins]])
        signs = np.concatenate([signs, signs[origins]])
    return Lines.ridge(rows, signs, taught, _PENALTY)


def _witnesses(
    sightings: Sequence[Sighting], looks: Floats, outside: Bools, rng: np.random.Generator
) -> Bools:
    """(n_models, n): the drawn boxes, and the places that each model takes for the concept."""
    drawn, present = _column(sightings, "drawn"), _column(sightings, "present")
    chosen = outside & drawn
    if (present & ~drawn).any():
        rows, files = compact(layouts(looks), present, rng), _column(sightings, "file")
        bags = np.where(present, _column(sightings, "keyframe"), -1)
        for own, used in zip(chosen, outside, strict=True):
            own[used] |= find_witnesses(rows[used], bags[used], files[used])
    return chosen


def _copies(
    sightings: Sequence[Sighting], wanted: Any, strength: float, rng: np.random.Generator
) -> tuple[list[Sighting], Ints]:
    """Jittered copies of some sightings, and which each is a copy of."""
    origins = np.flatnonzero(wanted).repeat(np.clip(_COPIES // wanted.sum(), 2, _MOST_COPIES))
    originals = (sightings[at] for at in origins.tolist())
    return [replace(e, box=close_ups.jittered(e.box, strength, rng)) for e in originals], origins


def _aligned(aligner: Lines, sighting: Sighting, look: Floats) -> Sighting:
    if sighting.drawn:
        return sighting
    (move,) = aligner.apply(_flat(look[None]), sighting.fold)
    return replace(sighting, box=close_ups.moved(sighting.box, move))


def _outside_folds(sightings: Sequence[Sighting], n_models: int) -> Bools:
    """(n_models, n). The last model leaves nothing out."""
    return _column(sightings, "fold") != np.append(np.arange(n_models - 1), -2)[:, None]


def _look(magnifier: Magnifier, sightings: Sequence[Sighting]) -> Floats:
    return magnifier.look([(each.cutting, each.box) for each in sightings])


def _flat(looks: Floats) -> Floats:
    return unit_rows(looks.reshape(len(looks), -1))


def _column(sightings: Sequence[Sighting], name: str) -> Array:
    return np.array([getattr(each, name) for each in sightings])
