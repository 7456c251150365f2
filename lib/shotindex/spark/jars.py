"""Delta's jars, which are in no wheel: fetched once by Spark's own resolver, then kept."""

import os
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path
from pyspark.find_spark_home import _find_spark_home

from shotindex.errors import ShotIndexError
from shotindex.messages import say


def spark_program(name: str) -> str:
    """The path of `spark-submit` or another of Spark's programs."""
    return str(Path(_find_spark_home(), "bin", name))


def delta_jars() -> Path:
    """The folder that SHOTINDEX_JARS names, or else one in the user's cache."""
    if given := os.environ.get("SHOTINDEX_JARS"):
        if not any(Path(given).glob("*delta-spark*.jar")):
            raise ShotIndexError(
                f"SHOTINDEX_JARS is {given}, which has no delta-spark jar: put {_package()} and "
                "its io.delta and io.unitycatalog dependencies there."
            )
        return Path(given).absolute()
    folder = user_cache_path("shotindex", ensure_exists=True) / _package().replace(":", "_")
    if not folder.exists():
        _fetch(folder)
    return folder


def _package() -> str:
    spark = ".".join(version("pyspark").split(".")[:2])
    return f"io.delta:delta-spark_{spark}_2.13:{version('delta-spark')}"


def _fetch(folder: Path) -> None:
    say(f"Fetching {_package()}, once.")
    environment = dict(os.environ)
    if mirror := os.environ.get("SHOTINDEX_MAVEN"):
        environment["DEFAULT_ARTIFACT_REPOSITORY"] = mirror
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        (work / "nothing.py").touch()
        (work / "kept").mkdir()
        options = ["--packages", _package(), "--conf", f"spark.jars.ivy={work}"]
        command = [spark_program("spark-submit"), *options, str(work / "nothing.py")]
        if subprocess.run(command, env=environment, capture_output=True).returncode:
            raise ShotIndexError(
                f"Could not fetch {_package()} from Maven: set SHOTINDEX_MAVEN to a mirror's "
                "address, or SHOTINDEX_JARS to a folder that holds the jars."
            )
        for group in ("io.delta", "io.unitycatalog"):  # Spark ships the rest
            for jar in work.glob(f"jars/{group}_*.jar"):
                shutil.copy(jar, work / "kept")
        if not folder.exists():
            (work / "kept").rename(folder)
