"""The dual of the soft-margin SVM, solved on a kernel matrix by sequential minimal optimisation."""

import numpy as np

from shotindex.arrays import Floats
from shotindex.compiled import kernel
from shotindex.learning.argmax import argmax

_BARRED = np.float32(-1e30)
TOLERANCE = 0.01  # of the margin; a tighter one changes no ranking that matters


@kernel
def solve_dual(gram: Floats, limits: Floats, weights: Floats) -> float:
    """Improve `weights` in place until `gram @ weights + bias` is the SVM; return the bias.

    gram: (n, n). limits: (n,), a positive's cost, minus a negative's cost, or 0 to leave a row
    out. weights: (n,), each between 0 and its limit, summing to 0. Pairs are chosen by the
    second-order rule of Fan, Chen and Lin.
    """
    n = len(limits)
    zero = np.float32(0)
    high, low = np.maximum(limits, zero), np.minimum(limits, zero)
    slope = np.sign(limits)
    diagonal, merit = np.empty(n, np.float32), np.empty(n, np.float32)
    no_rise, no_fall = np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        diagonal[i] = gram[i, i]
        no_rise[i] = zero if weights[i] < high[i] else _BARRED
        no_fall[i] = zero if weights[i] > low[i] else _BARRED
        if weights[i] != 0:
            for t in range(n):
                slope[t] -= weights[i] * gram[i, t]

    top = bottom = zero
    for _ in range(100 * n):
        for t in range(n):
            merit[t] = no_fall[t] - slope[t]
        bottom = -merit[argmax(merit)]
        for t in range(n):
            merit[t] = no_rise[t] + slope[t]
        i = argmax(merit)
        top = merit[i]
        if top - bottom < TOLERANCE:
            break
        row, own = gram[i], diagonal[i]
        for t in range(n):
            gap = top - slope[t]
            curve = max(own + diagonal[t] - np.float32(2) * row[t], np.float32(1e-6))
            merit[t] = no_fall[t] + gap * abs(gap) / curve
        j = argmax(merit)
        curve = max(own + diagonal[j] - np.float32(2) * row[j], np.float32(1e-6))
        room_i, room_j = high[i] - weights[i], weights[j] - low[j]
        step = min((top - slope[j]) / curve, room_i, room_j)
        weights[i] = high[i] if step == room_i else weights[i] + step
        weights[j] = low[j] if step == room_j else weights[j] - step
        for t in (i, j):
            no_rise[t] = zero if weights[t] < high[t] else _BARRED
            no_fall[t] = zero if weights[t] > low[t] else _BARRED
        other = gram[j]
        for t in range(n):
            slope[t] -= step * (row[t] - other[t])
    if min(top, -bottom) < _BARRED / 2:  # one class only: everything belongs to it
        return float(np.sign(limits.sum()))
    return float(top + bottom) / 2
