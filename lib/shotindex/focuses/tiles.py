"""The sixteen parts of a frame that SigLIP describes."""

from dataclasses import dataclass

from shotindex.boxes import Regions
from shotindex.encoders.base import Keyframe
from shotindex.encoders.siglip import TILES
from shotindex.focuses.base import Focus


@dataclass(frozen=True)
class Tiles(Focus, tag="focuses.tiles"):
    def regions(self, keyframe: Keyframe) -> Regions:
        return TILES
