"""TREC runs, for trec_eval and NIST's scorers."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TextIO

import pyarrow as pa

from shotindex.errors import InputError
from shotindex.formats.exports.outputs import each_row

_SPACE = re.compile(r"\s")


def write_run(chunks: Iterable[pa.Table], stream: TextIO) -> None:
    """A line for each row: topic 0 shot rank score name. Spaces in a field become underscores."""
    concepts: dict[str, str] = {}
    ranks: Counter[str] = Counter()
    for row in each_row(chunks):
        topic, shot, name = (
            _SPACE.sub("_", each) for each in (row.concept, row.shot_id, row.model)
        )
        if concepts.setdefault(topic, row.concept) != row.concept:
            raise InputError(
                f"The concepts {concepts[topic]!r} and {row.concept!r} would both be the topic "
                f"{topic}, since a TREC run has no spaces in its fields. Rename one."
            )
        ranks[topic] += 1
        stream.write(f"{topic} 0 {shot} {ranks[topic]} {row.score} {name}\n")
