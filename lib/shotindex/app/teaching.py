"""Rounds of teaching: what to judge next, what is found so far, and how far to trust that."""

import threading
import time
from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shotindex.app.hits import Hit, hits, middle_keyframes
from shotindex.app.labels import UNJUDGED, Labels
from shotindex.app.learning import Lesson, learn
from shotindex.app.library import Library, Space
from shotindex.app.searching import text_query
from shotindex.app.view import View
from shotindex.arrays import Bools, Ints, unit_rows
from shotindex.steps import suggesting

_BY_WORDS, _RANDOM = 1000, 300  # candidates, before there is a detector
_SHOWN = 240
_LENT_S = 300
_CUTS = np.arange(1, 100) / 100


class Teacher:
    def __init__(self) -> None:
        self._lent: dict[tuple[str, str], tuple[float, list[Hit]]] = {}
        """By concept and person: when their round began, and its moments."""
        self._lessons: WeakKeyDictionary[Labels, tuple[str | None, Lesson | str]] = (
            WeakKeyDictionary()
        )
        self._learning = threading.BoundedSemaphore(2)  # each holds its training set in memory

    def round(
        self, view: View, labels: Labels, text: str | None, author: str, skip: list[Hit], count: int
    ) -> dict[str, Any]:
        """text: as `View.description` gives it. skip: moments that this person is unsure of."""
        library, footage = view.library, view.footage
        is_open = footage.is_original & ~view.published.is_held & (labels.verdicts == UNJUDGED)
        is_open[_moments(view, skip)] = False
        lesson = self._lesson(library, labels, text)
        if isinstance(lesson, Lesson):
            space, candidates = library.looks, lesson.scored
            said = {"by": "detector", "curve": _curve(candidates), "lacks": None}
        else:
            space = library.text or library.looks
            candidates = _first_candidates(
                view, space, (text or labels.concept).replace("_", " "), is_open
            )
            said = {"by": "words" if library.text else "chance", "curve": None, "lacks": lesson}

        pool = candidates[is_open[candidates.index]]
        free = pool[~pool.index.isin(_moments(view, self._lent_to_others(labels.concept, author)))]
        chosen = _chosen(
            space, free if len(free) else pool, count, seed=len(labels.rows) + len(skip)
        )
        to_judge = hits(footage, chosen["keyframe"].to_numpy())
        self._lent[labels.concept, author] = time.monotonic(), to_judge

        best = candidates[~candidates["random"]][:_SHOWN]
        shown = {name: best[name].to_numpy() for name in ("score", "probability") if name in best}
        return said | {
            "judge": to_judge,
            "best": hits(footage, best["keyframe"].to_numpy(), **shown),
        }

    def _lesson(self, library: Library, labels: Labels, text: str | None) -> Lesson | str:
        """Kept for as long as the labels are today's."""
        if library.looks is None:
            return "the archive has not been described yet"
        kept = self._lessons.get(labels)
        if kept is None or kept[0] != text:
            with self._learning:
                kept = self._lessons[labels] = text, learn(library, library.looks, labels, text)
        return kept[1]

    def _lent_to_others(self, concept: str, author: str) -> list[Hit]:
        return [
            hit
            for (name, person), (since, lent) in list(self._lent.items())
            if name == concept and person != author and time.monotonic() < since + _LENT_S
            for hit in lent
        ]


def _first_candidates(view: View, space: Space | None, text: str, is_open: Bools) -> pd.DataFrame:
    """Like `Lesson.scored`, with no probability: what is nearest the words, and random moments."""
    footage, words = view.footage, view.library.text
    random = footage.shuffled(0)
    random = random[is_open[random] & (space.has[random] if space else True)][:_RANDOM]
    columns = {"keyframe": middle_keyframes(footage, random), "score": -1.0, "random": True}
    drawn = pd.DataFrame(columns, random)
    if words is None or not any(map(str.isalnum, text)):
        return drawn
    keyframes, scores = words.nearest(text_query(words, text), is_open, _BY_WORDS)
    columns = {"keyframe": keyframes, "score": scores, "random": False}
    rows = pd.concat([pd.DataFrame(columns, footage.moment_of[keyframes]), drawn])
    return rows[~rows.index.duplicated()]


def _chosen(space: Space | None, pool: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Near-duplicates come only where there is too little else to fill a round."""
    if space is None or pool.empty:
        return pool[:count]
    features = unit_rows(space.features(pool["keyframe"].to_numpy()))
    chosen = suggesting.choose(pool, features, count, seed)
    return pd.concat([chosen, pool.drop(chosen.index)])[:count]


def _curve(scored: pd.DataFrame) -> list[dict[str, float]]:
    """For each least `probability`: how many unjudged moments reach it, and are expected right."""
    probability, weight = scored["probability"].to_numpy(float), scored["stands_for"].to_numpy()
    reaches = probability >= _CUTS[:, None]
    found, right = reaches @ weight, reaches @ (weight * probability)
    missed = weight @ probability - right
    table = pd.DataFrame({"probability": _CUTS, "found": found, "right": right, "missed": missed})
    return table.round(2).to_dict("records")


def _moments(view: View, named: Collection[Hit]) -> Ints:
    """The places of those that the index still has. named: each with its `file` and `start_s`."""
    files = view.footage.by_id.get_indexer([each["file"] for each in named])
    starts = np.array([each["start_s"] for each in named], float)
    return view.footage.starting(files, starts, starts)[1]
