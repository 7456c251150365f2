"""A transformer's weights and its forward pass, written once for every device."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from shotindex.arrays import Array, Floats
from shotindex.stored import Stored

# Without VNNI, x86 adds two products of a byte and a weight in 16 bits. 2 × 255 × 64 just fits.
LARGEST_WEIGHT = 64


@dataclass(frozen=True, eq=False)
class DenseLayer(Stored, tag="dense_layer"):
    """weights: (inputs, outputs), float32; or int8, to be multiplied by scales: (outputs,)."""

    weights: Array
    biases: Floats
    scales: Floats | None = None

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.real_weights + self.biases

    @property
    def real_weights(self) -> Floats:
        return self.weights if self.scales is None else self.weights * self.scales

    def quantised(self) -> Self:
        scales = np.maximum(np.abs(self.weights).max(axis=0), 1e-12) / np.float32(LARGEST_WEIGHT)
        return type(self)(np.rint(self.weights / scales).astype(np.int8), self.biases, scales)


@dataclass(frozen=True, eq=False)
class NormLayer(Stored, tag="norm_layer"):
    gains: Floats
    biases: Floats
    epsilon: float

    def __call__(self, tokens: Floats) -> Floats:
        spread = np.sqrt(tokens.var(axis=-1, keepdims=True) + self.epsilon)
        return (tokens - tokens.mean(axis=-1, keepdims=True)) / spread * self.gains + self.biases


@dataclass(frozen=True, eq=False)
class TransformerBlock(Stored, tag="transformer_block"):
    """`queries` gives queries, keys and values side by side."""

    attention_norm: NormLayer
    queries: DenseLayer
    mix: DenseLayer
    feed_norm: NormLayer
    expand: DenseLayer
    contract: DenseLayer

    def quantised(self) -> Self:
        dense = ("queries", "mix", "expand", "contract")
        return replace(self, **{name: getattr(self, name).quantised() for name in dense})


class Operators(Protocol):
    """What a device must do to (batch, tokens, width) values of its own type."""

    def add(self, first: Any, second: Any) -> Any: ...
    def dense(self, tokens: Any, layer: DenseLayer) -> Any: ...
    def norm(self, tokens: Any, layer: NormLayer) -> Any: ...
    def gelu(self, tokens: Any, approximate: bool) -> Any: ...
    def contract(self, activations: Any, layer: DenseLayer) -> Any: ...
    def attend(self, queries_keys_values: Any, heads: int) -> Any: ...


class LastSteps(Protocol):
    """What a device must do after the transformer. Its values also have NumPy's own operators."""

    def array(self, values: Array) -> Any: ...
    def dense(self, tokens: Any, layer: DenseLayer) -> Any: ...
    def norm(self, tokens: Any, layer: NormLayer) -> Any: ...
    def gelu(self, tokens: Any, approximate: bool) -> Any: ...
    def softmax(self, values: Any) -> Any: ...


Finish = Callable[[LastSteps, Any], Any]
"""From (batch, tokens, width) to (batch, ...), on the device where the tokens are."""


def unchanged(_: LastSteps, tokens: Any) -> Any:
    return tokens


@dataclass(frozen=True, eq=False)
class Transformer(Stored, tag="transformer"):
    """An encoder that normalises before each step. Without `embed`, inputs are already tokens."""

    embed: DenseLayer | None
    blocks: tuple[TransformerBlock, ...]
    final_norm: NormLayer
    heads: int
    approximate_gelu: bool

    @property
    def width(self) -> int:
        return len(self.final_norm.gains)

    def quantised(self) -> Self:
        return replace(self, blocks=tuple(block.quantised() for block in self.blocks))

    def forward(self, do: Operators, inputs: Any, positions: Any) -> Any:
        """(batch, tokens, input width) and (tokens, width) -> (batch, tokens, width)."""
        tokens = do.add(do.dense(inputs, self.embed) if self.embed else inputs, positions)
        for block in self.blocks:
            asked = do.dense(do.norm(tokens, block.attention_norm), block.queries)
            tokens = do.add(tokens, do.dense(do.attend(asked, self.heads), block.mix))
            wide = do.dense(do.norm(tokens, block.feed_norm), block.expand)
            activations = do.gelu(wide, self.approximate_gelu)
            tokens = do.add(tokens, do.contract(activations, block.contract))
        return do.norm(tokens, self.final_norm)
