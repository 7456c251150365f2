"""Letting one step of a stream work on its own thread, ahead of the next step."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class _End:
    error: BaseException | None = None


@contextmanager
def ahead(items: Iterable[Item], most: int) -> Iterator[Iterator[Item]]:
    """The same items, and then any error, made up to `most` early. Leaving ends the thread."""
    made: queue.Queue[Item | _End] = queue.Queue(most)
    unwanted = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put(item)
                if unwanted.is_set():
                    return
            made.put(_End())
        except BaseException as error:
            made.put(_End(error))

    def take() -> Iterator[Item]:
        while not isinstance(item := made.get(), _End):
            yield item
        if item.error:
            raise item.error

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        yield take()
    finally:
        unwanted.set()
        while thread.is_alive():  # it may be waiting for room
            with suppress(queue.Empty):
                made.get_nowait()
            thread.join(0.01)
