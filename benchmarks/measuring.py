"""Arguments, timers and tables for the benchmarks."""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    return made


def data_folder(description):
    return parser(description).parse_args().data


def run_parts(description, *parts):
    """Call each part, or those after --only, with the folder of the data sets, on one thread."""
    by_name = {part.__name__: part for part in parts}
    arguments = parser(description)
    arguments.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    given = arguments.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in given.only:
            by_name[name](given.data.resolve())


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="shotindex-bench-") as name:
        yield Path(name)


def race(inputs, *functions):
    """Each function's median milliseconds an input. They take turns, after a run to warm up."""
    seconds = np.zeros((len(inputs), len(functions)))
    for each, row in zip(inputs, seconds, strict=True):
        for column, function in enumerate(functions):
            function(each)
            started = time.process_time()
            function(each)
            row[column] = time.process_time() - started
    return 1000 * np.median(seconds, axis=0)


def cpu_seconds(work, *arguments):
    """The result, and the time that it took on one thread."""
    with threadpool_limits(1):
        started = time.process_time()
        return work(*arguments), time.process_time() - started


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def print_table(frame):
    """In Markdown, with the index as the first column."""

    def cell(value):
        return f"{value:,.0f}" if isinstance(value, float) and value >= 100 else _short(value)

    lines = [["", *map(str, frame.columns)], ["---"] * (1 + frame.shape[1])]
    lines += [[str(name), *map(cell, row)] for name, row in frame.iterrows()]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def _short(value):
    return f"{value:.3g}" if isinstance(value, float) else str(value)
