import pytest

from shotindex.messages import keeping_reminders, remind, say
from shotindex.store.last_run import LastRun, recall, remember

RUN = LastRun("asked", {"map": 0.5, "depth": None}, ["One file failed."])


@pytest.fixture
def folder(tmp_path):
    for name in ("lease/.lock", "scores/_delta_log/0.json", "scores/concept=a/part-0.parquet"):
        write(tmp_path / name)
    remember(tmp_path, RUN)
    return tmp_path


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("{")


def test_only_the_same_request_is_recalled(folder):
    write(folder / "shotindex_scratch/reader-1.arrow")
    assert recall(folder, "asked") == RUN
    assert recall(folder, "another") is None


@pytest.mark.parametrize(
    "name",
    [
        "scores/_delta_log/1.json",
        "scores/concept=a/part-0.parquet",
        "labels/_delta_log/0.json",
        "inbox/20270101T000000.0.json",
        "lease/.began",
        "lease/.last-run",
    ],
)
def test_a_commit_damage_an_answer_or_a_writer_ends_the_memo(folder, name):
    write(folder / name)
    assert recall(folder, "asked") is None


def test_a_lost_data_file_ends_the_memo(folder):
    (folder / "scores/concept=a/part-0.parquet").unlink()
    assert recall(folder, "asked") is None


def test_only_reminders_are_kept_and_only_meanwhile(capsys):
    remind("before")
    with keeping_reminders() as kept:
        say("news")
        remind("lasting")
    remind("after")
    assert kept == ["lasting"]
    assert capsys.readouterr().err.split() == ["before", "news", "lasting", "after"]
