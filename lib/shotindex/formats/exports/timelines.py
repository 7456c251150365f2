"""OpenTimelineIO timelines, which play the ranges one after another, with their sound."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import opentimelineio as otio
import pyarrow as pa
from opentimelineio.opentime import RationalTime, TimeRange

from shotindex.formats.exports.edit_lists import Clock
from shotindex.formats.exports.outputs import (
    FileNames,
    caption,
    cut_of,
    each_record,
    list_title,
    write_files,
)
from shotindex.formats.exports.reels import reel_names
from shotindex.media.headers import Header, read_headers
from shotindex.media.locations import local_path


def export_otio(chunks: Iterable[pa.Table], target: Path, handles_s: float) -> list[Path]:
    """Fill the folder `target` with a timeline for each concept, or write one if it is a .otio."""
    one_file = target.suffix.lower() == ".otio"
    lists = defaultdict(list)
    for row in each_record(chunks):
        lists[target.stem if one_file else list_title(row)].append(row)
    videos = [row.media for rows in lists.values() for row in rows if row.duration_s != 0]
    headers = defaultdict(lambda: Header(has_sound=False), read_headers(videos))
    names = FileNames(target.parent, target.suffix) if one_file else FileNames(target, ".otio")
    return write_files(
        (names.take(title), _timeline(title, rows, headers, handles_s).to_json_string())
        for title, rows in lists.items()
    )


def _timeline(title: str, rows: list[Any], headers: Mapping[str, Header], handles_s: float) -> Any:
    reels = reel_names({row.media: headers[row.media].reel for row in rows})
    picture = otio.schema.Track("V1", kind=otio.schema.TrackKind.Video)
    sound = otio.schema.Track("A1", kind=otio.schema.TrackKind.Audio)
    for row in rows:
        clip = _clip(row, reels[row.media], handles_s)
        picture.append(clip)
        has_sound = headers[row.media].has_sound
        sound.append(clip.clone() if has_sound else otio.schema.Gap(duration=clip.duration()))
        clip.markers.append(_marker(row))
    usual_rate = Counter(map(_rate, rows)).most_common(1)[0][0]
    tracks = [picture, sound] if sound.find_clips() else [picture]
    return otio.schema.Timeline(title, tracks, global_start_time=RationalTime(0, usual_rate))


def _clip(row: Any, reel: str, handles_s: float) -> Any:
    name, path = posixpath.basename(row.media), local_path(row.media)
    source = otio.schema.ExternalReference(path.as_uri() if path else row.media)
    source.name = name
    if row.duration_s:
        source.available_range = _frames(row, 0, row.duration_s)
    cut = cut_of(row).with_handles(handles_s)
    metadata = {"cmx_3600": {"reel": reel}}
    return otio.schema.Clip(name, source, _frames(row, cut.start_s, cut.stop_s), metadata)


def _marker(row: Any) -> Any:
    """It shows what was found, between the handles."""
    found = cut_of(row).with_handles(0)
    return otio.schema.Marker(caption(row) or "found", _frames(row, found.start_s, found.stop_s))


def _frames(row: Any, start_s: float, end_s: float) -> TimeRange:
    """Seconds of a source as its frames, counted from its start timecode."""
    clock, rate = Clock.of(row.frame_rate, row.start_timecode), _rate(row)
    origin = round(clock.frames(row.start_timecode, row.frame_rate) * rate / clock.rate)
    first, end = round(start_s * rate), round(end_s * rate)
    return TimeRange(RationalTime(origin + first, rate), RationalTime(max(1, end - first), rate))


def _rate(row: Any) -> float:
    """The source's own, with a standard one written exactly."""
    standard = Clock.of(row.frame_rate, row.start_timecode).rate
    is_odd = row.frame_rate and abs(row.frame_rate / standard - 1) > 0.0005
    return float(row.frame_rate if is_odd else standard)
