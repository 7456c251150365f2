"""The bare wheel on other versions of Spark. `make test-sparks` makes their environments."""

import os
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from deltalake import DeltaTable

from tests.spark import servers
from tests.spark.servers import output_of

pytestmark = pytest.mark.sparks
ROOT, TOUR = Path(__file__).parents[2], Path(__file__).with_name("tour.py")
NEWEST = "4.3"


def python_of(version):
    return ROOT / "build" / f"spark-{version}" / "bin" / "python"


def use_java_for(version, monkeypatch):
    if version != NEWEST:
        monkeypatch.setenv("JAVA_HOME", os.environ["OLD_JAVA"])


def test_a_short_job_on_the_oldest(tmp_path, monkeypatch):
    use_java_for("3.5", monkeypatch)
    assert "Toured Spark 3.5" in output_of(
        python_of("3.5"), TOUR, tmp_path, "--short", cwd=tmp_path
    )


@pytest.mark.parametrize("way", ["own", "connect"])
@pytest.mark.parametrize("version", ["3.5", "4.0", NEWEST])
def test_every_verb(version, way, tmp_path, monkeypatch):
    """Through Connect, the newest is also made to refuse what Databricks serverless does."""
    use_java_for(version, monkeypatch)
    python = python_of(version)
    options = ["--serverless"] if (version, way) == (NEWEST, "connect") else []
    with servers.connect_server(tmp_path, python) if way == "connect" else nullcontext() as address:
        remote = {"SPARK_REMOTE": address} if address else {}
        said = output_of(python, TOUR, tmp_path, *options, cwd=tmp_path, **remote)
    assert f"Toured Spark {version}" in said
    assert DeltaTable(tmp_path / "index" / "scores").to_pyarrow_dataset().count_rows()


def test_the_array_layers_on_the_oldest_libraries():
    folders = [
        "detectors",
        "encoders",
        "focuses",
        "formats",
        "learning",
        "media",
        "steps",
        "vision",
    ]
    command = [python_of("3.5"), "-m", "pytest", "-q", *(f"tests/{each}" for each in folders)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
