"""The nine cells of a 3 × 3 grid."""

from dataclasses import dataclass

from shotindex.boxes import Regions, grid_cells
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus

GRID = Regions(grid_cells(3))


@dataclass(frozen=True)
class Grid(Focus, tag="focuses.grid"):
    def regions(self, keyframe: Keyframe) -> Regions:
        return GRID
