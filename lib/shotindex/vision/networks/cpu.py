"""Runs a transformer on the CPU, as an ONNX Runtime graph of fused operators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from scipy import special

from shotindex.arrays import Array, Floats
from shotindex.graphs import open_graph
from shotindex.vision.networks.layers import DenseLayer, Finish, NormLayer, Transformer, unchanged

_FUSED = "com.microsoft"
_GELU_ZERO = 37  # of 255 levels, which leaves room for its least value, -0.17, below a peak of 1


class CpuRunner:
    """Takes one input at a time: int8 layers scale by the range of all that they are given, so a
    batch would make one keyframe's tokens depend on the others. On one core it would gain nothing.
    """

    def __init__(self, network: Transformer, threads: int = 1) -> None:
        graph = _Graph()
        output = network.forward(graph, "inputs", "positions")
        self._session = open_graph(graph.model(output, network), threads)

    def __call__(
        self, inputs: Sequence[Array], positions: Floats, finish: Finish = unchanged
    ) -> list[Floats]:
        feeds = ({"inputs": np.float32(each[None]), "positions": positions} for each in inputs)
        return [finish(InNumpy(), self._session.run(None, feed)[0])[0] for feed in feeds]


class InNumpy:
    """`LastSteps` on the CPU."""

    def array(self, values: Array) -> Array:
        return values

    def dense(self, tokens: Floats, layer: DenseLayer) -> Floats:
        return layer(tokens)

    def norm(self, tokens: Floats, layer: NormLayer) -> Floats:
        return layer(tokens)

    def gelu(self, tokens: Floats, approximate: bool) -> Array:
        assert approximate, "no last step needs the exact one"
        bent = math.sqrt(2 / math.pi) * (tokens + 0.044715 * tokens * tokens**2)
        return tokens / 2 * (1 + np.tanh(bent))

    def softmax(self, values: Floats) -> Floats:
        return special.softmax(values, axis=-1)


class _Graph:
    """Operators that write a node and return the name of its output."""

    def __init__(self) -> None:
        self._model = onnx.helper.make_model(
            onnx.GraphProto(name="transformer"),
            opset_imports=[onnx.helper.make_opsetid(*each) for each in [("", 23), (_FUSED, 1)]],
            ir_version=10,
        )

    def add(self, first: str, second: str | Floats) -> str:
        return self._node("Add", first, second)[0]

    def dense(self, tokens: str, layer: DenseLayer) -> str:
        if layer.scales is None:
            return self.add(self._node("MatMul", tokens, layer.weights)[0], layer.biases)
        inputs = (tokens, layer.weights, layer.scales, "", layer.biases)  # "": no zero point
        return self._node("DynamicQuantizeMatMul", *inputs, domain=_FUSED)[0]

    def contract(self, activations: str, layer: DenseLayer) -> str:
        """Scale each token by its own peak, or a few huge ones leave the rest no int8 levels."""
        if layer.scales is None:
            return self.dense(activations, layer)
        peaks = self._node("ReduceMax", activations, np.array([-1], np.int64), keepdims=0)[0]
        peaks = self._node("Max", peaks, np.ones((), np.float32))[0]
        steps = self._node("Div", peaks, np.array(255 - _GELU_ZERO, np.float32))[0]
        steps = self._node("Reshape", steps, np.array([-1], np.int64))[0]
        zero = np.array(_GELU_ZERO, np.uint8)
        zeros = self._node("Expand", zero, self._node("Shape", steps)[0])[0]
        levels = self._node("QuantizeLinear", activations, steps, zeros, axis=1)[0]
        inputs = (levels, layer.weights, np.ones((), np.float32), layer.scales, zero)
        product = self._node("MatMulIntegerToFloat", *inputs, domain=_FUSED)[0]
        column = self._node("Unsqueeze", steps, np.array([1], np.int64))[0]
        return self.add(self._node("Mul", product, column)[0], layer.biases)

    def norm(self, tokens: str, layer: NormLayer) -> str:
        inputs = (tokens, layer.gains, layer.biases)
        return self._node("LayerNormalization", *inputs, epsilon=layer.epsilon)[0]

    def gelu(self, tokens: str, approximate: bool) -> str:
        return self._node("FastGelu" if approximate else "Gelu", tokens, domain=_FUSED)[0]

    def attend(self, queries_keys_values: str, heads: int) -> str:
        parts = self._node("Split", queries_keys_values, outputs=3, num_outputs=3, axis=-1)
        return self._node("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)[0]

    def model(self, output: str, network: Transformer) -> onnx.ModelProto:
        def floats(name: str, *shape: int | str) -> Any:
            return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        input_width = len(network.embed.weights) if network.embed else network.width
        graph = self._model.graph
        graph.input.append(floats("inputs", 1, "tokens", input_width))
        graph.input.append(floats("positions", "tokens", network.width))
        graph.output.append(floats(output, 1, "tokens", network.width))
        return self._model

    def _node(self, kind: str, *inputs: str | Array, outputs: int = 1, **options: Any) -> list[str]:
        nodes = self._model.graph.node
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"{kind}_{len(nodes)}_{number}" for number in range(outputs)]
        nodes.append(onnx.helper.make_node(kind, names, results, **options))
        return results

    def _constant(self, array: Array) -> str:
        constants = self._model.graph.initializer
        name = f"constant_{len(constants)}"
        constants.append(onnx.numpy_helper.from_array(array, name))
        return name
