"""Training from labels on whole programmes, and probabilities from lopsided labels."""

from dataclasses import replace
from functools import partial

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


def rare_draw(labels, seed):
    """For each concept, 50 present and 50 absent labels, and an archive in which 1% show it.

    Returns those labels, and the truth about the unlabelled pictures.
    """
    labels = labels.sample(frac=1, random_state=seed)
    place = labels.groupby(["concept", "present"]).cumcount()
    absent = labels.concept.map(labels.concept[~labels.present].value_counts())
    truth = labels[(place >= 50) & (~labels.present | (place < 50 + absent // 99))]
    enough = truth.groupby("concept").present.transform("mean") > 0.009
    return labels[(place < 50) & labels.concept.isin(truth.concept[enough])], truth[enough]


def common_draw(labels, seed, n_absent):
    """The same for 30 present labels, and 200 unlabelled pictures of which 30% show the concept."""
    labels = labels[labels.groupby("concept").present.transform("sum") >= 90]
    labels = labels.sample(frac=1, random_state=seed)
    place = labels.groupby(["concept", "present"]).cumcount()
    place -= np.where(labels.present, 30, n_absent)
    return labels[place < 0], labels[(place >= 0) & (place < np.where(labels.present, 60, 140))]


def run_draws(corpus, preset, split, draw, n_draws):
    """Each draw's concepts go by names of their own, so that one run pools the pictures for all."""
    labels = corpus.labels[corpus.labels.split == split]
    draws = [
        [part.assign(concept=part.concept + f" {seed}") for part in draw(labels, seed)]
        for seed in range(n_draws)
    ]
    given, truth = map(pd.concat, zip(*draws, strict=True))
    keyframes = corpus.keyframes[corpus.keyframes.file_id.isin(labels.file_id)]
    drawn = replace(corpus, keyframes=keyframes, labels=given.assign(split="train"))
    return run(drawn, preset, truth=truth).tests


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
        "mean probability": tests.probability.mean(),
        "shots at 0.1 or more": (tests.probability >= 0.1).sum(),
        "calibration error": calibration_error(tests.probability.values, tests.present.values),
        "mean probability from 0.5": confident.probability.mean(),
        "precision from 0.5": confident.present.mean(),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--presets", default="baseline,weight,attention,granular,classic,deep")
    options.add_argument(
        "--only", choices=["programmes", "all-labels", "rare", "common", "common-no-absent"]
    )
    options.add_argument("--draws", type=int, default=3, help="of the labels, for each concept")
    given = options.parse_args()
    actions, voc = (load_corpus(given.data / name) for name in ("actions", "voc2007"))

    def drawn(split, draw):
        return lambda preset: probabilities(run_draws(voc, preset, split, draw, given.draws))

    trials = {
        "programmes": lambda preset: programmes(actions, preset),
        "all-labels": lambda preset: probabilities(run(voc, preset, watch=True).tests),
        "rare": drawn("test", rare_draw),
        "common": drawn("train", partial(common_draw, n_absent=10)),
        "common-no-absent": drawn("train", partial(common_draw, n_absent=0)),
    }
    for title in [given.only] if given.only else trials:
        results = {name: trials[title](load_preset(name)) for name in given.presets.split(",")}
        print(title)
        print_table(pd.DataFrame(results).T)


if __name__ == "__main__":
    main()
