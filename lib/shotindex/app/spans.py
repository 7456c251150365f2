"""Reading thousands of small pieces of a file in one call.

A loop in Python would queue for the interpreter after each piece whenever another request is at
work. A memory map would come to count the whole file as this process's memory.
"""

from typing import Any

import numpy as np
from numba import types

from shotindex.arrays import Ints, Pixels
from shotindex.compiled import kernel

_pread: Any = types.ExternalFunction(
    "pread", types.intp(types.intc, types.voidptr, types.intp, types.int64)
)


def read_spans(descriptor: int, starts: Ints, sizes: Ints) -> Pixels:
    """The bytes of each span, one after another."""
    content = np.empty(int(sizes.sum()), np.uint8)
    spans = np.column_stack([starts, sizes]).astype(np.int64)
    if _read(descriptor, spans, content) != len(content):
        raise OSError("The app's cache cannot be read. Start the server again to mend it.")
    return content


@kernel
def _read(descriptor: int, spans: Ints, content: Pixels) -> int:
    done = 0
    for start, size in spans:
        if _pread(descriptor, content[done:].ctypes, size, start) != size:
            break
        done += size
    return done
