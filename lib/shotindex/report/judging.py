"""The page on which a person judges shots, and saves the answers as a label file."""

import io

import pyarrow as pa

from shotindex.formats.exports import write_csv
from shotindex.formats.exports.outputs import safe_stem
from shotindex.report.hits import Hit
from shotindex.report.rendering import render


def render_judging(concept: str, hits: list[Hit]) -> str:
    """Scores and boxes are not shown, so that the model cannot sway the judge."""
    file = io.StringIO()
    rows = {"shot_id": [hit.shot_id for hit in hits], "concept": [concept] * len(hits)}
    write_csv([pa.table(rows | {"present": pa.nulls(len(hits))})], file)
    header, *lines = file.getvalue().split("\n")[:-1]
    task = {
        "concept": concept,
        "file": f"{safe_stem(concept)}-labels.csv",
        "header": header,
        "lines": lines,  # each lacks only its 1 or 0
    }
    return render("judging.html", concept=concept, hits=hits, task=task)
