"""The latent linear SVM that learns where a concept is from present and absent labels.

Taken literally, equations 10 to 12 let the box grow to the whole frame, because a concept's
surroundings also tell positives from negatives. Three things stop that here. The rest of each
positive frame is a negative example. A cell's vote counts only by how much it exceeds its frame's
mean. And a keyframe is always searched with a model that has not seen it.

Boxes are described at length 1, so that the SVM cannot prefer one for its size. A drawn box
replaces the latent one, which is the paper's *Manual*.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import CENTRED, Regions, coverage
from shotindex.learning.linear import fit_planes
from shotindex.vision.regions.subwindow import best_box

_COST = 10.0
_SURROUND = 0.9  # the share of the negatives' cost that falls on the rest of positive frames
_PRIOR = 1.0  # standard deviations by which the centre of a frame is favoured
_FAINT, _CLEAR = 1.2, 2.5  # peaks, as multiples of chance
_OUTLINE = (36, 44)


@dataclass(frozen=True, eq=False)
class Bag:
    """A training frame, which is a bag of all its boxes."""

    describe: Callable[[Regions], Floats]
    votes: Callable[[Floats], Floats]
    fold: int
    drawn: Floats  # (n, 4); if there are any, the box is not latent


def find_box(votes: Floats) -> Floats:
    """(rows, columns) -> (4,): the box whose votes most exceed the rest of the frame's.

    Votes are in units of the peak that negative frames reach by chance. Faint ones are steadied
    by a preference for the centre, which gives a centred box if they are all equal. A clear peak
    needs no such help, and its box ends at a level between the peak and chance.
    """
    mean, deviation = (each.item() for each in cv2.meanStdDev(votes))
    peak = _peak(votes) - mean
    clarity = min(max((peak - _FAINT) / (_CLEAR - _FAINT), 0), 1)
    prior = _PRIOR * (1 - clarity) * max(deviation, 1e-3)
    level = mean + clarity * abs(peak) ** 0.5 / 2
    gain = cv2.addWeighted(votes, 1, _dome(votes.shape), prior, -level)
    return best_box(np.asarray(gain))[0]


def _peak(votes: Floats) -> float:
    """The highest mean vote in a window of about a fiftieth of the frame."""
    return cv2.minMaxLoc(cv2.blur(votes, (votes.shape[1] // 8 + 1, votes.shape[0] // 6 + 1)))[1]


def fit_latent_svm(
    positives: Sequence[Bag], negatives: Sequence[Bag], rounds: int, rng: np.random.Generator
) -> Floats:
    """(n_folds + 1, n_dimensions): a model that left out each fold, and last one that saw all.

    Starts from centred boxes, and then alternates between searching the frames and refitting.
    """
    costs = _costs(positives, negatives)
    models = None

    def search(bag: Bag) -> Floats:
        if len(bag.drawn):
            return bag.drawn
        return (CENTRED if models is None else find_box(bag.votes(models[bag.fold])))[None]

    for _ in range(rounds):
        pairs = np.array([bag.describe(_inside_and_outside(search(bag))) for bag in positives])
        false_alarms = [bag.describe(Regions(search(bag))) for bag in negatives]
        rows = np.concatenate([pairs[:, 0], pairs[:, 1], *false_alarms], dtype=np.float16)
        models, _ = fit_planes(rows, costs, rng)  # no box depends on a bias
        models /= _chance(models, negatives[:100])
    assert models is not None
    return models


def _costs(positives: Sequence[Bag], negatives: Sequence[Bag]) -> Floats:
    """Each model's signed costs for the positives' insides, their outsides and the negatives."""
    sizes = [len(positives), len(positives), len(negatives)]
    totals = _COST * np.array([1, -_SURROUND, _SURROUND - 1])
    costs = np.repeat(totals / np.maximum(sizes, 1), sizes)
    folds = np.array([bag.fold for bag in (*positives, *positives, *negatives)])
    outside_fold = folds[:, None] != np.arange(folds.max() + 1)
    return np.column_stack([costs[:, None] * outside_fold, costs]).astype(np.float32)


def _chance(models: Floats, negatives: Sequence[Bag]) -> float:
    """How far the peak of a negative frame's votes may stand above their mean."""
    maps = (bag.votes(models[bag.fold]) for bag in negatives)
    return max(float(np.quantile([_peak(votes) - votes.mean() for votes in maps], 0.75)), 1e-3)


def _inside_and_outside(boxes: Floats) -> Regions:
    inside = coverage(boxes, _OUTLINE).max(axis=0)
    return Regions(boxes[[0, 0]], np.array([inside, 1 - inside], np.float32))


@cache
def _dome(shape: tuple[int, ...]) -> Floats:
    """1 at the centre and falling away, so that its best box is about the centred one."""
    y, x = ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1 for size in shape)
    return (1 - (y[:, None] ** 2 + x**2) / 0.85).astype(np.float32)
