"""Pictures with small two-coloured badges. The concept differs from its decoy only in layout."""

import cv2
import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from shotindex.boxes import BOX
from tests.vision.features.tiny_models import write_dinov2

HEIGHT, WIDTH, SIDE = 240, 400, 24


def small_fine(folder):
    """Settings for `fine`, on a tiny network with random weights that ignores position."""
    write_dinov2(folder)
    weights = load_file(folder / "model.safetensors")
    weights["embeddings.position_embeddings"] = 0 * weights["embeddings.position_embeddings"]
    save_file(weights, folder / "model.safetensors")
    sizes = {"encoders.tiles.patches": 48, "encoders.tiles.tile_patches": 160, "folds": 3}
    return {"encoders.tiles.model": str(folder), **sizes}


def scene(seed, n_badges):
    """BGR pixels with so many badges and often a decoy, and the badges' boxes."""
    rng = np.random.default_rng(seed)
    picture = rng.integers(116, 124, (HEIGHT, WIDTH, 3), np.uint8)
    boxes = []
    for number, column in enumerate(rng.permutation(4)[: n_badges + 1]):
        if not number and seed % 4 < 2:
            continue
        x, y = 100 * column + rng.integers(20, 56), rng.integers(20, HEIGHT - 44)
        badge = np.uint8([[(0, 0, 255)], [(255, 60, 0)]])[:: 1 if number else -1]
        picture[y : y + SIDE, x : x + SIDE] = badge.repeat(SIDE // 2, axis=0)
        box = np.array([x, y, x + SIDE, y + SIDE]) / (WIDTH, HEIGHT, WIDTH, HEIGHT)
        boxes += [box] if number else []
    return picture, boxes


def write_badges(folder, count=54):
    """Labels and boxes. A third of the pictures show the badge; the last third are for testing."""
    labels, boxes = [], []
    folder.mkdir(exist_ok=True)
    for number in range(count):
        media, split = (
            str(folder / f"{number:02}.png"),
            "train" if 3 * number < 2 * count else "test",
        )
        picture, own = scene(number, 0 if number % 3 else 1 + number % 2)
        cv2.imwrite(media, picture)
        labels.append([media, "badge", bool(own), split])
        boxes += [[media, *box] for box in own]
    columns = ["media", "concept", "present", "split"]
    return pd.DataFrame(labels, columns=columns), pd.DataFrame(boxes, columns=["media", *BOX])
