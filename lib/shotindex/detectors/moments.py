"""A concept's keyframes gathered into moments, which are what is settled and validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shotindex.arrays import Array, Floats, Ints
from shotindex.detectors.examples import Examples
from shotindex.learning.halves import widen
from shotindex.learning.sketches import folded

_LOOK_VALUES = 2**25  # for all moments together: 128 MB
_SHORTEST_LOOK = 1024
_AT_ONCE = 32  # moments, whose features then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Moments:
    """In order of file and time. One that labels divide counts once in each of its roles."""

    order: Ints  # (n_keyframes,) by moment, and then by role
    starts: Ints  # (n,) where each begins in that order
    roles: Ints  # (n,) each of these three, as in `Examples`
    bags: Ints
    files: Ints
    in_archive: int  # how many moments the whole archive has

    @classmethod
    def of(cls, examples: Examples) -> Self:
        order = np.lexsort((examples.roles, examples.moments))
        new_moment = np.diff(examples.moments[order], prepend=-1) != 0
        new_role = np.diff(examples.roles[order], prepend=-1) != 0
        starts = np.flatnonzero(new_moment | new_role)
        first = order[starts]
        roles, bags, files = examples.roles[first], examples.bags[first], examples.files[first]
        return cls(order, starts, roles, bags, files, sum(examples.archive))

    def best(self, scores: Floats) -> Floats:
        """(n_keyframes, ...) -> (n, ...): a moment takes its best keyframe's score."""
        return np.fmax.reduceat(scores[self.order], self.starts)

    def by_keyframe(self, values: Array) -> Array:
        """(n, ...) -> (n_keyframes, ...): a keyframe takes its moment's value."""
        sizes = np.diff(self.starts, append=len(self.order))
        return values.repeat(sizes, axis=0)[np.argsort(self.order)]

    def looks(self, features: Sequence[Array]) -> Floats:
        """(n, n_dimensions): the mean of each one's float16 features, shortened if need be."""
        width = min(max(_LOOK_VALUES // len(self.starts), _SHORTEST_LOOK), len(features[0]))
        looks = np.empty((len(self.starts), width), np.float32)
        bounds = np.append(self.starts, len(self.order))
        for first in range(0, len(looks), _AT_ONCE):
            own = bounds[first : first + _AT_ONCE + 1]
            halves = np.stack([features[place] for place in self.order[own[0] : own[-1]]])
            sums = np.add.reduceat(folded(widen(halves), width), own[:-1] - own[0])
            looks[first : first + _AT_ONCE] = sums / np.diff(own)[:, None].astype(np.float32)
        return looks
