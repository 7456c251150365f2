import numpy as np
import pyarrow as pa
import pytest

from shotindex.detectors.preset import load_preset
from shotindex.encoders.base import Encoder
from shotindex.media.frame import to_jpeg
from shotindex.steps.encoding import encode_batch, fit_encoder, ready_codes
from shotindex.store.schemas import TABLES
from shotindex.stored import unpack
from tests.vision.features.tiny_models import write_dinov2


@pytest.mark.parametrize(("preset", "name"), [("deep", "tokens"), ("fine", "tiles")])
def test_codes_from_fitting_are_those_of_encoding_and_are_not_made_again(
    tmp_path, monkeypatch, preset, name
):
    pictures = np.random.default_rng(0).integers(0, 256, (5, 48, 64, 3), np.uint8)
    rows = [
        {"shot_id": "shot", "file_id": "file", "time_s": at / 3, "image": to_jpeg(picture)}
        for at, picture in enumerate(pictures)
    ]
    keyframes = pa.RecordBatch.from_pylist(rows, TABLES["keyframes"].arrow)
    preset = load_preset(preset, {f"encoders.{name}.model": write_dinov2(tmp_path)})
    fit = fit_encoder(preset, name, keyframes.take([3, 1]))
    encoder = unpack(fit.arrays, Encoder)
    (plain,) = encode_batch(keyframes, {"id": encoder})
    (given,) = fit.features("id")
    assert given.to_pylist() == plain.take([3, 1]).to_pylist()

    encode_all, asked = type(encoder).encode_all, []

    def counting(self, frames):
        asked.extend(frames)
        return encode_all(self, frames)

    monkeypatch.setattr(type(encoder), "encode_all", counting)
    assert list(encode_batch(keyframes, {"id": encoder}, ready_codes(given))) == [plain]
    assert len(asked) == 3
