"""Running a benchmark that prints several tables, and the trained presets that they share."""

from dataclasses import replace
from functools import cache

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.harness import load_corpus, run
from benchmarks.measuring import parser
from shotindex.detectors.examples import BOX
from shotindex.detectors.preset import load_preset

corpus_at = cache(load_corpus)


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


@cache
def outcome_of(folder, preset):
    return run(corpus_at(folder), load_preset(preset))


def with_blind_box(outcome, box):
    """The same scores, with one box for every shot."""
    return replace(outcome, tests=outcome.tests.assign(**dict(zip(BOX, box, strict=True))))
