from dataclasses import replace

import numpy as np
import pytest

from shotindex.boxes import area, coverage, iou
from shotindex.encoders.base import Keyframe
from shotindex.encoders.saliency import Saliency
from shotindex.encoders.words import Words, WordsOptions
from shotindex.focuses.attention import Attention, AttentionOptions
from shotindex.media.frame import Frame, to_jpeg
from shotindex.stored import pack, unpack
from tests.focuses.planted import planted_frame


@pytest.fixture(scope="module")
def scenes():
    """Twenty positives, twenty negatives and thirty new positives; then the new ones' boxes."""
    rng = np.random.default_rng(0)
    frames, boxes = zip(*(planted_frame(rng, not 20 <= n < 40) for n in range(70)), strict=True)
    options = WordsOptions(words=200, colour_words=32, descriptors=20_000)
    encoders = {"words": Words.fit(frames[:40], options, rng), "saliency": Saliency()}
    keyframes = [
        Keyframe(encoders, frame, fold=n % 5 if n < 40 else -1) for n, frame in enumerate(frames)
    ]
    return keyframes[:20], keyframes[20:40], keyframes[40:], np.array(boxes[40:])


def fit(positives, negatives, **options):
    rng = np.random.default_rng(0)
    return Attention.fit(positives, negatives, AttentionOptions(**options), rng)


def with_drawn(keyframe, *boxes):
    return replace(keyframe, drawn=np.array(boxes, np.float32), kept={})


@pytest.fixture(scope="module")
def focus(scenes):
    return unpack(pack(fit(*scenes[:2])), Attention)


def test_a_planted_object_is_boxed(scenes, focus):
    found = np.concatenate([focus.locate(keyframe).boxes for keyframe in scenes[2]])
    assert (iou(found, scenes[3]) >= 0.5).mean() >= 0.9


def test_the_object_gets_most_of_the_weight(scenes, focus):
    weights = np.concatenate([focus.regions(keyframe).weights for keyframe in scenes[2]])
    assert (weights * coverage(scenes[3], (18, 22))).sum() > 0.75 * weights.sum()


def test_a_seed_fixes_the_focus(scenes, focus):
    assert pack(fit(*scenes[:2])) == pack(focus)


def test_a_fold_is_searched_by_a_model_that_never_saw_it(scenes):
    positives, negatives = scenes[:2]
    plain = fit(positives, negatives, rounds=1).box.models
    swapped = fit([replace(negatives[1], fold=0), *positives[1:]], negatives, rounds=1).box.models
    likeness = [np.corrcoef(pair)[0, 1] for pair in zip(plain, swapped, strict=True)]
    assert np.argmax(likeness) == 0


def test_the_filter_drops_small_examples_and_leaves_them_unweighted(scenes, focus):
    strict = replace(focus, min_area=0.15)
    small = [area(focus.locate(keyframe).boxes)[0] < 0.15 for keyframe in scenes[2]]
    assert 0 < sum(small) < len(small)
    for keyframe, filtered in zip(scenes[2], small, strict=True):
        assert (strict.examples(keyframe) is not None) == filtered
        assert (strict.regions(keyframe).weights == 1).all() == filtered


def test_the_filter_spares_a_concept_that_is_always_small(scenes):
    greedy = fit(*scenes[:2], min_area=1)
    assert sum(greedy.examples(keyframe) is not None for keyframe in scenes[0]) <= 2


def test_drawn_boxes_are_the_examples_and_teach_saliency(scenes):
    positives, negatives, new, _ = scenes
    top = [with_drawn(keyframe, [0, 0, 0.5, 0.3], [0.5, 0, 1, 0.3]) for keyframe in positives]
    taught = fit(top, negatives)
    assert (taught.box.examples(top[0]).boxes == top[0].drawn).all()
    saliency = np.mean([taught.saliency(keyframe) for keyframe in new], axis=0)
    assert saliency[:5].mean() > saliency[8:].mean() + 0.4


def test_three_blank_positives_give_finite_regions(scenes):
    blank = Frame(to_jpeg(np.zeros((1, 1, 3), np.uint8)))
    keyframes = [Keyframe(scenes[0][0].encoders, blank, fold=fold) for fold in range(3)]
    learnt = fit(keyframes, keyframes[:2], min_area=0.1)
    for keyframe in (keyframes[0], replace(scenes[0][4], kept={}), scenes[2][0]):
        regions = learnt.regions(keyframe)
        assert np.isfinite(regions.weights).all()
        assert area(regions.boxes) > 0
