"""From labels and moments to trained detectors."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shotindex.arrays import Floats
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Catalogue, Examples, Name
from shotindex.detectors.preset import NAME, Preset
from shotindex.detectors.records import TrainingSet
from shotindex.detectors.training import train_detector
from shotindex.learning.calibration import calibrate, correct_log_odds
from shotindex.learning.guesses import rarity
from shotindex.learning.metrics import average_precision
from shotindex.steps.moments import keyframes_of, shuffler
from shotindex.stored import pack

ADAPTING_MOMENTS = 4000
"""How many random moments of its new archive a copied detector is fitted to."""


def random_moments(preset: Preset) -> int:
    """How many moments are drawn from the archive, for all concepts to choose among."""
    return 2 * preset.max_keyframes


def catalogue_of(
    sample: pd.DataFrame, labelled: pd.DataFrame, held: Collection[str], n_moments: int, seed: int
) -> Catalogue:
    """sample, labelled: rows of `moments`, drawn at random, and near labels or led to by names.

    held: test media.
    """
    moments = pd.concat([sample.assign(sampled=True), labelled.assign(sampled=False)])
    moments = moments.drop_duplicates("moment_id")
    moments["rank"] = moments["lot"].to_numpy(np.int64) ^ shuffler(seed)
    moments["held"] = moments["content_id"].isin(held)
    return Catalogue(keyframes_of(moments), n_moments)


def choose_examples(
    catalogue: Catalogue,
    labels: Mapping[str, pd.DataFrame],
    preset: Preset,
    names: Mapping[str, Name] | None = None,
) -> tuple[dict[str, Examples], dict[str, str]]:
    """The examples of each concept that can be trained, and why each other cannot."""
    examples, problems = {}, {}
    for concept, rows in labels.items():
        chosen = catalogue.examples(rows, preset, (names or {}).get(concept))
        if problem := chosen.shortfall(preset):
            problems[concept] = problem
        else:
            examples[concept] = chosen
    return examples, problems


def needed_keyframes(catalogue: Catalogue, examples: Mapping[str, Examples]) -> pd.DataFrame:
    """`shot_id, time_s, row` of the keyframes that the training set must hold."""
    rows = np.unique(np.concatenate([each.rows for each in examples.values()]))
    return catalogue.keyframes.loc[rows, ["shot_id", "time_s"]].assign(row=rows.astype(np.int32))


def train_concept(training_set: TrainingSet, examples: Examples) -> dict[str, Any]:
    """The columns of `models` that come from training."""
    detector, validation = train_detector(training_set, examples)
    arrays = pack(detector)
    present = validation.present

    def estimate(scores: Floats) -> float | None:
        return None if validation.missing else average_precision(scores, present)

    by_view = zip(detector.views, validation.views.T, strict=True)

    return {
        "arrays": arrays,
        "size": len(arrays),
        "positives": int(present.sum()),
        "negatives": int((~present).sum()),
        "validation_ap": estimate(validation.scores),
        "view_aps": [(name, estimate(own)) for name, own in by_view if not np.isnan(own).all()],
        "missing": validation.missing,
        "best_view": detector.best_view,
        "fusion": detector.formula,
    }


def adapt(detector: Detector, scores: Floats) -> Detector:
    """The same detector, with probabilities for the archive whose random moments gave `scores`.

    One that has neither a name nor its present labels' scores comes back as it is.
    """
    if len(scores) and NAME in detector.views and not detector.present_scores:
        shift = rarity(scores, np.ones(len(scores), bool), len(scores))
        return replace(
            detector, calibration=correct_log_odds(scores[:0], scores[:0], scores, shift)
        )
    if not len(scores) or not detector.present_scores:
        return detector
    # There are no labels, so the detector's own finds, at half their worth, stand in for them.
    found = float(detector.calibration.probability(scores).mean()) / 2
    calibration = calibrate(np.array(detector.present_scores), scores[:0], scores, found)
    return replace(detector, calibration=calibration)
