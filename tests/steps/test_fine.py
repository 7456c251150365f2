"""The `fine` preset and its large keyframes, without Spark."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from shotindex.boxes import BOX, iou
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import load_preset
from shotindex.learning.metrics import average_precision
from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.large import LARGE_SIDE, MOST_BYTES, LargePicture, as_large, with_large
from shotindex.media.reader import read_media
from shotindex.media.records import Picture, Shot
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import find_sources, fingerprint
from shotindex.media.synthetic import write_video
from shotindex.steps.decoding import Job, decode_files
from shotindex.steps.enlarging import read_again
from shotindex.steps.estimate import estimate
from shotindex.steps.in_memory import Archive
from shotindex.stored import unpack
from tests.steps.badges import WIDTH, scene, small_fine, write_badges

LARGE = IngestSettings(large=True)


@pytest.fixture(scope="module")
def badges(tmp_path_factory):
    folder = tmp_path_factory.mktemp("badges")
    labels, boxes = write_badges(folder / "pictures", 90)
    preset = load_preset("fine", small_fine(folder))
    labels["file_id"] = labels.index.astype(str)  # so that folds do not depend on the folder
    jobs = [Job(each.file_id, each.file_id, each.media) for each in labels.itertuples()]
    archive = Archive.of(decode_files(jobs, LARGE))
    encoders = {name: archive.fit_encoder(preset, name, ()) for name in preset.encoders}
    archive = archive.encoded(encoders)

    def learn(given):
        (model,) = archive.train(archive.place(given), preset, encoders).values()
        scores = archive.detect(preset, encoders, {"badge": unpack(model["arrays"], Detector)})
        tests = labels[labels.split == "test"].merge(scores, on="file_id")
        return model, tests

    return labels, boxes, learn


def test_a_few_boxes_teach_it_to_find_each_instance_ahead_of_any_decoy(badges):
    labels, boxes, learn = badges
    _, tests = learn(labels.merge(boxes[:6], how="left"))
    assert average_precision(tests.view_1.values, tests.present.values) == 1  # the close look
    assert average_precision(tests.score.values, tests.present.values) > 0.9
    n_others = 0
    for row in tests[tests.present].itertuples():
        found, drawn = pd.DataFrame(list(row.instances)), boxes[boxes.media == row.media]
        first = found[BOX].values[: len(drawn), None]
        assert (iou(first, drawn[BOX].values).max(axis=0) > 0.5).all()
        n_others += len(found) - len(drawn)
        assert list(found.loc[0, BOX]) == [row.x0, row.y0, row.x1, row.y1]
        assert found.score.is_monotonic_decreasing
    assert n_others <= 1


def test_it_learns_from_plain_labels_too(badges):
    labels, _, learn = badges
    _, tests = learn(labels)
    assert average_precision(tests.score.values, tests.present.values) > 0.9


@pytest.mark.slow
def test_validation_finds_nothing_in_labels_made_by_a_coin(badges):
    labels, _, learn = badges
    coins = [np.random.default_rng(seed).permutation(labels.present) for seed in range(6)]
    models = [learn(labels.assign(present=each))[0] for each in coins]
    assert np.mean([each["validation_ap"] for each in models]) < 0.5  # chance is about 0.39


@pytest.mark.slow
def test_the_dry_run_sets_it_beside_deep(tmp_path):
    labels, _ = write_badges(tmp_path / "pictures")
    preset = load_preset("fine", small_fine(tmp_path))
    found = estimate(find_sources([str(tmp_path / "pictures")]), labels, preset, IngestSettings())
    assert found["keyframes"] == pytest.approx(len(labels), rel=0.1)
    assert min(found["times_the_hours_of_deep"], found["times_the_bytes_of_deep"]) > 1


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "clip.mp4"
    stills = [scene(seed, 2)[0] // (1 + seed) for seed in range(2)]
    write_video(path, [np.roll(each, 4 * at, axis=1) for each in stills for at in range(20)], 10)
    return str(path)


def test_keeping_large_keyframes_changes_no_shot_and_no_time(video):
    plain = list(read_media(video, IngestSettings()))
    both = list(with_large(partial(read_media, video), LARGE))

    def of(kind, records):
        return [each for each in records if isinstance(each, kind)]

    def outline(pictures):
        return [(each.time_s, Frame(each.jpeg).rgb.shape[1]) for each in pictures]

    assert of(Shot, both) == of(Shot, plain)
    assert outline(of(Picture, both)) == outline(of(Picture, plain))
    assert outline(of(LargePicture, both)) == [(each.time_s, WIDTH) for each in of(Picture, plain)]


def test_reading_again_gives_the_pictures_that_ingest_would_have_kept_or_says_why_not(video):
    records = with_large(partial(read_media, video), LARGE)
    kept = {each.time_s: each.jpeg for each in records if isinstance(each, LargePicture)}
    file = {"media": video, "fingerprint": fingerprint(video), "times": list(kept)}
    faults = {"same": {}, "gone": {"media": f"{video}.old"}, "other": {"fingerprint": "0"}}
    faults["short"] = {"times": [99.0]}
    files = [file | fault | {"file_id": name} for name, fault in faults.items()]
    rows = pa.Table.from_batches(read_again(files, LARGE)).to_pandas()
    assert dict(rows[rows.file_id == "same"][["time_s", "image"]].values) == kept
    assert list(rows.dropna(subset="problem").file_id) == ["gone", "other", "short"]


def test_a_large_keyframe_is_bounded_in_pixels_and_bytes():
    rough = np.random.default_rng(0).integers(90, 160, (300, 500, 3), np.uint8)
    jpeg = as_large(to_jpeg(rough.repeat(4, axis=0).repeat(4, axis=1)))
    assert Frame(jpeg).rgb.shape[1] == LARGE_SIDE
    assert len(jpeg) <= MOST_BYTES
