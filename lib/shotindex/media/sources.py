"""Finding and opening input files, on a local disk or behind a URI.

A file is known by its absolute path or its URI. After `scheme://`, a URI is taken literally, so
`%`, `#` and spaces are part of the name. The exception is `file://`, which is percent-encoded:
it is how a local name that is not valid UTF-8 is written.
"""

import glob
import hashlib
import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast
from urllib.parse import unquote_to_bytes

from shotindex.errors import InputError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://([^/]*)(.*)", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")
_ARROW_SCHEMES = {"s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss"}
_REMOTE_READ_BYTES = 4 << 20


@dataclass(frozen=True, order=True)
class Source:
    """An input file. `modified` is text that changes when the file does."""

    media: str
    bytes: int
    modified: str


class SpecialFileError(OSError):
    """A pipe, socket or device, which might never finish being read."""


def find_sources(patterns: Sequence[str], skip: Sequence[str] = ()) -> list[Source]:
    """Every file that some paths, folders, globs or URIs name, sorted, less the `skip` folders.

    A broken link, a pipe or a folder that cannot be listed is a source too, so that it is
    accounted for when it fails to open. A pattern that names nothing is an InputError.
    """
    left_out = tuple(_media(folder).rstrip("/") + "/" for folder in skip)
    found: dict[str, Source] = {}
    for pattern in patterns:
        try:
            sources = list(_find(pattern, left_out)) if pattern else []
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"{pattern} cannot be listed: {error}") from error
        if not sources:
            raise InputError(f"There are no files at {pattern!r}. Check the path or the glob.")
        found |= {source.media: source for source in sources}
    return sorted(found.values())


def exists(media: str) -> bool:
    """Whether the file can be reached now."""
    try:
        if path := _local(media):
            return path.exists()
        filesystem, inside = _remote(media)
        return bool(filesystem.get_file_info(inside).is_file)
    except (OSError, ValueError, ImportError):
        return False


def open_source(media: str) -> BinaryIO:
    """A seekable binary file. Raises OSError if there is none to read."""
    if path := _local(media):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise OSError("It is a folder whose contents could not be listed")
        if not stat.S_ISREG(mode):
            raise SpecialFileError("It is a pipe, a socket or a device")
        return path.open("rb")
    filesystem, inside = _remote(media)
    return io.BufferedReader(filesystem.open_input_file(inside), _REMOTE_READ_BYTES)


def fingerprint(media: str) -> str:
    """20 hex digits of the SHA-256 of the whole content. Raises OSError as `open_source` does."""
    with open_source(media) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()[:20]


def _local(media: str) -> Path | None:
    """The absolute path, with links left as they are; None for another filesystem."""
    if uri := _URI.fullmatch(media):
        if uri[1] != "file":
            return None
        media = os.fsdecode(unquote_to_bytes(uri[3]))
    return Path(os.path.normpath(Path(media).absolute()))


def _media(location: str) -> str:
    if not (path := _local(location)):
        return location
    return path.as_uri() if re.search("[\ud800-\udfff]", str(path)) else str(path)


def _find(pattern: str, left_out: tuple[str, ...]) -> Iterator[Source]:
    if not (path := _local(pattern)):
        yield from (each for each in _find_remote(pattern) if not each.media.startswith(left_out))
        return
    # The part that exists is literal, whatever brackets it has.
    base = next(each for each in (path, *path.parents) if os.path.lexists(each))
    parts = path.relative_to(base).parts
    depth = parts.index("**") if "**" in parts else len(parts)  # glob's own ** follows link loops
    shallow, deep = "/".join(parts[:depth]), "/".join(parts[depth:])
    skipped = {os.path.realpath(folder) for each in left_out if (folder := _local(each))}
    for match in glob.glob(shallow, root_dir=base) if shallow else [""]:  # noqa: PTH207
        for file in _walk(base / match, skipped):
            if not deep or _matches(deep, str(file.relative_to(base / match))):
                yield _describe(file)


def _walk(root: Path, skipped: set[str]) -> Iterator[Path]:
    """Files below `root`. A link to a folder is followed unless it leads back into the walk."""
    trees = [Path(os.path.realpath(root))]
    if any(trees[0].is_relative_to(folder) for folder in skipped):
        return
    waiting = [root]
    while waiting:
        path = waiting.pop()
        try:
            entries = sorted(path.iterdir(), reverse=True)
        except OSError:  # not a folder, or not one that can be listed
            yield path
            continue
        real = path.resolve()
        if path != root and path.is_symlink():
            if any(real.is_relative_to(tree) or tree.is_relative_to(real) for tree in trees):
                continue
            trees.append(real)
        if str(real) not in skipped:
            waiting += entries


def _describe(path: Path) -> Source:
    try:
        status = path.stat()
    except OSError:
        return Source(_media(str(path)), 0, "unreadable")
    size = status.st_size if stat.S_ISREG(status.st_mode) else 0
    # Copying tools put the modification time back; nothing can put the change time back.
    return Source(_media(str(path)), size, f"{status.st_mtime_ns}:{status.st_ctime_ns}")


def _matches(pattern: str, name: str) -> bool:
    """Whether a glob matches a relative path or one of the folders above it."""
    ancestry = accumulate(name.split("/"), lambda above, part: f"{above}/{part}")
    return any(map(_compiled(pattern).match, ancestry))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    from fsspec.utils import glob_translate

    return re.compile(glob_translate(pattern))


def _find_remote(pattern: str) -> Iterator[Source]:
    from pyarrow.fs import FileSelector, FileType

    base, wanted = pattern.rstrip("/"), ""
    filesystem, inside = _remote(base)
    while (info := filesystem.get_file_info(inside)).type == FileType.NotFound:
        if not _WILDCARD.search(inside):
            return
        base, name = base.rsplit("/", 1)
        inside, wanted = inside.rpartition("/")[0], f"{name}/{wanted}".rstrip("/")
    if info.is_file and not wanted:
        yield Source(base, info.size, str(info.mtime_ns))
        return
    for file in filesystem.get_file_info(FileSelector(inside, recursive=True)):
        name = file.path.removeprefix(inside).lstrip("/")
        if file.is_file and (not wanted or _matches(wanted, name)):
            yield Source(f"{base}/{name}", file.size, str(file.mtime_ns))


def _remote(media: str) -> tuple["FileSystem", str]:
    """The filesystem of a URI, and the path within it."""
    scheme, host, path = cast(re.Match[str], _URI.fullmatch(media)).groups()
    filesystem, root = _filesystem(scheme, host)
    return filesystem, root.rstrip("/") + path


@cache
def _filesystem(scheme: str, host: str) -> tuple["FileSystem", str]:
    import fsspec
    from pyarrow import fs

    if scheme in _ARROW_SCHEMES:
        return cast(tuple["FileSystem", str], fs.FileSystem.from_uri(f"{scheme}://{host}/"))
    filesystem, root = fsspec.url_to_fs(f"{scheme}://{host}/")
    return fs.PyFileSystem(fs.FSSpecHandler(filesystem)), root
