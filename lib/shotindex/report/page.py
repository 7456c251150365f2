"""The report: one page that needs no other file and no network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shotindex.report.curves import Outcome, curves_by_concept, reach
from shotindex.report.hits import Hit, by_concept_and_kind
from shotindex.report.pictures import shrunk
from shotindex.report.rendering import render

MAX_FAILURES = 500
MANY_HITS = 1000
SIDE, SIDE_IF_MANY = 320, 160
_PICTURES, _FEWEST_OF_A_KIND, _MOST_OF_A_KIND = 3000, 4, 24
_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
SEGMENT = ["media", "duration_s", "concept", "start_s", "end_s", "probability"]


@dataclass(frozen=True, eq=False)
class ReportData:
    """What a report shows. Any frame may be empty, and any AP may be NaN.

    note: how AP was estimated. concepts: concept, ap, positives. views: concept, view, ap.
    judged: concept, present, score, probability. timeline: segments, with the SEGMENT columns;
    `timeline_cut` says that there are more. failures: media, stage, reason. By concept,
    `thresholds` has the least probability that counts as found, and `unlabelled` the number of
    shots that reach it outside all labels.
    """

    model: str
    note: str
    concepts: pd.DataFrame
    views: pd.DataFrame
    judged: pd.DataFrame
    hits: list[Hit]
    timeline: pd.DataFrame
    timeline_cut: bool
    failures: pd.DataFrame
    thresholds: Mapping[str, float]
    unlabelled: Mapping[str, int]


def pictures_of_a_kind(n_concepts: int) -> int:
    """How many misses, say, to show for each concept, so that the page stays easy to send."""
    return int(np.clip(_PICTURES // (3 * n_concepts), _FEWEST_OF_A_KIND, _MOST_OF_A_KIND))


def mistakes(judged: pd.DataFrame, thresholds: Mapping[str, float]) -> pd.DataFrame:
    """The judged items on the wrong side of their threshold, the worst first, with a `kind`."""
    ranked = judged.sort_values("score", kind="stable")
    present, fires = (
        ranked["present"].to_numpy(bool),
        reach(ranked, ranked["concept"].map(thresholds)),
    )
    misses, false_alarms = ranked[present & ~fires], ranked[~present & fires][::-1]
    return pd.concat([misses.assign(kind="miss"), false_alarms.assign(kind="false alarm")])


def render_report(data: ReportData) -> str:
    timeline = data.timeline.reindex(columns=SEGMENT)
    concepts = _concepts(data)
    views = data.views.reindex(columns=["concept", "view", "ap"]).astype({"ap": float})
    view_aps = views.pivot(index="concept", columns="view", values="ap").reindex(concepts.index)
    return render(
        "report.html",
        data=data,
        concepts=_sections(data, concepts),
        mean_ap=concepts["ap"].mean(),
        view_aps=view_aps[view_aps.mean().sort_values(ascending=False).index],
        timeline=_timeline(timeline, concepts.index),
        failures=data.failures.head(MAX_FAILURES).to_dict("records"),
    )


def _sections(data: ReportData, concepts: pd.DataFrame) -> list[dict[str, Any]]:
    """All that concept.html shows of each concept."""
    side = SIDE_IF_MANY if len(data.hits) > MANY_HITS else SIDE
    hits = by_concept_and_kind(replace(hit, jpeg=shrunk(hit.jpeg, side)) for hit in data.hits)
    curves = curves_by_concept(data.judged)
    judged = dict(list(data.judged.groupby("concept"))) if curves else {}
    sections = concepts.reset_index().to_dict("records")
    for section in sections:
        concept = section["concept"]
        threshold, counts = (
            data.thresholds[concept],
            {"unlabelled": data.unlabelled.get(concept, 0)},
        )
        own_hits = {kind: some for (name, kind), some in hits.items() if name == concept}
        section.update(threshold=threshold, counts=counts, hits=own_hits, curves=None, now=None)
        if concept in judged:
            now = Outcome.of(judged[concept], threshold)
            steps = sorted(each for each in {*_THRESHOLDS, threshold} if each <= 1)
            outcomes = [Outcome.of(judged[concept], each) for each in steps]
            section.update(curves=curves[concept], now=now, outcomes=outcomes)
            counts |= {"miss": now.missed, "false alarm": now.false_alarms}
    return sections


def _concepts(data: ReportData) -> pd.DataFrame:
    """ap and positives, best first, for every concept of the model."""
    scored = data.concepts.reindex(columns=["concept", "ap", "positives"]).set_index("concept")
    concepts = scored.astype(float).reindex(pd.Index(sorted(data.thresholds), name="concept"))
    return concepts.sort_values("ap", ascending=False, kind="stable")


def _timeline(segments: pd.DataFrame, concepts: pd.Index) -> dict[str, Any]:
    """For timeline.js: files as [path, seconds], segments as [file, concept, from, to, p]."""
    numbers = segments[["duration_s", "start_s", "end_s", "probability"]].astype(float).fillna(0)
    numbers = numbers.round(2)
    file, paths = pd.factorize(segments["media"], sort=True)
    seconds = numbers[["duration_s", "end_s"]].max(axis=1).groupby(file).max()
    rows = numbers.assign(file=file, concept=concepts.get_indexer(segments["concept"]))
    rows = rows[["file", "concept", "start_s", "end_s", "probability"]]
    return {
        "concepts": concepts.tolist(),
        "files": list(zip(paths, seconds, strict=True)),
        "segments": list(rows.itertuples(index=False, name=None)),
    }
