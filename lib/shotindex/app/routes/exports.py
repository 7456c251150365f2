"""Taking away a selection, a search or a concept."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from shotindex.app.filters import allowed_moments
from shotindex.app.routes import TheKeeper, TheView
from shotindex.app.routes.shapes import Name, Span
from shotindex.app.view import View
from shotindex.errors import InputError
from shotindex.formats.exports.outputs import safe_stem
from shotindex.formats.exports.ranges import RangeKind, export_ranges

router = APIRouter(prefix="/api")
_MOST_CLIPS, _MOST_CLIP_S = 200, 1800


class Hit(Span):
    score: float | None = None


class Export(BaseModel):
    """Either `hits`, or the `filters` of a search for a concept, for all that they let through."""

    format: RangeKind
    name: Name = "selection"
    handles_s: Annotated[float, Field(ge=0, le=60)] = 0
    hits: Annotated[list[Hit], Field(max_length=10_000)] = []
    filters: list[tuple[str, str]] = []


@router.post("/exports")
def export(keeper: TheKeeper, view: TheView, asked: Export) -> FileResponse:
    """One file, or a zip of several."""
    ranges = _of_hits(view, asked.hits) if asked.hits else _of_concept(view, asked.filters)
    seconds = (ranges["end_s"] - ranges["start_s"] + 2 * asked.handles_s).sum()
    if asked.format == "mp4" and (len(ranges) > _MOST_CLIPS or seconds > _MOST_CLIP_S):
        raise InputError(
            f"The app cuts up to {_MOST_CLIPS} clips, of {_MOST_CLIP_S // 60} minutes in all. "
            "Choose fewer, or use `shotindex export --format mp4`."
        )
    folder = tempfile.TemporaryDirectory(dir=keeper.cache.folder, prefix="export-")
    target = Path(folder.name, safe_stem(asked.name))
    if asked.format == "csv":
        target = Path(f"{target}.csv")
    written = export_ranges(asked.format, ranges, view.footage.files, target, asked.handles_s)
    path = (
        written[0] if len(written) == 1 else Path(shutil.make_archive(str(target), "zip", target))
    )
    name = safe_stem(asked.name) + path.suffix if asked.format != "mp4" else path.name
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))


def _of_hits(view: View, hits: list[Hit]) -> pd.DataFrame:
    rows = pd.DataFrame([hit.model_dump() for hit in hits]).dropna(axis=1, how="all")
    rows.insert(0, "media", view.footage.by_media[rows.pop("file").map(view.footage.file)])
    return rows


def _of_concept(view: View, filters: list[tuple[str, str]]) -> pd.DataFrame:
    """Adjacent moments are joined, as in `segments`."""
    concept = next((value for key, value in filters if key == "concept"), None)
    footage, moments = view.footage, np.flatnonzero(allowed_moments(view, filters))
    if concept is None or not len(moments):
        raise InputError("There is nothing to take away. Select some moments, or choose a concept.")
    labels = view.labels(concept)
    judged = labels.verdicts[moments] == 1
    rows = pd.DataFrame(
        {
            "media": footage.by_media[footage.file_of[moments]],
            "start_s": footage.starts[moments],
            "end_s": footage.ends[moments],
            "concept": labels.concept,
            "probability": np.where(
                judged, 1, view.library.scores.ranking(labels.concept)[1][moments]
            ),
            "judged": judged,
        }
    )
    goes_on = rows["media"].eq(rows["media"].shift()) & rows["start_s"].eq(rows["end_s"].shift())
    joined = dict.fromkeys(rows, "first") | dict.fromkeys(["end_s", "probability", "judged"], "max")
    return rows.groupby((~goes_on).cumsum()).agg(joined).sort_values(["media", "start_s"])
