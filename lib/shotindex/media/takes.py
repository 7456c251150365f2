"""A shot being read: it gathers frames, and gives each moment's keyframes once that is whole."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from av import VideoFrame

from shotindex.arrays import Floats
from shotindex.media.frame import pack_motion, to_jpeg
from shotindex.media.glimpses import Glimpse, beats_per_candidate
from shotindex.media.moments import LAST_TWO_S, MOMENT_S, stretches
from shotindex.media.movement import measure_movement
from shotindex.media.outcomes import Draft
from shotindex.media.records import Picture, Shot
from shotindex.media.sampling import LONGEST_TAIL_S, keyframes_among
from shotindex.media.settings import IngestSettings
from shotindex.media.video import Footage


class Take:
    """Its candidates for keyframes come at regular times, or else there is one: its `best`."""

    def __init__(self, shot: Shot, footage: Footage, settings: IngestSettings) -> None:
        self.shot = shot
        self.has_content = False
        self.best: Glimpse | None = None
        self.seen_s = max(shot.start_s - LONGEST_TAIL_S, 0)  # the last keyframe's end, at worst
        self._footage, self._settings = footage, settings
        self.thinned = settings.thin and not settings.every_s
        self._due_beat = 0
        self._n_moments = 0  # that have been given
        self._candidates: list[Glimpse] = []
        self._steps: list[Glimpse] = []

    def see(self, glimpse: Glimpse) -> None:
        self.has_content |= glimpse.clean
        if glimpse.picture and (not self.best or self._merit(glimpse) > self._merit(self.best)):
            self.best = glimpse
        if glimpse.clean and glimpse.luma is not None:
            self._steps.append(glimpse)
        if glimpse.clean and glimpse.beat and glimpse.beat >= self._due_beat:
            self._due_beat = glimpse.beat + beats_per_candidate(self._settings)
            self._candidates.append(glimpse)

    def reach(self, time_s: float) -> Iterator[Picture | Draft]:
        """The keyframes that are settled, now that the shot is known to last until then."""
        while round(time_s - self.shot.start_s, 6) > MOMENT_S * self._n_moments + LAST_TWO_S:
            start_s, end_s = (self.shot.start_s + MOMENT_S * (self._n_moments + n) for n in (0, 1))
            yield from self._moment(start_s, end_s)

    def finish(self, end_s: float) -> Iterator[Picture | Shot | Draft]:
        if not self._due_beat and self.best:
            self._candidates.append(self.best)
        bounds = stretches(self.shot.start_s, end_s)[self._n_moments :].tolist()
        for span in pairwise(bounds):
            yield from self._moment(*span, last=span[1] == end_s)
        yield replace(self.shot, end_s=end_s)

    def _merit(self, glimpse: Glimpse) -> tuple[bool, ...]:
        return not glimpse.black, not glimpse.in_transition, glimpse.index > self.shot.first_frame

    def _moment(
        self, start_s: float, end_s: float, *, last: bool = False
    ) -> Iterator[Picture | Draft]:
        self._n_moments += 1
        until_s = math.inf if last else end_s
        keyframes, steps = _taken(self._candidates, until_s), _taken(self._steps, until_s)
        if not keyframes:
            return
        if self.thinned:
            keyframes = keyframes_among(keyframes, start_s, end_s, self.seen_s)
        self.seen_s = keyframes[-1].end_s
        movement = _movement(steps) if steps else None
        for glimpse in keyframes:
            yield Draft(replace(self.shot, end_s=glimpse.end_s), self._footage.frame_rate)
            yield self._picture(glimpse, movement)

    def _picture(self, glimpse: Glimpse, movement: Floats | None) -> Picture:
        def jpeg(shrunk: VideoFrame) -> bytes:
            return to_jpeg(glimpse.display.show(shrunk), self._settings.video_quality)

        assert glimpse.picture
        change = previous = None
        if glimpse.difference is not None and glimpse.index > self.shot.first_frame:
            change = glimpse.display.upright(glimpse.difference)
            previous = jpeg(glimpse.previous) if glimpse.previous else None
        time_s, motion = max(glimpse.start_s, self.shot.start_s), pack_motion(movement, change)
        return Picture(self.shot.shot, time_s, jpeg(glimpse.picture), motion, previous)


def _taken(glimpses: list[Glimpse], end_s: float) -> list[Glimpse]:
    """Remove and return those that start before a time."""
    count = bisect_left(glimpses, end_s, key=attrgetter("start_s"))
    taken, glimpses[:count] = glimpses[:count], []
    return taken


def _movement(steps: Sequence[Glimpse]) -> Floats | None:
    """One view serves the whole moment, since a change of view would pass for motion."""
    middle = steps[len(steps) // 2]
    view, display = middle.view, middle.display
    greys = [display.upright(view.luma(each.luma)) for each in steps if each.luma is not None]
    stretch = 1 / view.stretch if display.transposed else view.stretch
    times = [each.start_s for each in steps]
    return measure_movement(greys, times, stretch * display.width / display.height)
