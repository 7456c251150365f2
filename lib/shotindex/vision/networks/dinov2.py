"""DINOv2 (Oquab and others, 2023): a token for each patch of a picture, and one for the whole."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import cv2
import numpy as np

from shotindex.arrays import Floats, Pixels
from shotindex.stored import Stored
from shotindex.vision.networks.checkpoint import Checkpoint
from shotindex.vision.networks.layers import Transformer, TransformerBlock
from shotindex.vision.networks.patches import grid_for, patches
from shotindex.vision.networks.runner import Runner, runner_for


@dataclass(frozen=True, eq=False)
class Dinov2(Stored, tag="dinov2"):
    """positions: (side, side, width). class_start makes a blank patch the class token."""

    network: Transformer
    positions: Floats
    class_start: Floats
    patch_side: int

    @classmethod
    def load(cls, model: str, int8: bool) -> Self:
        source = Checkpoint(model, "dinov2")
        config, epsilon = source.config, source.config["layer_norm_eps"]
        layers = range(config["num_hidden_layers"])
        blocks = tuple(_block(source, f"encoder.layer.{number}", epsilon) for number in layers)
        embed = source.patch_embedding("embeddings.patch_embeddings.projection")
        final_norm = source.norm("layernorm", epsilon)
        network = Transformer(embed, blocks, final_norm, config["num_attention_heads"], False)
        positions = source["embeddings.position_embeddings"][0]
        side = math.isqrt(len(positions) - 1)
        return cls(
            network.quantised() if int8 else network,
            positions[1:].reshape(side, side, -1),
            source["embeddings.cls_token"][0, 0] + positions[0] - embed.biases,
            config["patch_size"],
        )

    def tokens(
        self, pictures: Sequence[Pixels], most: int | Sequence[int]
    ) -> list[tuple[Floats, Floats]]:
        """For each picture, its class token (width,) and patch tokens (rows, columns, width).

        Nothing is cropped: a picture is scaled to at most `most` patches, and keeps its shape.
        Each picture may have a `most` of its own.
        """
        alike, limits = defaultdict(list), np.broadcast_to(most, len(pictures)).tolist()
        for number, picture in enumerate(pictures):
            alike[grid_for(picture.shape[0], picture.shape[1], limits[number])].append(number)
        results = {}
        for grid, numbers in alike.items():
            cut = [patches(pictures[number], grid, self.patch_side) for number in numbers]
            inputs = [np.vstack([np.zeros_like(each[0]), each]) for each in cut]
            for number, tokens in zip(numbers, self._run(inputs, self._place(grid)), strict=True):
                results[number] = tokens[0], tokens[1:].reshape(*grid, -1)
        return [results[number] for number in range(len(pictures))]

    @cached_property
    def _run(self) -> Runner:
        return runner_for(self.network)

    @cached_property
    def _place(self) -> Callable[[tuple[int, int]], Floats]:
        @lru_cache(16)
        def positions_on(grid: tuple[int, int]) -> Floats:
            planes = np.moveaxis(self.positions, -1, 0)
            resized = [
                cv2.resize(each, grid[::-1], interpolation=cv2.INTER_CUBIC) for each in planes
            ]
            return np.vstack([self.class_start, np.reshape(resized, (len(planes), -1)).T])

        return positions_on


def _block(source: Checkpoint, name: str, epsilon: float) -> TransformerBlock:
    parts = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
    return TransformerBlock(
        source.norm(f"{name}.norm1", epsilon),
        source.dense(*parts),
        source.dense(
            f"{name}.attention.output.dense", gains=source[f"{name}.layer_scale1.lambda1"]
        ),
        source.norm(f"{name}.norm2", epsilon),
        source.dense(f"{name}.mlp.fc1"),
        source.dense(f"{name}.mlp.fc2", gains=source[f"{name}.layer_scale2.lambda1"]),
    )
