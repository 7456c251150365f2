"""The resident: a process that keeps a local Spark running for its owner's reading commands.

A command sends its arguments and its two output streams through a socket in a private folder.
Whenever the resident cannot take it, the command runs by itself. This module is the command's
side, and imports nothing slow.
"""

import hashlib
import json
import os
import socket
import stat
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

from shotindex.errors import InputError, ShotIndexError

IDLE = "SHOTINDEX_IDLE_MINUTES"
_OTHER_SPARKS = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "SHOTINDEX_SPARK_CONF")
_OWN_FILES = ("/dev/", "/proc/")  # which mean something else in another process
# Variables that Python, Java or a library reads only once.
_READ_ONCE = (
    *("SHOTINDEX_", "SPARK_", "PYSPARK_", "HADOOP_", "JAVA_", "_JAVA_", "PYTHON", "LD_", "XDG_"),
    *("AWS_", "AZURE_", "GOOGLE_", "HF_", "CUDA_", "LANG", "LC_", "TZ", "HOME", "TMPDIR"),
)
_READ_EACH_TIME = ("SHOTINDEX_INDEX", "SHOTINDEX_AUTHOR")
_LONGEST_ADDRESS = 100
_DECLINED = {"code": None}

Message = dict[str, Any]


def idle_minutes() -> float:
    """How long a resident waits for the next command. At 0 there is none."""
    try:
        return max(0.0, float(os.environ.get(IDLE) or 10))
    except ValueError:
        raise InputError(f"{IDLE} is {os.environ[IDLE]!r}. Write a number, such as 10.") from None


def hand_over(
    arguments: Sequence[str],
    index: str,
    start: Sequence[str],
    write: Callable[[], None] | None = None,
) -> int | None:
    """Have the resident run a command. Returns its exit code, or None if it has not run it.

    start: Python's arguments for starting one. write: does here what the resident may not, if it
    says that the command has to write. It is then asked again, and so is ready for the next.
    """
    is_local = Path(index, "files").expanduser().is_dir()
    has_other_spark = "pyspark" in sys.modules or any(map(os.environ.get, _OTHER_SPARKS))
    names_own_file = any(place in each for each in arguments for place in _OWN_FILES)
    if not (idle_minutes() and is_local and address()) or has_other_spark or names_own_file:
        return None
    umask = os.umask(0)
    os.umask(umask)
    request = {"run": arguments, "setting": setting(), "environ": dict(os.environ), "umask": umask}
    answer = _answer(request, start)
    if answer == _DECLINED and write:
        write()
        answer = _answer(request, start)
    return answer.get("code")


def process_id() -> int | None:
    """The resident's, if there is one."""
    with _asking({}) as replies:
        return next(replies, {}).get("pid")


def stop() -> int | None:
    """End the resident and its Spark, and wait for that. Returns its process id."""
    with _asking({"stop": True}) as replies:
        return next((reply["pid"] for reply in list(replies)), None)


def address() -> Path | None:
    """The socket, if there is a folder for it that nobody else can enter."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp", f"shotindex-{os.getuid()}")
    try:
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    is_private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()
    is_private &= not found.st_mode & 0o077
    path = folder / "resident"
    return path if is_private and len(bytes(path)) <= _LONGEST_ADDRESS else None


def setting() -> str:
    """A hash of all that a process cannot change once Spark runs. Its folder is among that."""
    folders = [
        (str(path), path.stat().st_dev, path.stat().st_ino) for path in (Path.cwd(), Path("/"))
    ]
    facts = [installation(), lasting_variables(), folders, os.getgid(), sorted(os.getgroups())]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def lasting_variables() -> dict[str, str]:
    names = [name for name in os.environ if name.startswith(_READ_ONCE)]
    return {name: os.environ[name] for name in names if name not in _READ_EACH_TIME}


def installation() -> list[Any]:
    """It changes when shotindex, or any package beside it, is upgraded."""
    ours = [Path(str(resources.files(package))) for package in ("shotindex", "shotindex.conf")]
    files = [
        path for folder in ours for path in folder.rglob("*") if "__pycache__" not in path.parts
    ]
    times = [each.stat().st_ctime_ns for each in files if each.is_file()]
    packages = sorted(path.name for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info"))
    return [sys.executable, str(ours[0]), len(times), max(times, default=0), packages]


def send(connection: socket.socket, message: Message) -> None:
    with suppress(OSError):  # the other side notices by itself that it is alone
        connection.sendall(f"{json.dumps(message)}\n".encode())


def messages(connection: socket.socket) -> Iterator[Message]:
    with suppress(OSError), connection.makefile("rb") as lines:
        yield from (json.loads(line) for line in lines if line.endswith(b"\n"))


@contextmanager
def _asking(request: Message) -> Iterator[Iterator[Message]]:
    """The replies. There are none if there is no resident."""
    with socket.socket(socket.AF_UNIX) as connection:
        with suppress(OSError):
            connection.connect(str(address() or ""))
            socket.send_fds(connection, [b"\0"], [1, 2] if "run" in request else [])
        send(connection, request)
        yield messages(connection)


def _answer(request: Message, start: Sequence[str]) -> Message:
    """It has a `code` if a resident took the command."""
    with _asking(request) as replies:
        if (reply := next(replies, {})) and "stale" not in reply:
            return _outcome(reply, replies)
    _start(start, request)
    with _asking(request) as replies:
        return _outcome(next(replies, {}), replies)


def _outcome(first: Message, replies: Iterator[Message]) -> Message:
    if "started" not in first:
        return {}
    if (last := next(replies, None)) is None:
        raise ShotIndexError("Spark was stopped before this command ended. Run it again.")
    return last


def _start(arguments: Sequence[str], request: Message) -> None:
    """The socket is made here, so that it can be asked at once. An older resident then leaves."""
    path = address()
    assert path
    with (
        suppress(OSError),
        socket.socket(socket.AF_UNIX) as door,
    ):  # the command then runs by itself
        path.unlink(missing_ok=True)
        door.bind(str(path))
        door.listen()
        subprocess.Popen(
            [sys.executable, "-P", *arguments, request["setting"], str(path.stat().st_ino)],
            stdin=door.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=request["environ"],
            start_new_session=True,
        )
