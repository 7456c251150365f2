import shutil

import cv2
import numpy as np
import pytest
import safetensors.numpy

from shotindex.boxes import WHOLE_FRAME, Regions
from shotindex.encoders.base import Keyframe
from shotindex.encoders.tokens import Tokens, TokenSettings, patches_of
from shotindex.focuses.token_attention import TokenAttention
from shotindex.media.frame import Frame, pack_motion, to_jpeg
from shotindex.stored import pack, unpack
from tests.vision.features.tiny_models import write_dinov2


def frame(seed, height=48, width=64):
    return Frame(to_jpeg(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1")))


def fit(frames, **settings):
    return Tokens.fit(frames, TokenSettings(**settings), np.random.default_rng(0))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fitted = fit([frame(seed) for seed in range(4)], model=write_dinov2(folder), patches=48)
    shutil.rmtree(folder)
    return fitted


def test_a_stored_encoder_gives_the_same_codes_without_the_model_s_files(encoder):
    loaded = unpack(pack(encoder), Tokens)
    np.testing.assert_equal(loaded.encode(frame(9)), encoder.encode_all([frame(8), frame(9)])[1])


@pytest.mark.parametrize(
    ("shape", "of_video"), [((48, 64), 48), ((20, 32), 40), ((4, 4), 36)], ids=str
)
def test_a_small_keyframe_of_video_gets_fewer_patches_than_a_still(encoder, shape, of_video):
    still = frame(0, *shape)
    moving = Frame(still.jpeg, motion=pack_motion(np.zeros(46), None))
    counts = [len(patches_of(each)) for each in encoder.encode_all([still, moving])]
    assert counts[0] >= 42
    assert counts[1] == of_video


@pytest.mark.parametrize("shape", [(1, 1), (1, 320), (320, 2), (240, 320)])
def test_blank_frames_of_any_shape_are_described(encoder, shape):
    code = encoder.encode(Frame(to_jpeg(np.zeros((*shape, 3), np.uint8))))
    boxes = Regions(np.array([[0, 0, 1, 1], [0.2, 0.2, 0.3, 0.3]], np.float32))
    np.testing.assert_allclose(np.linalg.norm(encoder.describe(code, boxes), axis=1), 1, atol=1e-3)


def test_votes_rank_patches_as_the_model_ranks_their_descriptions(encoder):
    code = encoder.encode(frame(5))
    one_patch_each = np.eye(48, dtype=np.float32).reshape(48, 6, 8)
    rows = encoder.describe(code, Regions(WHOLE_FRAME.boxes.repeat(48, 0), one_patch_each))
    model = np.random.default_rng(0).normal(size=rows.shape[1]).astype(np.float32)
    assert np.corrcoef(encoder.votes(code, model).ravel(), rows @ model)[0, 1] > 0.98


def test_bars_cost_no_patches_and_places_stay_those_of_the_frame(encoder):
    picture = np.random.default_rng(0).integers(60, 256, (48, 64, 1), "u1").repeat(3, axis=2)
    framed = np.pad(picture, [(0, 0), (64, 64), (0, 0)])
    plain, barred = (Frame(to_jpeg(each, 100)) for each in (picture, framed))
    code, barred_code = encoder.encode_all([plain, barred])
    np.testing.assert_equal(barred_code["patches"], code["patches"])

    left_half = Regions(np.float32([[0, 0, 0.5, 1]]))
    np.testing.assert_allclose(
        encoder.describe(barred_code, left_half), encoder.describe(code, left_half), atol=1e-5
    )
    assert np.isfinite(encoder.describe(barred_code, Regions(np.float32([[0, 0, 0.1, 1]])))).all()
    model = np.random.default_rng(0).normal(size=len(encoder.coder.steps)).astype(np.float32)
    votes = encoder.votes(barred_code, model)
    np.testing.assert_equal(votes[:, 8:16], encoder.votes(code, model))
    assert votes.shape == (6, 24)
    assert votes[:, :8].max() < 0

    focus = TokenAttention("tokens", 35, model[None], model)
    box, barred_box = (
        focus.locate(Keyframe({"tokens": encoder}, each)).boxes[0] for each in (plain, barred)
    )
    assert barred_box == pytest.approx((box + np.array([1, 0, 1, 0])) / [3, 1, 3, 1], abs=0.03)


def test_more_patches_than_the_budget_holds_keep_fewer_dimensions(tmp_path, monkeypatch):
    monkeypatch.setattr("shotindex.encoders.tokens.CODE_BYTES", 600)
    code = fit([frame(0)], model=write_dinov2(tmp_path), patches=100).encode(frame(1))
    assert 500 < sum(part.nbytes for part in code.values()) <= 600


@pytest.mark.download
def test_the_real_network_finds_a_shape_wherever_it_is():
    def scene(centre):
        picture = np.full((240, 320, 3), (90, 140, 200), np.uint8)
        cv2.circle(picture, centre, 50, (220, 40, 30), -1)
        return Frame(to_jpeg(picture))

    encoder = fit([scene((160, 120)), frame(0, 240, 320)])
    left, right = encoder.encode_all([scene((80, 120)), scene((240, 120))])
    assert len(safetensors.numpy.save(left)) <= 32_000
    sides = Regions(np.array([[0.1, 0.3, 0.4, 0.7], [0.6, 0.3, 0.9, 0.7]], np.float32))
    disc, background = encoder.describe(left, sides)
    there, here = encoder.describe(right, sides) @ (disc - background)
    assert here > there + 0.2
