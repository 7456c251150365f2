"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Pixels = NDArray[np.uint8]


def unit_rows(rows: Array) -> Floats:
    """Scale the last axis to length 1. A row of zeros stays zeros."""
    rows = rows.astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return rows / np.maximum(lengths, np.float32(1e-12))
