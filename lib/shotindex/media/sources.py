"""Finding and opening input files, on a local disk or behind a URI."""

import glob
import hashlib
import io
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from typing import Any, BinaryIO, cast

from shotindex.errors import InputError
from shotindex.media.clutter import is_clutter
from shotindex.media.locations import local_media, local_path, remote_path, usual_spelling
from shotindex.messages import counted, say

_WILDCARD = re.compile(r"[*?[]")
_REMOTE_READ_BYTES = 4 << 20


@dataclass(frozen=True, order=True)
class Source:
    """An input file. `modified` is text that changes when the file does."""

    media: str
    bytes: int
    modified: str


class SpecialFileError(OSError):
    """A pipe, socket or device, which might never finish being read."""


def find_sources(
    patterns: Sequence[str], skip: Sequence[str] = (), exclude: Sequence[str] = ()
) -> list[Source]:
    """Every file that some paths, folders, globs or URIs name, sorted, less the `skip` folders.

    Clutter, and what the globs in `exclude` match, are left out and counted, unless named outright.
    A broken link, a pipe or a folder that cannot be listed is a source too, so that it is
    accounted for when it fails to open. A pattern that gives nothing is reported and passed over;
    if none gives anything, that is an InputError.
    """
    left_out = tuple(
        f"{os.path.realpath(path) if (path := local_path(each)) else usual_spelling(each)}/"
        for each in skip
    )
    found: dict[str, Source] = {}
    passed_over: dict[str, str] = {}  # by media, why
    problems = []
    for pattern in patterns:
        try:
            listed = list(_find(pattern, left_out)) if pattern else []
        except Exception as error:  # remote filesystems raise all kinds
            problems.append(f"{pattern} cannot be listed: {str(error).rstrip('.')}.")
            continue
        wanted = {}
        for source, below in listed:
            if why := _why_unwanted(source.media, below, exclude):
                passed_over[source.media] = why
            else:
                wanted[source.media] = source
        if listed and not wanted:
            problems.append(f"There are no files at {pattern!r} but those that were left out.")
        elif not wanted:
            problems.append(f"There are no files at {pattern!r}. Check the path or the glob.")
        found |= wanted
    _count_aloud({media: why for media, why in passed_over.items() if media not in found})
    if problems and not found:
        raise InputError(" ".join(problems))
    for problem in problems:
        say(f"{problem} Going on with the other sources.")
    return [found[media] for media in sorted(found)]


def exists(media: str) -> bool:
    """Whether the file can be reached now."""
    try:
        if path := local_path(media):
            return path.exists()
        filesystem, inside = remote_path(media)
        return bool(filesystem.get_file_info(inside).is_file)
    except (OSError, ValueError, ImportError):
        return False


def open_source(media: str) -> BinaryIO:
    """A seekable binary file. Raises OSError if there is none to read."""
    if path := local_path(media):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise OSError("It is a folder whose contents could not be listed")
        if not stat.S_ISREG(mode):
            raise SpecialFileError("It is a pipe, a socket or a device")
        return path.open("rb")
    filesystem, inside = remote_path(media)
    try:
        return io.BufferedReader(filesystem.open_input_file(inside), _REMOTE_READ_BYTES)
    except ValueError as error:  # an object store may hold a name that is no path, such as a//b
        raise OSError(f"{error}. Rename it") from error


def fingerprint(media: str) -> str:
    """20 hex digits of the SHA-256 of the whole content. Raises OSError as `open_source` does."""
    with open_source(media) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()[:20]


def _why_unwanted(media: str, below: str, exclude: Sequence[str]) -> str | None:
    if not below:
        return None
    if any(_excludes(each, media, below) for each in exclude):
        return "as excluded"
    return "as thumbnails, recycled files or side files" if is_clutter(below) else None


def _excludes(pattern: str, media: str, below: str) -> bool:
    """A glob may match a file or a folder: by the last parts of its path, or by all of it."""
    if not (pattern := pattern.rstrip("/")):
        return False
    globs = [pattern, glob.escape(pattern)]  # a name may have brackets of its own
    if any(glob_matches(f"**/{each}", below) for each in globs):
        return True
    if "/" not in pattern:
        return False
    whole, media = usual_spelling(str(local_path(pattern) or pattern)), usual_spelling(media)
    return f"{media}/".startswith(f"{whole}/") or glob_matches(whole, media)


def _count_aloud(passed_over: Mapping[str, str]) -> None:
    for why, count in sorted(Counter(passed_over.values()).items()):
        example = min(media for media in passed_over if passed_over[media] == why)
        say(f"Left out {counted(count, 'file')} {why}, such as {example}.")


