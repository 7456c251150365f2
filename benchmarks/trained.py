"""The trained presets that the tables of a benchmark share."""

from dataclasses import replace
from functools import cache

from benchmarks.harness import load_corpus, run
from shotindex.boxes import BOX
from shotindex.detectors.preset import load_preset

corpus_at = cache(load_corpus)


@cache
def outcome_of(folder, preset):
    return run(corpus_at(folder), load_preset(preset))


def with_blind_box(outcome, box):
    """The same scores, with one box for every shot."""
    return replace(outcome, tests=outcome.tests.assign(**dict(zip(BOX, box, strict=True))))
