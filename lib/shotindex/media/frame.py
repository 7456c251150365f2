"""A keyframe as the index stores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np
import safetensors.numpy

from shotindex.arrays import Array, Floats, Pixels
from shotindex.media.bars import Window, active_in_still

_NO_CHANGE, _CHANGE_QUALITY = 128, 75


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright JPEG, and what is known of its motion. Decoded on demand."""

    jpeg: bytes
    previous_jpeg: bytes | None = None
    """The frame shown just before, of the same size, if the index keeps those as format 1 did."""
    motion: bytes | None = None
    """From `pack_motion`. A still has none."""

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
        """Like `rgb`, the frame shown just before, or `rgb` with its luma; None for a still."""
        if self.previous_jpeg is not None:
            return _decode(self.previous_jpeg)
        if "change" not in self._motion:
            return None
        change = cv2.resize(_decode(self._motion["change"].tobytes()), self.grey.shape[::-1])
        return cast(Pixels, cv2.addWeighted(self.rgb, 1, change, -1, _NO_CHANGE))

    @property
    def movement(self) -> Array | None:
        """The measures of `media.movement` for the keyframe's moment, as float16."""
        return self._motion.get("movement")

    @cached_property
    def _motion(self) -> dict[str, Array]:
        return safetensors.numpy.load(self.motion) if self.motion else {}


def pack_motion(movement: Floats | None, change: Pixels | None) -> bytes | None:
    """movement: of the keyframe's moment. change: from `change_between`, upright, of any size."""
    parts: dict[str, Array] = {}
    if movement is not None:
        parts["movement"] = movement.astype(np.float16)
    if change is not None:
        parts["change"] = np.frombuffer(_encode(change, _CHANGE_QUALITY), np.uint8)
    return safetensors.numpy.save(parts) if parts else None


def change_between(before: Pixels, after: Pixels) -> Pixels:
    """The difference of two grey pictures, as a third."""
    return cast(Pixels, cv2.addWeighted(after, 1, before, -1, _NO_CHANGE))


def to_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    return _encode(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)


def _encode(picture: Array, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", picture, options)[1].tobytes()


def _decode(jpeg: bytes) -> Pixels:
    return cast(Pixels, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
