"""A quick detector, and what it finds: a round of teaching needs no Spark.

It is trained by the steps of `train`, against fewer unlabelled moments. A linear model on whole
frames then orders the archive. The detector scores the top of that order, and a sample of the rest.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.linalg import solve

from shotindex.app.footage import Footage
from shotindex.app.labels import UNJUDGED, Labels
from shotindex.app.library import Library, Space
from shotindex.app.recipes import Recipe
from shotindex.app.searching import with_text
from shotindex.app.vectors import fitted, highest
from shotindex.arrays import Bools, Floats, Ints
from shotindex.detectors.detector import Detector
from shotindex.detectors.examples import Examples, Name, Role
from shotindex.detectors.records import TrainingSet, read_keyframes, training_rows
from shotindex.detectors.training import train_detector
from shotindex.encoders.base import Encoder
from shotindex.steps import naming, placing, training

# All in keyframes, which is what the time goes by.
_UNLABELLED, _LEADS, _MOST_TAUGHT = 250, 60, 1500
_BEST, _OF_THE_REST = 900, 200
_FEWEST_MOMENTS = 120
_SAY_OF_WORDS = 0.5  # in the shortlist
_RIDGE = 1 / 60  # for each row, on rows of a mean squared length of 1


@dataclass(frozen=True, eq=False)
class Lesson:
    scored: pd.DataFrame
    """Unjudged moments by place, best first: the best `keyframe`, its `score` and `probability`,
    and how many moments of the archive each `stands_for`, which is 1 unless it is `random`."""
    rough: Floats
    """The linear model's score for every moment."""


@dataclass(frozen=True, eq=False)
class _Course:
    """What a concept is trained with: with its name, if it has one and the archive has text."""

    recipe: Recipe
    has: Bools  # which moments have all the codes
    names: dict[str, Name] = field(default_factory=dict)
    leads: Ints = field(default_factory=lambda: np.arange(0))
    by_words: Floats | None = None  # for each moment, roughly


def learn(library: Library, space: Space, labels: Labels, text: str | None) -> Lesson | str:
    """Or else what the labels lack. text: what the concept looks like, if it has a name."""
    if labels.counts["yes"] < (fewest := space.recipe.preset.min_positives):
        return f"it needs {fewest} yes answers"
    course = _course(library, space, labels, text)
    chosen = _examples(space.footage, course, labels)
    if isinstance(chosen, str):
        return chosen
    examples, keyframes = chosen
    recipe = course.recipe

    def shortlisted() -> tuple[Floats, pd.DataFrame, list[pa.RecordBatch]]:
        rough = _rough_scores(space, course, examples, keyframes)
        wanted = _shortlist(space.footage, rough, course.has & (labels.verdicts == UNJUDGED))
        own = space.footage.keyframes_of(wanted.index.to_numpy())
        return rough, wanted, list(library.batches(recipe, own, own))

    with ThreadPoolExecutor(1) as beside:
        shortlist = beside.submit(shortlisted)
        detector = _trained(library, recipe, examples, keyframes)
        rough, wanted, batches = shortlist.result()
    return Lesson(_scored(space.footage, recipe, detector, batches).join(wanted), rough)


def _trained(library: Library, recipe: Recipe, examples: Examples, keyframes: Ints) -> Detector:
    """It gives no boxes, since to find them would take most of the time."""
    preset, encoders = recipe.preset.model_copy(deep=True), recipe.encoders
    for focus in preset.focuses.values():
        if "outline_rounds" in focus:
            focus["outline_rounds"] = 0
    batches = library.batches(recipe, keyframes, examples.rows.astype(np.int32))
    rows = pa.Table.from_batches([training_rows(each, preset, encoders) for each in batches])
    detector, _ = train_detector(TrainingSet(rows, preset, encoders), examples)
    return replace(detector, locate="whole")


