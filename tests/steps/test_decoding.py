import pytest

from shotindex.media.records import Outcome
from shotindex.media.settings import IngestSettings
from shotindex.steps import decoding


@pytest.mark.parametrize(
    ("cores", "given", "threads"),
    [(0.1, None, 1), (1.4, None, 1), (2, None, 8), (90, None, 12), (2, 1, 1)],
)
def test_a_file_gets_threads_for_its_share_of_this_machine(monkeypatch, cores, given, threads):
    def read(media, settings, **_):
        yield Outcome("failed", f"{settings.threads} threads")

    monkeypatch.setattr(decoding, "isolated_read", read)
    monkeypatch.setattr(decoding.os, "cpu_count", lambda: 3)
    job = decoding.Job("id", "id", "a.mp4", cores=cores)
    (rows,) = decoding.decode_files([job], IngestSettings(threads=given))
    assert rows["reason"].to_pylist() == [f"{threads} threads"]
