"""Giving every file exactly one Outcome, and every Picture its Shot, however reading ends."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shotindex.media.records import Outcome, Picture, Record, Shot


class UnreadableError(Exception):
    """Reading cannot go on. The message is the reason that the user is given."""


class NotMediaError(UnreadableError):
    """No decoder finds a picture in the file."""


@dataclass(frozen=True)
class Draft:
    """A shot as far as it has been read. One comes before each of its Pictures."""

    shot: Shot
    frame_rate: float | None


def settled(records: Iterable[Record | Draft]) -> Iterator[Record]:
    """Pass on the records. If they break off, finish the drafted shots and say what happened."""
    drafts: dict[int, Draft] = {}
    unfinished: dict[int, Shot] = {}
    last: Draft | None = None
    try:
        for record in records:
            if isinstance(record, Draft):
                drafts[record.shot.shot] = record
                continue
            if isinstance(record, Picture) and (draft := drafts.pop(record.shot, None)):
                last, unfinished[record.shot] = draft, draft.shot
            elif isinstance(record, Shot):
                unfinished.pop(record.shot, None)
            yield record
    except Exception as error:  # decoders raise all kinds, and none may end the job
        yield from unfinished.values()
        if last:
            reason = f"{explain(error)}; the first {last.shot.end_s:.1f} s were kept"
            yield Outcome("partial", reason, last.shot.end_s, last.frame_rate)
        else:
            yield Outcome("failed", explain(error))


def explain(error: Exception) -> str:
    """An error in words, without the path that it may repeat."""
    if isinstance(error, MemoryError):
        return "Decoding needs more memory than the setting memory_mb allows"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.encode(errors="replace").decode()
