"""Reading the small files that people hand in, from a path or a URI."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings
from pyarrow import ArrowException, fs

from shotindex.errors import InputError

MAX_BYTES = 500_000_000


def is_folder(source: str | Path) -> bool:
    with _opened(source) as (system, path):
        return system.get_file_info(path).type == fs.FileType.Directory


def list_folder(folder: str | Path) -> list[str]:
    """The files at any depth, sorted, as paths from the folder. Hidden ones are left out."""
    with _opened(folder) as (system, path):
        found = system.get_file_info(fs.FileSelector(path, recursive=True))
    names = (posixpath.relpath(each.path, path) for each in found if each.is_file)
    return sorted(name for name in names if "/." not in f"/{name}")


def read_bytes(source: str | Path) -> bytes:
    with _opened(source) as (system, path):
        found = system.get_file_info(path)
        if found.type == fs.FileType.NotFound:
            raise InputError(f"{source}: there is no such file. Check the path.")
        if (found.size or 0) > MAX_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        with system.open_input_stream(path, compression=None) as stream:
            return stream.read()


def read_text(source: str | Path) -> str:
    """A file's text, with every kind of line end as \\n."""
    fix = "Save it as UTF-8 text (in a spreadsheet, as 'CSV UTF-8')."
    try:
        text, _ = webencodings.decode(read_bytes(source), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8. {fix}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, line {line}: there is a NUL character. {fix}")
    return text


@contextmanager
def _opened(source: str | Path) -> Iterator[tuple[fs.FileSystem, str]]:
    try:
        if "://" in str(source):
            yield fs.FileSystem.from_uri(str(source))
        else:
            yield fs.LocalFileSystem(), os.fspath(Path(source).expanduser().absolute())
    except (OSError, ArrowException) as error:
        raise InputError(f"{source} cannot be read: {error}") from None
