"""A transformer's steps in NumPy. They need nothing prepared, so they suit work that is brief."""

import math

import numpy as np
from scipy import special

from shotindex.arrays import Array, Floats
from shotindex.vision.networks.layers import DenseLayer, NormLayer


class InNumpy:
    """`Operators` and `LastSteps`, in single precision."""

    def array(self, values: Array) -> Array:
        return values

    def add(self, first: Floats, second: Floats) -> Floats:
        return first + second

    def dense(self, tokens: Floats, layer: DenseLayer) -> Floats:
        return layer(tokens)

    def contract(self, activations: Floats, layer: DenseLayer) -> Floats:
        return layer(activations)

    def norm(self, tokens: Floats, layer: NormLayer) -> Floats:
        return layer(tokens)

    def gelu(self, tokens: Floats, approximate: bool) -> Array:
        assert approximate, "only DINOv2 has the exact one"
        bent = math.sqrt(2 / math.pi) * (tokens + 0.044715 * tokens * tokens**2)
        return tokens / 2 * (1 + np.tanh(bent))

    def softmax(self, values: Floats) -> Floats:
        return special.softmax(values, axis=-1)

    def attend(self, queries_keys_values: Floats, heads: int) -> Floats:
        batch, length, _ = queries_keys_values.shape
        parts = queries_keys_values.reshape(batch, length, 3, heads, -1)
        queries, keys, values = parts.transpose(2, 0, 3, 1, 4)  # (batch, heads, length, width)
        attention = self.softmax(queries @ keys.swapaxes(2, 3) / math.sqrt(keys.shape[3]))
        return (attention @ values).swapaxes(1, 2).reshape(batch, length, -1)
