"""Reading thousands of small pieces of a file in a few calls.

A loop in Python would queue for the interpreter after each piece whenever another request is at
work. A memory map would come to count the whole file as this process's memory.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numba import types

from shotindex.arrays import Ints, Pixels
from shotindex.compiled import kernel

_pread: Any = types.ExternalFunction(
    "pread", types.intp(types.intc, types.voidptr, types.intp, types.int64)
)
_THREADS, _A_THREAD = 8, 250  # a disk serves several requests as soon as one
_readers = ThreadPoolExecutor(_THREADS)


def read_spans(descriptor: int, starts: Ints, sizes: Ints) -> Pixels:
    """The bytes of each span, one after another."""
    content = np.empty(int(sizes.sum()), np.uint8)
    spans = np.column_stack([starts, sizes]).astype(np.int64)
    batches = np.array_split(spans, min(len(spans) // _A_THREAD + 1, _THREADS))
    places = np.split(content, np.cumsum([each[:, 1].sum() for each in batches[:-1]], dtype=int))
    if sum(_readers.map(partial(_read, descriptor), batches, places)) != len(content):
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
