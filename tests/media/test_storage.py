"""A failure of storage is told from damage, whichever decoder meets it."""

import errno
import io
import sys
from multiprocessing import Pipe

import numpy as np
import pytest
from PIL import Image

from shotindex.media import isolation, storage
from shotindex.media.isolation import isolated_read, stop_decoders
from shotindex.media.outcomes import StorageError
from tests.media.clips import encode, read, scene


class Failing(io.BytesIO):
    """Fails once, on the first read that goes past some bytes."""

    def __init__(self, content, good_bytes, error):
        super().__init__(content)
        self.good_bytes, self.error = good_bytes, error

    def read(self, size=-1):
        if self.tell() + size <= self.good_bytes:
            return super().read(size)
        self.good_bytes = sys.maxsize
        if self.error:
            raise self.error
        return b""


def written(path):
    if path.suffix in (".mp4", ".mkv", ".ts"):
        return encode(path, scene(1, 40, 5))
    first, *rest = map(Image.fromarray, scene(1, 8, 5))
    first.save(path, **{"save_all": True, "append_images": rest} if path.suffix == ".gif" else {})
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "gif", "jpg", "png", "tif", "webp"])
def test_a_failed_read_is_temporary_and_a_file_cut_short_is_not(tmp_path, monkeypatch, suffix):
    path = written(tmp_path / f"a.{suffix}")
    content = path.read_bytes()
    assert not read(path)[2].temporary
    path.write_bytes(content[: len(content) // 2])
    assert not read(path)[2].temporary
    monkeypatch.setattr(storage, "_BUFFER_BYTES", 512)
    for error in (OSError(errno.EIO, "Input/output error"), RuntimeError("SlowDown"), None):
        for good_bytes in (0, len(content) // 2, len(content) - 100):
            file = Failing(content, good_bytes, error)
            monkeypatch.setattr(storage, "open_source", lambda _, file=file: file)
            *_, outcome = read(path)
            assert outcome.temporary
            assert outcome.status in ("partial", "failed")
            assert "storage failed" in outcome.reason


def test_a_file_that_has_gone_is_temporary_through_the_child_too(tmp_path):
    for name in ("gone.mp4", "gone.txt"):
        *_, outcome = read(tmp_path / name, reader=isolated_read)
        assert (outcome.status, outcome.temporary) == ("failed", True)


def test_storage_that_hangs_is_temporary(tmp_path, monkeypatch):
    (tmp_path / "stalled.py").write_text(
        "import time, fsspec\n"
        "class Stalled(fsspec.AbstractFileSystem):\n"
        "    def info(self, path, **_): time.sleep(60)\n"
    )
    (tmp_path / "stalled-1.dist-info").mkdir()
    (tmp_path / "stalled-1.dist-info/METADATA").write_text("Name: stalled\nVersion: 1\n")
    entry = "[fsspec.specs]\nstalled = stalled:Stalled\n"
    (tmp_path / "stalled-1.dist-info/entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)
    stop_decoders()
    *_, outcome = read("stalled://share/a.mp4", reader=isolated_read, deadline_s=1)
    assert (outcome.status, outcome.temporary) == ("failed", True)
    assert "storage made no progress" in outcome.reason


def test_a_hang_of_storage_is_known_though_earlier_frames_are_answered_meanwhile():
    child = isolation._Child()
    own, (child.connection, decoder) = child.connection, Pipe()
    for message in (True, [None]):
        decoder.send(message)
    with own, decoder, pytest.raises(StorageError):
        list(child.read((), 0.1))


def test_a_slice_is_a_file_of_its_own():
    content = np.random.default_rng(0).bytes(100)
    part = storage.sliced(io.BytesIO(content), 10, 60)
    assert part.read() == content[10:60]
    assert (part.seek(-5, io.SEEK_END), part.read(99)) == (45, content[55:60])
    assert (part.seek(500), part.read()) == (500, b"")
