"""Training from labels on whole programmes, and probabilities from lopsided labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import load_corpus, run
from benchmarks.measuring import parser, print_table
from shotindex.detectors.preset import load_preset
from shotindex.learning.metrics import calibration_error


def as_programmes(corpus, length, seed=0):
    """The training clips put end to end in random order, with one label a programme and concept."""
    training = corpus.labels[corpus.labels.split == "train"]
    clips = np.random.default_rng(seed).permutation(training.file_id.unique())
    place = pd.Series(range(len(clips)), clips)
    programme = (place // length).map("programme {:03}".format)
    keyframes = corpus.keyframes.copy()
    offset = keyframes.file_id.map(place % length * 10.0).fillna(0)
    keyframes[["start_s", "end_s", "time_s"]] += offset.values[:, None]
    keyframes["file_id"] = keyframes.file_id.map(programme).fillna(keyframes.file_id)
    labels = training.assign(file_id=training.file_id.map(programme))
    labels = labels.sort_values("present").drop_duplicates(["file_id", "concept"], keep="last")
    keyframes = keyframes.sort_values(["file_id", "time_s"])
    return replace(corpus, keyframes=keyframes, labels=pd.concat([labels, corpus.tests]))


def with_rare_concepts(corpus, split="test", seed=0):
    """For each concept, 50 present and 50 absent labels, and an archive in which 1% show it.

    Returns the corpus, all from one split, and the truth about its unlabelled pictures.
    """
    labels = corpus.labels[corpus.labels.split == split].sample(frac=1, random_state=seed)
    place = labels.groupby(["concept", "present"]).cumcount()
    absent = labels.concept.map(labels.concept[~labels.present].value_counts())
    truth = labels[(place >= 50) & (~labels.present | (place < 50 + absent // 99))]
    common = truth.groupby("concept").present.transform("mean") > 0.009
    given = labels[(place < 50) & labels.concept.isin(truth.concept[common])]
    keyframes = corpus.keyframes[corpus.keyframes.file_id.isin(labels.file_id)]
    return replace(corpus, keyframes=keyframes, labels=given.assign(split="train")), truth[common]


def programmes(actions, preset):
    by_shot, row = run(actions, preset).test_map(), {}
    for length in (4, 8):
        found = run(as_programmes(actions, length), preset).test_map()
        row |= {f"{length} clips a programme": found, f"share at {length}": found / by_shot}
    return {"per-shot labels": by_shot} | row


def probabilities(tests):
    confident = tests[tests.probability >= 0.5]
    return {
        "positives": tests.present.mean(),
        "shots at 0.1 or more": (tests.probability >= 0.1).sum(),
        "calibration error": calibration_error(tests.probability.values, tests.present.values),
        "mean probability from 0.5": confident.probability.mean(),
        "precision from 0.5": confident.present.mean(),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--presets", default="baseline,weight,attention,granular,classic,deep")
    options.add_argument("--only", choices=["programmes", "all-labels", "rare"])
    options.add_argument("--draws", type=int, default=3, help="of the rare concepts' labels")
    given = options.parse_args()
    actions, voc = (load_corpus(given.data / name) for name in ("actions", "voc2007"))
    draws = [with_rare_concepts(voc, seed=seed) for seed in range(given.draws)]
    trials = {
        "programmes": lambda preset: programmes(actions, preset),
        "all-labels": lambda preset: probabilities(run(voc, preset, watch=True).tests),
        "rare": lambda preset: probabilities(
            pd.concat(run(rare, preset, truth=truth).tests for rare, truth in draws)
        ),
    }
    for title in [given.only] if given.only else trials:
        results = {name: trials[title](load_preset(name)) for name in given.presets.split(",")}
        print(title)
        print_table(pd.DataFrame(results).T)


if __name__ == "__main__":
    main()
