"""Gathering what the judging page shows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from shotindex.formats.exports.outputs import write_files
from shotindex.query.hits import hits
from shotindex.report.judging import render_judging
from shotindex.stages import placed
from shotindex.store.tables import Tables, collect

_FRAMES, _FRAMES_A_PAGE = 5, 4000


def write_judging_page(
    tables: Tables, concept: str, model: str | None, moments: pd.DataFrame, page: Path
) -> None:
    """moments: in the order to judge them, with the columns of a search's hits."""
    shots = placed.shots_named(tables, moments["shot_id"])[["shot_id", "start_s", "end_s"]]
    rows = moments.merge(shots, how="left", indicator="found")
    frames = _frames(tables, moments)
    shown = [
        replace(hit, frames=frames[hit.shot_id, hit.start_s])
        for hit in hits(tables, rows.assign(whole_shot=rows.pop("found") == "both"))
    ]
    write_files([(page, render_judging(concept, shown, str(tables.location), model))])


def _frames(tables: Tables, moments: pd.DataFrame) -> dict[tuple[str, float], list[bytes]]:
    """By shot_id and start: keyframes spread over each moment, with its best among them."""
    wanted = F.broadcast(tables.frame(moments[["moment_id", "time_s"]]).toDF("moment_id", "best_s"))
    times = placed.keyframe_moments(tables).join(wanted, "moment_id")
    times = times.select("shot_id", "time_s", "start_s", "best_s")
    pictures = tables.read("keyframes").select("shot_id", "time_s", "image")
    found = collect(pictures.join(F.broadcast(times), ["shot_id", "time_s"])).sort_values("time_s")
    most, frames = min(_FRAMES, _FRAMES_A_PAGE // max(1, len(moments))), {}
    for moment, own in found.groupby(["shot_id", "start_s"]):
        places = np.linspace(0, len(own) - 1, min(most, len(own))).round().astype(int)
        best = (own["time_s"] - own["best_s"]).abs().argmin()
        places[np.abs(places - best).argmin()] = best
        frames[moment] = list(own["image"].iloc[places])
    return frames
