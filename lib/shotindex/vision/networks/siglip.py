"""SigLIP (Zhai and others, 2023) and SigLIP 2: pictures and text as vectors in one space.

Every picture gets all its patches. To save a fifth of the time with fewer rows, or by merging like
patches, loses 0.01 to 0.03 of MAP.
"""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from shotindex.arrays import Bools, Floats, Pixels, unit_rows
from shotindex.errors import InputError
from shotindex.stored import Stored
from shotindex.vision.networks.checkpoint import Checkpoint
from shotindex.vision.networks.cpu import CpuRunner
from shotindex.vision.networks.layers import (
    DenseLayer,
    LastSteps,
    NormLayer,
    Transformer,
    TransformerBlock,
)
from shotindex.vision.networks.patches import patches
from shotindex.vision.networks.runner import Runner, runner_for

TILES_A_SIDE = 4
_TEXT_THREADS = min(os.cpu_count() or 1, 4)  # someone is waiting for it
# A config.json leaves out whatever has these values.
_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}


@dataclass(frozen=True, eq=False)
class SiglipPooling(Stored, tag="siglip_pooling"):
    """Attention from one learnt query, then a feed-forward step.

    probes: (width, heads), the query already multiplied by each head's keys.
    """

    probes: Floats
    values: DenseLayer
    mix: DenseLayer
    norm: NormLayer
    expand: DenseLayer
    contract: DenseLayer

    @classmethod
    def load(cls, source: Checkpoint, network: Transformer) -> Self:
        name, heads = "vision_model.head", network.heads
        queries, keys, values = np.split(source[f"{name}.attention.in_proj_weight"], 3)
        query_biases, _, value_biases = np.split(source[f"{name}.attention.in_proj_bias"], 3)
        query = queries @ source[f"{name}.probe"].ravel() + query_biases
        probes = (keys.T * query).reshape(len(query), heads, -1).sum(axis=2)
        return cls(
            probes / math.sqrt(len(query) / heads),
            DenseLayer(values.T, value_biases),
            source.dense(f"{name}.attention.out_proj"),
            source.norm(f"{name}.layernorm", network.final_norm.epsilon),
            source.dense(f"{name}.mlp.fc1"),
            source.dense(f"{name}.mlp.fc2"),
        )

    def __call__(self, do: LastSteps, tokens: Any, windows: Bools) -> Any:
        """(batch, tokens, width) -> (batch, n, width). windows: (n, tokens), what each may see."""
        width, n_heads = self.probes.shape
        logits = (tokens @ do.array(self.probes)).swapaxes(1, 2)[:, :, None]
        barred = do.array(np.where(windows, 0, -np.inf).astype(np.float32))
        attention = do.softmax(logits + barred)  # (batch, n_heads, n, tokens)
        values = do.array(self.values.weights).reshape(width, n_heads, -1).swapaxes(0, 1)
        by_head = attention @ tokens[:, None] @ values  # (batch, n_heads, n, a head's width)
        joined = by_head.swapaxes(1, 2).reshape(len(tokens), len(windows), width)
        pooled = do.dense(joined + do.array(self.values.biases), self.mix)
        wide = do.dense(do.norm(pooled, self.norm), self.expand)
        return pooled + do.dense(do.gelu(wide, approximate=True), self.contract)


@dataclass(frozen=True, eq=False)
class SiglipPictures(Stored, tag="siglip_pictures"):
    network: Transformer
    positions: Floats
    pooling: SiglipPooling
    patch_side: int

    @classmethod
    def load(cls, source: Checkpoint, int8: bool) -> Self:
        name = "vision_model.embeddings"
        embed = source.patch_embedding(f"{name}.patch_embedding")
        network = _tower(source, "vision", embed, "post_layernorm")
        return cls(
            network.quantised() if int8 else network,
            source[f"{name}.position_embedding.weight"],
            SiglipPooling.load(source, network),
            math.isqrt(len(embed.weights) // 3),
        )

    def embed(self, pictures: Sequence[Pixels]) -> list[Floats]:
        """For each, (1 + TILES_A_SIDE², width): the whole picture, and then its tiles by rows.

        It is stretched to a square, as in training. The network runs once: a tile is the same
        last step, kept to a window of the patches.
        """
        side = math.isqrt(len(self.positions))
        inputs = [patches(picture, (side, side), self.patch_side) for picture in pictures]
        pool = partial(self.pooling, windows=_windows(side))
        return [unit_rows(each) for each in self._run(inputs, self.positions, pool)]

    @cached_property
    def _run(self) -> Runner:
        return runner_for(self.network)


class SiglipText:
    """The text tower, in full precision."""

    def __init__(self, source: Checkpoint) -> None:
        from tokenizers import Tokenizer  # slow to import, and executors never need it

        self._source = source
        self._positions = source["text_model.embeddings.position_embedding.weight"]
        self._head = source.dense("text_model.head")
        self._run = CpuRunner(_tower(source, "text", None, "final_layer_norm"), _TEXT_THREADS)
        self._tokenizer = Tokenizer.from_file(str(source.file("tokenizer.json")))
        settings = source.json("tokenizer_config.json")
        self._lower_case = settings.get("do_lower_case", False)
        padding = self._tokenizer.token_to_id(settings["pad_token"])
        self._tokenizer.no_truncation()
        self._tokenizer.enable_padding(pad_id=padding, length=len(self._positions))

    def embed(self, text: str) -> Floats:
        pieces = self._tokenizer.encode(text.lower() if self._lower_case else text).ids
        if len(pieces) > len(self._positions):
            raise InputError(
                f"The query has {len(pieces):,} word pieces, and the model reads at most "
                f"{len(self._positions)}. Shorten it."
            )
        words = self._source.rows("text_model.embeddings.token_embedding.weight", pieces)
        return unit_rows(self._head(self._run([words], self._positions)[0][-1]))


def _windows(side: int) -> Bools:
    """(1 + TILES_A_SIDE², side²): all the patches of a square, and then those of each tile."""
    size = math.ceil(side / TILES_A_SIDE)
    starts = np.linspace(0, side - size, TILES_A_SIDE).round()[:, None]
    along = (starts <= np.arange(side)) & (np.arange(side) < starts + size)
    tiles = (along[:, None, :, None] & along[None, :, None, :]).reshape(-1, side * side)
    return np.vstack([np.ones(side * side, bool), tiles])


def text_fingerprint(source: Checkpoint) -> str:
    """A hash of the text tower's last layer, which any further training would change."""
    return hashlib.sha256(source["text_model.head.weight"].tobytes()).hexdigest()


def _tower(source: Checkpoint, tower: str, embed: DenseLayer | None, last: str) -> Transformer:
    config = _DEFAULTS | source.config[f"{tower}_config"]
    epsilon = config["layer_norm_eps"]
    blocks = tuple(
        _block(source, f"{tower}_model.encoder.layers.{number}", epsilon)
        for number in range(config["num_hidden_layers"])
    )
    final_norm = source.norm(f"{tower}_model.{last}", epsilon)
    return Transformer(embed, blocks, final_norm, config["num_attention_heads"], True)


def _block(source: Checkpoint, name: str, epsilon: float) -> TransformerBlock:
    return TransformerBlock(
        source.norm(f"{name}.layer_norm1", epsilon),
        source.dense(*(f"{name}.self_attn.{part}_proj" for part in "qkv")),
        source.dense(f"{name}.self_attn.out_proj"),
        source.norm(f"{name}.layer_norm2", epsilon),
        source.dense(f"{name}.mlp.fc1"),
        source.dense(f"{name}.mlp.fc2"),
    )
