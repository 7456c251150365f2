"""Gathering what the judging page shows."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from shotindex.formats.exports.outputs import write_files
from shotindex.media.clips import frames_at
from shotindex.media.cuts import Cut
from shotindex.media.outcomes import UnreadableError
from shotindex.query.hits import hits
from shotindex.report.judging import render_judging
from shotindex.stages import placed
from shotindex.store.tables import Tables, collect

_FEWEST, _MOST, _MOST_A_PAGE = 3, 5, 4000
_FROM_SOURCES = 200  # moments; each takes up to a second

Frames = dict[float, bytes]
"""JPEGs by their times."""


def write_judging_page(
    tables: Tables, concept: str, model: str | None, moments: pd.DataFrame, page: Path
) -> None:
    """moments: in the order to judge them, with the columns of a search's hits."""
    shots = placed.shots_named(tables, moments["shot_id"])[["shot_id", "start_s", "end_s"]]
    rows = moments.merge(shots, how="left", indicator="found")
    frames = _frames(tables, moments)
    most = min(_MOST, _MOST_A_PAGE // max(1, len(moments)))
    shown = [
        replace(hit, frames=_spread(frames[hit.shot_id, hit.start_s], hit.time_s, most))
        for hit in hits(tables, rows.assign(whole_shot=rows.pop("found") == "both"))
    ]
    write_files([(page, render_judging(concept, shown, str(tables.location), model))])


def _frames(tables: Tables, moments: pd.DataFrame) -> dict[tuple[str, float], Frames]:
    """By shot_id and start. A calm moment has few keyframes, so its source gives more."""
    wanted = F.broadcast(tables.frame(moments[["moment_id"]]))
    times = placed.keyframe_moments(tables).join(wanted, "moment_id")
    times = F.broadcast(times.select("shot_id", "time_s", "start_s"))
    pictures = tables.read("keyframes").select("shot_id", "time_s", "image")
    found = collect(pictures.join(times, ["shot_id", "time_s"])).groupby(["shot_id", "start_s"])
    frames = {moment: dict(own[["time_s", "image"]].values) for moment, own in found}
    sources = moments[:_FROM_SOURCES].merge(tables.fetch("files", "media", "duration_s", "bytes"))
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda row: _fill(frames[row.shot_id, row.start_s], row), sources.itertuples())
        )
    return frames


def _fill(frames: Frames, moment: Any) -> None:
    """Add the middle frame of each part that has none, if the source is within reach."""
    part_s = (moment.end_s - moment.start_s) / _FEWEST
    if len(frames) >= _FEWEST or not part_s:
        return
    empty = set(range(_FEWEST)) - {(time_s - moment.start_s) // part_s for time_s in frames}
    times = [moment.start_s + (part + 0.5) * part_s for part in sorted(empty)]
    with suppress(UnreadableError):
        cut = Cut(moment.media, times[0], moment.end_s, moment.duration_s, moment.bytes)
        frames |= frames_at(cut, times)


def _spread(frames: Frames, best_s: float, most: int) -> list[bytes]:
    """In order, with the best among them."""
    times = sorted(frames)
    places = np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(int)
    best = np.abs(np.subtract(times, best_s)).argmin()
    places[np.abs(places - best).argmin()] = best
    return [frames[times[place]] for place in places]
