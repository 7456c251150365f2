"""Runs a transformer on a CUDA device in half precision, through the torch that is installed."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from shotindex.arrays import Array, Floats
from shotindex.vision.networks.layers import DenseLayer, Finish, NormLayer, Transformer, unchanged

BATCH = 64


def has_gpu() -> bool:
    """Looks for the driver's device file first, because importing torch takes seconds."""
    if not Path("/dev/nvidiactl").exists() or find_spec("torch") is None:
        return False
    return bool(import_module("torch").cuda.is_available())


class GpuRunner:
    """Pads every batch to one size. CUDA picks its kernels by shape, so otherwise a keyframe's
    tokens would be rounded differently according to how many came with it.
    """

    def __init__(self, network: Transformer) -> None:
        self._network = network
        self._torch = import_module("torch")
        self._functional = self._torch.nn.functional
        self._parameters = cache(self._upload)

    def __call__(
        self, inputs: Sequence[Array], positions: Floats, finish: Finish = unchanged
    ) -> list[Floats]:
        results: list[Floats] = []
        for start in range(0, len(inputs), BATCH):
            some = inputs[start : start + BATCH]
            batch = np.zeros((BATCH, *some[0].shape), some[0].dtype)
            np.stack(some, out=batch[: len(some)])
            tokens = self._network.forward(self, self.array(batch), self.array(positions))
            outputs = finish(self, tokens)[: len(some)].float()
            pinned = self._torch.empty(outputs.shape, pin_memory=True)  # copies faster
            results.extend(pinned.copy_(outputs).numpy())
        return results

    def array(self, values: Array) -> Any:
        return self._torch.tensor(values, device="cuda").half()

    def softmax(self, values: Any) -> Any:
        return values.softmax(-1)

    def add(self, first: Any, second: Any) -> Any:
        return first + second

    def dense(self, tokens: Any, layer: DenseLayer) -> Any:
        return self._functional.linear(tokens, *self._parameters(layer))

    def contract(self, activations: Any, layer: DenseLayer) -> Any:
        return self.dense(activations, layer)

    def norm(self, tokens: Any, layer: NormLayer) -> Any:
        parameters = self._parameters(layer)
        return self._functional.layer_norm(tokens, layer.gains.shape, *parameters, layer.epsilon)

    def gelu(self, tokens: Any, approximate: bool) -> Any:
        return self._functional.gelu(tokens, approximate="tanh" if approximate else "none")

    def attend(self, queries_keys_values: Any, heads: int) -> Any:
        parts = queries_keys_values.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        return self._functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)

    def _upload(self, layer: DenseLayer | NormLayer) -> tuple[Any, Any]:
        weights = layer.gains if isinstance(layer, NormLayer) else layer.real_weights.T
        return self.array(weights), self.array(layer.biases)
