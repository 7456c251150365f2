"""Work that needs Spark. It runs in a process of its own, one job at a time."""

import json
import math
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from shotindex.app.cache import Cache
from shotindex.messages import say

STEP = "Step: "
"""How a job begins a line that names its next step."""
_SHOWN = 20
_RETRY_S = 120


@dataclass(eq=False)
class Job:
    kind: str
    """One of the functions of `app.tasks`."""
    given: dict[str, Any]
    state: str = "queued"
    """Then running, and at last done or failed."""
    log: Path | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    ended_at: float = math.inf

    @property
    def is_recent(self) -> bool:
        """Whether it is too soon to try the same again."""
        return time.monotonic() < self.ended_at + _RETRY_S

    def summary(self) -> dict[str, Any]:
        """With the `step` that it is at, the last thing that it `said`, and perhaps a `share`."""
        text = self.log.read_text(errors="replace") if self.log and self.log.exists() else ""
        lines = [line for line in text.splitlines() if line.strip()]
        steps = [line.removeprefix(STEP) for line in lines if line.startswith(STEP)]
        said = lines[-1] if lines and not lines[-1].startswith(STEP) else ""
        share = re.match(r"\w+: (\d+)%", said)
        return {
            "kind": self.kind,
            "concept": self.given.get("concept"),
            "state": self.state,
            "step": steps[-1] if steps else "Starting",
            "said": said,
            "share": share and int(share[1]) / 100,
        }


class Jobs:
    def __init__(self, location: str, cache: Cache, after_each: Callable[[], None]) -> None:
        self._location, self._cache, self._after_each = location, cache, after_each
        self._queue: SimpleQueue[Job] = SimpleQueue()
        self._lock = threading.Lock()
        self.recent: list[Job] = []
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def idle(self) -> bool:
        return all(job.ended.is_set() for job in self.recent)

    def last(self, kind: str) -> Job | None:
        return next((job for job in reversed(self.recent) if job.kind == kind), None)

    def start(self, kind: str, **given: Any) -> Job:
        """Unless the same is queued already."""
        with self._lock:
            for job in self.recent:
                if (job.kind, job.given, job.state) == (kind, given, "queued"):
                    return job
            job = Job(kind, given)
            self.recent = [*self.recent[-_SHOWN:], job]
            self._queue.put(job)
            return job

    def start_once(self, kind: str) -> Job:
        """A job of that kind that is under way, or has just ended, is left at that."""
        last = self.last(kind)
        return last if last and last.is_recent else self.start(kind)

    def _work(self) -> None:
        while job := self._queue.get():
            job.state, succeeded = "running", False
            try:
                succeeded = self._run(job)
                self._after_each()
            except OSError as error:
                say(f"The job {job.kind!r} could not start: {error}")
            job.state, job.ended_at = "done" if succeeded else "failed", time.monotonic()
            job.ended.set()

    def _run(self, job: Job) -> bool:
        """It writes to a file, and so can finish even if the server is killed."""
        job.log = self._cache.recent("jobs", 2 * _SHOWN) / f"{time.time_ns()}-{job.kind}.log"
        command = [sys.executable, "-m", "shotindex.app.tasks", job.kind]
        given = json.dumps({"location": self._location, **job.given})
        with job.log.open("wb") as log:
            ended = subprocess.run(
                [*command, given], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return ended.returncode == 0
