"""What the index holds, and what the server is busy with."""

from functools import lru_cache
from itertools import accumulate

import numpy as np
from fastapi import APIRouter

from shotindex.app.footage import Footage
from shotindex.app.hits import hits, middle_keyframes
from shotindex.app.routes import Json, TheKeeper, TheView
from shotindex.app.vectors import highest
from shotindex.app.view import View
from shotindex.store.identity import digest

router = APIRouter(prefix="/api")
_MOST_FOLDERS, _BEST = 500, 3


@router.get("/state")
def state(keeper: TheKeeper) -> Json:
    """Pages ask for this every few seconds. `version` is null until there is anything to show."""
    view = keeper.latest
    return {
        "version": view and digest(dict(view.library.snapshot.versions)),
        "problem": keeper.problem,
        "copying": keeper.copying,
        "jobs": [job.summary() for job in keeper.jobs.recent],
        "waiting": len(keeper.desk.waiting),
    }


@router.get("/index")
def index(keeper: TheKeeper, view: TheView) -> Json:
    library = view.library
    return {
        **_contents(view.footage),
        "location": keeper.location.name,
        "model": library.scores.model,
        "by_words": int(library.text.has.sum()) if library.text else 0,
        "concepts": view.concepts,
        "fields": library.catalogue.fields,
    }


@router.get("/concepts")
def concepts(view: TheView) -> Json:
    return {"concepts": [about_concept(view, name) for name in view.concepts]}


def about_concept(view: View, name: str) -> Json:
    """Its numbers of labels, and whether it is `published`, with what is `found`."""
    scores, labels = view.library.scores, view.labels(name)
    moments = np.flatnonzero(view.showing(name))
    best = moments[highest(scores.ranking(labels.concept)[0][moments], _BEST)]
    return {
        "name": labels.concept,
        **labels.counts,
        "published": labels.concept in scores.concepts,
        "threshold": scores.threshold(labels.concept),
        "found": len(moments),
        "best": hits(view.footage, middle_keyframes(view.footage, best)),
    }


@lru_cache(1)
def _contents(footage: Footage) -> Json:
    files = footage.files
    return {
        "files": files["status"].value_counts().to_dict(),
        "seconds": float(files["duration_s"].sum()),
        "moments": len(footage),
        "root": footage.root,
        "folders": _folders(footage),
    }


def _folders(footage: Footage) -> list[str]:
    """Below the root, with their parents. If there are very many, the deepest are left out."""
    parents = {media.removeprefix(footage.root).rpartition("/")[0] for media in footage.by_media}
    folders = {folder for each in parents for folder in accumulate(each.split("/"), "{}/{}".format)}
    shallow_first = sorted(filter(None, folders), key=lambda folder: (folder.count("/"), folder))
    return sorted(shallow_first[:_MOST_FOLDERS])
