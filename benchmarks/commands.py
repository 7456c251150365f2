"""Whole commands, each in a new process: small jobs, nightly runs, and queries on many scores."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import parser, print_table, seconds
from shotindex.media.synthetic import write_demo

BARE = """
import sys
from shotindex.spark.session import find_session
find_session().range(10).write.format("delta").save(sys.argv[1])
find_session().read.format("delta").load(sys.argv[1]).collect()
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return seconds(subprocess.run, command, check=True, capture_output=True)


def shotindex(*arguments):
    return python("-m", "shotindex", *arguments)


def small(data, folder):
    labels, index = write_demo(folder), ["--index", folder / "index"]
    yield "--help", shotindex("--help")
    yield "bare Spark: write and read one Delta table", python("-c", BARE, folder / "bare")
    yield "the demo's run", shotindex("run", folder / "clips", "--labels", labels, *index)
    for command in ("status", "evaluate", "detect"):
        yield command, shotindex(command, *index)
    yield "report", shotindex("report", "--output", folder / "report.html", *index)


def nightly(data, folder):
    """On voc2007 with the attention preset. The new files are copies with a byte added."""
    voc, new = data / "voc2007", folder / "new"
    rest = ["--labels", voc / "labels.csv", "--preset", "attention", "--index", folder / "index"]
    yield "first run", shotindex("run", voc / "images", *rest)
    yield "nothing new", shotindex("run", voc / "images", *rest)
    new.mkdir()
    for path in sorted((voc / "images").iterdir())[::100]:
        (new / path.name).write_bytes(path.read_bytes() + b"\0")
    yield "1% new files", shotindex("run", voc / "images", new, *rest)


def queries(data, folder):
    """The cookbook on ten million scores, in one warm session."""
    from benchmarks.large import scored_index
    from shotindex.spark.upkeep import rebuild_segments

    index, tables = scored_index(folder / "index", 220_000, 23)
    yield "rebuild segments", seconds(rebuild_segments, tables)
    text = (Path(__file__).parents[1] / "docs/tables.md").read_text()
    names = ["top shots", "A and B, not C", "screen time", "A then B", "two models"]
    for name, query in zip(names, re.findall(r"```sql\n(.*?)```", text, re.S), strict=False):
        yield name, seconds(lambda query=query: index.sql(query).toArrow())


def main():
    options = parser(__doc__)
    options.add_argument("--only", choices=["small", "nightly", "queries"])
    given = options.parse_args()
    for part in (small, nightly, queries):
        if given.only in (None, part.__name__):
            folder = Path(tempfile.mkdtemp(prefix="shotindex-bench-"))
            print_table(pd.DataFrame({"seconds": dict(part(given.data, folder))}))
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
