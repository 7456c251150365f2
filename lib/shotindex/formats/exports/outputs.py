"""Naming and writing the files of an export."""

import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import pyarrow as pa

from shotindex.errors import InputError, ShotIndexError
from shotindex.media.cuts import Cut

MAX_STEM_BYTES = 180
OPTIONAL = ("concept", "probability", "judged", "duration_s", "bytes", "video_offset_s")


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """A path to write to, whose file replaces `target` once all of it is written."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    is_device = target.exists() and not target.is_file()  # such as /dev/stdout or a pipe
    draft = target if is_device else target.resolve().with_name(f".{secrets.token_hex(8)}.part")
    try:
        if not is_device:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Choose another path.") from None
    try:
        yield draft
        if not is_device:
            draft.replace(target.resolve())
    except OSError as error:
        raise ShotIndexError(f"Writing {target} failed: {error}") from error
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[TextIO]:
    """A UTF-8 stream whose text replaces the file `target` once all of it is written."""
    with drafted(target) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def write_files(files: Iterable[tuple[Path, str]]) -> list[Path]:
    written = []
    for path, text in files:
        with replacing(path) as stream:
            stream.write(text)
        written.append(path)
    return written


class FileNames:
    """Hands out paths in a folder that differ even where case is ignored: a, a-2, a-3."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._last_number: dict[str, int] = {}

    def take(self, wanted: str) -> Path:
        stem = name = safe_stem(wanted)
        while name.casefold() in self._last_number:
            self._last_number[stem.casefold()] += 1
            name = f"{stem}-{self._last_number[stem.casefold()]}"
        self._last_number[name.casefold()] = 1
        return self._folder / f"{name}{self._suffix}"


def safe_stem(text: str) -> str:
    """Text as a file name that Linux, macOS and Windows all accept, and that is not hidden."""
    stem = re.sub(r'[<>:"/\\|?*]|^\.', "_", unicodedata.normalize("NFC", one_line(text)))
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "_"


def one_line(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def caption(segment: Any) -> str:
    """Such as `bus (93%)`, or `bus (judged)` where a person has said so. It may be empty."""
    concept = one_line(segment.concept or "")
    if segment.judged:
        return f"{concept} (judged)".strip()
    return (
        concept if segment.probability is None else f"{concept} ({segment.probability:.0%})".strip()
    )


def list_title(segment: Any) -> str:
    return segment.concept or "selection"


def cut_of(segment: Any) -> Cut:
    return Cut(segment.media, segment.start_s, segment.end_s, segment.duration_s, segment.bytes)


def each_record(chunks: Iterable[pa.Table]) -> Iterator[Any]:
    """Rows with their columns as attributes. Nulls are None, as are OPTIONAL ones left out."""
    for chunk in chunks:
        for row in chunk.to_pylist():
            yield SimpleNamespace(**dict.fromkeys(OPTIONAL) | row)


def each_row(chunks: Iterable[pa.Table]) -> Iterator[Any]:
    """Named tuples, across all the chunks."""
    for chunk in chunks:
        yield from chunk.to_pandas().itertuples(index=False)
