"""A keyframe as the index stores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np
import safetensors.numpy

from shotindex.arrays import Array, Floats, Pixels
from shotindex.media.bars import Window, active_in_still


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright JPEG and the frame shown just before it, of the same size. Decoded on demand."""

    jpeg: bytes
    previous_jpeg: bytes | None = None
    motion: bytes | None = None
    """From `pack_motion`. Stills have none, nor have keyframes that were read in format 1."""

    @cached_property
    def rgb(self) -> Pixels:
        """(height, width, 3). A side may be as short as one pixel."""
        return _decode(self.jpeg)

    @cached_property
    def grey(self) -> Pixels:
        return cast(Pixels, cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @cached_property
    def window(self) -> Window:
        """Where the picture lies between its bars; the whole frame if there are none."""
        return active_in_still(self.grey)

    @property
    def active(self) -> Pixels:
        """`rgb` without bars."""
        return self.window.of(self.rgb)

    @cached_property
    def previous(self) -> Pixels | None:
        """Like `rgb`; None for a still."""
        return None if self.previous_jpeg is None else _decode(self.previous_jpeg)

    @property
    def movement(self) -> Array | None:
        """The measures of `media.movement` for the keyframe's moment, as float16."""
        return self._motion.get("movement")

    @cached_property
    def _motion(self) -> dict[str, Array]:
        return safetensors.numpy.load(self.motion) if self.motion else {}


def pack_motion(movement: Floats | None) -> bytes | None:
    if movement is None:
        return None
    return safetensors.numpy.save({"movement": movement.astype(np.float16)})


def to_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _decode(jpeg: bytes) -> Pixels:
    return cast(Pixels, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
