"""The manual's examples that need no Spark, and its links."""

import re

import numpy as np
import pytest

from shotindex import encoders, focuses
from shotindex.detectors.pooling import pool, shared_focuses
from shotindex.detectors.preset import load_preset
from shotindex.encoders.base import Keyframe
from shotindex.media.frame import Frame, to_jpeg
from tests.manual import ROOT, blocks


def test_the_toy_encoder_and_focus_take_one_file_each(tmp_path, monkeypatch):
    parts = {encoders: "colours", focuses: "halves"}
    for (package, name), code in zip(parts.items(), blocks("architecture", "python"), strict=True):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(code)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / name)])
    (tmp_path / "toy.toml").write_text(*blocks("architecture", "toml"))
    preset = load_preset(tmp_path / "toy.toml")
    kind, options = preset.encoder("colours")
    blue_over_green = np.uint8([[(0, 0, 255)], [(0, 255, 0)]]).repeat(32, 0).repeat(64, 1)
    keyframe = Keyframe({"colours": kind.fit([], options, None)}, Frame(to_jpeg(blue_over_green)))
    found = pool(keyframe, "colours@halves", shared_focuses(preset))
    assert found == pytest.approx(np.array([[0, 0, 1], [0, 1, 0]]), abs=0.05)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/**/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not heading or heading in anchors(linked), f"{target}#{heading}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
