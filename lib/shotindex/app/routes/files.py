"""The index's files, and all that is known of one."""

import json
from functools import lru_cache
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from fastapi import APIRouter, Query, Request
from starlette.responses import JSONResponse

from shotindex.app.filters import allowed_files
from shotindex.app.footage import Footage
from shotindex.app.hits import about_file, middle_keyframes, picture_path
from shotindex.app.playing import playback
from shotindex.app.routes import Json, TheView
from shotindex.app.routes.teach import as_labels
from shotindex.app.view import View
from shotindex.arrays import Ints

router = APIRouter(prefix="/api/files")
_MOST_LABELS = 2000


@router.get("")
def files(
    view: TheView,
    request: Request,
    name: str = "",
    status: str = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 60,
) -> Json:
    """In order of path. name: a part of it. status: some, separated by commas."""
    footage = view.footage
    wanted = allowed_files(view, request.query_params.multi_items())
    if name:
        wanted &= np.asarray(pc.match_substring(footage.media, name, ignore_case=True))
    if status:
        wanted &= footage.files["status"].isin(status.split(",")).to_numpy()
    places = _by_path(footage)[wanted[_by_path(footage)]]
    return {"files": [_summary(footage, at) for at in places[:limit]], "total": len(places)}


@router.get("/{file_id}")
def file(view: TheView, file_id: str) -> JSONResponse:
    """With its `moments`, as start, end and keyframes' times, and how it is played."""
    footage = view.footage
    place = footage.file(file_id)
    row, moments = footage.files.iloc[place], footage.rows(footage.moments_of(place))
    spans = zip(moments["start_s"], moments["end_s"], map(list, moments["times"]), strict=True)
    about = {
        "playback": playback(row),
        "offset_s": 0 if pd.isna(row.video_offset_s) else row.video_offset_s,
        "catalogue": view.library.catalogue.about(place),
        "moments": list(spans),
    }
    return JSONResponse(_summary(footage, place) | about)


@router.get("/{file_id}/lanes")
def lanes(view: TheView, file_id: str) -> JSONResponse:
    """For each concept: where it is `found`, each moment's `probability`, and its `labels`."""
    place = view.footage.file(file_id)
    return JSONResponse({"lanes": [_lane(view, name, place) for name in view.concepts]})


def _lane(view: View, concept: str, file: int) -> Json:
    moments, placed = view.footage.moments_of(file), view.labels(concept).placed
    probability = view.library.scores.ranking(concept)[1][moments]
    return {
        "concept": concept,
        "found": view.showing(concept)[moments].tolist(),
        "probability": probability.astype(float).round(2).tolist(),
        "labels": as_labels(view, placed[placed["file"] == file], _MOST_LABELS),
    }


def _summary(footage: Footage, place: int) -> Json:
    row = footage.files.iloc[place][["status", "reason", "bytes", "duration_s", "start_timecode"]]
    moments = footage.moments_of(place)
    spread = moments[np.unique(np.arange(8) * len(moments) // 8)] if len(moments) else moments
    times = footage.times[middle_keyframes(footage, spread)].tolist()
    return {
        **about_file(footage, place),
        **json.loads(row.to_json()),
        "times": times,
        "picture": picture_path(footage, place, times[len(times) // 2]) if times else None,
    }


@lru_cache(1)
def _by_path(footage: Footage) -> Ints:
    return pc.sort_indices(footage.media).to_numpy().astype(np.int64)
