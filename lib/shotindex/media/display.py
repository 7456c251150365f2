"""Turning a decoded video frame into what a player would show, only smaller."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from av import VideoFrame
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from shotindex.arrays import Array, Floats, Pixels
from shotindex.media.filters import filter_for
from shotindex.media.stills import fitted

_UNSPECIFIED, _PQ, _HLG, _BT2020 = 2, 16, 18, 9  # code points of ITU-T H.273
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_WHITE_NITS = 203  # where ITU-R BT.2408 puts diffuse white
_KNEE = 0.5  # light up to this share of white is left as it is


@dataclass(frozen=True)
class Display:
    """How to show frames: the size on screen, and the turn as a transpose followed by flips."""

    width: int
    height: int
    transposed: bool = False
    down: int = 1
    across: int = 1
    _scaler: VideoReformatter = field(default_factory=VideoReformatter, compare=False)

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: float) -> "Display":
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(width, height)
        # The matrix sends the point (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(height, width, True, -1 if b < 0 else 1, -1 if c < 0 else 1)
        return cls(width, height, False, -1 if d < 0 else 1, -1 if a < 0 else 1)

    def shrink(self, frame: VideoFrame, longest_side: int) -> VideoFrame:
        """A copy that is cheap to keep, for `show`. Of an interlaced frame, one field."""
        width, height = fitted(self.width, self.height, longest_side)
        if self.transposed:
            width, height = height, width
        untagged_hd = frame.colorspace == _UNSPECIFIED and frame.width >= 1280
        return self._scaler.reformat(
            _top_field(frame) if frame.interlaced_frame else frame,
            width,
            height,
            "rgb48le" if frame.color_trc in (_PQ, _HLG) else "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd and not frame.format.is_rgb else None,
            interpolation=Interpolation.AREA,
            threads=1,
        )

    def show(self, shrunk: VideoFrame) -> Pixels:
        """(height, width, 3) upright RGB, in standard dynamic range."""
        rgb: Array = shrunk.to_ndarray()
        if rgb.dtype == np.uint16:
            rgb = _tone_map(rgb, shrunk.color_trc, shrunk.color_primaries)
        return self.upright(rgb)

    def upright(self, picture: Pixels) -> Pixels:
        """(rows, columns, ...) as they are coded, turned and flipped."""
        turned = picture.swapaxes(0, 1) if self.transposed else picture
        return np.ascontiguousarray(turned[:: self.down, :: self.across])


def _top_field(frame: VideoFrame) -> VideoFrame:
    """Scaling would blend the two fields, which show different instants."""
    graph = filter_for(frame, "field")
    graph.vpush(frame)
    return graph.vpull()


def _tone_map(signal: Array, transfer: int, primaries: int) -> Pixels:
    """16-bit PQ or HLG to 8 bits. Highlights are rolled off with their hue kept."""
    light = _light(transfer)[signal >> 4]
    if transfer == _HLG:  # the system gamma of a 1,000-nit display
        luminance = light @ np.array([0.2627, 0.6780, 0.0593], np.float32)
        light *= luminance[..., None] ** 0.2 * (1000 / _WHITE_NITS)
    if primaries == _BT2020:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
    over = (peak - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * over / (1 + over)) / peak
    return np.asarray(light ** (1 / 2.2) * 255 + 0.5, np.uint8)


@cache
def _light(transfer: int) -> Floats:
    """By 12-bit signal (ITU-R BT.2100): for PQ, light as a share of white; for HLG, scene light."""
    signal = np.linspace(0, 1, 4096)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return np.asarray(ratio ** (16384 / 2610) * 10_000 / _WHITE_NITS, np.float32)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
