"""Detectors from names, where the name and the looks are two noisy views of the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import NAME, load_preset, without_name
from shotindex.detectors.records import pack_code
from shotindex.encoders.base import Encoder
from shotindex.learning.metrics import average_precision
from shotindex.learning.svm import LinearSvm
from shotindex.steps.training import adapt
from shotindex.stored import unpack
from tests.detectors.support import ENCODERS
from tests.steps.toy import PRESET, archive_of, clips, scenes

CONCEPT, LOOK_ALIKE = 0, 1
NAMED = PRESET.with_name({"kind": "siglip"})
AS_IT_IS = LinearSvm(np.ones(1, np.float32), 0.0)


class Said(Encoder):
    """Its code is the name's log odds."""

    def encode(self, frame):
        raise AssertionError("the codes are given")

    def describe(self, code, regions):
        return code["odds"][None].repeat(len(regions), axis=0)


def named_archive(counts, means, seed=0):
    """Of the concept, a look-alike and other things: how many, and the name's mean log odds."""
    rng = np.random.default_rng(seed)
    kinds = {"shown": CONCEPT, "alike": LOOK_ALIKE, "other": None}
    files = {}
    for (name, kind), count in zip(kinds.items(), counts, strict=True):
        files |= clips(name, scenes(rng, kind, count))
    odds = np.repeat(means, counts) + rng.normal(size=len(files)) * np.repeat([2.5, 1, 1.5], counts)
    codes = [pack_code({"odds": np.float32([each])}) for each in odds]
    archive = archive_of(files)
    return replace(archive, codes=archive.codes | {NAME: pa.chunked_array([codes])})


def train(archive, labels=None, split="train"):
    table = pd.DataFrame((labels or {}).items(), columns=["media", "present"])
    placed = archive.place(table.assign(concept="it", split=split))
    return archive.train(placed, NAMED, ENCODERS | {NAME: Said()}, {"it": AS_IT_IS})["it"]


def detect(archive, detector):
    found = archive.detect(NAMED, ENCODERS | {NAME: Said()}, {"it": detector})
    return found.assign(shown=found.file_id.str.startswith("shown"))


def find(archive, labels=None):
    found = detect(archive, unpack(train(archive, labels)["arrays"], Detector))
    return found[~found.file_id.isin(list(labels or ()))]


def ap(found, column="score"):
    return average_precision(found[column].to_numpy(), found.shown.to_numpy())


def test_what_is_learnt_from_a_name_beats_the_name_and_gives_no_ap():
    archive = named_archive((50, 0, 550), (0.5, 0, -5))
    found, model = find(archive), train(archive)
    assert ap(found) > ap(found, "view_1") + 0.07
    fired = found.probability >= 0.5
    assert found.shown[fired].mean() > 0.9 and fired[found.shown].mean() > 0.85
    assert model["validation_ap"] is None and not model["view_aps"] and not model["positives"]


def test_a_name_that_is_not_there_fires_on_nothing_until_it_arrives():
    archive = named_archive((0, 10, 790), (0, -1, -5))
    detector = unpack(train(archive)["arrays"], Detector)
    assert detect(archive, detector).probability.max() < 0.5

    later = named_archive((50, 0, 550), (3, 0, -5), seed=1)
    found = detect(later, adapt(detector, detect(later, detector).score.to_numpy()))
    assert (found.probability >= 0.5)[found.shown].mean() > 0.7


def test_a_few_absent_labels_turn_a_name_away_from_a_look_alike():
    archive = named_archive((30, 30, 540), (2, 3, -5))
    labels = {f"alike {number}": False for number in range(6)}
    before, after = find(archive), find(archive, labels)
    assert ap(before) < 0.75 and ap(after) > 0.9
    assert (after.probability >= 0.5)[after.file_id.str.startswith("alike")].mean() < 0.2


def test_labels_teach_a_concept_whose_name_tells_nothing_from_the_first_one():
    archive = named_archive((30, 0, 570), (-7, 0, -7))
    labels = [{f"shown {number}": True for number in range(count)} for count in (0, 1, 3, 8)]
    none, one, three, eight = (find(archive, each) for each in labels)
    assert ap(none) + 0.03 < ap(one) < 0.75 < ap(three)
    assert ap(eight) > ap(eight, "view_0") - 0.02


def test_guesses_learn_nothing_from_test_media():
    archive = named_archive((20, 0, 200), (3, 0, -8))
    model = train(archive, {f"shown {number}": True for number in range(20)}, split="test")
    assert unpack(model["arrays"], Detector).best_view == NAME


@pytest.mark.parametrize("counts", [(1, 0, 0), (0, 0, 1), (1, 0, 2), (2, 0, 3), (9, 0, 0)])
def test_the_smallest_archives_are_scored(counts):
    found = find(named_archive(counts, (8, 0, -8)))
    assert (found.probability >= 0.5).tolist() == found.shown.tolist()


def test_a_model_keeps_its_own_settings_apart_from_the_name():
    assert load_preset(without_name(NAMED.model_dump())) == PRESET