def _find(pattern: str, left_out: tuple[str, ...]) -> Iterator[tuple[Source, str]]:
    """Each file with its path below what the pattern names outright, which may be the file."""
    if not (path := local_path(pattern)):
        for source, below in _find_remote(pattern):
            if not usual_spelling(source.media).startswith(left_out):
                yield source, below
        return
    # The part that exists is literal, whatever brackets it has.
    base = next(each for each in chain([path], path.parents) if os.path.lexists(each))
    parts = path.parts[len(base.parts) :]
    depth = parts.index("**") if "**" in parts else len(parts)  # glob's own ** follows link loops
    shallow, deep = "/".join(parts[:depth]), "/".join(parts[depth:])
    for match in glob.glob(shallow, root_dir=base) if shallow else [""]:  # noqa: PTH207
        root = str(base / match)
        for file in _walk(root, left_out):
            if not deep or glob_matches(deep, file.removeprefix(root).lstrip("/")):
                yield _describe(file), file.removeprefix(str(base)).lstrip("/")


def _walk(root: str, left_out: tuple[str, ...]) -> Iterator[str]:
    """Files below `root`. A link to a folder is followed unless it leads up or back in."""
    trees: list[str] = []  # where `root` and the links really lead, each with a final slash
    waiting = [root]
    while waiting:
        path = waiting.pop()
        real = os.path.realpath(path).rstrip("/") + "/"
        if real.startswith(left_out):
            continue
        if real in trees:
            continue
        if path == root or os.path.islink(path):  # noqa: PTH114
            here = os.path.realpath(os.path.dirname(path)) + "/"  # noqa: PTH120
            leads_up = any(each.startswith(real) for each in (here, *trees[:1]))
            if trees and (leads_up or real.startswith(tuple(trees))):
                continue
            trees.append(real)
        try:
            entries = list(os.scandir(path))
        except OSError:  # not a folder, or not one that can be listed
            yield path
            continue
        folders = {entry.path for entry in entries if _is_folder(entry)}
        yield from (entry.path for entry in entries if entry.path not in folders)
        waiting += sorted(folders, reverse=True)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # such as a link to itself
        return False


def _describe(path: str) -> Source:
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return Source(local_media(path), 0, "unreadable")
    size = status.st_size if stat.S_ISREG(status.st_mode) else 0
    # Copying tools put the modification time back; nothing can put the change time back.
    return Source(local_media(path), size, f"{status.st_mtime_ns}:{status.st_ctime_ns}")


def glob_matches(pattern: str, name: str) -> bool:
    """Whether a glob matches a path or one of the folders above it."""
    ancestry = accumulate(name.split("/"), lambda above, part: f"{above}/{part}")
    return any(map(_compiled(pattern).match, ancestry))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    from fsspec.utils import glob_translate

    parts = (part if part == "**" else re.sub(r"\*+", "*", part) for part in pattern.split("/"))
    return re.compile(glob_translate("/".join(parts)))  # which refuses **.mp4


def _stamp(filesystem: Any, path: str) -> object:
    """When a file of an fsspec filesystem changed, or else a hash of all that is known of it."""
    try:
        return filesystem.modified(path)
    except NotImplementedError:
        return filesystem.ukey(path)


def _find_remote(pattern: str) -> Iterator[tuple[Source, str]]:
    from pyarrow.fs import FileInfo, FileSelector, FileType, PyFileSystem

    base, wanted = pattern.rstrip("/"), ""
    filesystem, inside = remote_path(base)
    if by_fsspec := isinstance(filesystem, PyFileSystem):
        filesystem.handler.fs.invalidate_cache()  # or it would repeat its first listing for ever

    def describe(media: str, file: FileInfo) -> Source:
        """Arrow finds no time in the details of many fsspec filesystems."""
        untimed = by_fsspec and file.mtime_ns is None
        modified = _stamp(filesystem.handler.fs, file.path) if untimed else file.mtime_ns
        return Source(media, file.size, str(modified))

    while (info := filesystem.get_file_info(inside)).type == FileType.NotFound:
        if not _WILDCARD.search(inside):
            return
        base, name = base.rsplit("/", 1)
        inside, wanted = inside.rpartition("/")[0], f"{name}/{wanted}".rstrip("/")
    if info.is_file and not wanted:
        yield describe(base, info), ""
        return
    for file in filesystem.get_file_info(FileSelector(inside, recursive=True)):
        name = file.path.removeprefix(inside).lstrip("/")
        if file.is_file and (not wanted or glob_matches(wanted, name)):
            yield describe(f"{base}/{name}", file), name
