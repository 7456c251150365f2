"""The crop that a container states: QuickTime's clean aperture, or Matroska's PixelCrop."""

import re

import av
from av.container import InputContainer
from av.filter import Graph

from shotindex.media.filters import filter_for

_FORMATS = ("mov", "matroska")
_NONE = 0, 0, 0, 0
_RIM = 0.025  # broadcast formats state a thin rim all round, which is picture too
_STREAM = re.compile(r"^ {2}Stream #0:(\d+)", re.MULTILINE)
_CROP = re.compile(r"^ {6}Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE | re.IGNORECASE)


class Cropper:
    """Takes the stated margins off a stream's frames. Most streams state none."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._margins = _stated_margins(container, stream)
        self._graphs: dict[tuple[int, int, str], Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        left, right, top, bottom = self._margins
        width, height = frame.width - left - right, frame.height - top - bottom
        if not any(self._margins) or min(width, height) < 1:
            return frame
        kind = frame.width, frame.height, frame.format.name
        if kind not in self._graphs:
            self._graphs[kind] = filter_for(frame, "crop", f"{width}:{height}:{left}:{top}:exact=1")
        self._graphs[kind].vpush(frame)
        return self._graphs[kind].vpull()


def _stated_margins(container: InputContainer, stream: av.VideoStream) -> tuple[int, ...]:
    """Left, right, top and bottom. PyAV shows them only in FFmpeg's summary of the file."""
    if not container.format.name.startswith(_FORMATS):
        return _NONE
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        _, *parts = _STREAM.split(container.dumps_format())
    finally:
        av.logging.set_level(level)
    summaries = dict(zip(parts[::2], parts[1::2], strict=True))
    found = _CROP.search(summaries.get(str(stream.index), ""))
    if not found:
        return _NONE
    left, right, top, bottom = margins = tuple(map(int, found.groups()))
    slight = left + right <= _RIM * stream.cctx.width and top + bottom <= _RIM * stream.cctx.height
    if container.format.name.startswith("mov") and all(margins) and slight:
        return _NONE
    return margins
