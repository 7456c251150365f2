"""The child process of `isolation`: python -m shotindex.media.decoder SOCKET PARENT_ID.

Each answer is a list of records followed by None if there is more to come, or else by the
Outcome or the error that ended the file. An answer with no records shows that decoding advances.
Between answers, True and False say that a wait for storage begins and ends.
"""

import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

import cv2

from shotindex.media.outcomes import Draft, UnreadableError, explain
from shotindex.media.reader import drafted
from shotindex.media.records import ListedShot, Outcome, Record
from shotindex.media.settings import IngestSettings

_ANSWER_EVERY_S = 0.05


def serve(connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    cv2.setNumThreads(1)
    with suppress(EOFError, ConnectionError):
        connection.send(None)
        while True:
            _answer(connection, *connection.recv())


def _answer(
    connection: Connection,
    media: str,
    settings: IngestSettings,
    shots: Sequence[ListedShot] | None,
    content: bytes | None,
) -> None:
    records: list[Record | Draft] = []
    sent_at, turn = time.monotonic(), threading.Lock()  # decoding may have a thread of its own

    def progress(*new: Record | Draft) -> None:
        nonlocal sent_at
        with turn:
            records.extend(new)
            if time.monotonic() > sent_at + _ANSWER_EVERY_S:
                connection.send([*records, None])
                records.clear()
                sent_at = time.monotonic()

    def waiting(begins: bool) -> None:
        with turn:
            connection.send(begins)

    _cap_memory(settings.memory_mb << 20)
    try:
        for record in drafted(media, settings, shots, content, progress, waiting):
            if isinstance(record, Outcome):
                records.append(record)
            else:
                progress(record)
    except UnreadableError as error:
        connection.send([*records, type(error)(explain(error))])
    except Exception as error:
        connection.send([*records, UnreadableError(explain(error))])
    else:
        connection.send(records)


def _cap_memory(limit: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # a lower cap is in force already, or the system has no such cap
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
