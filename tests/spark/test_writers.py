"""Writers that are killed, or that meet."""

import threading
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from deltalake import write_deltalake

from shotindex import Index, InputError, ShotIndexError
from shotindex.runtime.session import explaining
from shotindex.store import compaction, lock
from shotindex.store.location import Location
from shotindex.store.tables import Tables
from tests.spark.support import Killed, rows, write_still

FAILURE = pd.DataFrame({"media": ["a"], "stage": "open", "reason": "none"})


@pytest.mark.slow
def test_an_ingest_killed_before_each_commit_in_turn_loses_and_doubles_nothing(
    spark, tmp_path, monkeypatch
):
    index, stills = Index(spark, tmp_path / "index"), tmp_path / "stills"
    write_still(stills / "a.jpg", 1), write_still(stills / "b.jpg", 2)
    for method, table in [
        ("append", "shots"),
        ("append", "moments"),
        ("append", "keyframes"),
        ("merge", "files"),
    ]:
        real = getattr(Tables, method)

        def dying(self, name, *more, real=real, table=table, **options):
            if name == table:
                raise Killed
            real(self, name, *more, **options)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(Tables, method, dying)
            index.ingest(stills)
    index.ingest(stills)
    assert list(rows(index, "files").status) == ["indexed"] * 2
    assert list(rows(index, "keyframes").shot_id) == list(rows(index, "shots").shot_id)
    assert len(rows(index, "shots")) == 2


@pytest.mark.slow
def test_a_threshold_killed_before_its_segments_is_finished_by_the_next_writer(
    index, monkeypatch, tmp_path
):
    def dying(*_):
        raise Killed

    def has_segment():
        return str(unjudged) in set(rows(index, "segments").media)

    unjudged = write_still(tmp_path / "empty.jpg", 1)
    index.ingest(unjudged)
    index.detect()
    index.threshold(probability=1)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("shotindex.stages.publish.rebuild_segments", dying)
        index.threshold(probability=0)
    assert not has_segment()
    index.use("attention")
    assert has_segment()


def test_a_new_index_takes_over_nothing_of_the_users(spark, tmp_path):
    still = write_still(tmp_path / "a.jpg", 1)
    write_still(tmp_path / "labels" / "cars" / "a.jpg", 1)
    with pytest.raises(InputError, match="named 'labels' that is not part of an index"):
        Index(spark, tmp_path).ingest(still)
    for name in ("files", "scores"):
        write_deltalake(tmp_path / name / name, pd.DataFrame({"theirs": [1]}))
        with pytest.raises(InputError, match=f"named '{name}' that is not part of an index"):
            Index(spark, tmp_path / name).ingest(still)


def test_readers_see_the_index_as_it_was_while_a_second_writer_is_refused(index, built, tmp_path):
    other = Index(index.spark, Path(index.location).as_uri())
    with index._access.writing() as tables:
        tables.delete("scores", "TRUE")
        tables.delete("labels", "TRUE")
        with pytest.raises(ShotIndexError, match="Another command is writing"):
            other.label(pd.DataFrame({"shot_id": ["a"], "concept": "b", "present": 1}))
        assert other.sql("FROM scores").count() == len(rows(built, "scores"))
        assert other.search(like=rows(built, "shots").shot_id[0], limit=2).count() == 2
        assert other.export(tmp_path / "scores.csv")
    assert other.sql("FROM scores").count() == 0


def test_a_table_with_a_log_is_never_replaced(spark, tmp_path, monkeypatch):
    location = Location.of(str(tmp_path))
    Tables(spark, location).append("failures", FAILURE)
    monkeypatch.setattr(Tables, "_can_load", lambda *_: False)
    with pytest.raises(ShotIndexError, match="has a Delta log that Spark did not open"):
        Tables(spark, location).append("failures", FAILURE)


def test_data_files_that_a_killed_first_write_left_are_no_obstacle(spark, tmp_path):
    tables = Tables(spark, Location.of(str(tmp_path)))
    tables.frame(FAILURE).write.parquet(str(tmp_path / "failures"))
    tables.append("failures", FAILURE)
    assert tables.read("failures").count() == 1
    assert not tables.is_foreign("failures")


def leased(spark, folder):
    """Tables as on an object store, where there are no file locks."""
    return Tables(spark, replace(Location.of(str(folder)), folder=None))


@pytest.mark.slow
def test_a_lease_keeps_out_a_second_writer_and_outlives_no_dead_one(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_S", 30.0)
    first, second = leased(spark, tmp_path), leased(spark, tmp_path)
    refused = pytest.raises(ShotIndexError, match="Another command")
    with lock.sole_writer(first), refused, lock.sole_writer(second):
        pass
    with lock.sole_writer(second):
        monkeypatch.setattr(second, "properties", lambda _: {"shotindex.writer": "usurper"})
        with pytest.raises(ShotIndexError, match="Another command"):
            second.append("failures", FAILURE)
    assert not second.exists("failures")


@pytest.mark.slow
def test_a_job_that_outlasts_its_writers_lease_does_not_commit(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_S", 1.0)
    monkeypatch.setattr(lock, "_beat", lambda *_: None)
    stalled, usurper = leased(spark, tmp_path / "index"), leased(spark, tmp_path / "index")
    started, go_on = tmp_path / "started", tmp_path / "go on"

    def stall(batches):
        started.touch()
        while not go_on.exists():
            time.sleep(0.1)
        yield from batches

    def take_over():
        while not started.exists():
            time.sleep(0.1)
        try:
            with lock.sole_writer(usurper):
                pass
        finally:
            go_on.touch()

    thread = threading.Thread(target=take_over)
    with pytest.raises(ShotIndexError, match="Another command"), lock.sole_writer(stalled):
        stalled.append("failures", FAILURE)
        thread.start()
        slow = stalled.frame(FAILURE).coalesce(1)
        stalled.append("failures", slow.mapInArrow(stall, slow.schema))
    thread.join()
    assert usurper.read("failures").count() == 1


def test_small_appends_do_not_pile_up(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "_MANY", 2)
    tables = Tables(spark, Location.of(str(tmp_path)))
    for _ in range(3):
        tables.append("failures", FAILURE)
    compaction.join_small_files(tables, {})
    assert tables.read("failures").count() == 3
    assert len(tables.read("failures").inputFiles()) == 1


def test_a_full_disk_is_explained():
    with pytest.raises(ShotIndexError, match="The disk is full"), explaining():
        Path("/dev/full").write_text("x")
