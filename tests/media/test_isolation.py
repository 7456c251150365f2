import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import shotindex
from shotindex.errors import ShotIndexError
from shotindex.media import isolation
from shotindex.media.isolation import isolated_read, stop_decoders
from shotindex.media.settings import IngestSettings
from tests.media.clips import checked, encode, read, scene


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    yield encode(tmp_path_factory.mktemp("clips") / "a.mp4", [*scene(1, 300), *scene(2, 300)])
    stop_decoders()


def child_id(clip):
    read(clip.with_name("missing"), reader=isolated_read)
    return isolation._idle[-1].process.pid


def test_one_child_gives_what_the_reader_gives_file_after_file(clip):
    first = child_id(clip)
    assert read(clip, reader=isolated_read) == read(clip)
    assert child_id(clip) == first


@pytest.mark.parametrize(
    ("trouble", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "no progress")]
)
def test_a_crash_or_hang_keeps_what_was_read_and_costs_one_file(clip, trouble, reason):
    child = child_id(clip)
    # With a keyframe per frame, the child fills the socket and cannot finish before the signal.
    records = isolated_read(str(clip), IngestSettings(every_s=0.01, quality=100, deadline_s=2))
    first = next(records)
    os.kill(child, trouble)
    *_, outcome = checked([first, *records])
    assert outcome.status == "partial"
    assert reason in outcome.reason
    assert read(clip, reader=isolated_read)[2].status == "indexed"


def test_an_abandoned_read_does_not_leak_into_the_next(clip):
    records = isolated_read(str(clip), IngestSettings())
    next(records)
    records.close()
    assert read(clip, reader=isolated_read) == read(clip)


def test_a_child_that_died_while_idle_is_replaced(clip):
    os.kill(child_id(clip), signal.SIGKILL)
    isolation._idle[-1].process.wait()
    assert read(clip, reader=isolated_read)[2].status == "indexed"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_the_memory_cap_costs_one_file(clip, tmp_path):
    Image.new("1", (15_000, 15_000)).save(tmp_path / "large.tif", compression="packbits")
    *_, outcome = read(tmp_path / "large.tif", reader=isolated_read, memory_mb=256)
    assert outcome.status == "failed"
    assert "memory_mb" in outcome.reason
    assert read(clip, reader=isolated_read)[2].status == "indexed"


def test_a_child_that_cannot_start_is_not_blamed_on_the_file(clip, monkeypatch):
    stop_decoders()
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(ShotIndexError, match="did not start"):
        read(clip, reader=isolated_read)


def test_the_child_runs_from_a_zip_and_dies_with_its_parent(clip, tmp_path):
    package = Path(shotindex.__file__).parent
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        for path in [*package.glob("*.py"), *package.glob("media/*.*")]:
            archive.write(path, path.relative_to(package.parent))
    script = (
        "import os, sys; sys.path.insert(0, sys.argv[1]);"
        "from shotindex.media import isolation as i; assert '.zip' in i.__file__;"
        "*_, outcome = i.isolated_read(sys.argv[2], i.IngestSettings());"
        "print(outcome.status, flush=True); os._exit(0)"
    )
    # The child holds the parent's standard error, so capturing it waits for both to end.
    command = [sys.executable, "-c", script, tmp_path / "code.zip", clip]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("indexed\n", "")
