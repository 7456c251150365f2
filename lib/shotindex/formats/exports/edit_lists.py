"""CMX 3600 edit lists, which play the segments one after another in a video editor."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from opentimelineio import opentime

from shotindex.formats.exports.outputs import (
    FileNames,
    caption,
    cut_of,
    each_record,
    list_title,
    one_line,
    write_files,
)
from shotindex.formats.exports.reels import reel_names
from shotindex.media.cuts import Cut
from shotindex.media.headers import read_headers

MAX_EVENTS = 999  # the format numbers its events with three digits
MAX_HOURS = 23  # and its timecode starts again at 24
_WITH_REELS = (".mov", ".mxf")  # the formats that can state one
WHOLE_RATES = (25, 30, 24, 50, 60, 48)
RATES = (*WHOLE_RATES, *(rate * 1000 / 1001 for rate in (24, 30, 48, 60)))


@dataclass(frozen=True)
class Clock:
    """How a file's timecode counts: its frames a second, and whether it skips frame numbers."""

    rate: float
    drops: bool

    @classmethod
    @lru_cache(1024)
    def of(cls, frame_rate: float | None, start_timecode: str | None) -> "Clock":
        """The nearest timecode rate, or for an unusual frame rate a multiple or a fraction of it.

        At 29.97 and 59.94, numbers are dropped unless the file's own timecode does not drop them.
        """
        actual = frame_rate if frame_rate and 0 < frame_rate < math.inf else WHOLE_RATES[0]
        rate = min(RATES, key=lambda each: abs(each - actual))
        if abs(rate / actual - 1) > 0.02:
            ratios = {each: max(each / actual, actual / each) for each in WHOLE_RATES}
            rate = min(ratios, key=lambda each: round(abs(math.remainder(ratios[each], 1)), 2))
            slowed = rate * 1000 / 1001
            if rate % 25 and abs(math.remainder(max(slowed / actual, actual / slowed), 1)) < 5e-4:
                rate = slowed
        may_drop = rate not in WHOLE_RATES and round(rate) % 30 == 0
        return cls(rate, may_drop and (not start_timecode or ";" in start_timecode))

    @property
    def counting_rate(self) -> float:
        """OpenTimelineIO always drops at 29.97. Timecode that does not drop counts as at 30."""
        return self.rate if self.drops else round(self.rate)

    @cached_property
    def day(self) -> int:
        """The number of frames after which timecode starts again."""
        return 24 * self.frames("01:00:00;00" if self.drops else "01:00:00:00", self.rate)

    def frames(self, timecode: str | None, frame_rate: float | None) -> int:
        """A timecode's frame, or 0 without one. Its last field counts at `frame_rate`."""
        if not (found := re.fullmatch(r"(\d\d:\d\d:\d\d[:;])(\d+)", timecode or "")):
            return 0
        per_second, field = round(self.rate), int(found[2])
        if frame_rate and abs(frame_rate / self.rate - 1) > 0.02:
            field = int(field * per_second / max(frame_rate, field + 1) + 0.01)
        try:
            text = f"{found[1]}{min(field, per_second - 1):02}"
            return round(opentime.from_timecode(text, self.counting_rate).value)
        except ValueError:
            return 0

    def timecode(self, frame: int) -> str:
        return opentime.RationalTime(frame, self.counting_rate).to_timecode()

    def __str__(self) -> str:
        return f"{round(self.rate, 3):g}fps{'-drop' if self.drops else ''}"


class Event(NamedTuple):
    """A segment, or its part on one side of midnight: its source in, and its length in frames."""

    segment: Any
    first: int
    length: int


def export_edl(chunks: Iterable[pa.Table], target: Path, handles_s: float) -> list[Path]:
    """Fill the folder `target` with a list for each concept, or if it ends in .edl, write one list.

    A list has one clock, so mixed footage gives a list for each, named after it. A long list
    continues in NAME-2.edl. A still goes in the list of 25 frames a second.
    """
    one_file = target.suffix.lower() == ".edl"
    lists: dict[str, dict[Clock, list[Event]]] = defaultdict(lambda: defaultdict(list))
    stated: dict[str, str | None] = {}
    for row in each_record(chunks):
        clock = Clock.of(row.frame_rate, row.start_timecode)
        events = _events(row, cut_of(row).with_handles(handles_s), clock)
        lists[target.stem if one_file else list_title(row)][clock] += events
        stated[row.media] = None
    headers = read_headers(media for media in stated if media.lower().endswith(_WITH_REELS))
    reels = reel_names(stated | {media: header.reel for media, header in headers.items()})
    names = FileNames(target.parent, target.suffix) if one_file else FileNames(target, ".edl")
    return write_files(
        (
            names.take(title if len(clocks) == 1 else f"{title}.{clock}"),
            _edl(title, clock, part, reels),
        )
        for title, clocks in lists.items()
        for clock, events in clocks.items()
        for part in _parts(events, clock)
    )


def _events(segment: Any, cut: Cut, clock: Clock) -> Iterator[Event]:
    """No timecode can end an event at midnight or after, so the day's last frame is left out."""
    origin = clock.frames(segment.start_timecode, segment.frame_rate)
    first = origin + round(cut.start_s * clock.rate)
    end = max(first + 1, origin + round(cut.stop_s * clock.rate))
    for midnight in range(first - first % clock.day, end, clock.day):
        start, stop = max(first - midnight, 0), min(end - midnight, clock.day - 1)
        if stop > start:
            yield Event(segment, start, stop - start)


def _parts(events: list[Event], clock: Clock) -> Iterator[list[Event]]:
    part: list[Event] = []
    total, most = 0, MAX_HOURS * 3600 * clock.rate
    for event in events:
        if part and (len(part) == MAX_EVENTS or total + event.length > most):
            yield part
            part, total = [], 0
        part.append(event)
        total += event.length
    yield part


def _edl(title: str, clock: Clock, events: list[Event], reels: dict[str, str]) -> str:
    mode = "DROP FRAME" if clock.drops else "NON-DROP FRAME"
    lines, recorded = [f"TITLE: {one_line(title)} ({clock})", f"FCM: {mode}", ""], 0
    for number, (segment, first, length) in enumerate(events, 1):
        times = map(clock.timecode, (first, first + length, recorded, recorded + length))
        lines += [
            f"{number:03}  {reels[segment.media]:8} V     C        {' '.join(times)}",
            f"* FROM CLIP NAME:  {one_line(posixpath.basename(segment.media))}",
            f"* FROM CLIP: {one_line(segment.media)}",
        ]
        if comment := caption(segment):
            lines.append(f"* COMMENT: {comment}")
        recorded += length
    return "\n".join([*lines, ""])
