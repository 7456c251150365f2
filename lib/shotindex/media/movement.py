"""A few numbers that say how a stretch of video moves, whatever its size and frame rate.

Lengths are in frames: the square root of the picture's area is 1. Speeds are in frames a second.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import cv2
import numpy as np

from shotindex.arrays import Array, Floats, Pixels

LONGEST_STEP_S = 0.55
"""Pictures that are further apart than this show no motion that can be followed."""
PARTS = {
    **{"speed": 6, "jolt": 6, "residue": 4, "strongest": 4, "camera": 3},  # logarithms
    **{"ratios": 5, "unevenness": 3, "direction": 5, "turn": 6, "place": 4},
}
"""How many of the measures belong to each part, in order."""

_CELL = 4  # pixels a side
_SPEEDS = 2.0 ** np.arange(-5, 1)
_RESIDUES = 2.0 ** np.arange(2, 6)  # in grey levels
_TURNS = [0.2, 0.4, 0.8, 1.6, 2.4]  # in radians
_NOISE, _CLEAR = 1, 5  # a cell's flow counts not at all, or fully, if it changes by so many levels
_STRONGEST = 0.02  # of the cells
_TINY = 1e-4


class _Step(NamedTuple):
    """From one picture to the next, on a grid of cells. Velocities are complex: x + iy."""

    seconds: float
    camera: complex
    offset: Array  # in cells, back to where each was in the picture before
    velocity: Array  # less the camera's
    change: Array  # in grey levels, once the camera is followed
    residue: Array  # the change that is left once the whole flow is followed


def measure_movement(
    greys: Sequence[Pixels], times: Sequence[float], shape: float
) -> Floats | None:
    """The finite measures that `PARTS` lists, or None if there are not two steps to follow.

    greys: upright pictures of one size, with sides that are multiples of 4, some 0.15 s apart.
    shape: their width over their height, as they are displayed.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    search.setPatchStride(7)
    steps = [
        _step(search, before, after, seconds, shape)
        for (before, after), seconds in zip(pairwise(greys), np.diff(times), strict=True)
        if seconds <= LONGEST_STEP_S
    ]
    if len(steps) < 2:
        return None
    parts = _parts(steps)
    return np.concatenate([parts[name] for name in PARTS], dtype=np.float32)


def _step(
    search: cv2.DISOpticalFlow, before: Pixels, after: Pixels, seconds: float, shape: float
) -> _Step:
    height, width = after.shape
    flow = search.calc(after, before, None)  # type: ignore[call-overload]
    cells = _in_cells(flow)
    camera = np.median(cells.reshape(-1, 2), axis=0)
    shift = np.array([[1, 0, -camera[0]], [0, 1, -camera[1]]])
    panned = cv2.warpAffine(before, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
    change, residue = (
        _in_cells(cv2.absdiff(after, each).astype(np.float32))
        for each in (panned, _followed(before, flow))
    )
    to_velocity = -np.array([shape**0.5 / width, 1j / shape**0.5 / height], np.complex64) / seconds
    trust = np.clip((change - _NOISE) / (_CLEAR - _NOISE), 0, 1)  # flow is a guess on plain ground
    velocity = (trust * ((cells - camera) @ to_velocity)).astype(np.complex64)
    return _Step(seconds, camera @ to_velocity, cells / _CELL, velocity, change, residue)


def _parts(steps: Sequence[_Step]) -> dict[str, Array]:
    """Each measure is a mean over time. The first step only says how things moved before."""
    earlier = np.array([_followed_velocity(*pair) for pair in pairwise(steps)])
    seconds, camera, _, velocity, change, residue = map(np.array, zip(*steps[1:], strict=True))
    weights = seconds / seconds.sum()
    speed, jolt = np.abs(velocity), np.abs(velocity - earlier)
    strain = np.hypot(*np.abs(np.gradient(velocity, axis=(1, 2))))
    shake = np.abs(np.diff([each.camera for each in steps]))

    def mean(values: Array) -> Array:
        return cast(Array, weights @ values.reshape(len(weights), -1).mean(axis=1))

    def areas_over(values: Array, levels: Array) -> Array:
        return np.log([mean(values > level) + 2e-3 for level in levels])

    def shares(bins: Array, amounts: Array, n_bins: int) -> Array:
        totals = np.bincount(bins.ravel(), (amounts * weights[:, None, None]).ravel(), n_bins)
        return np.sqrt((totals + _TINY) / (totals + _TINY).sum())

    def ratio(values: Array, to: Array) -> float:
        return float(np.log((mean(values) + _TINY) / (mean(to) + _TINY)))

    def unevenness(values: Array) -> float:
        totals = values.mean(axis=(1, 2))
        return float(np.sqrt(mean((totals - mean(totals)) ** 2)) / (mean(totals) + _TINY))

    slope = np.arctan2(velocity.imag, np.abs(velocity.real))  # left and right are alike
    turn = np.abs(np.angle(velocity * earlier.conj()))
    moving = change > _NOISE
    floors = [(speed, 0.01), (jolt, 0.01), (strain, 0.01), (residue, 1)]
    return {
        "speed": areas_over(speed, _SPEEDS),
        "jolt": areas_over(jolt, _SPEEDS),
        "residue": areas_over(residue, _RESIDUES),
        "strongest": np.log([mean(_strongest(each)) + floor for each, floor in floors]),
        "camera": np.log([mean(np.abs(each)) + 0.01 for each in (camera.real, camera.imag, shake)]),
        "ratios": np.array(
            [
                ratio(jolt, speed),
                ratio(strain, speed),
                ratio(np.abs(velocity.mean(axis=(1, 2))), speed),
                ratio(np.sqrt((speed**2).mean(axis=(1, 2))), speed),
                ratio(residue * moving, change * moving),
            ]
        ),
        "unevenness": np.array([unevenness(each) for each in (speed, jolt, change * moving)]),
        "direction": shares(np.rint(slope * 4 / np.pi + 2).astype(int), speed, 5),
        "turn": shares(np.digitize(turn, _TURNS), np.sqrt(speed * np.abs(earlier)), 6),
        "place": np.array([mean(each) for each in _place(speed)]),
    }


def _strongest(values: Array) -> Array:
    """(n_steps, rows, columns) -> (n_steps, n): the highest few of each step."""
    flat = values.reshape(len(values), -1)
    count = round(_STRONGEST * flat.shape[1])
    return np.partition(flat, -count)[:, -count:]


def _place(speed: Array) -> list[Array]:
    """For each step, how low the motion lies, how far to a side, and its height and width."""
    middles, spreads = [], []
    for profile in (speed.mean(axis=2) + _TINY, speed.mean(axis=1) + _TINY):
        places = np.linspace(-0.5, 0.5, profile.shape[1])
        share = profile / profile.sum(axis=1, keepdims=True)
        middles.append(share @ places)
        spreads.append(np.sqrt((share * (places - middles[-1][:, None]) ** 2).sum(axis=1)))
    return [middles[0], np.abs(middles[1]), *spreads]


def _followed_velocity(before: _Step, after: _Step) -> Array:
    """The velocity that whatever is now in each cell had a step ago."""
    planes = before.velocity[..., None].view(np.float32)
    return _followed(planes, after.offset).view(np.complex64)[..., 0]


def _followed(values: Array, offsets: Array) -> Array:
    relative = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(values, offsets, None, relative, borderMode=cv2.BORDER_REPLICATE)


def _in_cells(values: Array) -> Array:
    return cv2.resize(values, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