def _rough_scores(space: Space, course: _Course, examples: Examples, keyframes: Ints) -> Floats:
    known = examples.roles != Role.LEAD
    direction = _direction(space.features(keyframes[known]), examples.bags[known] >= 0)
    rough = _standard(space.estimates(direction))
    return rough if course.by_words is None else rough + _SAY_OF_WORDS * _standard(course.by_words)


def _course(library: Library, space: Space, labels: Labels, text: str | None) -> _Course:
    footage, words = space.footage, library.text
    if text is None or words is None:
        return _Course(space.recipe, space.has)
    scorers = _scorers(
        words.recipe.encoder(words.recipe.preset.first_encoder), labels.concept, text
    )
    by_words, has = words.estimates(fitted(scorers[labels.concept].weights)), space.has & words.has
    usable = np.flatnonzero(has & footage.is_original & ~labels.published.is_held)
    leads = usable[highest(by_words[usable], _LEADS)]
    leads = leads[: _within(footage, leads, _LEADS)]
    names = naming.with_leads(scorers, footage.rows(leads).assign(concept=labels.concept))
    return _Course(space.recipe.with_name(words.recipe), has, names, leads, by_words)


@lru_cache(64)
def _scorers(encoder: Encoder, concept: str, text: str) -> naming.Scorers:
    return naming.scorers(with_text(encoder), {concept: text})


def _examples(footage: Footage, course: _Course, labels: Labels) -> tuple[Examples, Ints] | str:
    """With the place of each one's keyframe."""
    concept, published = labels.concept, labels.published
    most = min(course.recipe.preset.max_keyframes, _MOST_TAUGHT)
    preset = course.recipe.preset.model_copy(update={"max_keyframes": most})
    teaching = placing.teaching(labels.placed, [concept])
    files = footage.by_id.get_indexer(teaching[concept]["file_id"])
    labelled = np.unique(footage.covered(files, teaching[concept])[1])
    random = footage.shuffled(preset.seed)
    random = random[course.has[random] & ~published.is_held[random] & ~np.isin(random, labelled)]
    random = random[: max(_within(footage, random, _UNLABELLED), _FEWEST_MOMENTS)]
    near = np.union1d(labelled[course.has[labelled]], course.leads)

    sample, others = (footage.rows(each).assign(place=each) for each in (random, near))
    n_moments = int(np.count_nonzero(footage.is_original))
    catalogue = training.catalogue_of(sample, others, published.held, n_moments, preset.seed)
    examples, problems = training.choose_examples(catalogue, teaching, preset, course.names)
    if problems:
        return problems[concept]
    places = catalogue.keyframes["place"]
    keyframes = footage.first_keyframes[places] + places.groupby(places).cumcount().to_numpy()
    return examples[concept], keyframes[examples[concept].rows]


def _standard(scores: Floats) -> Floats:
    """In standard deviations. A moment that has no codes stays at -inf."""
    sample = scores[:: len(scores) // 10_000 + 1]
    return scores / np.float32(sample[np.isfinite(sample)].std() + 1e-9)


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
    footage: Footage, recipe: Recipe, detector: Detector, batches: list[pa.RecordBatch]
) -> pd.DataFrame:
    """batches: with each keyframe's place as its `row`."""
    encoders = recipe.encoders
    scores = [detector.detect(read_keyframes(each, encoders)).scores for each in batches]
    keyframes = np.concatenate([np.arange(0), *(each["row"] for each in batches)])
    columns = {"keyframe": keyframes, "score": np.concatenate([np.empty(0, np.float32), *scores])}
    rows = pd.DataFrame(columns, footage.moment_of[keyframes])
    rows = rows.sort_values("score", ascending=False, kind="stable")
    rows = rows[~rows.index.duplicated()]
    probability = detector.calibration.probability(rows["score"].to_numpy())
    return rows.assign(probability=probability)


def _within(footage: Footage, moments: Ints, n_keyframes: int) -> int:
    """How many of the first moments have no more than so many keyframes between them."""
    counts = footage.first_keyframes[moments + 1] - footage.first_keyframes[moments]
    return int(np.searchsorted(counts.cumsum(), n_keyframes, side="right"))
