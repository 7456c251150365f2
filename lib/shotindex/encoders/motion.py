"""How a keyframe's moment moves, from the measures that ingest stored with it."""

from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import Regions
from shotindex.encoders.base import Code, Encoder
from shotindex.media.frame import Frame
from shotindex.media.movement import PARTS

# How far each part's measures deviate among ordinary clips, so that all count alike in a distance.
_SPREADS = {
    **{"speed": 1.2, "jolt": 1.3, "residue": 1.1, "strongest": 0.8, "camera": 0.9},
    **{"ratios": 0.3, "unevenness": 0.3, "direction": 0.13, "turn": 0.11, "place": 0.08},
}
_SCALES = np.repeat([_SPREADS[part] for part in PARTS], list(PARTS.values())).astype(np.float32)
_SCALES *= np.sqrt(len(_SCALES))


@dataclass(frozen=True)
class Motion(Encoder, tag="encoders.motion"):
    """The code is `movement`, or nothing where none was measured. Its view must be optional."""

    def encode(self, frame: Frame) -> Code:
        return {} if frame.movement is None else {"movement": frame.movement}

    def describe(self, code: Code, regions: Regions) -> Floats:
        """The same row for every region, of NaN if there is no movement. Rows lie about 1 apart."""
        row = code.get("movement", np.float32("nan")) / _SCALES
        return np.tile(row, (len(regions), 1))
