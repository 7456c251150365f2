"""One writer at a time. Delta orders the commits to one table, but a stage spans several."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from shotindex.errors import BusyError, InputError
from shotindex.messages import say
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables

LEASE_S = 60.0
_KEY = "shotindex.writer"


@contextmanager
def sole_writer(tables: Tables) -> Iterator[None]:
    """Raises BusyError if another command is writing to the index."""
    folder = tables.location.folder
    with _locked(folder) if folder and tables.location.has_file_locks else _leased(tables):
        tables.scratch.is_writer = True
        yield


def brief_turn(folder: Path) -> BaseFileLock:
    """While the app holds this to log its judgments, a command waits for it instead of failing."""
    return FileLock(folder / "lease" / ".brief", timeout=600, is_singleton=True)


def is_being_written(folder: Path) -> bool:
    with suppress(BusyError, Timeout), brief_turn(folder).acquire(blocking=False), _locked(folder):
        return False
    return True


def _busy(location: object) -> BusyError:
    return BusyError(f"Another command is writing to {location}. Try again when it has ended.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The operating system lets go of this lock however its holder ends."""
    try:
        (folder / "lease").mkdir(parents=True, exist_ok=True)
        with brief_turn(folder):
            held = FileLock(folder / "lease" / ".lock", blocking=False).acquire()
    except Timeout:
        raise _busy(folder) from None
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder} cannot hold an index: {error.strerror}.") from error
    with held:
        yield


@contextmanager
def _leased(tables: Tables) -> Iterator[None]:
    """A table property names the writer and counts its heartbeats; a killed writer's count stops.

    Only elapsed time matters, so clocks need not agree. S3 lets two first claims both succeed,
    so a claim is read back after a pause, and again before every commit.
    """
    silent = _wait_for_vacancy(tables)
    _claim(tables)
    if silent:
        _fence(tables, silent)
    done = threading.Event()
    heart = threading.Thread(target=_beat, args=(tables, done), daemon=True)
    heart.start()
    tables.before_commit = lambda: _check(tables)
    try:
        yield
    except Exception as error:
        if _is_conflict(error):
            raise _busy(tables.location) from error
        raise
    finally:
        tables.before_commit = lambda: None
        done.set()
        heart.join()
        with suppress(Exception):  # a lease that cannot be given back runs out
            _check(tables)
            tables.set_properties("lease", {_KEY: ""})


def _wait_for_vacancy(tables: Tables) -> str:
    """The last writer's token if it has fallen silent, or nothing if it gave the lease back."""
    if not (first := _holder(tables)):
        return ""
    say(f"Waiting up to {LEASE_S:.0f} s to see whether the last writer is still at work.")
    deadline = time.monotonic() + LEASE_S
    while (now := _holder(tables)) == first and time.monotonic() < deadline:
        time.sleep(LEASE_S / 30)
    if now not in (first, ""):
        raise _busy(tables.location)
    return now.partition(":")[0]


def _claim(tables: Tables) -> None:
    try:
        tables.set_properties("lease", {_KEY: tables.scratch.token})
    except Exception as error:
        if _is_conflict(error):
            raise _busy(tables.location) from error
        raise
    time.sleep(LEASE_S / 30)
    _check(tables)


def _fence(tables: Tables, silent: str) -> None:
    """Make every job of the last writer fail, in case it is only stalled.

    It checked its lease before a job that may run for hours. Delta refuses a commit if the table's
    properties have changed since the job began, so changing them all shuts that writer out.
    """
    for table in TABLES:
        if table != "lease":
            tables.set_properties(table, {_KEY: tables.scratch.token})
        tables.set_properties("lease", {_KEY: f"{tables.scratch.token}:{time.time()}"})
    tables.scratch.drop_rows(silent)


def _beat(tables: Tables, done: threading.Event) -> None:
    while not done.wait(LEASE_S / 6):
        with suppress(Exception):  # if the lease is lost, the next commit says so
            _check(tables)
            tables.set_properties("lease", {_KEY: f"{tables.scratch.token}:{time.time()}"})


def _holder(tables: Tables) -> str:
    return tables.properties("lease").get(_KEY, "")


def _check(tables: Tables) -> None:
    if not _holder(tables).startswith(tables.scratch.token):
        raise _busy(tables.location)


def _is_conflict(error: Exception) -> bool:
    """Delta's conflicts reach Python as several classes, and all speak of a concurrent update."""
    return "concurrent update" in str(error) or "DELTA_CONCURRENT" in str(error)
