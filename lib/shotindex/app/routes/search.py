"""Searching."""

from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse

from shotindex.app import searching
from shotindex.app.filters import Filters, allowed_moments
from shotindex.app.hits import hits, middle_keyframes
from shotindex.app.keeper import Keeper
from shotindex.app.library import Space
from shotindex.app.routes import Json, TheKeeper
from shotindex.app.routes.shapes import Box
from shotindex.app.uploads import keep_upload, read_upload
from shotindex.app.vectors import highest
from shotindex.app.view import View
from shotindex.arrays import Floats
from shotindex.encoders.siglip import nothing_matches
from shotindex.errors import ShotIndexError

router = APIRouter(prefix="/api")
MOST_HITS = 10_000


class Search(BaseModel):
    """With no query, the best of the first `concept` come first, or else random moments do."""

    text: Annotated[str | None, Field(max_length=2000)] = None
    picture: str | None = None
    """The id of an upload."""
    like: str | None = None
    """A file's id, with the time `at` and perhaps a `box`."""
    at: Annotated[float, Field(ge=0, le=1e7)] = 0
    box: Box | None = None
    limit: Annotated[int, Field(ge=1, le=MOST_HITS)] = 60
    wait: bool = True
    """Whether the very first search waits for the archive to be encoded."""

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if sum(each is not None for each in (self.text, self.picture, self.like)) > 1:
            raise ValueError("give only one of text, picture and like")
        return self


@router.get("/search")
def search(keeper: TheKeeper, request: Request, asked: Annotated[Search, Query()]) -> JSONResponse:
    return JSONResponse(found(keeper, asked, request.query_params.multi_items()))


@router.post("/pictures")
async def upload(keeper: TheKeeper, request: Request) -> Json:
    return {"picture": await run_in_threadpool(keep_upload, keeper.cache, await request.body())}


def found(keeper: Keeper, asked: Search, filters: Filters) -> Json:
    """`hits`, how many moments they are `among`, and how many of those are `unsearched`."""
    view, by_words = keeper.view(), asked.text is not None
    if not by_words and asked.picture is None and asked.like is None:
        return _browsed(view, filters, asked.limit)
    view, space = encoded(keeper, by_words, asked.wait)
    allowed = allowed_moments(view, filters)
    among = int(np.count_nonzero(allowed))
    if space is None:
        return {"hits": [], "among": among, "unsearched": among}
    keyframes, scores = space.nearest(_query(keeper, view, space, asked), allowed, asked.limit)
    return {
        "hits": hits(view.footage, keyframes, score=scores),
        "among": among,
        "unsearched": int(np.count_nonzero(allowed & ~space.has)),
        "unlikely": by_words and len(scores) > 0 and nothing_matches(float(scores[0])),
    }


def encoded(keeper: Keeper, by_words: bool, wait: bool) -> tuple[View, Space | None]:
    """The vectors to search. The text vectors that are missing are made, as by `search`."""

    def space_of(view: View) -> Space | None:
        return view.library.text if by_words else view.library.looks

    view = keeper.view()
    space = space_of(view)
    if not len(view.footage) or (space and (space.has.all() or not by_words)):
        return view, space
    job = keeper.jobs.start_once("encode")
    if space or not wait:
        return view, space
    job.ended.wait()
    if job.state == "failed":
        raise ShotIndexError(job.summary()["said"])
    return (view := keeper.view()), space_of(view)


def _query(keeper: Keeper, view: View, space: Space, asked: Search) -> Floats:
    if asked.text is not None:
        return searching.text_query(space, asked.text)
    if asked.picture is not None:
        return searching.picture_query(space, read_upload(keeper.cache, asked.picture))
    keyframe = view.footage.keyframe_at(view.footage.file(str(asked.like)), asked.at)
    return searching.like_query(view.library, space, keyframe, asked.box)


def _browsed(view: View, filters: Filters, limit: int) -> Json:
    allowed = allowed_moments(view, filters)
    moments, columns = np.flatnonzero(allowed), {}
    if concept := next((value for key, value in filters if key == "concept"), None):
        labels = view.labels(concept)
        score, probability = view.library.scores.ranking(labels.concept)
        moments = moments[highest(score[moments], limit)]
        judged = labels.verdicts[moments] == 1
        columns = {"probability": np.where(judged, 1, probability[moments]), "judged": judged}
    else:
        moments = moments[highest(-view.footage.moments["lot"].to_numpy()[moments], limit)]
    shown = hits(view.footage, middle_keyframes(view.footage, moments), **columns)
    return {"hits": shown, "among": int(np.count_nonzero(allowed)), "unsearched": 0}
