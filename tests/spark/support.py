"""What the tests of the stages share."""

import numpy as np
import pandas as pd
from deltalake import DeltaTable

from shotindex.media.frame import to_jpeg
from shotindex.media.synthetic import planted

QUICK = {"encoders.words.words": 64}
HOSTILE = ["<script>alert(1)</script>", "=1+1", "x'; DROP TABLE scores; -- ${env:HOME} \\ {a}"]
UNORDERED = ("instances", "views", "view_aps", "arrays", "moved_from", "times")


class Killed(BaseException):
    pass


def rows(index, table, *columns):
    """A table as delta-rs reads it, in a fixed order. It is also far quicker than asking Spark."""
    dataset = DeltaTable(f"{index.location}/{table}").to_pyarrow_dataset()
    found = dataset.to_table(columns=list(columns) or None).to_pandas()
    keys = [name for name in found if name not in UNORDERED]
    return found.sort_values(keys, ignore_index=True)


def versions(index, *tables):
    return {table: DeltaTable(f"{index.location}/{table}").version() for table in tables}


def write_still(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_jpeg(planted(np.random.default_rng(seed), None)[0]))
    return path


def assert_same_scores(found, expected):
    columns = ["concept", "shot_id", "time_s", "score", "probability", "x0", "y0", "x1", "y1"]
    found, expected = (
        each[columns].sort_values(columns[:2], ignore_index=True) for each in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=0, check_dtype=False)
