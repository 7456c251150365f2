import os
import subprocess
import sys

import numpy as np
import onnx.parser
import pytest

from shotindex.arrays import unit_rows
from shotindex.errors import InputError
from shotindex.graphs import open_graph
from shotindex.vision.networks.checkpoint import Checkpoint
from shotindex.vision.networks.dinov2 import Dinov2
from shotindex.vision.networks.gpu import BATCH, has_gpu
from shotindex.vision.networks.patches import grid_for
from shotindex.vision.networks.siglip import SiglipPictures, SiglipText
from tests.vision.features.tiny_models import PATCH, SIDE, Naive, write_dinov2, write_siglip

TOLERANCE = 2e-2 if has_gpu() else 1e-4  # half precision, or single


def noise(seed, height=SIDE * PATCH, width=SIDE * PATCH):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def all_tokens(network, picture):
    whole, grid = network.tokens([picture], SIDE**2)[0]
    return np.vstack([whole, grid.reshape(-1, len(whole))])


@pytest.fixture
def dinov2(tmp_path):
    return write_dinov2(tmp_path)


@pytest.fixture
def siglip(tmp_path):
    return write_siglip(tmp_path)


def test_dinov2_matches_the_naive_network(dinov2):
    tokens = all_tokens(Dinov2.load(dinov2, int8=False), noise(1))
    np.testing.assert_allclose(tokens, Naive(dinov2).dinov2(noise(1)), atol=TOLERANCE)


def test_int8_tokens_stay_close(dinov2):
    tokens = unit_rows(all_tokens(Dinov2.load(dinov2, int8=True), noise(1)))
    assert (tokens * unit_rows(Naive(dinov2).dinov2(noise(1)))).sum(axis=1).min() > 0.999


def test_int8_weights_cannot_saturate_a_cpu_without_vnni(dinov2):
    block = Dinov2.load(dinov2, int8=True).network.blocks[0]
    for layer in (block.queries, block.mix, block.expand, block.contract):
        assert layer.weights.dtype == np.int8
        assert 2 * 255 * np.abs(layer.weights.astype(int)).max() < 2**15


@pytest.mark.parametrize("int8", [True, False])
def test_tokens_do_not_depend_on_the_batch(dinov2, int8):
    network = Dinov2.load(dinov2, int8)
    pictures = [noise(seed, 20, 40 if seed % 30 else 10) for seed in range(BATCH + 9)]
    for picture, (whole, grid) in zip(pictures, network.tokens(pictures, 32), strict=True):
        alone = network.tokens([picture], 32)[0]
        assert np.array_equal(whole, alone[0]) and np.array_equal(grid, alone[1])


def test_siglip_pictures_match_the_naive_network(siglip):
    pictures = SiglipPictures.load(Checkpoint(siglip, "siglip"), int8=False)
    embedding = pictures.embed([noise(2)])[0][0]
    expected = unit_rows(Naive(siglip).siglip_picture(noise(2)))
    np.testing.assert_allclose(embedding, expected, atol=TOLERANCE)


def test_siglip_text_matches_the_naive_network(siglip):
    embedding = SiglipText(Checkpoint(siglip, "siglip")).embed("red bus")
    expected = unit_rows(Naive(siglip).siglip_text(["red", "bus"]))
    np.testing.assert_allclose(embedding, expected, atol=1e-4)


def test_grids_keep_the_shape_within_the_budget():
    assert grid_for(240, 320, 384) == (17, 22)
    assert grid_for(320, 180, 384) == (25, 15)
    for height, width in [(1, 1), (1, 9000), *np.random.default_rng(0).integers(1, 900, (200, 2))]:
        rows, columns = grid_for(height, width, 384)
        assert 0.9 * 384 < rows * columns <= 384


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", "half a file", "is damaged"),
        ("config.json", "{", "not a JSON object"),
        ("config.json", '{"model_type": "bert"}', "is a bert model"),
    ],
)
def test_a_wrong_folder_is_explained(dinov2, tmp_path, file, content, message):
    (tmp_path / file).unlink()
    if content:
        (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        Dinov2.load(dinov2, int8=True)


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        Dinov2.load(str(tmp_path / "no" / "such"), int8=True)


def test_onnx_runtime_is_told_to_send_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    open_graph(
        onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 17]> g (float x) => (float y) {y = Abs(x)}'
        )
    )
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_slow_libraries_are_imported_only_when_used():
    script = """
import sys
import shotindex.vision.networks.dinov2, shotindex.vision.networks.siglip
assert not {"tokenizers", "huggingface_hub", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
