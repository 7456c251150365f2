"""What the attention focus needs to know of a keyframe."""

from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Floats, unit_rows
from shotindex.boxes import Regions
from shotindex.encoders.base import Code, Encoder
from shotindex.media.frame import Frame
from shotindex.vision.features.motion import frame_motion
from shotindex.vision.saliency.bottom_up import BLOCKS, DIRECTIONS, SCALES, edge_maps
from shotindex.vision.saliency.feature_maps import FEATURES, feature_maps, layout


@dataclass(frozen=True)
class Saliency(Encoder, tag="encoders.saliency"):
    """The code is `layout` and `edges`: the edge maps as bytes, with the strongest edge at 255."""

    def encode(self, frame: Frame) -> Code:
        motion = None if frame.previous is None else frame_motion(frame)
        maps = feature_maps(frame.rgb, motion)
        edges = edge_maps(maps)
        edges *= 255 / max(float(edges.max()), 1e-3)
        return {"edges": np.rint(edges).astype(np.uint8), "layout": layout(maps)}

    def describe(self, code: Code, regions: Regions) -> Floats:
        """(n, 54): how strong each kind of edge is in a region."""
        edges = code["edges"]
        strengths = np.zeros((len(regions), FEATURES * SCALES * DIRECTIONS), np.float32)
        strengths[:, : len(edges)] = np.tensordot(regions.on_grid(BLOCKS), edges, ([1, 2], [1, 2]))
        return unit_rows(strengths)
