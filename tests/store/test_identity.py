"""Planning the `files` table. None of this starts Spark."""

import numpy as np
import pandas as pd
import pytest

from shotindex.formats.patterns import named_media
from shotindex.stages.ingest import in_rounds
from shotindex.store.identity import changed, plan_files
from shotindex.store.schemas import TABLES

EMPTY = TABLES["files"].arrow.empty_table().to_pandas()


def ingest(known, disk, listed=None, lists=None):
    """disk: content by path. Returns the table as planned, and as it is once all is read."""
    rows = [(media, 1, disk[media]) for media in listed or disk]
    seen = changed(pd.DataFrame(rows, columns=["media", "bytes", "modified"]), known)
    seen = seen.assign(fingerprint=seen.modified, opened=True, in_table=False, reason=None)
    planned = plan_files(known, seen, lists or {}, disk.__contains__)
    return planned.set_index("media"), planned.assign(status="indexed")


@pytest.mark.parametrize("seed", range(10))
def test_ids_do_not_depend_on_the_order_of_runs(seed):
    rng = np.random.default_rng(seed)
    disk = {media: str(rng.integers(3)) for media in "abcdef"}
    known = EMPTY
    for some in np.array_split(rng.permutation(list(disk)), 3):
        _, known = ingest(known, disk, list(some))
    pd.testing.assert_frame_equal(known, ingest(EMPTY, disk)[1])
    assert known.file_id.is_unique


def test_moved_and_swapped_files_are_not_read_again():
    _, known = ingest(EMPTY, {"a": "1", "b": "2", "c": "3"})
    planned, _ = ingest(known, {"a": "2", "b": "1", "elsewhere": "3"})
    assert planned.file_id.to_dict() == {"a": "2", "b": "1", "elsewhere": "3"}
    assert set(planned.status) == {"indexed"}


def test_rounds_of_large_files_can_be_made_longer():
    files = pd.DataFrame({"bytes": [2**30] * 640})
    assert [{len(part) for part in in_rounds(files, 2, least)} for least in (1, 64)] == [{8}, {64}]


def test_remove_reads_globs_as_ingest_does():
    media = pd.Series(["/v/a.mp4", "/v/2019/b.mp4", "/v/2019/c.jpg"])
    globs = {"/v/*.mp4": [0], "/v/**.mp4": [0], "/v/**/*.mp4": [0, 1], "/v/20*": [1, 2]}
    for glob, wanted in globs.items():
        assert named_media([glob], media) == set(media[wanted])


def test_a_folder_that_is_listed_as_a_failure_is_removed_without_its_files():
    assert named_media(["/v/2019"], pd.Series(["/v/2019", "/v/2019/b.mp4"])) == {"/v/2019"}


def test_one_arrival_accounts_for_only_one_of_two_missing_copies():
    _, known = ingest(EMPTY, {"a": "1", "b": "1"})
    assert list(ingest(known, {"c": "1"})[0].index) == ["b", "c"]


def test_a_shot_list_stays_with_its_file_through_a_move_but_not_with_a_copy():
    _, known = ingest(EMPTY, {"m": "1"}, lists={"m": "list"})
    _, known = ingest(known, {"n": "1"})
    planned, _ = ingest(known, {"a": "1", "n": "1"})
    assert planned.file_id.to_dict() == {"a": "1", "n": "1.list"}
    assert planned.status.to_dict() == {"a": "pending", "n": "indexed"}
