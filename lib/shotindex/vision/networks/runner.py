"""Chooses where a transformer runs."""

from collections.abc import Sequence
from typing import Protocol

from shotindex.arrays import Array, Floats
from shotindex.vision.networks.cpu import CpuRunner
from shotindex.vision.networks.gpu import GpuRunner, has_gpu
from shotindex.vision.networks.layers import Finish, Transformer


class Runner(Protocol):
    def __call__(
        self, inputs: Sequence[Array], positions: Floats, finish: Finish = ...
    ) -> list[Floats]:
        """Each (tokens, input width) -> (tokens, width), or what `finish` makes of that."""


def runner_for(network: Transformer) -> Runner:
    return GpuRunner(network) if has_gpu() else CpuRunner(network)
