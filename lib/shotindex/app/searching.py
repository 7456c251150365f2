"""Queries: words, a picture, or a moment or a part of one."""

import threading
from functools import lru_cache

import numpy as np

from shotindex.app.library import Library, Space
from shotindex.app.vectors import fitted
from shotindex.arrays import Floats, unit_rows
from shotindex.encoders.base import Encoder, Keyframe
from shotindex.encoders.siglip import Siglip, embed_text
from shotindex.errors import InputError
from shotindex.focuses.base import whole_features
from shotindex.media.frame import Frame, to_jpeg
from shotindex.store.inbox import Box

_loading = threading.Lock()


def text_query(space: Space, text: str) -> Floats:
    return _embedded(space.recipe.encoder(space.recipe.preset.first_encoder), text)


def picture_query(space: Space, jpeg: bytes) -> Floats:
    name = space.recipe.preset.first_encoder
    keyframe = Keyframe({name: space.recipe.encoder(name)}, Frame(jpeg))
    return fitted(unit_rows(whole_features(keyframe, name)[0]))


def like_query(library: Library, space: Space, keyframe: int, box: Box | None) -> Floats:
    """A part of a frame is cut out, and taken as a picture of its own."""
    if box is None and space.stock.rows[keyframe] >= 0:
        return space.features(np.array([keyframe]))[0]
    if (jpeg := library.picture(keyframe)) is None:
        raise InputError("The index has lost this picture. Run `shotindex check --repair`.")
    rgb, (x0, y0, x1, y1) = Frame(jpeg).rgb, box or (0, 0, 1, 1)
    height, width = rgb.shape[:2]
    part = rgb[
        int(y0 * height) : int(np.ceil(y1 * height)), int(x0 * width) : int(np.ceil(x1 * width))
    ]
    return picture_query(space, to_jpeg(part, 98))


def with_text(encoder: Encoder) -> Siglip:
    """Its text tower takes seconds and much memory to load, so only one thread does that."""
    assert isinstance(encoder, Siglip)
    with _loading:
        encoder.text, encoder.background  # noqa: B018
    return encoder


@lru_cache(256)
def _embedded(encoder: Encoder, text: str) -> Floats:
    return fitted(embed_text(with_text(encoder), text))
