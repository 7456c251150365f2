"""Moments as the API gives them."""

from typing import Any
from urllib.parse import quote

from shotindex.app.footage import Footage
from shotindex.arrays import Array, Ints

Hit = dict[str, Any]


def media_path(file_id: str) -> str:
    return f"/media/{quote(file_id, safe='')}"


def about_file(footage: Footage, file: int) -> dict[str, Any]:
    media, file_id = footage.by_media[file], footage.by_id[file]
    return {"file": file_id, "media": media, "name": media.removeprefix(footage.root)}


def picture_path(footage: Footage, file: int, time_s: float) -> str:
    return f"{media_path(footage.by_id[file])}/picture?t={time_s}"


def hits(footage: Footage, keyframes: Ints, **columns: Array) -> list[Hit]:
    """The moment of each keyframe, with a value of each column."""
    values = {name: column.tolist() for name, column in columns.items()}
    return [
        _hit(footage, keyframe) | {name: own[at] for name, own in values.items()}
        for at, keyframe in enumerate(keyframes)
    ]


def middle_keyframes(footage: Footage, moments: Ints) -> Ints:
    return (footage.first_keyframes[moments] + footage.first_keyframes[moments + 1]) // 2


def _hit(footage: Footage, keyframe: int) -> Hit:
    moment = footage.moment_of[keyframe]
    file, time_s = int(footage.file_of[moment]), float(footage.times[keyframe])
    start_s, end_s = float(footage.starts[moment]), float(footage.ends[moment])
    times = footage.times[footage.first_keyframes[moment] : footage.first_keyframes[moment + 1]]
    return {
        **about_file(footage, file),
        **{"start_s": start_s, "end_s": end_s, "time_s": time_s, "times": times.tolist()},
        "picture": picture_path(footage, file, time_s),
        "clip": f"{media_path(footage.by_id[file])}/clip?start={start_s}&end={end_s}",
    }
