"""The app's folder on a local disk. All that is in it can be made again from the tables."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.feather
from filelock import FileLock

from shotindex.store.identity import digest

Result = TypeVar("Result")
_LAYOUT = "layout-1"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / _LAYOUT
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._kept: dict[str, tuple[str, Any]] = {}

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Two servers of one index share the folder, and take turns."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.folder / ".lock"):
            yield

    def kept(self, name: str, inputs: Any, make: Callable[[], Result]) -> Result:
        """The last thing of that name, in memory, if it was made from the same inputs."""
        key = digest(inputs)
        if self._kept.get(name, (None,))[0] != key:
            self._kept[name] = key, make()
        return self._kept[name][1]

    def table(self, name: str, inputs: Any, make: Callable[[], pa.Table]) -> pa.Table:
        """Likewise, but mapped from a file, so that it outlasts the server."""
        path = self.folder / "tables" / f"{name}.{digest(inputs)}.arrow"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            for stale in path.parent.glob(f"{name}.*.arrow"):
                stale.unlink(missing_ok=True)
            draft = path.with_suffix(f".{threading.get_native_id()}")
            with pa.OSFile(str(draft), "wb") as file:
                rows = make().combine_chunks()
                pyarrow.feather.write_feather(rows, file, "uncompressed", chunksize=2**31 - 1)
            flush_to_disk(draft)
            draft.replace(path)
        return pyarrow.feather.read_table(path, memory_map=True)

    def recent(self, name: str, most: int) -> Path:
        """A folder to add a file to, of which only the newest are kept."""
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another thread is at the same work
            for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-most]:
                old.unlink()
        return folder

    def keep_shelves(self, names: set[str]) -> None:
        """Delete the others."""
        for shelf in (self.folder / "shelves").glob("*"):
            if shelf.name not in names:
                shutil.rmtree(shelf)


def flush_to_disk(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
