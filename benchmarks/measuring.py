"""What the benchmarks of the whole job share."""

import argparse
import time
from pathlib import Path

from threadpoolctl import threadpool_limits


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    return made


def data_folder(description):
    return parser(description).parse_args().data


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
