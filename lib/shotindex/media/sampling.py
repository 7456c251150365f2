"""Which of a moment's candidates become keyframes."""

from collections.abc import Iterator, Sequence

from shotindex.media.glimpses import Glimpse
from shotindex.media.novelty import differ

SEEN_WITHIN_S = 5.0
"""Whatever is on screen for this long is in a keyframe, however small it is."""
LONGEST_TAIL_S = 3.5  # the rest of that time is for the next moment's first candidate to come


def keyframes_among(
    candidates: Sequence[Glimpse], start_s: float, end_s: float, seen_s: float
) -> list[Glimpse]:
    """The one nearest the moment's middle, those that show something new, and enough to fill gaps.

    candidates: about a second apart, and at least one. seen_s: when the last keyframe ended.
    """
    centre_s = (start_s + end_s) / 2
    middle = min(range(len(candidates)), key=lambda at: abs(candidates[at].start_s - centre_s))
    earlier, later = _novel(candidates[middle::-1]), _novel(candidates[middle:])
    chosen = {each.index for each in (candidates[middle], *earlier, *later)}
    after_s = max(end_s, candidates[-1].end_s) + SEEN_WITHIN_S - LONGEST_TAIL_S
    next_chances_s = [*(each.start_s for each in candidates[1:]), after_s]
    keyframes = []
    for candidate, next_s in zip(candidates, next_chances_s, strict=True):
        if candidate.index in chosen or round(next_s - seen_s, 6) >= SEEN_WITHIN_S:
            keyframes.append(candidate)
            seen_s = candidate.end_s
    return keyframes


def _novel(candidates: Sequence[Glimpse]) -> Iterator[Glimpse]:
    """After the first, each that differs from the last one kept. Dark footage is brightened."""
    view = candidates[0].view
    last, *others = (view.thumbnail(each.miniature) for each in candidates)
    for candidate, small in zip(candidates[1:], others, strict=True):
        if differ(last, small):
            last = small
            yield candidate
