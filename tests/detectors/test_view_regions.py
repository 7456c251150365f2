"""Views of several regions: which regions they train on, and how the regions' scores combine."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from shotindex.boxes import Regions, coverage
from shotindex.detectors.preset import ViewSettings
from shotindex.detectors.view import ViewTrainer
from shotindex.encoders.base import Encoder, Keyframe
from shotindex.focuses.base import Focus
from shotindex.focuses.grid import GRID, Grid
from shotindex.learning.metrics import average_precision


@dataclass(frozen=True)
class MeanOfCells(Encoder):
    def encode(self, frame):
        raise AssertionError("these keyframes come with their codes")

    def describe(self, code, regions):
        weights = coverage(regions.boxes, (3, 3)).reshape(-1, 9)
        return weights @ code["cells"] / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class DrawnOnly(Focus):
    def regions(self, keyframe):
        return Regions(keyframe.drawn)


FOCUSES = {"grid": Grid(), "drawn": DrawnOnly()}


def keyframe_with(cell, rng):
    """Noise in nine cells, of which `cell`, unless it is None, also shows the concept."""
    cells = rng.normal(0, 0.2, (9, 4)).astype(np.float32)
    keyframe = Keyframe(
        {"mean": MeanOfCells()}, codes={"mean": {"cells": cells}}, fold=int(rng.integers(3))
    )
    if cell is not None:
        cells[cell, 0] += 2
        keyframe.drawn = GRID.boxes[[cell]]
    return keyframe


def new_trainer(rng):
    return ViewTrainer(ViewSettings(features=("mean@grid",), examples="drawn"), FOCUSES, rng)


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    trainer, present = new_trainer(rng), np.arange(80) < 20
    for shows in present:
        trainer.add(keyframe_with(rng.integers(9) if shows else None, rng), 1 if shows else -1)
    return *trainer.fit(lambda scores: average_precision(scores, present)), present


def test_a_positive_teaches_its_box_and_the_cells_under_it():
    rng = np.random.default_rng(1)
    keyframe, trainer = keyframe_with(0, rng), new_trainer(rng)
    keyframe.drawn = np.array([[0.1, 0, 0.68, 0.3]], np.float32)  # barely enters the third cell
    trainer.add(keyframe, 1)
    assert trainer.signs == [1, 1, 0, 0, 0, 0, 0, 0, 0, 1]


def test_a_view_finds_the_cell_that_shows_the_concept(trained):
    view, scores, present = trained
    rng = np.random.default_rng(2)
    margins = view.score([keyframe_with(cell, rng) for cell in range(9)], FOCUSES)
    assert average_precision(scores, present) > 0.95
    assert [each.argmax() for each in margins] == list(range(9))


def test_the_best_margin_is_the_soft_maximum(trained):
    rng = np.random.default_rng(3)
    keyframes = [keyframe_with(cell, rng) for cell in (None, 4, None)]
    hard, soft = (
        np.array(replace(trained[0], softness=s).score(keyframes, FOCUSES)) for s in (0, 0.5)
    )
    assert soft.max(axis=1) == pytest.approx(0.5 * np.log(np.exp(2 * hard).mean(axis=1)), abs=1e-5)
