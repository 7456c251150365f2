"""What a path or a URI refers to.

A file is known by its absolute path or its URI. After `scheme://`, a URI is taken literally, so
`%`, `#` and spaces are part of the name. The exception is `file://`, which is percent-encoded:
it is how a local name that is not valid UTF-8 is written.
"""

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast
from urllib.parse import unquote_to_bytes

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://([^/]*)(.*)", re.DOTALL)
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_ARROW_SCHEMES = {"s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss"}


def local_path(location: str) -> Path | None:
    """The absolute path, with links left as they are; None for another filesystem."""
    if uri := _URI.fullmatch(location):
        if uri[1] != "file":
            return None
        location = os.fsdecode(unquote_to_bytes(uri[3]))
    return Path(os.path.abspath(location))  # noqa: PTH100 - `resolve` would follow links


def local_media(path: str) -> str:
    """The name under which the file at an absolute path is known."""
    return Path(path).as_uri() if _NOT_UTF8.search(path) else path


def remote_path(uri: str) -> tuple["FileSystem", str]:
    """The filesystem of a URI, and the path within it."""
    scheme, host, path = cast(re.Match[str], _URI.fullmatch(uri)).groups()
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
