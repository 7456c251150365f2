"""A trial of logos: made-up marks, pasted in perspective at many sizes into photographs."""

import string
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from shotindex.boxes import BOX

MARKS, OTHERS = 10, 60
WIDTHS = (0.05, 0.35)  # of a mark, as shares of the picture's longer side
_COLOURS = ["#d22", "#14a", "#fc1", "#183", "#111", "#fff"]  # few, so that marks share them
_SIDE = 256


def write_marks(folder: Path, photographs, seed, train=15, test=15):
    """Each picture has at most one of the marks, and one of many others that are not asked for."""
    rng = np.random.default_rng(seed)
    marks = [draw_mark(rng) for _ in range(MARKS + OTHERS)]
    names = [f"mark {number}" for number in range(MARKS)]
    shown = [*range(MARKS), None, None]
    plan = [(split, at) for split in ["train"] * train + ["test"] * test for at in shown]
    (folder / "images").mkdir(parents=True, exist_ok=True)
    labels, boxes = [], []
    for number, path in enumerate(rng.choice(photographs, len(plan), replace=False)):
        (split, at), media = plan[number], f"images/{number:04}.jpg"
        picture = np.array(Image.open(path).convert("RGB"), np.float32)
        paste(picture, marks[rng.integers(MARKS, len(marks))], rng)
        if at is not None:
            boxes.append([media, names[at], *paste(picture, marks[at], rng)])
        Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(folder / media, quality=88)
        labels += [[media, name, int(each == at), split] for each, name in enumerate(names)]
    pd.DataFrame(boxes, columns=["media", "concept", *BOX]).to_csv(
        folder / "boxes.csv", index=False
    )
    columns = ["media", "concept", "present", "split"]
    pd.DataFrame(labels, columns=columns).to_csv(folder / "labels.csv", index=False)


def draw_mark(rng):
    """RGBA: a word, an emblem or both, on a plate or on nothing."""
    plate, ink, accent = rng.choice(_COLOURS, 3, replace=False)
    mark = Image.new("RGBA", (_SIDE, _SIDE))
    draw, top = ImageDraw.Draw(mark), int(rng.integers(0, 60))
    outline = [draw.ellipse, draw.rectangle, None][rng.integers(3)]
    if outline:
        outline((0, top, _SIDE - 1, _SIDE - 1 - top), fill=plate, outline=accent, width=8)
    has_word, has_emblem = [(True, True), (True, False), (False, True)][rng.integers(3)]
    if has_emblem:
        centre, radius = ((128, 100), 45) if has_word else ((128, 128), 85)
        for colour in (accent, ink):
            turns = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 9)))
            corners = np.array([np.cos(turns), np.sin(turns)]) * rng.uniform(0.4, 1.2, len(turns))
            draw.polygon((centre + radius * corners.T).ravel().tolist(), fill=colour)
    if has_word:
        word = "".join(rng.choice(list(string.ascii_lowercase), rng.integers(3, 7)))
        word = [str.upper, str.title][rng.integers(2)](word)
        font = ImageFont.load_default(300 // len(word) - 10 * has_emblem)
        place = (128, 168 if has_emblem else 128)
        draw.text(place, word, ink, font, "mm", stroke_width=int(rng.integers(1, 4)))
    return np.array(mark.crop(mark.getbbox()), np.float32)


def paste(picture, mark, rng):
    """Turn, tilt, shade and blur the mark into the picture. Returns its box."""
    height, width = picture.shape[:2]
    across = max(height, width) * np.exp(rng.uniform(*np.log(WIDTHS)))
    scale = min(across, 0.6 * min(height, width)) / max(mark.shape[:2])
    mark = cv2.resize(mark, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(mark.shape[1::-1])
    angle = rng.normal(0, 0.2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = (corners * (1 + rng.uniform(-0.15, 0.15, (4, 2))) * (rng.uniform(0.6, 1), 1)) @ turn
    moved -= moved.min(axis=0)
    moved += rng.random(2) * ((width, height) - moved.max(axis=0))
    warp = cv2.getPerspectiveTransform(corners, np.float32(moved))
    placed = cv2.warpPerspective(mark, warp, (width, height))
    placed = cv2.GaussianBlur(placed, (0, 0), rng.uniform(0.3, 0.9))
    cover = placed[..., 3:] / 255 * rng.uniform(0.8, 1)
    shade = np.clip(0.55 + picture.mean(axis=2, keepdims=True) / 400, 0, 1) * rng.uniform(0.8, 1, 3)
    picture += cover * (placed[..., :3] * shade - picture)
    x, y, wide, high = cv2.boundingRect(np.uint8(placed[..., 3] > 127))
    return np.array([x, y, x + wide, y + high]) / (width, height, width, height)
