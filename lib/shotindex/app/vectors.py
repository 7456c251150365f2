"""Finding the vectors that are nearest a query, among millions.

A scan of one bit a dimension gives a shortlist, whose float16 vectors then decide. The bits are the
signs of a vector less its batch's mean, after a random turn that spreads it over all dimensions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import shake_128
from typing import Any, Self

import numpy as np
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.compiled import kernel
from shotindex.learning.halves import widen
from shotindex.learning.sketches import folded

_WIDEST, _WORDS = 1536, 256  # bits are summed four words at a time
_BLOCK = 32  # rows
_STRIDE = 97
_PLANES = 4  # bits of each of the query's dimensions
_SHORTLIST, _SHARE, _PER_HIT = 3000, 0.0015, 8


def fitted(features: Floats) -> Floats:
    """(..., n_dimensions) padded to a multiple of 256. Only very long features lose anything."""
    short = folded(features, _WIDEST)
    padding = [(0, 0)] * (short.ndim - 1) + [(0, -short.shape[-1] % _WORDS)]
    return np.pad(short, padding).astype(np.float32)


def packed(features: Floats, places: Ints) -> dict[str, Array]:
    """The columns of `Vectors` for a batch, whose rows are `features[places]`."""
    vectors = fitted(features)
    centre = vectors.mean(axis=0)
    turned = (vectors - centre) @ _turn(len(centre))
    # With this scale, the estimate of a product is unbiased.
    scales = np.square(turned).sum(axis=1) / np.maximum(np.abs(turned).sum(axis=1), 1e-12)
    return {
        "vectors": vectors.astype(np.float16)[places],
        "bits": np.packbits(turned > 0, axis=1)[places],
        "scales": scales.astype(np.float32)[places],
        "centres": centre,
        "counts": np.array([len(places)], np.int64),
    }


@dataclass(frozen=True, eq=False)
class Vectors:
    halves: Callable[[Ints], Array]
    """Gives some rows' (n, width) float16 vectors."""
    bits: Array  # (n, width / 64)
    scales: Floats  # (n,)
    centres: Floats  # (n_batches, width)
    counts: Ints  # (n_batches,)

    @classmethod
    def of(cls, column: Callable[[str, DTypeLike], Array], halves: Callable[[Ints], Array]) -> Self:
        """column: gives all that `packed` has made under a name, as one flat array."""
        scales, counts = column("scales", np.float32), column("counts", np.int64)
        return cls(
            halves,
            column("bits", np.int64).reshape(len(scales), -1),
            scales,
            column("centres", np.float32).reshape(len(counts), -1),
            counts,
        )

    def take(self, rows: Ints) -> Floats:
        return widen(self.halves(rows))

    def estimates(self, query: Floats) -> Floats:
        """(n,) products with a `fitted` query. Between unit vectors they err by about 0.03."""
        turned = query @ _turn(len(query))
        low = float(turned.min())
        step = max(float(turned.max()) - low, 1e-12) / (2**_PLANES - 1)
        levels = np.rint((turned - low) / step).astype(np.uint8)
        planes = np.packbits(levels >> np.arange(_PLANES, dtype=np.uint8)[:, None] & 1, axis=1)
        total = low * len(levels) + step * int(levels.sum())
        offsets = self.centres @ query
        line = np.array([2 * step, 2 * low, -total], np.float32)
        repeated = np.tile(planes.view(np.int64), _BLOCK)
        return _scan(self.bits, repeated, line, self.scales, offsets, self.counts)

    def nearest(self, query: Floats, allowed: Bools, count: int) -> tuple[Ints, Floats]:
        """Several times `count` of the allowed rows, best first, with their exact products."""
        size = max(_SHORTLIST, int(_SHARE * len(allowed)), _PER_HIT * count)
        if np.count_nonzero(allowed) > size:
            estimates = self.estimates(query)
            estimates[~allowed] = -np.inf
            rows = np.sort(highest(estimates, size))
        else:
            rows = np.flatnonzero(allowed)
        scores = self.take(rows) @ query
        order = np.argsort(-scores, kind="stable")
        return rows[order], scores[order]


def highest(scores: Floats, count: int) -> Ints:
    """The places of the `count` highest, best first."""
    sample = np.sort(scores[::_STRIDE])
    bar = sample[-(2 * count // _STRIDE + 16) :][:1]  # which about twice as many reach
    places = np.flatnonzero(scores >= bar)
    if len(places) < count:
        places = np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


@cache
def _turn(width: int) -> Floats:
    """A random rotation. It is made from hashes, so that every version of NumPy gives the same."""
    noise = np.frombuffer(shake_128(b"turn").digest(width * width), np.int8)
    basis, triangle = np.linalg.qr(noise.reshape(width, width) + 0.5)
    return (basis * np.sign(np.diag(triangle))).astype(np.float32)


def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, given: builder.ctpop(given[0])


_ones: Any = intrinsic(_count_bits)
"""How many bits of a word are set."""


@kernel
def _scan(
    bits: Array, planes: Array, line: Floats, scales: Floats, offsets: Floats, counts: Ints
) -> Floats:
    """line: gives a product from the sum of the levels under a row's set bits, and their count."""
    n_words, words, found = bits.shape[1], bits.reshape(-1), np.empty(len(bits), np.float32)
    one, two, four, eight = planes[0], planes[1], planes[2], planes[3]
    counted, first = np.empty(len(one), np.int64), 0
    for batch in range(len(counts)):
        stop = first + counts[batch]
        for start in range(first, stop, _BLOCK):
            n_rows = min(_BLOCK, stop - start)
            block = words[start * n_words : (start + n_rows) * n_words]
            for at in range(len(block)):  # one long loop, so that it vectorises
                word = block[at]
                levels = _ones(word & one[at]) + (_ones(word & two[at]) << 1)
                levels += (_ones(word & four[at]) << 2) + (_ones(word & eight[at]) << 3)
                counted[at] = levels << 16 | _ones(word)
            for row in range(n_rows):
                own, both = counted[row * n_words : (row + 1) * n_words], 0
                for at in range(0, n_words, 4):
                    both += own[at] + own[at + 1] + own[at + 2] + own[at + 3]
                product = line[0] * np.float32(both >> 16) + line[1] * np.float32(both & 0xFFFF)
                found[start + row] = offsets[batch] + scales[start + row] * (product + line[2])
        first = stop
    return found
