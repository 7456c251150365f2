from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from shotindex.boxes import CENTRED, iou
from shotindex.encoders.base import Keyframe
from shotindex.encoders.fisher import Fisher, FisherOptions
from shotindex.encoders.thumbnail import Thumbnail
from shotindex.errors import InputError
from shotindex.focuses.base import Focus
from shotindex.focuses.outline import Outline, OutlineOptions
from shotindex.focuses.salient import Salient, SalientOptions
from shotindex.media.frame import Frame, to_jpeg
from shotindex.stored import pack, unpack
from tests.focuses.planted import planted_frame


@cache
def encoders():
    rng = np.random.default_rng(0)
    frames = [planted_frame(rng, n % 2)[0] for n in range(12)]
    options = FisherOptions(gaussians=32, sift_scales=1, colour_scales=1)
    return {"fisher": Fisher.fit(frames, options, rng), "thumbnail": Thumbnail()}


def keyframes(seed, count, present):
    rng = np.random.default_rng(seed)
    frames, boxes = zip(*(planted_frame(rng, present) for _ in range(count)), strict=True)
    made = [Keyframe(encoders(), frame, file=n, fold=n % 3) for n, frame in enumerate(frames)]
    return made, np.array(boxes)


def learn(positives, **options):
    negatives, _ = keyframes(1, 15, False)
    return Outline.fit(positives, negatives, OutlineOptions(**options), np.random.default_rng(0))


@cache
def learnt():
    return unpack(pack(learn(keyframes(2, 15, True)[0])), Focus)


def shown(rgb):
    return Keyframe(encoders(), Frame(to_jpeg(rgb)))


def overlaps(focus):
    new, truth = keyframes(3, 20, True)
    return iou(np.vstack([focus.locate(replace(each, fold=-1)).boxes for each in new]), truth)


def test_a_planted_object_is_found_from_labels_alone():
    assert (overlaps(learnt()) >= 0.5).mean() >= 0.9
    assert (iou(CENTRED, keyframes(3, 20, True)[1]) >= 0.5).mean() < 0.2


def test_the_mask_follows_a_shape_that_no_box_fits():
    rgb = planted_frame(np.random.default_rng(4), False)[0].rgb.copy()
    y, x = np.mgrid[:240, :320]
    ell = (x >= 40) & (x < 280) & (y >= 24) & (y < 216) & ((x < 120) | (y >= 136))
    rgb[ell] = 50 + 140 * ((x // 7 + y // 7) % 2)[ell, None]
    (mask,), truth = learnt().locate(shown(rgb)).masks > 0, ell[::8, ::8]
    assert (mask & truth).sum() / (mask | truth).sum() > 0.75  # its box would have 0.61


def test_drawn_boxes_teach_the_model_when_negatives_cannot():
    positives, boxes = keyframes(2, 6, True)
    drawn = [replace(each, drawn=box[None]) for each, box in zip(positives, boxes, strict=True)]
    focus = Outline.fit(drawn, drawn, OutlineOptions(rounds=1), np.random.default_rng(0))
    assert (overlaps(focus) >= 0.5).mean() >= 0.9


def test_a_folds_model_leaves_out_its_positives():
    positives, boxes = keyframes(2, 6, True)
    drawn = [replace(each, drawn=box[None]) for each, box in zip(positives, boxes, strict=True)]
    others = [each for each in drawn if each.fold != 1]
    assert learn(drawn).models[1] == pytest.approx(learn(others).models[-1], abs=1e-5)


def test_positives_of_one_file_and_fold_are_enough():
    positives = [replace(each, file=0, fold=0) for each in keyframes(2, 3, True)[0]]
    assert overlaps(learn(positives)).mean() > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (1, 320), (320, 3), (120, 160)])
def test_blank_and_thin_frames_have_an_outline(shape):
    keyframe = shown(np.zeros((*shape, 3), np.uint8))
    found = learnt().locate(keyframe)
    assert np.isfinite(learnt().gain(keyframe)).all()
    assert found.masks.any()
    assert (found.boxes[0, 2:] > found.boxes[0, :2]).all()


def test_salient_weighs_an_island_above_its_sea():
    rgb = np.full((120, 160, 3), (0, 60, 200), np.uint8)
    rgb[40:80, 20:60] = (200, 180, 0)
    focus = Salient.fit([], [], SalientOptions(), np.random.default_rng(0))
    (weights,) = focus.regions(shown(rgb)).weights
    assert weights[15, 10] > 0.8 > 0.1 > weights[15, 30]


def test_the_wrong_kind_of_thumbnail_encoder_is_explained():
    with pytest.raises(InputError, match="kind thumbnail"):
        learn(keyframes(2, 3, True)[0], thumbnail_encoder="fisher")
