"""Kill commands at random moments, run them again, and compare with an undisturbed run."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from deltalake import DeltaTable

from benchmarks.measuring import parser
from shotindex.media.synthetic import write_demo

TABLES = "files failures shots keyframes labels features models scores segments evaluations"
CLOCKS = ["ingested_at", "trained_at"]


def commands(folder):
    clips = sorted((folder / "clips").iterdir())
    return [
        ["ingest", *clips[:14], folder / "broken.mp4"],
        ["run", folder / "clips", "--labels", folder / "labels.csv", "--preset", "baseline"],
        ["label", folder / "boxes.csv"],
        ["train", "--preset", "attention"],
        ["detect"],
        ["remove", clips[0]],
        ["evaluate", "--model", "baseline"],
    ]


def execute(command, index, kill_after=None):
    """Seconds taken and the exit status, which is negative if it was killed."""
    started = time.perf_counter()
    arguments = [sys.executable, "-m", "shotindex", *map(str, command), "--index", str(index)]
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(arguments, start_new_session=True, **quiet)
    try:
        process.wait(kill_after)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return time.perf_counter() - started, process.returncode


def contents(index, table):
    rows = DeltaTable(index / table).to_pyarrow_dataset().to_table().to_pandas()
    rows = rows.drop(columns=CLOCKS, errors="ignore").map(repr)
    return rows.sort_values(list(rows), ignore_index=True)


def main():
    options = parser(__doc__)
    options.add_argument("--kills", type=int, default=20)
    wanted, rng = options.parse_args().kills, np.random.default_rng(0)
    folder = Path(tempfile.mkdtemp(prefix="shotindex-bench-"))
    write_demo(folder, clips=18)
    (folder / "broken.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    steps, calm, rough = commands(folder), folder / "calm", folder / "rough"
    durations, statuses = zip(*(execute(command, calm) for command in steps), strict=True)
    assert not any(statuses)

    kills, starting = 0, 0.6 * min(durations)  # a kill while Spark starts would prove nothing
    for done, (command, duration) in enumerate(zip(steps, durations, strict=True)):
        quota = round(wanted * sum(durations[: done + 1]) / sum(durations))
        while kills < quota:
            _, status = execute(command, rough, rng.uniform(starting, duration))
            kills += status < 0
            duration = starting + (duration - starting) * (0.8 if status < 0 else 0.4)
        _, status = execute(command, rough)
        assert status == 0 or command[0] == "remove"  # which may have nothing left to remove
        print(f"{command[0]}: {kills} kills so far", flush=True)
    for table in TABLES.split():
        pd.testing.assert_frame_equal(contents(rough, table), contents(calm, table), obj=table)
    print(f"After {kills} kills, every table equals that of the undisturbed run.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
