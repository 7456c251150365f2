"""The fine preset beside deep, on small things.

    python -m benchmarks.fine --data ../shared/data

Encoding takes over half a core-hour the first time, and is cached.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.marks import write_marks
from benchmarks.measuring import print_table, run_parts
from shotindex.detectors.preset import load_preset
from shotindex.learning.metrics import average_precision

RESAMPLES = 300


def interval(outcome):
    """The middle 95% of test MAPs, when test pictures are drawn again with replacement."""
    tests, rng = outcome.tests, np.random.default_rng(0)
    pictures, ids = pd.factorize(tests.file_id)
    concepts, maps = tests.groupby("concept").indices.values(), []
    scores, present = tests.score.to_numpy(), tests.present.to_numpy()
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(len(ids), size=len(ids)), minlength=len(ids))[pictures]
        draws = (own.repeat(times[own]) for own in concepts)
        found = [average_precision(scores[at], present[at]) for at in draws if present[at].any()]
        maps.append(np.mean(found))
    return "{:.3f} to {:.3f}".format(*np.quantile(maps, [0.025, 0.975]))


def with_few_boxes(corpus, count):
    """So many random boxes a concept, on training pictures. The other labels stay plain."""
    taught = corpus.boxes[~corpus.boxes.file_id.isin(corpus.tests.file_id)]
    few = taught.sample(frac=1, random_state=0).groupby("concept").head(count)
    return replace(corpus, boxes=few).with_drawn_boxes()


def figures(corpus, preset, boxes):
    outcome = harness.run(corpus, preset)
    found = {"MAP": f"{outcome.test_map():.3f}", "95%": interval(outcome)}
    return found | {"CorLoc": outcome.corloc(boxes), **outcome.seconds}


def compare(folder, **lessons):
    """lessons: for further rows of `fine`, functions that add boxes to the corpus."""
    ordinary, large = harness.load_corpus(folder), harness.load_corpus(folder, large=True)
    deep, fine = (load_preset(name) for name in ("deep", "fine"))
    runs = {"deep": (ordinary, deep), "fine": (large, fine)}
    runs |= {f"fine, {name}": (teach(large), fine) for name, teach in lessons.items()}
    rows = {name: figures(*run, large.boxes) for name, run in runs.items()}
    print_table(pd.DataFrame(rows).T)


def signs(data):
    compare(
        data / "signs", five=lambda c: with_few_boxes(c, 5), all=harness.Corpus.with_drawn_boxes
    )


def coco(data):
    compare(data / "coco")


def coco_with_text(data):
    corpus = harness.load_corpus(data / "coco")
    found = figures(corpus, load_preset("deep", {"with_text": True}), corpus.boxes)
    print_table(pd.DataFrame({"deep, with_text": found}).T)


def logos(data):
    folder = harness.CACHE.resolve() / "marks"
    if not (folder / "labels.csv").exists():
        write_marks(folder, sorted((data / "coco" / "images").iterdir()), seed=0, test=10)
    compare(folder)


if __name__ == "__main__":
    run_parts(__doc__, signs, coco, coco_with_text, logos)
