"""From votes to a whole object: patches that look alike share their votes."""

import cv2
import numpy as np

from shotindex.arrays import Bools, Floats, Pixels, unit_rows
from shotindex.compiled import kernel

LEVEL = 0.66
"""An object is where the shared votes are in the top third of their range."""
_SHARPNESS = 8.5
_STEPS = 3
_ZOOM = 3
_SPECK = 0.1  # of the heaviest object


def likeness(tokens: Floats) -> Pixels:
    """(n, n_dimensions) -> (n, n): 255 for equal tokens, falling to 0 at a cosine of 0.27."""
    unit = unit_rows(tokens)
    return (255 * np.exp(_SHARPNESS * (unit @ unit.T - 1)) + 0.5).astype(np.uint8)


def share_votes(votes: Floats, alike: Pixels) -> Floats:
    """Average (n,) votes over like patches, and stretch them to [0, 1]. Equal votes all give 1."""
    for _ in range(_STEPS):
        votes = _average(votes, alike)
    span = votes.max() - votes.min()
    return (votes - votes.min()) / span if span > 1e-6 else np.ones_like(votes)


def excess(heat: Floats) -> Floats:
    """A (rows, columns) map less `LEVEL`, on a grid so fine that edges fall between patches."""
    return np.asarray(cv2.resize(heat, None, fx=_ZOOM, fy=_ZOOM) - LEVEL, np.float32)


def strongest_objects(heat: Floats, most: int) -> Bools:
    """(n, ...): the heaviest connected parts of the `excess` of a map that reaches 1."""
    above = excess(heat)
    _, parts = cv2.connectedComponents((above > 0).view(np.uint8), connectivity=4)
    weights = np.bincount(parts.astype(int).ravel(), above.ravel())[1:]
    heaviest = np.argsort(-weights, kind="stable")[:most]
    return parts == 1 + heaviest[weights[heaviest] >= _SPECK * weights.max(), None, None]


@kernel
def _average(votes: Floats, alike: Pixels) -> Floats:
    means = np.empty_like(votes)
    for patch in range(len(votes)):
        total = mass = np.float32(0)
        for other in range(len(votes)):
            total += np.float32(alike[patch, other]) * votes[other]
            mass += np.float32(alike[patch, other])
        means[patch] = total / max(mass, np.float32(1))
    return means
