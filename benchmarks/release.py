"""The last release, in an environment of its own, so that it can be timed in the same run."""

import subprocess
import sys
from pathlib import Path

from benchmarks.harness import CACHE
from benchmarks.measuring import scratch_folder

COMMIT = "75c46b6"
ITS_SPARK = ["pyspark==4.2.0", "delta-spark==4.4.1"]


def pythons():
    """The interpreters that have the release and the working tree."""
    home, uv = CACHE.resolve() / f"release-{COMMIT}", Path(sys.executable).with_name("uv")
    if not (home / "bin/shotindex").exists():
        with scratch_folder() as folder:
            archive = folder / "source.tar.gz"
            wanted = f"{archive}[deep]", *ITS_SPARK
            for command in (
                ["git", "archive", "--prefix=source/", "--output", archive, COMMIT],
                [uv, "venv", "--quiet", "--clear", "--python", sys.executable, home],
                [uv, "pip", "install", "--compile-bytecode", "--python", home, *wanted],
            ):
                subprocess.run(command, check=True)
    return {"release": home / "bin/python", "today": sys.executable}
