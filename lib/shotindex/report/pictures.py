"""Keyframes and saliency maps as pictures that a page carries inside itself."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

HEAT_SIDE = 64
_SHADES = 32

# From no weight to the most: the rest is dimmed, and what the detector looked at is left clear.
_OPACITIES = np.interp(np.linspace(0, 1, _SHADES), (0, 0.6, 1), (130, 0, 0))
_HEAT_PALETTE = np.array([(8, 8, 40, opacity) for opacity in _OPACITIES], np.uint8)


@dataclass(frozen=True)
class Picture:
    """Data URIs, width over height, and each box as left, top, width and height in per cent."""

    image: str
    aspect: float
    boxes: list[list[float]]
    heat: str | None


def picture(jpeg: bytes, boxes: ArrayLike | None = None, heat: ArrayLike | None = None) -> Picture:
    """boxes: (4,) or (n, 4); those with a NaN are left out. heat: (rows, columns), of any scale."""
    width, height = Image.open(io.BytesIO(jpeg)).size
    corners = np.asarray([] if boxes is None else boxes, float).reshape(-1, 4)
    corners = corners[np.isfinite(corners).all(axis=1)].clip(0, 1) * 100
    sides = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    return Picture(
        _data_uri("jpeg", jpeg),
        round(width / height, 4),
        sides.round(2).tolist(),
        None if heat is None else _heat_layer(heat),
    )


def shrunk(jpeg: bytes, longest_side: int) -> bytes:
    """A smaller JPEG, or the same one if it fits."""
    image = Image.open(io.BytesIO(jpeg))
    if max(image.size) <= longest_side:
        return jpeg
    image.thumbnail((longest_side, longest_side), reducing_gap=1)
    return _saved(image, "JPEG", quality=60, optimize=True)


def _heat_layer(heat: ArrayLike) -> str | None:
    """A translucent PNG, or None for an even map, which has nothing to show."""
    weights = np.nan_to_num(np.asarray(heat, np.float32), posinf=0).clip(0)
    if not weights.size or weights.min() == weights.max():
        return None
    levels = Image.fromarray((weights / weights.max() * (_SHADES - 1)).round().astype(np.uint8))
    levels.thumbnail((HEAT_SIDE, HEAT_SIDE), Image.Resampling.BOX)  # which cannot overshoot
    levels.putpalette(_HEAT_PALETTE.tobytes(), "RGBA")
    return _data_uri("png", _saved(levels, "PNG"))


def _saved(image: Image.Image, format: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
