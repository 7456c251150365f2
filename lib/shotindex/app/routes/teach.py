"""Judging, learning from it, and publishing."""

from typing import Annotated

import numpy as np
import pandas as pd
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from shotindex.app.hits import about_file, picture_path
from shotindex.app.labels import is_whole
from shotindex.app.routes import Json, TheKeeper, TheView
from shotindex.app.routes.search import encoded
from shotindex.app.routes.shapes import Box, Name, Share, Span
from shotindex.app.routes.state import about_concept
from shotindex.app.view import View
from shotindex.boxes import BOX
from shotindex.errors import InputError
from shotindex.store.identity import READ

router = APIRouter(prefix="/api")
Text = Annotated[str, Field(max_length=2000)]
"""What a concept looks like, if its name does not say."""


class Judgment(Span):
    concept: Name
    author: Name
    present: bool | None
    """Null withdraws the label."""
    boxes: Annotated[tuple[Box, ...], Field(max_length=100)] = ()
    undoes: str | None = None
    """The `act` that this judgment was, if it is now to be taken back."""


class Round(BaseModel):
    concept: Name
    author: Name
    text: Text = ""
    count: Annotated[int, Field(ge=1, le=200)] = 12
    skip: Annotated[list[Span], Field(max_length=5000)] = []


class Publication(BaseModel):
    concept: Name
    text: Text = ""
    probability: Share | None = None


@router.post("/judgments")
def judge(view: TheView, given: Judgment) -> Json:
    fields = {
        **_item(view, given),
        **given.model_dump(include={"author", "present", "boxes"}),
        "concept": view.labels(given.concept).concept,
    }
    if given.boxes and not given.present:
        raise InputError("A box shows where something is, so it goes with a label that says yes.")
    if given.undoes is not None:
        view.desk.undo(view.published, given.undoes, **fields)
        return {"act": None}
    return {"act": view.desk.give(view.published, **fields).name}


@router.post("/rounds")
def next_round(keeper: TheKeeper, request: Request, asked: Round) -> JSONResponse:
    view = keeper.view()
    if asked.concept not in view.library.scores.concepts:
        view, _ = encoded(keeper, by_words=True, wait=False)
    labels, skip = view.labels(asked.concept), [each.model_dump() for each in asked.skip]
    text = view.description(labels, asked.text)
    lesson = request.app.state.teacher.round(view, labels, text, asked.author, skip, asked.count)
    return JSONResponse(lesson | {"concept": about_concept(view, labels.concept), "text": text})


@router.get("/labels")
def labels(
    view: TheView,
    concept: str,
    author: str | None = None,
    limit: Annotated[int, Query(ge=1, le=5000)] = 60,
) -> Json:
    """Newest first."""
    own = view.labels(concept)
    rows = own.placed[own.placed["author"] == author] if author else own.placed
    by_author = own.placed.drop_duplicates("item")["author"].value_counts().to_dict()
    total = rows["item"].nunique()
    return {"labels": as_labels(view, rows, limit), "total": total, "authors": by_author}


@router.post("/publications")
def publish(keeper: TheKeeper, view: TheView, asked: Publication) -> Json:
    labels = view.labels(asked.concept)
    text = view.description(labels, asked.text) if view.library.text else None
    given = {"concept": labels.concept, "text": text, "probability": asked.probability}
    return keeper.jobs.start("publish", **given).summary()


def as_labels(view: View, placed: pd.DataFrame, limit: int) -> list[Json]:
    """The newest of some rows of `Labels.placed`, each with all its boxes."""
    footage = view.footage
    newest = placed.sort_values("judged_at", ascending=False).drop_duplicates("item")[:limit]
    drawn = placed[placed["item"].isin(newest["item"])].dropna(subset=BOX)
    boxes = {item: rows[BOX].to_numpy().tolist() for item, rows in drawn.groupby("item")}
    lengths = np.nan_to_num(footage.files["duration_s"].to_numpy(float)[newest["file"]])
    newest = newest.assign(
        start_s=newest["start_s"].fillna(0),
        end_s=newest["end_s"].where(newest["end_s"].notna(), lengths),
    )
    return [
        {
            **about_file(footage, row.file),
            **{name: getattr(row, name) for name in ("start_s", "end_s", "present", "split")},
            **{name: _or_none(getattr(row, name)) for name in ("author", "source")},
            "judged_at": _or_none(row.judged_at) and row.judged_at.isoformat(),
            "picture": picture_path(footage, row.file, (row.start_s + row.end_s) / 2),
            "boxes": boxes.get(row.item, []),
        }
        for row in newest.itertuples()
    ]


def _or_none(value: object) -> object:
    return None if pd.isna(value) else value


def _item(view: View, span: Span) -> Json:
    """The fields of an `Act` that say what was judged."""
    file = view.footage.files.iloc[view.footage.file(span.file)]
    item = {"media": file.media, "fingerprint": file.fingerprint}
    if file.status not in READ:
        raise InputError("This file could not be read, so there is nothing in it to judge.")
    if is_whole(span.start_s, span.end_s, file.duration_s):
        return item
    if not span.start_s < min(span.end_s, file.duration_s):
        raise InputError(f"A range must start before it ends, and before {file.duration_s:g} s.")
    return item | {"start_s": span.start_s, "end_s": span.end_s}
