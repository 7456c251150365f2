"""Reading in a child process, so that a decoder's crash or hang costs one file and not the job."""

import atexit
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Pipe
from typing import Any

from shotindex.errors import ShotIndexError
from shotindex.media.outcomes import Draft, StorageError, UnreadableError, settled
from shotindex.media.records import ListedShot, Record
from shotindex.media.settings import IngestSettings

_START_S = 300.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Child:
    """A running `shotindex.media.decoder`, which reads one file at a time."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._waiting = False  # for storage, which may go on from one answer to the next
        with theirs:
            module = ["-P", "-m", "shotindex.media.decoder"]
            self.process = subprocess.Popen(
                [sys.executable, *module, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        try:
            self._receive(_START_S)
        except UnreadableError as error:
            self.stop()
            raise ShotIndexError(
                f"The decoder process did not start under {sys.executable}. Check that "
                "shotindex's dependencies are installed there; its error is on standard error."
            ) from error

    def read(self, request: tuple[Any, ...], deadline_s: float) -> Iterator[Record | Draft]:
        """The child is idle again once it has answered in full, and is stopped if it does not."""
        try:
            self.connection.send(request)
            while True:
                *records, last = self._receive(deadline_s)
                yield from records
                if last is not None:
                    break
        except BaseException:
            self.stop()
            raise
        _idle.append(self)
        if isinstance(last, UnreadableError):
            raise last
        yield last

    def stop(self) -> None:
        self.process.kill()
        self.connection.close()
        self.process.wait()

    def _receive(self, deadline_s: float) -> Any:
        """The next answer. Time that is spent waiting for storage is not held against the file."""
        left_s = deadline_s
        try:
            while True:
                since = time.monotonic()
                if not self.connection.poll(deadline_s if self._waiting else max(left_s, 0)):
                    break
                if not isinstance(message := self.connection.recv(), bool):
                    return message
                left_s -= 0 if self._waiting else time.monotonic() - since
                self._waiting = message
                if left_s < 0 and not self._waiting:
                    break
        except (EOFError, OSError):
            code = self.process.wait()
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise UnreadableError(f"The decoder crashed ({cause})") from None
        if self._waiting:
            raise StorageError(f"Its storage made no progress for {deadline_s:g} s")
        raise UnreadableError(f"The decoder made no progress for {deadline_s:g} s")


_idle: list[_Child] = []
os.register_at_fork(after_in_child=_idle.clear)


def isolated_read(
    media: str,
    settings: IngestSettings,
    shots: Sequence[ListedShot] | None = None,
    content: bytes | None = None,
) -> Iterator[Record]:
    """Like `reader.read_media`, within the settings' deadline and memory cap.

    The child is kept for the next file. No file makes this raise, but a child that cannot start
    at all is a ShotIndexError, since that is no fault of the file.
    """
    request = media, settings, shots, content
    yield from settled(_ready_child().read(request, settings.deadline_s))


@atexit.register
def stop_decoders() -> None:
    """End the children that are waiting for a file. The next read starts a new one."""
    while _idle:
        _idle.pop().stop()


def _ready_child() -> _Child:
    while True:
        try:
            child = _idle.pop()
        except IndexError:
            return _Child()
        if child.process.poll() is None:
            return child
        child.stop()
