"""A quick detector, and what it finds: a round of teaching needs no Spark.

It is trained by the steps of `train`, against fewer unlabelled moments. A linear model on whole
frames then orders the archive. The detector scores the top of that order, and a sample of the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.linalg import solve

from shotindex.app.footage import Footage
from shotindex.app.labels import UNJUDGED, Labels
from shotindex.app.library import Library, Space
from shotindex.arrays import Bools, Floats, Ints
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples, Role
from shotindex.detectors.records import TrainingSet, read_keyframes, training_rows
from shotindex.detectors.training import train_detector
from shotindex.steps import placing, training

# All in keyframes, which is what the time goes by.
_UNLABELLED, _MOST_TAUGHT = 400, 1500
_BEST, _OF_THE_REST = 1200, 300
_FEWEST_MOMENTS = 120
_RIDGE = 1 / 60  # for each row, on rows of a mean squared length of 1


@dataclass(frozen=True, eq=False)
class Lesson:
    scored: pd.DataFrame
    """Unjudged moments by place, best first: the best `keyframe`, its `score` and `probability`,
    and how many moments of the archive each `stands_for`, which is 1 unless it is `random`."""
    rough: Floats
    """The linear model's score for every moment."""


def learn(library: Library, space: Space, labels: Labels) -> Lesson | str:
    """Or else what the labels lack."""
    chosen = _examples(space, labels)
    if isinstance(chosen, str):
        return chosen
    examples, keyframes = chosen
    preset, encoders = space.recipe.preset, space.recipe.encoders
    batches = library.batches(space.recipe, keyframes, examples.rows.astype(np.int32))
    rows = pa.Table.from_batches([training_rows(each, preset, encoders) for each in batches])
    detector, _ = train_detector(TrainingSet(rows, preset, encoders), examples)

    rough = space.estimates(_direction(space.features(keyframes), examples.roles <= Role.CANDIDATE))
    wanted = _shortlist(space.footage, rough, space.has & (labels.verdicts == UNJUDGED))
    return Lesson(_scored(library, space, detector, wanted), rough)


def _examples(space: Space, labels: Labels) -> tuple[Examples, Ints] | str:
    """With the place of each one's keyframe."""
    footage, held = space.footage, labels.published.held
    most = min(space.recipe.preset.max_keyframes, _MOST_TAUGHT)
    preset = space.recipe.preset.model_copy(update={"max_keyframes": most})
    teaching = placing.teaching(labels.placed)
    if not teaching:
        return "it has no labels to train on"
    spans = teaching[labels.concept]
    labelled = np.unique(footage.covered(footage.by_id.get_indexer(spans["file_id"]), spans)[1])
    labelled = labelled[space.has[labelled]]
    random = footage.shuffled(preset.seed)
    random = random[
        space.has[random] & ~labels.published.is_held[random] & ~np.isin(random, labelled)
    ]
    random = random[: max(_within(footage, random, _UNLABELLED), _FEWEST_MOMENTS)]

    sample, near = (footage.rows(each).assign(place=each) for each in (random, labelled))
    n_moments = int(np.count_nonzero(footage.is_original))
    catalogue = training.catalogue_of(sample, near, held, n_moments, preset.seed)
    examples, problems = training.choose_examples(catalogue, teaching, preset)
    if problems:
        return problems[labels.concept]
    places = catalogue.keyframes["place"]
    keyframes = footage.first_keyframes[places] + places.groupby(places).cumcount().to_numpy()
    return examples[labels.concept], keyframes[examples[labels.concept].rows]


def _direction(features: Floats, present: Bools) -> Floats:
    """Ridge regression."""
    centred = features - features.mean(axis=0)
    scatter = centred.T @ centred
    scatter[np.diag_indices_from(scatter)] += _RIDGE * np.trace(scatter) + 1e-6
    return solve(scatter, centred.T @ present.astype(np.float32), assume_a="pos")


def _shortlist(footage: Footage, rough: Floats, is_open: Bools) -> pd.DataFrame:
    """`stands_for` and `random` by moment. Further down the order, each stands for more."""
    candidates = np.flatnonzero(is_open)
    order = candidates[np.argsort(-rough[candidates])]
    n_best = _within(footage, order[:_BEST], _BEST)
    count = max(n_best * _OF_THE_REST // _BEST, 1)
    bounds = np.geomspace(max(n_best, 1), max(len(order), 1), count + 1).round().astype(int)
    bounds = np.union1d(np.arange(n_best + 1), bounds.clip(max=len(order)))
    sizes = np.diff(bounds)
    moments = order[bounds[:-1] + sizes // 2]
    return pd.DataFrame({"stands_for": sizes, "random": bounds[:-1] >= n_best}, moments)


def _scored(
    library: Library, space: Space, detector: Detector, wanted: pd.DataFrame
) -> pd.DataFrame:
    footage, encoders = space.footage, space.recipe.encoders
    keyframes = footage.keyframes_of(wanted.index.to_numpy())
    unboxed = replace(detector, locate="whole")  # to find the box would take most of the time
    scores = [
        unboxed.detect(read_keyframes(batch, encoders)).scores
        for batch in library.batches(space.recipe, keyframes, keyframes)
    ]
    columns = {"keyframe": keyframes, "score": np.concatenate([np.empty(0, np.float32), *scores])}
    rows = pd.DataFrame(columns, footage.moment_of[keyframes])
    rows = rows.sort_values("score", ascending=False, kind="stable")
    rows = rows[~rows.index.duplicated()]
    probability = detector.calibration.probability(rows["score"].to_numpy())
    return rows.assign(probability=probability).join(wanted)


def _within(footage: Footage, moments: Ints, n_keyframes: int) -> int:
    """How many of the first moments have no more than so many keyframes between them."""
    counts = footage.first_keyframes[moments + 1] - footage.first_keyframes[moments]
    return int(np.searchsorted(counts.cumsum(), n_keyframes, side="right"))
