"""Reading a file again for large pictures of the keyframes that an index already has."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from shotindex.batches import Batches, in_batches
from shotindex.media.isolation import isolated_read
from shotindex.media.large import LARGE_SIDE, LargePicture, as_large, longest_side, with_large
from shotindex.media.records import ListedShot
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import fingerprint
from shotindex.store.schemas import BYTES, DOUBLE, FLAG, TABLES, TEXT

CHECKED = pa.schema({"file_id": TEXT, "too_small": FLAG})
ENLARGED = pa.schema({"file_id": TEXT, "time_s": DOUBLE, "image": BYTES, "problem": TEXT})
"""A row for each keyframe that was found again, and one for each file that has a problem."""


def check_sizes(batches: Batches) -> Batches:
    """From a keyframe's `file_id` and `image`, and its source's `width` and `height`."""

    def check(row: dict[str, Any]) -> dict[str, Any]:
        wanted = min(max(row["width"], row["height"]), LARGE_SIDE)
        return {"file_id": row["file_id"], "too_small": longest_side(row["image"]) < wanted}

    return in_batches((check(row) for each in batches for row in each.to_pylist()), CHECKED, 4096)


def copy_pictures(batches: Batches) -> Batches:
    """Rows of `large_keyframes`, from rows of `keyframes` that are large enough already."""
    rows = (row for batch in batches for row in batch.to_pylist())
    copies = (row | {"image": as_large(row["image"])} for row in rows)
    return in_batches(copies, TABLES["large_keyframes"].arrow, 32)


def read_again(files: Iterable[dict[str, Any]], settings: IngestSettings) -> Batches:
    """files: each with `file_id`, `media`, `fingerprint`, and the sorted `times` of keyframes."""
    rows = (row | {"file_id": file["file_id"]} for file in files for row in _rows(file, settings))
    return in_batches(rows, ENLARGED, 32)


def _rows(file: dict[str, Any], settings: IngestSettings) -> Iterator[dict[str, Any]]:
    try:
        unchanged = fingerprint(file["media"]) == file["fingerprint"]
    except OSError:
        yield {"problem": "cannot be opened"}
        return
    if not unchanged:
        yield {"problem": "changed since the last ingest"}
        return
    times, count = file["times"], 0
    for picture in _pictures_at(file["media"], times, settings):
        count += 1
        yield {"time_s": times[picture.shot], "image": picture.jpeg}
    if count < len(times):
        yield {"problem": "cannot be decoded as before"}


def _pictures_at(
    media: str, times: Sequence[float], settings: IngestSettings
) -> Iterator[LargePicture]:
    """A listed shot of no length is the one frame that is shown at its start."""
    instants = [ListedShot(time, time) for time in times]
    records = with_large(partial(isolated_read, media, shots=instants), settings)
    return (record for record in records if isinstance(record, LargePicture))
