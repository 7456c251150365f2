"""Judgments that the app has taken, and that no writer has moved to the log yet.

Each act of a person is one small file in the index, so that it needs neither Spark nor the lock.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pyarrow.fs import FileSelector, FileSystem, LocalFileSystem
from pydantic import BaseModel, ValidationError

from shotindex.media.locations import remote_path
from shotindex.messages import say
from shotindex.store.location import Location

INBOX = "inbox"
SOURCE = "app"
"""What the log has under `source` for these judgments."""
Box = tuple[float, float, float, float]


class Act(BaseModel, frozen=True):
    """One label, given or withdrawn. Null times mean the whole file."""

    media: str
    fingerprint: str
    concept: str
    present: bool | None
    """None withdraws the label."""
    start_s: float | None = None
    end_s: float | None = None
    boxes: tuple[Box, ...] = ()
    split: str | None = None
    author: str
    judged_at: datetime
    """No two acts have the same."""

    @property
    def name(self) -> str:
        return f"{self.judged_at:%Y%m%dT%H%M%S.%f}.json"


class Inbox:
    def __init__(self, location: Location) -> None:
        self._files, self._folder = filesystem_of(location, INBOX)

    def put(self, act: Act) -> None:
        """When this returns, the act will outlast a kill or a power cut."""
        content = act.model_dump_json().encode()
        if isinstance(self._files, LocalFileSystem):
            _write_durably(Path(self._folder, act.name), content)
            return
        with self._files.open_output_stream(f"{self._folder}/{act.name}") as stream:
            stream.write(content)

    def names(self) -> list[str]:
        """Oldest first."""
        found = self._files.get_file_info(FileSelector(self._folder, allow_not_found=True))
        return sorted(each.base_name for each in found if each.extension == "json")

    def read(self, names: Iterable[str]) -> list[Act]:
        """Without those that a writer has taken meanwhile."""
        acts = []
        for name in names:
            path = f"{self._folder}/{name}"
            try:
                with suppress(FileNotFoundError), self._files.open_input_stream(path) as stream:
                    acts.append(Act.model_validate_json(stream.read()))
            except ValidationError:
                self._files.move(path, f"{path}.damaged")
                say(f"{path} does not hold a judgment, so it was renamed to {name}.damaged.")
        return acts

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self._files.delete_file(f"{self._folder}/{name}")


def filesystem_of(location: Location, name: str) -> tuple[FileSystem, str]:
    """How to reach a folder of an index without Spark."""
    if location.folder:
        return LocalFileSystem(), str(location.folder / name)
    return remote_path(location.path(name))


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
