"""`np.argmax` for the inner loops of other kernels.

A maximum of floats does not vectorise and one of integers does. So a value and its place are
packed into one integer that sorts as the value does, and a loop takes the `max` of those.
"""

import numpy as np

from shotindex.arrays import Floats
from shotindex.compiled import kernel

LOWEST = -(2**63)
"""Less than anything `packed`."""


@kernel
def packed(value: np.float32, place: int) -> int:
    """value: not NaN. place: in [0, 2³²). Of equal values, the later place is greater."""
    bits = np.int64(np.float32(value).view(np.int32))
    return int((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32 | place)


@kernel
def place_of(best: int) -> int:
    return best & 0xFFFFFFFF


@kernel
def argmax(values: Floats) -> int:
    """values: (n,), at least one."""
    best = LOWEST
    for place in range(len(values)):
        best = max(best, packed(values[place], place))
    return place_of(best)
