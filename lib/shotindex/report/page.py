"""The report: one page that needs no other file and no network."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from shotindex.report.curves import curves_by_concept
from shotindex.report.hits import Hit, by_concept_and_kind
from shotindex.report.pictures import shrunk
from shotindex.report.rendering import render

MAX_FAILURES = 500
MANY_HITS = 1000
SIDE, SIDE_IF_MANY = 320, 160
SEGMENT = ["media", "duration_s", "concept", "start_s", "end_s", "probability"]


@dataclass(frozen=True, eq=False)
class ReportData:
    """What a report shows. Any frame may be empty, and any AP may be NaN.

    note: how AP was estimated. concepts: concept, ap, positives. views: concept, view, ap.
    judged: concept, present, score, probability. timeline: segments, with the SEGMENT columns;
    `timeline_cut` says that there are more. failures: media, stage, reason.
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


def render_report(data: ReportData) -> str:
    timeline = data.timeline.reindex(columns=SEGMENT)
    concepts = _concepts(data, timeline)
    views = data.views.reindex(columns=["concept", "view", "ap"]).astype({"ap": float})
    view_aps = views.pivot(index="concept", columns="view", values="ap").reindex(concepts.index)
    side = SIDE_IF_MANY if len(data.hits) > MANY_HITS else SIDE
    return render(
        "report.html",
        data=data,
        concepts=concepts.reset_index().to_dict("records"),
        mean_ap=concepts["ap"].mean(),
        view_aps=view_aps[view_aps.mean().sort_values(ascending=False).index],
        curves=curves_by_concept(data.judged),
        hits=by_concept_and_kind(replace(hit, jpeg=shrunk(hit.jpeg, side)) for hit in data.hits),
        timeline=_timeline(timeline, concepts.index),
        failures=data.failures.head(MAX_FAILURES).to_dict("records"),
    )


def _concepts(data: ReportData, timeline: pd.DataFrame) -> pd.DataFrame:
    """ap and positives, best first, for every concept that the report mentions."""
    scored = data.concepts.reindex(columns=["concept", "ap", "positives"]).set_index("concept")
    names = {*scored.index, *timeline["concept"].unique(), *(hit.concept for hit in data.hits)}
    concepts = scored.astype(float).reindex(pd.Index(sorted(names), name="concept"))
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
