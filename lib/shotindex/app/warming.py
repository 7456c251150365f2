"""Doing ahead of time what the first search and the first round of teaching would wait for."""

import ctypes
from datetime import UTC, datetime

from shotindex.app.labels import Labels
from shotindex.app.learning import learn
from shotindex.app.searching import text_query
from shotindex.app.view import View
from shotindex.store.inbox import Act

_MADE_UP = 6  # labels


def warm_up(view: View) -> None:
    """Load the networks, the published scores, and the kernels, which may have to be compiled."""
    library = view.library
    if library.text:
        library.text.nearest(text_query(library.text, "a picture"), library.text.has, 1)
        _return_freed_memory()
    if library.looks:
        learn(library, library.looks, _made_up_labels(view), "a picture")
        _return_freed_memory()
    for concept in library.scores.concepts:
        view.showing(concept)
        library.scores.ranking(concept)


def _made_up_labels(view: View) -> Labels:
    """They are never stored."""
    footage, now = view.footage, datetime.now(UTC)
    files = footage.files.iloc[footage.file_of[moments := footage.shuffled(0)[:_MADE_UP]]]
    spans = zip(files["media"], footage.starts[moments], footage.ends[moments], strict=True)
    same = {"fingerprint": "", "concept": "", "present": True, "author": "", "judged_at": now}
    acts = [
        Act.model_validate({"media": media, "start_s": start, "end_s": end or None, **same})
        for media, start, end in spans
    ]
    return Labels(view.published, "", acts)


def _return_freed_memory() -> None:
    """Loading a network leaves most of a gigabyte with glibc's allocator."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
