"""Finding cuts, fades, dissolves and wipes in a stream of frames.

A small network (three averaged, stored as one) reads `cues` and gives each picture's chance of
being a cut and of lying within a gradual transition. `benchmarks/transitions.py` fits it. Where
pictures are far apart in time, another reads `step_cues`, and
`benchmarks/low_rate_network.py` fits that.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load

from shotindex.arrays import Array, Floats, Pixels
from shotindex.media.cues import CONTEXT, cues, plain_cuts
from shotindex.media.glimpses import Glimpse
from shotindex.media.holds import Hold, holds
from shotindex.media.slides import turns_slide
from shotindex.media.step_cues import STEP_CONTEXT, step_cues
from shotindex.media.views import WHOLE_VIEW, View

WEIGHTS, STEP_WEIGHTS = "transitions.safetensors", "steps.safetensors"
_BLOCK, _BLOCK_S = 192, 10.0
_POSSIBLE, _LIKELY = 0.3, 0.9  # a transition is a run of possible pictures with a likely one in it
_LIKELY_IN_STEPS = 0.6
_CUT = 0.5
_SLOW_S = 0.075  # pictures further apart than this are judged as steps
_SMOOTH_S = 0.11  # though up to here the usual network, which misses much, is right about a cut
_STILL_S = 2.0  # a picture shown for this long is a still, and no step of a motion
_LONGEST_S, _MOST_PICTURES = 4.0, 240  # a longer run is taken for footage, and sampled as such


class _Judged(NamedTuple):
    """A picture, with its chances of starting with a cut and of lying in a gradual transition."""

    picture: Hold
    cut: float
    gradual: float
    slow: bool


def marked(glimpses: Iterable[Glimpse]) -> Iterator[Glimpse]:
    """The same glimpses, with `starts_shot`, `in_transition` and `black` set.

    A gradual transition starts its shot in the middle. At most about 500 pictures are held.
    """
    judged = _judged(holds(glimpses))
    for possible, group in groupby(judged, lambda each: each.cut + each.gradual > _POSSIBLE):
        run = list(islice(group, _MOST_PICTURES if possible else 0))
        if run:
            _mark(run)
        for each in chain(run, group):
            yield from each.picture.glimpses


def chances(thumbnails: Pixels) -> Floats:
    """(CONTEXT + n + CONTEXT, 72, 64) -> (n, 2): of a cut just before, and of a gradual change."""
    found = _network(WEIGHTS, cues(thumbnails))
    found[plain_cuts(thumbnails)] = 1, 0
    return found


def _mark(run: Sequence[_Judged]) -> None:
    cuts = [each for each in run if each.cut > _CUT]
    seconds = sum(each.picture.seconds for each in run[:-1])
    brief = len(run) < _MOST_PICTURES and seconds < _LONGEST_S
    if brief and any(map(_is_likely, run)):
        cuts = cuts or [run[len(run) // 2]]
        for each in run:
            for glimpse in each.picture.glimpses:
                glimpse.in_transition = each.gradual > each.cut and each.picture.seconds < 1
    for each in cuts:
        each.picture.entry.starts_shot = True


def _is_likely(judged: _Judged) -> bool:
    return judged.cut + judged.gradual > (_LIKELY_IN_STEPS if judged.slow else _LIKELY)


def _judged(pictures: Iterable[Hold]) -> Iterator[_Judged]:
    """In blocks that share a view."""
    waiting: list[Hold] = []
    for picture in _padded(pictures):
        waiting.append(picture)
        if len(waiting) > 2 * CONTEXT and _ends_block(waiting):
            yield from _judge(waiting[:-1])
            del waiting[: -2 * CONTEXT - 1]
    if waiting:
        yield from _judge(waiting)


def _padded(pictures: Iterable[Hold]) -> Iterator[Hold]:
    """The first and last pictures are repeated for context."""
    last = None
    for picture in pictures:
        yield from [picture] * (1 if last else 1 + CONTEXT)
        last = picture
    if last:
        yield from [last] * CONTEXT


def _ends_block(waiting: Sequence[Hold]) -> bool:
    """Whether the latest picture to have its whole context belongs to another block."""
    first, latest = waiting[CONTEXT].shown, waiting[-CONTEXT - 1].shown
    full = len(waiting) > _BLOCK + 2 * CONTEXT or latest.start_s - first.start_s > _BLOCK_S
    return full or latest.view != first.view


def _judge(pictures: Sequence[Hold]) -> Iterator[_Judged]:
    """All but the first and last CONTEXT pictures."""
    thumbnails = _thumbnails(pictures, pictures[CONTEXT].shown.view)
    seconds = np.array([each.seconds for each in pictures])
    gaps_s = np.maximum(seconds[CONTEXT - 1 : -CONTEXT - 1], seconds[CONTEXT:-CONTEXT])
    for at, (cut, gradual) in enumerate(_chances_by_gap(thumbnails, gaps_s).tolist(), CONTEXT):
        if turns_slide(pictures, at):
            cut, gradual = 1, 0
        elif seconds[at - 1] >= _STILL_S:
            cut, gradual = _between_stills(thumbnails[at - 1 : at + 1])
        yield _Judged(pictures[at], cut, gradual, gaps_s[at - CONTEXT] > _SLOW_S)


def _chances_by_gap(thumbnails: Pixels, gaps_s: Array) -> Floats:
    """As `chances`, each from the network that suits the picture's distance from the one before."""
    slow = gaps_s > _SLOW_S
    smooth = gaps_s <= _SMOOTH_S
    found = chances(thumbnails) if smooth.any() else np.zeros((len(slow), 2), np.float32)
    usual = found.copy()
    edges = np.flatnonzero(np.diff(slow, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        near = thumbnails[CONTEXT + start - STEP_CONTEXT : CONTEXT + end + STEP_CONTEXT]
        found[start:end] = _network(STEP_WEIGHTS, step_cues(near, gaps_s[start:end]))
    sure = smooth & (usual[:, 0] > _CUT)
    found[sure] = usual[sure]
    return found


def _between_stills(pair: Pixels) -> list[float]:
    """The chances that two pictures would get if a stream repeated each for a long time."""
    return list(chances(pair.repeat([CONTEXT, CONTEXT + 1], axis=0))[0])


def _thumbnails(pictures: Sequence[Hold], view: View) -> Pixels:
    if view == WHOLE_VIEW:
        return np.array([each.shown.thumbnail for each in pictures])
    return np.array([view.thumbnail(each.shown.miniature) for each in pictures])


def _network(name: str, values: Floats) -> Floats:
    for number, (weights, biases) in enumerate(_layers(name)):
        values = (np.maximum(values, 0) if number else values) @ weights + biases
    odds = np.exp(values - values.max(axis=1, keepdims=True))
    return (odds[:, 1:] / odds.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)


@cache
def _layers(name: str) -> list[tuple[Floats, Floats]]:
    saved = load((files("shotindex.media") / name).read_bytes())
    return [(saved[f"weights{n}"], saved[f"biases{n}"]) for n in range(len(saved) // 2)]
