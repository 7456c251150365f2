"""Large keyframes, which an index keeps beside the ordinary ones once a preset has needed them."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import cv2
from PIL import Image

from shotindex.arrays import Pixels
from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.records import Picture, Record
from shotindex.media.settings import IngestSettings
from shotindex.media.stills import fitted

LARGE_SIDE = 1440
MOST_BYTES = 180_000
_LOWER_QUALITIES = (75, 55, 35)


@dataclass(frozen=True)
class LargePicture:
    shot: int
    time_s: float
    jpeg: bytes

    @property
    def n_bytes(self) -> int:
        return len(self.jpeg)


def with_large(
    read: Callable[[IngestSettings], Iterable[Record]], settings: IngestSettings
) -> Iterator[Record | LargePicture]:
    """A reader's records from one decoding, with a `LargePicture` after each `Picture`."""
    side = max(settings.longest_side, LARGE_SIDE)
    for record in read(settings.model_copy(update={"longest_side": side})):
        if isinstance(record, Picture):
            yield _ordinary(record, settings)
            yield LargePicture(record.shot, record.time_s, as_large(record.jpeg))
        else:
            yield record


def as_large(jpeg: bytes) -> bytes:
    """At most `LARGE_SIDE` long and, unless it is as rough as noise, within `MOST_BYTES`."""
    frame = Frame(jpeg)
    for quality in _LOWER_QUALITIES:
        if len(jpeg) > MOST_BYTES or longest_side(jpeg) > LARGE_SIDE:
            jpeg = _resized(frame, LARGE_SIDE, quality)
    return jpeg


def longest_side(jpeg: bytes) -> int:
    return max(Image.open(io.BytesIO(jpeg)).size)


def _ordinary(picture: Picture, settings: IngestSettings) -> Picture:
    def shrunk(jpeg: bytes) -> bytes:
        fits = longest_side(jpeg) <= settings.longest_side
        quality = settings.video_quality if picture.motion else settings.still_quality
        return jpeg if fits else _resized(Frame(jpeg), settings.longest_side, quality)

    previous = picture.previous_jpeg and shrunk(picture.previous_jpeg)
    return replace(picture, jpeg=shrunk(picture.jpeg), previous_jpeg=previous)


def _resized(frame: Frame, side: int, quality: int) -> bytes:
    size = fitted(frame.rgb.shape[1], frame.rgb.shape[0], side)
    rgb = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA)
    return to_jpeg(cast(Pixels, rgb), quality)
