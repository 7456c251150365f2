"""What the motion view adds to `deep`, what it costs, and how little it depends on the file.

python -m benchmarks.motion --data ../shared/data
"""

import tempfile
from fractions import Fraction
from pathlib import Path
from unittest import mock

import av
import numpy as np
import pandas as pd

from benchmarks.attention import resampled_maps
from benchmarks.harness import run
from benchmarks.measuring import cpu_seconds, print_table, run_parts
from benchmarks.trained import corpus_at
from shotindex.boxes import WHOLE_FRAME
from shotindex.detectors.preset import load_preset
from shotindex.encoders.motion import Motion
from shotindex.media import takes
from shotindex.media.frame import Frame
from shotindex.media.reader import read_media
from shotindex.media.records import ListedShot, Picture
from shotindex.media.settings import IngestSettings

COPIES = {"320 × 180": 24, "And 12 frames a second": 12, "And 60 a second, by repeats": 60}


def interval(value, samples, sign=""):
    low, high = np.quantile(samples, [0.025, 0.975])
    return f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def accuracy(data):
    whole = load_preset("deep")
    looks = load_preset("deep", {"views": {"attention": whole.views["attention"].model_dump()}})
    rows = {}
    for name in ("fights", "actions"):
        before, after = (run(corpus_at(data / name), preset) for preset in (looks, whole))
        old, new = resampled_maps(before.tests), resampled_maps(after.tests)
        n_using = sum(bool(each.extras) for each in after.detectors.values())
        rows[f"`{name}`"] = (
            interval(before.test_map(), old),
            interval(after.test_map(), new),
            interval(after.test_map() - before.test_map(), new - old, "+"),
            f"{n_using} of {len(after.detectors)}",
        )
    print_table(pd.DataFrame(rows, ["MAP without motion", "With", "Gain", "Concepts using it"]).T)


def cost(data):
    rows = {}
    for name in ("cuts", "film"):
        spent = []

        def timed(*arguments, measure=takes.measure_movement, spent=spent):
            measures, seconds = cpu_seconds(measure, *arguments)
            spent.append(seconds)
            return measures

        with mock.patch.object(takes, "measure_movement", timed):
            paths = sorted((data / name).glob("*.mp4"))
            outcomes, reading_s = cpu_seconds(lambda own: [read(each)[-1] for each in own], paths)
        hours = sum(each.duration_s for each in outcomes) / 3600
        rows[f"`{name}`"] = sum(spent) / hours, f"{sum(spent) / reading_s:.0%}"
    print_table(pd.DataFrame(rows, ["Core seconds an hour", "Share of reading"]).T)


def copies(data):
    """How often a moment of a copy of the film is nearest to the same moment of the original."""
    film = data / "film/big-buck-bunny.mp4"
    shots = [ListedShot(start, start + 3) for start in range(0, 120, 3)]
    original, rows = described(film, shots), {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, rate in COPIES.items():
            path = Path(scratch) / f"{rate}.mp4"
            write_copy(film, path, rate)
            distances = np.linalg.norm(described(path, shots)[:, None] - original, axis=2)
            n_found = np.sum(distances.argmin(axis=1) == np.arange(len(shots)))
            share = np.median(distances.diagonal()) / np.median(distances)
            rows[name] = f"{n_found} of {len(shots)}", f"{share:.0%}"
    print_table(pd.DataFrame(rows, ["Nearest to its original", "Of the usual distance"]).T)


def read(path, shots=None):
    return list(read_media(str(path), IngestSettings(), shots))


def described(path, shots):
    pictures = {each.shot: each for each in read(path, shots) if isinstance(each, Picture)}
    codes = Motion().encode_all([Frame(b"", motion=each.motion) for each in pictures.values()])
    return np.concatenate([Motion().describe(code, WHOLE_FRAME) for code in codes])


def write_copy(source, target, rate):
    with av.open(str(source)) as original, av.open(str(target), "w") as copy:
        stream = copy.add_stream("libx264", rate, {"preset": "superfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = 320, 180, 1
        count = 0
        for frame in original.decode(video=0):
            time_s, small = frame.time, frame.reformat(stream.cctx.width, stream.cctx.height)
            while count / rate <= time_s + 1e-6:
                small.pts, small.time_base, small.pict_type = count, Fraction(1, rate), 0
                copy.mux(stream.encode(small))
                count += 1
        copy.mux(stream.encode())


if __name__ == "__main__":
    run_parts(__doc__, accuracy, cost, copies)
