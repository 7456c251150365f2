"""The `fine` preset through the whole job, on an index that was ingested before it was chosen."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from shotindex import Index
from shotindex.boxes import BOX
from shotindex.media.frame import Frame
from shotindex.media.synthetic import write_video
from tests.spark.support import rows, versions
from tests.steps.badges import WIDTH, scene, small_fine, write_badges

pytestmark = pytest.mark.slow


def assert_instances_agree(index):
    found, scores = rows(index, "instances"), rows(index, "moment_scores")
    best = found[found.instance == 0].merge(scores, on=["concept", "moment_id", "media", *BOX])
    assert len(best) == found.groupby(["concept", "moment_id"]).ngroups > 0
    assert found.instance.max() > 0


@pytest.fixture(scope="module")
def fine(spark, tmp_path_factory):
    """One picture, `away`, is out of reach when the preset is first trained."""
    folder = tmp_path_factory.mktemp("fine")
    labels, boxes = write_badges(folder / "media")
    cv2.imwrite(str(folder / "media" / "small.png"), scene(90, 0)[0][::2, ::2])
    frames = [np.roll(scene(91, 2)[0][..., ::-1], at, axis=1) for at in range(25)]
    write_video(folder / "media" / "clip.mp4", frames, 10)
    index = Index(spark, folder / "index")
    index.ingest(folder / "media")
    index.label(labels.merge(boxes[:6], how="left"))
    before, away = versions(index, "shots", "keyframes", "labels"), Path(labels.media[51])
    away.rename(folder / "away.png")
    index.train("fine", settings=small_fine(folder))
    index.detect()
    assert versions(index, *before) == before
    return index, folder, away


def test_sources_are_read_again_once_and_a_missing_one_when_it_is_back(fine, capsys):
    index, folder, away = fine
    assert len(rows(index, "large_keyframes")) == len(rows(index, "keyframes")) - 1
    assert len(rows(index, "scores")) == len(rows(index, "shots"))
    assert_instances_agree(index)
    index.detect()
    assert str(away) in capsys.readouterr().err

    rough = rows(index, "scores").set_index("media").score
    (folder / "away.png").rename(away)
    cv2.imwrite(str(folder / "new.png"), scene(92, 2)[0])
    index.ingest(folder / "new.png")
    (folder / "new.png").unlink()
    index.detect()
    large, scores = rows(index, "large_keyframes"), rows(index, "scores").set_index("media").score
    assert len(large) == len(rows(index, "keyframes"))
    assert {Frame(each).rgb.shape[1] for each in large.image} == {WIDTH // 2, WIDTH}
    assert list(rough.index[rough != scores[rough.index]]) == [str(away)]
    assert (rows(index, "instances").media == str(folder / "new.png")).sum() == 2


def test_instances_follow_renaming_removing_repair_and_vacuum(fine):
    index, folder, _ = fine
    index.rename("badge", "emblem")
    index.remove([str(folder / "media" / "clip.mp4")])
    found = rows(index, "instances")
    assert set(found.concept) == {"emblem"}
    assert not found.media.str.endswith("clip.mp4").any()
    assert len(rows(index, "large_keyframes")) <= len(rows(index, "keyframes"))

    index.vacuum(keep_days=0)
    for table in ("instances", "large_keyframes"):
        max(Path(index.location, table).rglob("part-*.parquet")).unlink()
    index.check(repair=True)
    assert rows(index, "instances").equals(found)
    assert_instances_agree(index)


def test_a_new_concept_opens_no_source(fine, capsys):
    index, folder, _ = fine
    index.remove([str(folder / "new.png")])  # its source is gone, and a repair may have needed it
    index.detect()
    labels = rows(index, "labels", "media", "present", "split").drop_duplicates()
    shutil.rmtree(folder / "media")
    capsys.readouterr()
    index.label(labels.assign(concept="other"))
    index.train(concepts=["other"])
    index.detect()
    assert "may be missed" not in capsys.readouterr().err
    assert (rows(index, "scores").concept == "other").sum() == len(rows(index, "shots"))
