"""The resident, with a stand-in for Spark's work. tests/spark/test_resident.py has the real one."""

import os
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from shotindex.runtime import resident

PROGRAM = """
import os, sys, time
from shotindex.runtime import resident, residing

def run(arguments):
    print(os.getpid(), os.environ.get("WORD"), flush=True)
    print("said", file=sys.stderr)
    if arguments == ["wait"]:
        time.sleep(60)
    if arguments == ["prepare"]:
        return 0 if os.path.exists("written") else None
    return {"write": None, "mistake": 2, "fail": 1}.get(arguments[0], 0)

if len(sys.argv) == 3:
    residing._LOOK_EVERY_S, residing._MEMORY = 0.05, residing.Path("meminfo")
    resident.installation = lambda: sorted(os.listdir("packages"))
    residing.Resident(sys.argv[1], int(sys.argv[2]), lambda: None).serve(run, lambda: True)

def write():
    os.environ["PYSPARK_PYTHON"] = "as starting Spark leaves it"
    os.mkdir("written")
    if os.environ.get("WORD") == "long":
        resident.stop()

write = write if sys.argv[1] == "prepare" else None
print("code", resident.hand_over(sys.argv[1:], "index", [__file__], write))
"""


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    for folder in ("index/files", "packages"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(resident.IDLE, "1")
    for name in ("PYSPARK_GATEWAY_PORT", "SHOTINDEX_SPARK_CONF"):
        monkeypatch.delenv(name, raising=False)
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a socket's path has little room
        monkeypatch.setenv("XDG_RUNTIME_DIR", short)
        yield
        resident.stop()


def start(word, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "program.py", word], env=os.environ | variables, **pipes
    )


def ask(word, **variables):
    """What it printed. This would hang if the resident kept the pipes."""
    return start(word, **variables).communicate(timeout=60)[0].split()


def ends(process_id):
    for _ in range(600):
        state = subprocess.run(["ps", "-o", "stat=", "-p", process_id], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        time.sleep(0.05)
    return False


def test_one_resident_answers_each_command_in_its_callers_place_until_it_is_stopped():
    process, *rest = ask("read", WORD="one")
    assert rest == ["one", "code", "0"]
    assert start("mistake").communicate() == (f"{process} None\ncode 2\n", "said\n")
    assert ask("write") == [process, "None", "code", "None"]
    assert stat.S_IMODE(resident.address().parent.stat().st_mode) == 0o700
    assert resident.process_id() == resident.stop() == int(process)
    assert resident.process_id() is resident.stop() is None
    assert ends(process)


@pytest.mark.parametrize("word", ["short", "long"])
def test_a_command_writes_for_itself_and_then_a_resident_answers_it_and_the_next(word):
    declining, _, answering, _, *rest = ask("prepare", WORD=word)
    assert rest == ["code", "0"]
    assert (answering == declining) == (word == "short")
    assert ask("prepare") == [answering, "None", "code", "0"]


def test_a_busy_resident_holds_up_nobody_and_ends_with_an_interrupted_command():
    with start("wait") as waiting:
        process = waiting.stdout.readline().split()[0]
        assert ask("read") == ["code", "None"]
        waiting.kill()
    assert ends(process)


@pytest.mark.slow
@pytest.mark.parametrize("reason", ["idle", "upgrade", "memory", "other setting", "failure"])
def test_a_resident_leaves_by_itself(reason):
    variables = {resident.IDLE: "0.01"} if reason == "idle" else {}
    process = ask("fail" if reason == "failure" else "read", **variables)[0]
    if reason == "upgrade":
        Path("packages/new").touch()
    elif reason == "memory":
        Path("meminfo").write_text("MemTotal: 8000000 kB\nMemAvailable:   900000 kB")
    elif reason == "other setting":
        assert ask("read", AWS_PROFILE="other")[0] not in (process, "code")
    assert ends(process)


@pytest.mark.slow
def test_there_is_none_where_it_is_unwanted_or_others_could_reach_it():
    assert ask("read", **{resident.IDLE: "0"}) == ["code", "None"]
    assert ask("read", SPARK_REMOTE="sc://localhost") == ["code", "None"]
    assert ask("--output=/dev/stdout") == ["code", "None"]
    resident.address().parent.chmod(0o750)
    assert ask("read") == ["code", "None"]


def test_a_changed_source_file_is_a_new_installation(tmp_path, monkeypatch):
    monkeypatch.setattr(resident.resources, "files", lambda _: tmp_path)
    before = resident.setting()
    assert resident.setting() == before
    (tmp_path / "new.py").touch()
    assert resident.setting() != before
