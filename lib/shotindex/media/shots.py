"""Gathering frames into shots, found or listed."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from shotindex.media.ahead import ahead
from shotindex.media.glimpses import Glimpse, glimpses
from shotindex.media.outcomes import Reading
from shotindex.media.records import ListedShot, Shot
from shotindex.media.settings import IngestSettings
from shotindex.media.takes import Take
from shotindex.media.transitions import marked
from shotindex.media.video import Footage, Shown

_AHEAD = 64  # frames: as many as are decoded while a block of them is judged
_CLIP_S = 5.5
_SAME_SHAPE = 0.05
_ROUNDING_S = 0.02  # how far a listed time may miss the frame that it means


def found_shots(footage: Footage, settings: IngestSettings) -> Reading:
    """Shots that cover the footage without gaps.

    A stretch that is all black or all transition is no shot. It goes to the shot before it, or
    at the start of the file to the one after it.
    """
    current: Take | None = None
    coming: Take | None = None
    with _glimpses(footage, settings, needed=lambda _: False) as seen:
        for glimpse in marked(seen):
            if current and (
                glimpse.starts_shot or _changes_shape((coming or current).shot, glimpse)
            ):
                coming = Take(_starting(glimpse, current.shot.shot + 1), footage, settings)
            elif not glimpse.index:
                coming = Take(_starting(glimpse, 0), footage, settings)
            take = coming or current
            assert take
            take.see(glimpse)
            if coming and coming.has_content and coming.best:
                if current:
                    yield from current.finish(coming.shot.start_s)
                    coming.seen_s = current.seen_s
                current, coming = coming, None
            yield from take.reach(glimpse.start_s)
    last = current or coming
    assert last
    if not last.shot.shot and glimpse.end_s <= _CLIP_S:
        last.thinned = False  # such a clip is often an example, and each keyframe helps to teach
    yield from last.finish(glimpse.end_s)
    return footage.outcome()


def listed_shots(
    footage: Footage, settings: IngestSettings, shots: Sequence[ListedShot]
) -> Reading:
    """The user's shots, numbered as they start. They may overlap or leave gaps.

    Shots that start after the last frame are left out, and make the Outcome partial.
    """
    waiting = deque(sorted(shots, key=lambda shot: shot.start))
    starting: deque[tuple[int, ListedShot]] = deque()
    needed_until = -1

    def needed(shown: Shown) -> bool:
        nonlocal needed_until
        while waiting and _has_started(waiting[0], shown):
            starting.append((shown.index, waiting.popleft()))
            needed_until = shown.index + 1
        return shown.index <= needed_until

    takes: dict[Take, ListedShot] = {}
    count = 0
    with _glimpses(footage, settings, needed) as seen:
        for glimpse in marked(seen):
            for take in [take for take, listed in takes.items() if _has_ended(listed, glimpse)]:
                yield from take.finish(_end_s(takes.pop(take), glimpse.start_s))
            while starting and starting[0][0] == glimpse.index:
                _, listed = starting.popleft()
                start_s = glimpse.start_s if listed.in_frames else listed.start
                shot = replace(_starting(glimpse, count), shot_id=listed.shot_id, start_s=start_s)
                takes[Take(shot, footage, settings)] = listed
                count += 1
            for take in takes:
                take.see(glimpse)
                yield from take.reach(glimpse.start_s)
    for take, listed in takes.items():
        yield from take.finish(min(_end_s(listed, glimpse.end_s), glimpse.end_s))
    outcome = footage.outcome()
    if waiting and not outcome.reason:
        reason = (
            f"It ends at {glimpse.end_s:.1f} s, before {len(waiting)} of its listed shots start"
        )
        outcome = replace(outcome, status="partial" if count else "failed", reason=reason)
    return outcome


def _glimpses(
    footage: Footage, settings: IngestSettings, needed: Callable[[Shown], bool]
) -> AbstractContextManager[Iterator[Glimpse]]:
    """With several threads, decoding goes on while shots and keyframes are found."""
    seen = glimpses(footage, settings, needed)
    return ahead(seen, _AHEAD) if (settings.threads or 1) > 1 else nullcontext(seen)


def _starting(glimpse: Glimpse, number: int) -> Shot:
    size = glimpse.display.width, glimpse.display.height
    return Shot(number, None, glimpse.index, glimpse.start_s, glimpse.end_s, *size)


def _changes_shape(shot: Shot, glimpse: Glimpse) -> bool:
    """A shot has one shape. A stream that only changes its resolution keeps it."""
    ratio = glimpse.display.width * shot.height / (glimpse.display.height * shot.width)
    return abs(ratio - 1) > _SAME_SHAPE


def _slack_s(frame: Shown | Glimpse) -> float:
    return min(_ROUNDING_S, (frame.end_s - frame.start_s) / 2)


def _has_started(shot: ListedShot, frame: Shown) -> bool:
    if shot.in_frames:
        return frame.index >= shot.start
    return frame.end_s - _slack_s(frame) > shot.start


def _has_ended(shot: ListedShot, frame: Glimpse) -> bool:
    position = frame.index if shot.in_frames else frame.start_s + _slack_s(frame)
    return shot.end is not None and position >= shot.end


def _end_s(shot: ListedShot, otherwise: float) -> float:
    return otherwise if shot.in_frames or shot.end is None else shot.end
