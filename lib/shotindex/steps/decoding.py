"""What executors do during ingest: fingerprint files, and decode them into rows."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from shotindex.batches import Batches, in_batches
from shotindex.media.isolation import isolated_read
from shotindex.media.large import LargePicture, with_large
from shotindex.media.records import ListedShot, Outcome, Picture, Record
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import SpecialFileError, fingerprint
from shotindex.steps.moments import moment_rows
from shotindex.store.identity import OUTCOME, digest
from shotindex.store.schemas import FLAG, TABLES, TEXT

_MOST_CORES = 4  # beyond these, the one thread that finds shots cannot keep up
_THREADS_A_CORE = 4

PRINTS = pa.schema({"media": TEXT, "fingerprint": TEXT, "opened": FLAG, "reason": TEXT})
DECODED = pa.unify_schemas(
    [
        pa.schema({"table": TEXT}),
        pa.schema(map(TABLES["files"].arrow.field, OUTCOME)),
        *(TABLES[table].arrow for table in ("shots", "moments", "keyframes")),
    ]
)
"""A row for one of five tables. A keyframe has its shot's number, but not yet its id."""


@dataclass(frozen=True)
class Job:
    """A file to decode. `content` is the picture itself, where the source is a table.

    `cores` is its share of the cores, by its share of the bytes that are being read.
    """

    file_id: str
    content_id: str
    media: str
    shots: Sequence[ListedShot] | None = None
    content: bytes | None = None
    cores: float = 1.0


def fingerprints(paths: Iterable[str]) -> Batches:
    def row(media: str) -> dict[str, Any]:
        try:
            return {"media": media, "fingerprint": fingerprint(media), "opened": True}
        except SpecialFileError:  # a pipe or a device, which the reader will skip as not media
            return {"media": media, "fingerprint": digest(media, 20), "opened": True}
        except OSError as error:
            stand_in = f"unopened{digest(media)}"
            reason = f"It cannot be opened: {error.strerror or error}"
            return {"media": media, "fingerprint": stand_in, "opened": False, "reason": reason}

    return in_batches(map(row, paths), PRINTS, 4096)


def decode_files(jobs: Iterable[Job], settings: IngestSettings) -> Batches:
    def rows(job: Job) -> Iterator[dict[str, Any]]:
        read = partial(isolated_read, job.media, shots=job.shots, content=job.content)
        own = settings.model_copy(update={"threads": settings.threads or _threads(job)})
        return rows_of(job, with_large(read, own) if settings.large else read(own))

    return in_batches(chain.from_iterable(map(rows, jobs)), DECODED, 256)


def _threads(job: Job) -> int:
    """Several for each of its cores here, since a thread often waits for another's frame."""
    cores = min(round(job.cores), os.cpu_count() or 1, _MOST_CORES)
    return _THREADS_A_CORE * cores if cores > 1 else 1


def rows_of(job: Job, records: Iterable[Record | LargePicture]) -> Iterator[dict[str, Any]]:
    """Rows of `DECODED` for what a reader gives."""
    file = {"file_id": job.file_id, "content_id": job.content_id, "media": job.media}
    times_by_shot: dict[int, list[float]] = defaultdict(list)
    for record in records:
        row = file | vars(record)
        if isinstance(record, Picture):
            times_by_shot[record.shot].append(record.time_s)
            pictures = {"image": record.jpeg, "previous_image": record.previous_jpeg}
            yield row | pictures | {"table": "keyframes"}
        elif isinstance(record, LargePicture):
            yield row | {"image": record.jpeg, "table": "large_keyframes"}
        elif isinstance(record, Outcome):
            yield row | {"table": "files"}
        else:
            row["shot_id"] = record.shot_id or f"{job.file_id}_{record.shot}"
            yield row | {"table": "shots"}
            for moment in moment_rows(row, times_by_shot.pop(record.shot)):
                yield moment | {"table": "moments"}
