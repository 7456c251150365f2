"""Made-up clips with planted objects, for the demo and the tests."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from shotindex.arrays import Array, Floats, Pixels

CONCEPTS = ("balloon", "kite", "target")
_WIDTH, _HEIGHT, _FPS = 256, 192, 10
_PAN = 24  # how much wider than the frame a landscape is

# Sky at the top, sky at the horizon, and land.
_PALETTES = np.array(
    [
        [(70, 130, 210), (200, 228, 245), (60, 130, 70)],
        [(70, 50, 120), (250, 160, 100), (90, 50, 70)],
        [(150, 200, 220), (252, 240, 200), (205, 150, 80)],
        [(15, 25, 70), (60, 100, 150), (25, 60, 75)],
        [(190, 200, 215), (240, 240, 245), (150, 175, 205)],
        [(30, 150, 160), (190, 235, 215), (20, 80, 140)],
    ],
    np.float32,
)


def write_demo(folder: Path, clips: int = 36, seed: int = 0) -> Path:
    """Write clips/, labels.csv and boxes.csv under `folder`, and return the path of the labels.

    A clip has three shots of 0.8 to 1.2 s. A shot shows one of CONCEPTS or none, and is labelled
    for all of them. Every third clip is for testing. A box is the object's place in mid-shot.
    """
    rng = np.random.default_rng(seed)
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    labels: list[Sequence[object]] = []
    boxes: list[Sequence[object]] = []
    for clip in range(clips):
        media, split = f"clips/clip{clip:03}.mp4", "test" if clip % 3 == 2 else "train"
        cast_list = np.delete(np.array([*CONCEPTS, None]), clip % 4)
        palettes = rng.permutation(_PALETTES)
        frames: list[Pixels] = []
        for shown, palette in zip(rng.permutation(cast_list), palettes, strict=False):
            shot = list(_shot(rng, shown, palette, int(rng.integers(8, 13))))
            span = len(frames) / _FPS, (len(frames) + len(shot)) / _FPS
            labels += [(media, each, int(each == shown), split, *span) for each in CONCEPTS]
            if shown:
                box = (f"{side:.4f}" for side in shot[len(shot) // 2][1])
                boxes.append((media, shown, 1, split, *span, *box))
            frames += [rgb for rgb, _ in shot]
        write_video(folder / media, frames, _FPS)
    columns = ("media", "concept", "present", "split", "start_s", "end_s")
    _write_csv(folder / "boxes.csv", [(*columns, "x0", "y0", "x1", "y1"), *boxes])
    _write_csv(folder / "labels.csv", [columns, *labels])
    return folder / "labels.csv"


def planted(rng: np.random.Generator, concept: str | None) -> tuple[Pixels, Floats]:
    """A (192, 256, 3) landscape and the box of the concept in it; the whole frame for None."""
    return next(_shot(rng, concept, _PALETTES[rng.choice(len(_PALETTES))], 1))


def write_video(path: Path, frames: Iterable[Pixels], fps: int = 25) -> None:
    """Write (height, width, 3) RGB frames with even sides as H.264."""
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "20"})
        stream.cctx.thread_count = 1
        for index, rgb in enumerate(frames):
            if not index:
                stream.cctx.height, stream.cctx.width = rgb.shape[:2]
                stream.cctx.colorspace = 6  # BT.601, which OpenCV converts to
            yuv = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cast(Pixels, yuv), "yuv420p")))
        container.mux(stream.encode())


def _shot(
    rng: np.random.Generator, concept: str | None, palette: Floats, length: int
) -> Iterator[tuple[Pixels, Floats]]:
    """Frames and boxes: the camera pans while the object drifts."""
    landscape = _landscape(rng, palette)
    side = int(rng.integers(70, 100))
    room = np.array([_WIDTH - side, _HEIGHT - side])
    start = rng.uniform(0, room)
    path = np.linspace(start, (start + rng.uniform(-28, 28, 2)).clip(0, room), length).astype(int)
    pans = np.linspace(rng.uniform(0, _PAN), rng.uniform(0, _PAN), length).astype(int)
    sprite = _sprite(rng, concept, side) if concept else None
    for pan, (x, y) in zip(pans, path, strict=True):
        rgb = landscape[:, pan : pan + _WIDTH].copy()
        box = np.array([0, 0, _WIDTH, _HEIGHT])
        if sprite:
            colours, opacity = sprite
            behind = rgb[y : y + side, x : x + side]
            behind[:] = cv2.blendLinear(colours, behind, opacity, 1 - opacity)
            box = np.array([x, y, x + side, y + side])
        yield rgb, (box / [_WIDTH, _HEIGHT, _WIDTH, _HEIGHT]).astype(np.float32)


def _landscape(rng: np.random.Generator, palette: Floats) -> Pixels:
    """A mottled sky, a sun, and three ranges of hills with trees on the nearest."""
    width = _WIDTH + _PAN
    top, horizon, land = palette + rng.uniform(-14, 14, (3, 3))
    sky = np.linspace(top, horizon, _HEIGHT).clip(0, 255).astype(np.uint8)
    rgb = np.repeat(sky[:, None], width, axis=1)
    sun = int(rng.integers(width)), int(rng.integers(15, 70))
    cv2.circle(rgb, sun, int(rng.integers(8, 16)), (255, 246, 220), -1, cv2.LINE_AA)
    columns = np.arange(width)
    for level, haze in zip(np.sort(rng.uniform(70, 175, 3)), (0.55, 0.28, 0), strict=True):
        waves = np.sin(columns[:, None] / rng.uniform(12, 60, 3) + rng.uniform(0, 7, 3))
        ridge = np.stack([columns, level + waves @ rng.uniform(2, 9, 3)], axis=1)
        outline = np.vstack([ridge, [(width, _HEIGHT), (0, _HEIGHT)]]).astype(np.int32)
        cv2.fillPoly(rgb, [outline], (land + haze * (horizon - land)).tolist(), cv2.LINE_AA)
    for foot in rng.choice(ridge, rng.integers(2, 9)):
        tree = foot + rng.uniform(3, 7) * np.array([(-1, 1), (1, 1), (0, -3)])
        cv2.fillPoly(rgb, [tree.astype(np.int32)], (0.6 * land).tolist(), cv2.LINE_AA)
    for cells, depth in ((6, 22), (48, 8)):
        mottle = cv2.resize(rng.integers(0, depth, (cells, cells), np.uint8), (width, _HEIGHT))
        cv2.add(rgb, cv2.cvtColor(mottle, cv2.COLOR_GRAY2RGB), rgb)
    return rgb


def _sprite(rng: np.random.Generator, concept: str, side: int) -> tuple[Pixels, Floats]:
    """Colours and opacity. The pattern tells the concepts apart; the colours are random."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    radius = np.hypot(x, y)
    pattern: Array
    if concept == "balloon":
        girth = np.sqrt(np.maximum(1 - y**2, 1e-3)) * (0.95 - 0.2 * y)
        pattern, inside = np.sin(14 * x / girth), girth - np.abs(x)
    elif concept == "kite":
        pattern, inside = np.sin(10 * (x + y)) * np.sin(10 * (x - y)), 1 - np.abs(x) - np.abs(y)
    elif concept == "target":
        pattern, inside = np.cos(25 * radius), 1 - radius
    else:
        raise ValueError(f"{concept!r} is not one of {CONCEPTS}")
    dark = rng.permutation([rng.uniform(120, 200), rng.uniform(20, 70), 25])
    light = rng.uniform(225, 255, 3)
    colours = dark + (light - dark) * (0.5 + 1.5 * pattern).clip(0, 1)[..., None]
    return colours.astype(np.uint8), (inside * side / 2).clip(0, 1).astype(np.float32)


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
