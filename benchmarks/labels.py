"""How long a million label rows take to read, match and merge, beside a bare pandas.read_csv."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shotindex.formats.labels import match_media, merge_labels, read_labels

CONCEPTS = 20


def timed(step: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.process_time()
    return step(*arguments), time.process_time() - start


def generated(rows: int, ranges: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    at = np.arange(rows)
    labels = pd.DataFrame(
        {
            "media": [f"clips/{n:06}.mp4" for n in at // CONCEPTS],
            "concept": [f"concept {n}" for n in at % CONCEPTS],
            "present": rng.integers(2, size=rows),
            "split": "train",
        }
    )
    start = rng.uniform(0, 3600, rows)
    return labels.assign(start_s=start.round(3), end_s=(start + 4).round(3)) if ranges else labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the labels are generated")
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print("| Labels | `pandas.read_csv` | Read and check | Match media | Merge with as many |")
    print("|---|---|---|---|---|")
    for name, ranges in (("Whole files", False), ("Time ranges", True)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "labels.csv")
            generated(rows, ranges).to_csv(path, index=False)
            bare, peer = timed(pd.read_csv, path)
            known = [f"/archive/{each}" for each in bare["media"].unique()]
            labels, reading = timed(read_labels, path)
            labels, matching = timed(match_media, labels, known, path)
            _, merging = timed(merge_labels, labels, labels)
        times = " | ".join(f"{each:.1f} s" for each in (peer, reading, matching, merging))
        print(f"| {name} | {times} |")


if __name__ == "__main__":
    main()
