"""Precision-recall and calibration curves, with few enough points to draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shotindex.arrays import Array, Bools

RECALL_STEPS = 150
BINS = 10


@dataclass(frozen=True, eq=False)
class ConceptCurves:
    """`chance` is the share of the `judged` items that are present."""

    judged: int
    chance: float
    precision_recall: Array
    calibration: Array


@dataclass(frozen=True)
class Outcome:
    """What a threshold makes of some judged items."""

    threshold: float
    found: int
    missed: int
    false_alarms: int

    @classmethod
    def of(cls, judged: pd.DataFrame, threshold: float) -> "Outcome":
        present, fires = judged["present"].to_numpy(bool), reach(judged, threshold)
        counts = present & fires, present & ~fires, ~present & fires
        return cls(threshold, *(int(each.sum()) for each in counts))

    @property
    def recall(self) -> float:
        return self.found / max(self.found + self.missed, 1)

    @property
    def precision(self) -> float:
        """NaN if nothing fires."""
        return self.found / ((self.found + self.false_alarms) or np.nan)


def reach(judged: pd.DataFrame, threshold: float | pd.Series) -> Bools:
    """Which items have at least that probability. One that was not scored has not."""
    return (judged["probability"].astype(float) >= threshold).to_numpy(bool)


def curves_by_concept(judged: pd.DataFrame) -> dict[str, ConceptCurves]:
    """judged: concept, present, score and probability, for each judged item."""
    curves = {}
    for concept, rows in judged.groupby("concept") if len(judged) else ():
        present = rows["present"].to_numpy(bool)
        scores, probabilities = rows[["score", "probability"]].astype(float).to_numpy().T
        curves[str(concept)] = ConceptCurves(
            len(rows),
            float(present.mean()),
            precision_recall(scores, present),
            calibration(probabilities, present),
        )
    return curves


def precision_recall(scores: Array, present: Bools) -> Array:
    """(points, 2) of recall and precision, where recall rises; at most RECALL_STEPS + 1 of them.

    Tied items are retrieved together. A positive whose score is NaN is never retrieved.
    """
    scored = ~np.isnan(scores)
    ranked, positives = np.sort(scores[scored]), np.sort(scores[scored & present])
    thresholds = np.unique(positives)[::-1]
    if len(thresholds) > RECALL_STEPS:
        thresholds = thresholds[np.linspace(0, len(thresholds) - 1, RECALL_STEPS + 1).astype(int)]
    found = len(positives) - np.searchsorted(positives, thresholds)
    retrieved = len(ranked) - np.searchsorted(ranked, thresholds)
    return np.stack([found / max(int(present.sum()), 1), found / retrieved], axis=1)


def calibration(probabilities: Array, present: Bools) -> Array:
    """(bins, 3): each filled bin's mean probability, its share of positives, and its size."""
    known = ~np.isnan(probabilities)
    probabilities, present = probabilities[known], present[known]
    bins = (probabilities * BINS).astype(int).clip(0, BINS - 1)
    sizes = np.bincount(bins)
    filled = sizes > 0
    means = (np.bincount(bins, each)[filled] / sizes[filled] for each in (probabilities, present))
    return np.stack([*means, sizes[filled]], axis=1)
