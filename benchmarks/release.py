"""The last release, installed beside the working tree, so that both can be timed in one run."""

import subprocess
import sys

from benchmarks.harness import CACHE
from benchmarks.measuring import scratch_folder

COMMIT = "75c46b6"


def environments():
    """For the release and for the working tree, the variables that make Python import it."""
    target = CACHE.resolve() / f"release-{COMMIT}"
    if not target.exists():
        with scratch_folder() as folder:
            archive = folder / "source.tar"
            subprocess.run(["git", "archive", "--output", archive, COMMIT], check=True)
            options = "--quiet", "--no-deps", "--no-build-isolation", "--target", target
            subprocess.run([sys.executable, "-m", "pip", "install", *options, archive], check=True)
    return {"release": {"PYTHONPATH": str(target)}, "today": {}}
