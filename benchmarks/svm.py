"""The RBF SVM beside scikit-learn's SVC, on visual-word histograms of voc2007.

SVC stops at our tolerance. It runs as it comes, and on a kernel that one matrix product gives.
"""

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from benchmarks.harness import encode, load_corpus, loaded_keyframes
from benchmarks.measuring import cpu_seconds, data_folder, print_table
from shotindex.detectors.preset import load_preset
from shotindex.focuses.base import whole_features
from shotindex.learning.metrics import average_precision
from shotindex.learning.smo import TOLERANCE
from shotindex.learning.svm import fit_svms

CONCEPTS, TRAINED, COST = ("person", "car", "bird"), 4000, 2.0


class Precomputed:
    """It scores against the support vectors alone, which SVC would not."""

    def __init__(self, gamma, svc):
        self.gamma, self.svc = gamma, svc

    def fit(self, rows, signs):
        self.svc.fit(self.kernel(rows, rows), signs)
        self.support = rows[self.svc.support_]

    def decision_function(self, rows):
        return self.kernel(rows, self.support) @ self.svc.dual_coef_[0] + self.svc.intercept_

    def kernel(self, first, second):
        """In float32 throughout. scikit-learn's own would multiply in float64."""
        values = first @ second.T
        values *= 2 * self.gamma
        values -= self.gamma * np.square(first).sum(axis=1)[:, None]
        values -= self.gamma * np.square(second).sum(axis=1)
        return np.exp(values, out=values)


def compare(rows, present):
    halves, tests = rows[:TRAINED].astype(np.float16), rows[TRAINED:]
    signs, one_fold = np.where(present[:TRAINED], 1, -1), np.zeros(TRAINED, int)
    fit_svms(halves[:200], signs[:200], one_fold[:200], [COST], 1.0)  # compiles
    ((ours,), _), our_fit = cpu_seconds(fit_svms, halves, signs, one_fold, [COST], 1.0)
    balance = ((signs < 0).sum() / (signs > 0).sum()) ** 0.25
    shared = {"C": COST, "class_weight": {1: balance, -1: 1 / balance}, "tol": TOLERANCE}
    plain = SVC(gamma=ours.gamma, cache_size=500, **shared)
    product = Precomputed(ours.gamma, SVC(kernel="precomputed", **shared))
    our_scores, our_scoring = cpu_seconds(ours.score, tests)
    row = {"fit, s": our_fit, "AP": average_precision(our_scores, present[TRAINED:])}
    for name, peer in {"SVC": plain, "product": product}.items():
        _, fitting = cpu_seconds(peer.fit, rows[:TRAINED], signs)
        scores, scoring = cpu_seconds(peer.decision_function, tests)
        row[f"{name}: fit ratio"] = fitting / our_fit
        row[f"{name}: scoring ratio"] = scoring / our_scoring
        row[f"{name}: AP"] = average_precision(scores, present[TRAINED:])
    return row


def main():
    corpus = load_corpus(data_folder(__doc__) / "voc2007")
    encoders, archive = encode(corpus, load_preset("baseline"))
    keyframes = loaded_keyframes(archive, encoders)
    rows = np.concatenate([whole_features(each, "words") for each in keyframes])
    shown = corpus.labels[corpus.labels.present].groupby("concept").file_id
    files = corpus.picture_files
    results = {name: compare(rows, files.isin(shown.get_group(name))) for name in CONCEPTS}
    print(f"{TRAINED:,} training rows of {rows.shape[1]:,} dimensions, one core")
    print_table(pd.DataFrame(results).T)


if __name__ == "__main__":
    main()
