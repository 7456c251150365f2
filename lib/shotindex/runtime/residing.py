"""The resident's own side: taking commands one at a time, and knowing when to leave."""

import os
import queue
import re
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple, NoReturn, TextIO

from shotindex.runtime import resident
from shotindex.runtime.resident import Message

_LOOK_EVERY_S = 3.0
_FAILED = 1
_MEMORY, _LEAST_FREE_KB = Path("/proc/meminfo"), 2**20


class _Command(NamedTuple):
    connection: socket.socket
    request: Message
    streams: list[int]


class Resident:
    """setting, inode: of the command that started it, and of the socket that is its input."""

    def __init__(self, setting: str, inode: int, end_spark: Callable[[], None]) -> None:
        self._setting, self._inode, self._end_spark = setting, inode, end_spark
        self._address, self._installation = resident.address(), resident.installation()
        self._door = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._commands: queue.Queue[_Command] = queue.Queue()
        self._turn = threading.Lock()
        threading.Thread(target=self._answer_door, daemon=True).start()

    def serve(
        self, run: Callable[[Sequence[str]], int | None], is_well: Callable[[], bool]
    ) -> NoReturn:
        """`run` gives a command's exit code, or None if the command must run by itself."""
        while (command := self._next(is_well)) and self._carry_out(command, run) != _FAILED:
            pass  # after a failure, Spark may be in any state
        self.leave()

    def leave(self) -> NoReturn:
        try:
            if self._address and self._has_the_door():
                self._address.unlink(missing_ok=True)
            self._end_spark()
        finally:
            os._exit(0)

    def _next(self, is_well: Callable[[], bool]) -> _Command | None:
        until = time.monotonic() + 60 * resident.idle_minutes()
        while True:
            with suppress(queue.Empty):
                command = self._commands.get(timeout=_LOOK_EVERY_S)
                return command if is_well() else None
            is_wanted = time.monotonic() < until and self._has_the_door() and not _is_in_the_way()
            if not (is_wanted and is_well() and resident.installation() == self._installation):
                return None

    def _has_the_door(self) -> bool:
        try:
            return self._address is not None and self._address.stat().st_ino == self._inode
        except OSError:
            return False

    def _answer_door(self) -> None:
        while True:
            connection, _ = self._door.accept()
            threading.Thread(target=self._receive, args=(connection,), daemon=True).start()

    def _receive(self, connection: socket.socket) -> None:
        with connection:
            _, streams, _, _ = socket.recv_fds(connection, 1, 2)
            incoming = resident.messages(connection)
            request = next(incoming, {})
            is_stale = "run" in request and request["setting"] != self._setting
            if "run" in request and not is_stale and self._turn.acquire(blocking=False):
                self._commands.put(_Command(connection, request, streams))
                next(incoming, None)  # until the other side hangs up
                if request.get("code", "running") == "running":
                    self.leave()  # it was interrupted, and so must its work be
                return
            for stream in streams:
                os.close(stream)
            resident.send(connection, {"stale" if is_stale else "pid": os.getpid()})
            if "stop" in request:
                self.leave()

    def _carry_out(
        self, command: _Command, run: Callable[[Sequence[str]], int | None]
    ) -> int | None:
        resident.send(command.connection, {"started": True})
        code: int | None = _FAILED
        with suppress(OSError), _as_the_caller(command):  # it may have closed its end of a pipe
            try:
                code = run(command.request["run"])
            except Exception:
                traceback.print_exc()
        command.request["code"] = code
        self._turn.release()
        resident.send(command.connection, {"code": code})
        return code


def _is_in_the_way() -> bool:
    """Whether the machine is short of memory. Only Linux says."""
    free = re.search(r"MemAvailable: +(\d+)", _MEMORY.read_text()) if _MEMORY.exists() else None
    return free is not None and int(free[1]) < _LEAST_FREE_KB


@contextmanager
def _as_the_caller(command: _Command) -> Iterator[None]:
    """With its variables, its permissions for new files, and its output, which is then let go."""
    with ExitStack() as undo:
        undo.callback(_set_environment, dict(os.environ))
        _set_environment(command.request["environ"] | resident.lasting_variables())
        undo.callback(os.umask, os.umask(command.request["umask"]))
        for number, stream in enumerate(command.streams, 1):
            undo.callback(os.close, before := os.dup(number))
            undo.callback(os.dup2, before, number)
            os.dup2(stream, number)
            os.close(stream)
        # These are new, so that nothing that one caller did not read can reach the next.
        undo.enter_context(redirect_stdout(undo.enter_context(_like(sys.stdout))))
        undo.enter_context(redirect_stderr(undo.enter_context(_like(sys.stderr))))
        yield


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _like(stream: TextIO) -> TextIO:
    buffering = 1 if stream.line_buffering else -1
    return open(stream.fileno(), "w", buffering, stream.encoding, stream.errors, closefd=False)
