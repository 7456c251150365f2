"""Reading commands as users type them, which a resident answers."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from shotindex import Index
from shotindex.query.read_only import ReadOnlyError
from shotindex.runtime.resident import IDLE
from tests.spark.support import write_still
from tests.vision.features.tiny_models import write_siglip

pytestmark = pytest.mark.slow


@pytest.fixture
def shotindex(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "shotindex", *map(str, arguments)]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        environment = os.environ | {"XDG_RUNTIME_DIR": short, IDLE: "10"}
        yield run
        run("stop")


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_resident_sees_every_change_and_makes_none(spark, shotindex, tmp_path):
    def names():
        done = shotindex("sql", "SELECT media FROM files ORDER BY media", "--format", "json")
        return [row["media"].rpartition("/")[2] for row in json.loads(done.stdout)]

    folder = tmp_path / "index"
    a, b, c = (write_still(tmp_path / f"{name}.jpg", n) for n, name in enumerate("abc"))
    Index(spark, folder).ingest(a)
    assert names() == ["a.jpg"]
    said = shotindex("status").stderr
    assert "is resident" in said

    shutil.rmtree(folder)  # another index, of the same versions, takes its place
    Index(spark, tmp_path / "other").ingest(b)
    shutil.copytree(tmp_path / "other", folder)
    assert names() == ["b.jpg"]
    Index(spark, tmp_path / "other").ingest(c)
    shutil.copytree(tmp_path / "other", folder, dirs_exist_ok=True)
    assert names() == ["b.jpg", "c.jpg"]

    preset = tmp_path / "tiny.toml"
    view = '[views.siglip]\nfeatures = ["siglip@whole"]'
    preset.write_text(f'[encoders.siglip]\nmodel = "{write_siglip(tmp_path)}"\n{view}')
    with pytest.raises(ReadOnlyError):
        Index(spark, tmp_path / "other", read_only=True).search("red bus", preset=preset)
    first = shotindex("search", "red bus", "--preset", preset)
    assert "Encoded 2 keyframes" in first.stderr
    before = contents(folder)
    assert shotindex("search", "red bus", "--preset", preset).stdout == first.stdout
    assert shotindex("sql", "DELETE FROM files").returncode == 2
    assert shotindex("export", "--query", "SELECT 1 AS n", "--output", "n.csv").returncode == 0
    assert (tmp_path / "n.csv").read_text() == "n\n1\n"
    assert contents(folder) == before

    assert shotindex("status").stderr == said
    assert shotindex("stop").stderr == f"Stopped process {said.split()[1]}.\n"
    assert shotindex("stop").stderr == "Nothing is resident.\n"
