"""Cutting a shot into moments: the short stretches that are learnt from, scored and judged."""

import math

import numpy as np
from numpy.typing import ArrayLike

from shotindex.arrays import Array, Ints

MOMENT_S = 5.0
_SLACK_S = 0.5  # a shot may run over a whole number of moments by this much, and gain none
LAST_TWO_S = 2 * MOMENT_S + _SLACK_S
"""A moment is `MOMENT_S` long if its shot goes on for more than this from its start."""


def stretches(start_s: float, end_s: float) -> Array:
    """The (n + 1,) bounds of stretches of `MOMENT_S`, of which the last two share what is left.

    So a stream can be cut as it is read, some seconds behind.
    """
    length = round(end_s - start_s, 6)  # 8.3 - 2.8 is a little over 5.5
    count = max(math.ceil((length - _SLACK_S) / MOMENT_S), 1)
    edges = np.append(start_s + MOMENT_S * np.arange(count), end_s)
    if count > 1:
        edges[-2] = (edges[-3] + end_s) / 2
    return edges


def cut_moments(start_s: float, end_s: float, times: ArrayLike) -> tuple[Array, Ints]:
    """Cut one shot into its `stretches`, of about `MOMENT_S` at most.

    times: (n_keyframes,), sorted and not empty. Returns the (n_moments + 1,) bounds, from
    `start_s` to `end_s`, and the (n_keyframes,) moment of each keyframe. One that lies on a bound
    goes to the later moment, and one outside the shot to the nearest.

    Every moment has a keyframe. A stretch without one joins the moment before it, whose picture
    still stands, or else the first moment. A still, from 0 to 0, is one moment.
    """
    times = np.asarray(times, np.float64)
    if not len(times):
        raise ValueError(f"The shot from {start_s} to {end_s} s has no keyframe.")
    edges = stretches(start_s, end_s)
    places = np.searchsorted(edges[1:-1], times, side="right")
    occupied, owners = np.unique(places, return_inverse=True)
    return np.concatenate([[start_s], edges[occupied[1:]], [end_s]]), owners
