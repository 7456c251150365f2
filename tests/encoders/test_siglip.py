from dataclasses import replace

import numpy as np
import pytest

from shotindex.boxes import WHOLE_FRAME
from shotindex.encoders.siglip import TILES, Siglip, SiglipSettings, embed_text
from shotindex.errors import InputError
from shotindex.media.frame import Frame, to_jpeg
from shotindex.stored import pack, unpack
from shotindex.vision.networks.cpu import InNumpy
from tests.vision.features.tiny_models import write_siglip


@pytest.fixture
def encoder(tmp_path):
    settings = SiglipSettings(model=write_siglip(tmp_path))
    return unpack(pack(Siglip.fit([], settings, np.random.default_rng(0))), Siglip)


@pytest.mark.parametrize("shape", [(1, 1), (1, 320), (240, 320)])
def test_frames_and_text_are_unit_vectors_of_one_size(encoder, shape):
    code = encoder.encode(Frame(to_jpeg(np.zeros((*shape, 3), np.uint8))))
    both = np.vstack([encoder.describe(code, WHOLE_FRAME), encoder.text.embed("red bus")])
    np.testing.assert_allclose(np.linalg.norm(both, axis=1), 1, atol=1e-3)


def test_a_query_is_measured_from_everyday_words_also_by_an_encoder_of_format_1(encoder):
    query = embed_text(encoder, "bus")
    assert not np.allclose(query, encoder.text.embed("bus"), atol=0.01)
    np.testing.assert_allclose(embed_text(replace(encoder, everyday=()), "bus"), query, atol=1e-6)


def test_capitals_are_lowered_for_a_model_that_asks_for_it(encoder):
    assert np.array_equal(embed_text(encoder, "Red BUS"), embed_text(encoder, "red bus"))


def test_a_tile_is_the_pooling_of_its_own_patches_kept_in_two_bits(encoder):
    rng, pooling = np.random.default_rng(0), encoder.pictures.pooling
    tokens = rng.normal(size=(9, len(pooling.probes))).astype(np.float32)
    windows = np.arange(9) < np.array([[9], [4]])
    alone = pooling(InNumpy(), tokens[None, :4], np.ones((1, 4), bool))[0]
    np.testing.assert_allclose(pooling(InNumpy(), tokens[None], windows)[0, 1], alone[0], atol=1e-5)

    frame = Frame(to_jpeg(rng.integers(256, size=(64, 64, 3), dtype=np.uint8)))
    ((whole, *tiles),) = encoder.pictures.embed([frame.active])
    exact, kept = 0.75 * (tiles - whole), encoder.describe(encoder.encode(frame), TILES) - whole
    assert np.linalg.norm(kept - exact) < 0.45 * np.linalg.norm(exact)
    old = replace(encoder, everyday=())
    np.testing.assert_allclose(old.describe(old.encode(frame), TILES)[5], whole, atol=1e-3)


def test_words_matter(encoder):
    assert not np.allclose(embed_text(encoder, "bus"), embed_text(encoder, "cat"))


@pytest.mark.parametrize(("text", "message"), [(" ?", "no words"), ("bus " * 99, "Shorten it")])
def test_a_useless_query_is_refused(encoder, text, message):
    with pytest.raises(InputError, match=message):
        embed_text(encoder, text)


def test_a_model_that_changed_after_encoding_is_refused(encoder, tmp_path):
    write_siglip(tmp_path, seed=1)
    with pytest.raises(InputError, match="has changed"):
        embed_text(encoder, "bus")
