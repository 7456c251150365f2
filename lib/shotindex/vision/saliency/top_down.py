"""Top-down saliency: task functions, mixed per shot, that imitate a concept's boxes.

The paper's tasks expect a concept "at similar places", which edge maps cannot express, so here they
also see where a block lies. A training shot borrows its mix only from another fold, or it would be
told its own box.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shotindex.arrays import Array, Floats, Ints, Pixels, unit_rows
from shotindex.compiled import kernel
from shotindex.stored import Stored
from shotindex.vision.saliency.bottom_up import BLOCKS, bottom_up, stretch

_Y, _X = np.meshgrid(*(np.linspace(-1, 1, size) for size in BLOCKS), indexing="ij")
_PLACES = np.array([np.ones(BLOCKS), _Y, _Y**2, _X**2], np.float32)
_CUES = 1 + len(_PLACES) + 54
_ROUNDS = 4
_TASK_RIDGE = 1e-3
_MIX_RIDGE = 0.3


def cues(edges: Pixels) -> Floats:
    """Edge maps as bytes -> (n_cues, n_blocks): bottom-up saliency, a block's place, the maps."""
    maps = [bottom_up(edges)[None], _PLACES, edges * np.float32(1 / 255)]
    return np.concatenate(maps).reshape(-1, _Y.size)


@dataclass(frozen=True, eq=False)
class TopDown(Stored, tag="top_down"):
    """Equation 8. The first task is fixed: it is bottom-up saliency itself."""

    tasks: Floats  # (n_tasks, n_cues)
    mixes: Floats  # (n_positives, n_tasks)
    layouts: Floats  # (n_positives, 48), of length 1
    folds: Ints  # (n_positives,)

    @classmethod
    def fit(
        cls,
        shots: list[Pixels],
        targets: Floats,
        layouts: Floats,
        folds: Ints,
        n_tasks: int,
        rng: np.random.Generator,
    ) -> Self:
        """Minimise equation 7, by turns for the tasks and for each shot's mix of them.

        shots: each positive's edge maps. targets: (n_positives, 18, 22), in [0, 1]. A ridge draws
        the mixes towards equal shares, since one shot's own best mix suits no other.
        """
        grams, moments = np.zeros((len(shots), _CUES, _CUES)), np.zeros((len(shots), _CUES))
        for shot, target, gram, moment in zip(
            map(cues, shots), targets, grams, moments, strict=True
        ):
            gram[: len(shot), : len(shot)] = shot @ shot.T / target.size
            moment[: len(shot)] = shot @ target.ravel() / target.size
        mixes = rng.dirichlet(np.ones(1 + n_tasks), len(shots))
        for _ in range(_ROUNDS):
            tasks = _best_tasks(grams, moments, mixes)
            mixes = _best_mixes(grams, moments, tasks)
        return cls(tasks.astype(np.float32), mixes.astype(np.float32), unit_rows(layouts), folds)

    def saliency(self, edges: Pixels, layout: Floats, fold: int = -1) -> Floats:
        """(18, 22) from 0 to 1, by the mix of the most similar positive outside `fold`."""
        nearest = _nearest(layout, fold, self.layouts, self.folds)
        return _weigh_cues(edges.reshape(len(edges), -1), self._weights[nearest]).reshape(BLOCKS)

    @cached_property
    def _weights(self) -> Floats:
        """Each positive's weights for the cues, and last their mean, for want of any positive."""
        return np.vstack([self.mixes, self.mixes.mean(axis=0)]) @ self.tasks


def _best_tasks(grams: Array, moments: Array, mixes: Array) -> Array:
    own, learnt = mixes[:, :1], mixes[:, 1:]
    pairs = np.tensordot(learnt[:, :, None] * learnt[:, None, :], grams, axes=(0, 0))
    normal = pairs.transpose(0, 2, 1, 3).reshape(learnt.shape[1] * _CUES, -1)
    normal += _TASK_RIDGE * len(grams) * np.eye(len(normal))
    tasks = np.linalg.solve(normal, (learnt.T @ (moments - own * grams[:, 0])).ravel())
    return np.vstack([np.eye(1, _CUES), tasks.reshape(-1, _CUES)])


def _best_mixes(grams: Array, moments: Array, tasks: Array) -> Array:
    normal = tasks @ grams @ tasks.T + _MIX_RIDGE * np.eye(len(tasks))
    wanted = moments @ tasks.T + _MIX_RIDGE / len(tasks)
    return np.linalg.solve(normal, wanted[..., None])[..., 0]


@kernel
def _nearest(layout: Floats, fold: int, layouts: Floats, folds: Ints) -> int:
    nearest, closest = len(layouts), -np.inf
    for positive, similarity in enumerate(layouts @ layout):
        if similarity > closest and (fold < 0 or folds[positive] != fold):
            nearest, closest = positive, similarity
    return nearest


@kernel
def _weigh_cues(edges: Pixels, weights: Floats) -> Floats:
    """`stretch(weights @ cues(edges))` in one pass over the bytes."""
    total, mixed = np.zeros(edges.shape[1], np.float32), np.zeros(edges.shape[1], np.float32)
    for plane in range(len(edges)):
        weight = weights[1 + len(_PLACES) + plane] / np.float32(255)
        for block in range(len(total)):
            total[block] += np.float32(edges[plane, block])
            mixed[block] += weight * np.float32(edges[plane, block])
    mixed += weights[0] * stretch(total)
    for place in range(len(_PLACES)):
        mixed += weights[1 + place] * _PLACES[place].ravel()
    return stretch(mixed)
