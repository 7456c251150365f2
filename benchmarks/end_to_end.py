"""An hour of video, scored and searchable by text: today, in the last release, and by the probe.

Each is a new process with its own Spark. The footage is copies of `cuts` and `film`, half and half,
and each of their five videos is a concept. It is for timing only. The probe is slow, so it runs on
one copy and on three, and its figures are extrapolated along the line through those.
"""

import struct
import subprocess
import sys

import av
import pandas as pd

from benchmarks import release
from benchmarks.measuring import parser, print_table, scratch_folder
from benchmarks.stages import Stages

JOB = """
import sys
from shotindex import Index
videos, labels, place = sys.argv[1:]
index = Index(None, place)
index.run(videos, labels, "deep")
index.search("a football match").collect()
"""
_TAUGHT_COPIES = 3


def write_footage(data, folder, copies):
    """So many copies of each set. Returns the label file, and the hours of video."""
    folder.mkdir()
    files = []
    for path in sorted([*data.glob("cuts/*.mp4"), *data.glob("film/*.mp4")]):
        for copy in range(copies):
            media = folder / f"{path.stem}-{copy}.mp4"
            padding = struct.pack(">I4sI", 12, b"free", copy)  # so that it is another file
            media.write_bytes(path.read_bytes() + padding)
            files.append({"media": media, "video": path.stem, "copy": copy, "s": _seconds(path)})
    files = pd.DataFrame(files)
    concepts = pd.DataFrame({"concept": files.video.unique()})
    labels = files[files["copy"] < _TAUGHT_COPIES].merge(concepts, how="cross")
    labels["present"] = labels.video == labels.concept
    labels[["media", "concept", "present"]].to_csv(folder.with_suffix(".csv"), index=False)
    return folder.with_suffix(".csv"), files.s.sum() / 3600


def _seconds(path):
    with av.open(path) as container:
        return container.duration / av.time_base


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.parquet")) / 1e6


def cost(data, copies, *program):
    with scratch_folder() as folder:
        labels, hours = write_footage(data, folder / "videos", copies)
        command = [*program, folder / "videos", labels, folder / "index"]
        with (stages := Stages()).timing("all"):
            subprocess.run(command, check=True)
        once = megabytes(folder / "index/encoders") + megabytes(folder / "index/models")
        sizes = {"MB": megabytes(folder / "index") - once, "MB of models": once}
    found = pd.Series({"hours": hours} | stages["all"] | sizes).drop(["worker MB", "driver MB"])
    print(found.round(2).to_dict(), flush=True)
    return found


def main():
    options = parser(__doc__)
    options.add_argument("--copies", type=int, default=15, help="of four minutes each")
    given = options.parse_args()
    costs = {
        name: cost(given.data, given.copies, python, "-c", JOB)
        for name, python in release.pythons().items()
    }
    probe = sys.executable, "-m", "benchmarks.probe"
    one, three = (cost(given.data, copies, *probe) for copies in (1, 3))
    costs["probe"] = one + (three - one) * (given.copies - 1) / 2
    table = pd.DataFrame(costs).T
    print_table(table.assign(ratio=table["core-seconds"] / table["core-seconds"]["today"]))


if __name__ == "__main__":
    main()
