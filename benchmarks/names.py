"""Detectors from names alone, and from a name with a few labels.

    python -m benchmarks.names --data ../shared/data --corpus voc2007 --split test

The split's pictures are the whole archive, and their labels are used only to measure. With
`--labels N`, N present pictures of the other split join them for each concept, with their labels.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.measuring import parser, print_table
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import NAME, TEXT_PRESET, load_preset
from shotindex.learning.metrics import average_precision, calibration_error
from shotindex.steps.naming import scorers
from shotindex.stored import unpack

ABSENT = "zebra, explosion, tennis, fireworks, giraffe, snowman, violin, volcano, chess, submarine"
"""Names that the photographs of `voc2007` do not show."""


def find(corpus, preset, encoders, archive, split, n_labels=0, names=None):
    """A row for each concept and picture of the split, with the truth where it is known."""
    labels = corpus.labels
    concepts = names or sorted(labels.concept.unique())
    measured = labels[labels.split == split]
    others = labels[(labels.split != split) & labels.present].sample(frac=1, random_state=0)
    given = others.groupby("concept").head(n_labels).assign(split="train")
    moments = archive.moments[archive.moments.file_id.isin([*measured.file_id, *given.file_id])]
    archive = replace(archive, moments=moments)
    named = scorers(encoders[NAME], {each: each for each in concepts})
    models = archive.train(archive.place(given), preset, encoders, named)
    detectors = {name: unpack(row["arrays"], Detector) for name, row in models.items()}
    found = archive.detect(preset, encoders, detectors)
    found = found[found.file_id.isin(measured.file_id)]
    found["name"] = found[f"view_{len(preset.views) - 1}"]
    return found.merge(measured[["file_id", "concept", "present"]], how="left")


def by_concept(found):
    def figures(rows):
        present, fired = rows.present.to_numpy(bool), rows.probability.to_numpy() >= 0.5
        return {
            "AP of the name": average_precision(rows.name.to_numpy(), present),
            "AP": average_precision(rows.score.to_numpy(), present),
            "precision": present[fired].mean() if fired.any() else np.nan,
            "recall": fired[present].mean(),
        }

    known = found.dropna(subset="present")
    return pd.DataFrame({concept: figures(rows) for concept, rows in known.groupby("concept")}).T


def map_interval(found, draws=200):
    """The middle 95% of MAP, over resamplings of the pictures."""
    known, rng = found.dropna(subset="present"), np.random.default_rng(0)
    scores = known.pivot(index="file_id", columns="concept", values="score").to_numpy(float)
    truth = known.pivot(index="file_id", columns="concept", values="present").to_numpy(float)

    def mean_ap(rows):
        pairs = zip(scores[rows].T, truth[rows].T, strict=True)
        return np.mean([average_precision(s[t >= 0], t[t >= 0] == 1) for s, t in pairs])

    maps = [mean_ap(rng.integers(len(scores), size=len(scores))) for _ in range(draws)]
    return np.quantile(maps, [0.025, 0.975])


def report(corpus, found):
    table = by_concept(found)
    print_table(pd.concat([table, table.mean().to_frame("mean").T]))
    known = found.dropna(subset="present").astype({"present": bool})
    error = calibration_error(known.probability.to_numpy(), known.present.to_numpy())
    corloc = harness.Outcome({}, {}, known, {}).corloc(corpus.boxes)
    low, high = map_interval(found)
    print(f"MAP {low:.3f} to {high:.3f}, CorLoc {corloc:.3f}, calibration error {error:.3f}")


def main():
    options = parser(__doc__)
    options.add_argument("--corpus", default="voc2007")
    options.add_argument("--split", default="train")
    options.add_argument("--labels", type=int, default=0)
    options.add_argument("--absent", action="store_true", help="try names that are not there")
    given = options.parse_args()
    corpus = harness.load_corpus(given.data / given.corpus)
    preset = load_preset("deep").with_name(load_preset(TEXT_PRESET).encoders["siglip"])
    ready = corpus, preset, *harness.encode(corpus, preset), given.split
    if given.absent:
        found = find(*ready, names=ABSENT.split(", "))
        print((found.probability >= 0.5).groupby(found.concept).sum().to_string())
    else:
        report(corpus, find(*ready, given.labels))


if __name__ == "__main__":
    main()
