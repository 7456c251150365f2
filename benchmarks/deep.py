"""The deep and text presets beside a linear probe on the same network.

    python -m benchmarks.deep --data ../shared/data

Encoding takes about 15 core-minutes the first time, and is cached. `deep_speed` times the network.
"""

from dataclasses import replace
from functools import wraps

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks import harness
from benchmarks.deep_suggest import Judge, text_scores, wholes
from benchmarks.measuring import print_table, run_parts
from benchmarks.trained import corpus_at, with_blind_box
from shotindex.arrays import unit_rows
from shotindex.boxes import BOX, CENTRED, WHOLE, area
from shotindex.detectors.preset import load_preset
from shotindex.learning.metrics import average_precision

DRAWS = 3


def probe_features(corpus):
    """By file: the mean token and class token of the stored codes, averaged over keyframes."""
    encoder, rows = wholes(corpus, load_preset("deep"))
    halves = np.split(rows.values, [len(encoder.coder.steps)], axis=1)
    return pd.DataFrame(np.hstack([unit_rows(half) for half in halves])).groupby(rows.index).mean()


def probe_map(corpus):
    """Logistic regression at the cost that is best on the test split, which favours it."""
    features = probe_features(corpus)

    def precision(labels, cost):
        train, test = (labels[labels.split == split] for split in ("train", "test"))
        model = LogisticRegression(C=cost, class_weight="balanced", max_iter=1000)
        model.fit(features.loc[train.file_id].values, train.present)
        scores = model.decision_function(features.loc[test.file_id].values)
        return average_precision(scores, test.present.values)

    concepts = [labels for _, labels in corpus.labels.groupby("concept")]
    return max(
        np.mean([precision(each, cost) for each in concepts]) for cost in (0.3, 1, 3, 10, 30)
    )


def few_labels(corpus, seed):
    train = corpus.labels[corpus.labels.split == "train"].sample(frac=1, random_state=seed)
    kept = train.groupby(["concept", "present"]).cumcount() < np.where(train.present, 10, 200)
    return replace(corpus, labels=pd.concat([train[kept], corpus.tests]))


def labels(data):
    corpus = corpus_at(data / "voc2007")
    outcome = harness.run(corpus, load_preset("deep"))
    yield "MAP, all labels", outcome.test_map(), f"probe {probe_map(corpus):.3f}"
    blind = [with_blind_box(outcome, box) for box in (WHOLE, CENTRED)]
    beside = "whole frame {:.3f}, centred {:.3f}".format(*(b.corloc(corpus.boxes) for b in blind))
    yield "CorLoc", outcome.corloc(corpus.boxes), beside
    found = area(outcome.tests[outcome.tests.present][BOX].values).mean()
    yield "Mean box area", found, f"drawn {area(corpus.boxes[BOX].values).mean():.3f}"


def few(data):
    draws = [few_labels(corpus_at(data / "voc2007"), seed) for seed in range(DRAWS)]
    probe = f"probe {np.mean([probe_map(each) for each in draws]):.3f}"
    preset = load_preset("deep", {"locate": None})
    found = np.mean([harness.run(each, preset).test_map() for each in draws])
    yield "MAP, 10 positives and 200 negatives", found, probe


def actions(data):
    corpus = corpus_at(data / "actions")
    found = harness.run(corpus, load_preset("deep")).test_map()
    yield "MAP on actions", found, f"probe {probe_map(corpus):.3f}"


def int8(data):
    """On every third picture, because full precision is slow."""
    third = harness.load_corpus(data / "voc2007", every=3)
    presets = (load_preset("deep", {"encoders.tokens.int8": each}) for each in (True, False))
    fast, exact = (harness.run(third, preset).test_map() for preset in presets)
    yield "MAP on a third of the pictures, int8", fast, f"float32 {exact:.3f}"


def text(data):
    corpus = corpus_at(data / "voc2007")
    scores = text_scores(corpus)
    found = [
        average_precision(scores.loc[tests.file_id, concept].values, tests.present.values)
        for concept, tests in corpus.tests.groupby("concept")
    ]
    yield "MAP, text search", np.mean(found), ""


def suggest(data):
    judge = Judge(corpus_at(data / "voc2007"))
    at_random = {count: judge.test_map(judge.at_random(count)) for count in (160, 320, 480)}
    for count, judged in judge.suggested(pages=6):
        if 4 * count in at_random:
            beside = f"{4 * count} in random order {at_random[4 * count]:.3f}"
            yield f"MAP, {count} suggested judgments", judge.test_map(judged), beside


def printed(part):
    @wraps(part)
    def print_rows(data):
        rows = {measure: (f"{found:.4f}", *rest) for measure, found, *rest in part(data)}
        print_table(pd.DataFrame(rows, ["Ours", "Beside"]).T)

    return print_rows


if __name__ == "__main__":
    run_parts(__doc__, *map(printed, (labels, few, actions, int8, text, suggest)))
