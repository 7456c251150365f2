"""Opening an index so that nothing can change it."""

from typing import Any, NoReturn

from shotindex.access import Access
from shotindex.errors import ShotIndexError


class ReadOnlyError(ShotIndexError):
    """A verb has to write, as a first search or an upgrade does. It has changed nothing."""


class ReadOnlyAccess(Access):
    def writing(self, **_: Any) -> NoReturn:
        raise ReadOnlyError(f"This has to write to {self.location}, which was opened read-only.")

    def mending(self) -> NoReturn:
        self.writing()
