"""Keeping the library up to date with the index, and the log with the inbox."""

import threading
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from shotindex.app.cache import Cache
from shotindex.app.delta import Snapshot
from shotindex.app.desk import Desk
from shotindex.app.jobs import Jobs
from shotindex.app.labels import Published
from shotindex.app.library import Library
from shotindex.app.view import View
from shotindex.app.warming import warm_up
from shotindex.errors import ShotIndexError
from shotindex.messages import say
from shotindex.store.inbox import Inbox
from shotindex.store.location import Location
from shotindex.store.lock import is_being_written
from shotindex.store.schemas import FORMAT, FORMAT_KEY, needs_upgrade

_LOOK_EVERY_S = 2
_QUIET, _LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=10)  # before acts are logged


class Keeper:
    def __init__(self, location: Location, cache: Cache) -> None:
        self.location, self.cache, self.desk = location, cache, Desk(Inbox(location))
        self.jobs = Jobs(location.name, cache, self.refresh)
        self.problem: str | None = None
        self.copying: dict[str, Any] | None = None
        self.latest: View | None = None
        self._tried = threading.Event()
        self._refreshing = threading.Lock()

    def view(self) -> View:
        """Waits for the first."""
        self._tried.wait()
        if self.latest is None and (upgrade := self.jobs.last("upgrade")):
            upgrade.ended.wait()
        if self.latest is None:
            raise ShotIndexError(self.problem)
        return self.latest

    def watch(self) -> None:
        """Never returns."""
        warmed = None
        while True:
            self.refresh()
            time.sleep(_LOOK_EVERY_S)  # which also lets the first page go before the warming
            try:
                self._log_if_due()
                if self.latest is not warmed:
                    warm_up(warmed := self.view())
            except Exception as error:  # this thread must go on
                say(_explained(error))

    def refresh(self) -> None:
        """If the index cannot be read just now, the last state goes on being served."""
        with self._refreshing:
            try:
                self._refresh()
                problem = None
            except Exception as error:  # storage and delta-rs raise all kinds
                problem = _explained(error)
            if problem and problem != self.problem:
                say(problem)
            self.problem, self.copying = problem, None
            self._tried.set()

    def _refresh(self) -> None:
        known, listed = self.desk.waiting, self.desk.inbox.names()
        snapshot = Snapshot.settled(self.location)
        if self.latest is None or snapshot != self.latest.library.snapshot:
            self._check_format(snapshot)
            with self.cache.changing():
                library = Library.of(snapshot, self.cache, self._show)
            view = View(library, Published(snapshot, library.footage), self.desk)
            self.desk.follow((), listed)
            self.latest = view
        self.desk.follow(known, listed)

    def _check_format(self, snapshot: Snapshot) -> None:
        if "files" not in snapshot.versions:
            return
        properties = snapshot.properties("files")
        if int(properties.get(FORMAT_KEY, FORMAT + 1)) > FORMAT:
            raise ShotIndexError(
                f"This shotindex cannot read the tables at {self.location}. Check --index, or "
                "upgrade shotindex."
            )
        if needs_upgrade(properties):
            job = self.jobs.start_once("upgrade")
            news = job.summary()["said"] if job.state == "failed" else "It is being upgraded."
            raise ShotIndexError(f"An earlier shotindex wrote this index. {news}")

    def _log_if_due(self) -> None:
        """Only where a command can wait its turn. Elsewhere the next writer does it."""
        acts, last, folder = self.desk.waiting, self.jobs.last("log"), self.location.folder
        if not (acts and folder and self.location.has_file_locks and self.jobs.idle):
            return
        now = datetime.now(UTC)
        is_due = now - acts[-1].judged_at > _QUIET or now - acts[0].judged_at > _LONGEST_WAIT
        has_just_failed = last and last.state == "failed" and last.is_recent
        if is_due and not has_just_failed and not is_being_written(folder):
            self.jobs.start("log")

    def _show(self, what: str, share: float) -> None:
        self.copying = {"what": what, "share": share}


def _explained(error: Exception) -> str:
    if isinstance(error, ShotIndexError):
        return str(error)
    return f"The index cannot be read ({error}). `shotindex check` looks for damage."
