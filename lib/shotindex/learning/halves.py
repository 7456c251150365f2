"""Features are kept as float16 and computed on as float32."""

import numpy as np

from shotindex.arrays import Array, Floats
from shotindex.compiled import kernel


def widen(halves: Array) -> Floats:
    """`astype(np.float32)` for finite float16 values, several times faster than NumPy's."""
    bits = np.ascontiguousarray(halves, np.float16).reshape(-1).view(np.uint16)
    return _widen(bits).reshape(halves.shape)


@kernel
def _widen(halves: Array) -> Floats:
    values = np.empty(len(halves), np.float32)
    bits = values.view(np.uint32)
    for at in range(len(halves)):
        size = np.uint32(halves[at] & 0x7FFF)
        bits[at] = (size << np.uint32(13)) + np.uint32((127 - 15) << 23)
        value = values[at] if size >= 0x400 else np.float32(size) * np.float32(2.0**-24)
        values[at] = -value if halves[at] >= 0x8000 else value
    return values
