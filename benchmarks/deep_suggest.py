"""A simulated judge, who answers from a corpus's training labels. `benchmarks.deep` prints it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import harness
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import read_keyframes
from shotindex.encoders.siglip import embed_text
from shotindex.focuses.base import whole_features
from shotindex.learning.metrics import average_precision
from shotindex.learning.suggestions import AIM, choose_suggestions

PAGE = 20
POOL = 1000
SPELLING = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}


def wholes(corpus, preset):
    """The preset's first encoder, and its whole-frame features by file."""
    (encoders, source), name = harness.encode(corpus, preset), preset.first_encoder
    keyframes = (
        each for batch in source.to_batches(64) for each in read_keyframes(batch, encoders)
    )
    rows = [whole_features(keyframe, name)[0] for keyframe in keyframes]
    return encoders[name], pd.DataFrame(np.array(rows), index=corpus.keyframes.file_id.values)


def text_scores(corpus):
    """Files by concepts. Each query is "a" and the concept's name."""
    encoder, features = wholes(corpus, load_preset("text"))
    queries = {name: f"a {SPELLING.get(name, name)}" for name in corpus.labels.concept.unique()}
    return pd.DataFrame({name: features @ embed_text(encoder, q) for name, q in queries.items()})


class Judge:
    """The corpus must hold stills. A set of judgments is some rows of its labels."""

    def __init__(self, corpus, seed=0):
        self.corpus, self.rng = corpus, np.random.default_rng(seed)
        self.preset = load_preset("deep", {"locate": None})
        self.answers = corpus.labels[corpus.labels.split == "train"]
        self.order = self.answers.sample(frac=1, random_state=seed)

    def at_random(self, count):
        return self.order.groupby("concept").head(count)

    def suggested(self, pages):
        """Yields each concept's number of judgments, and all the judgments, after every page."""
        by_text = text_scores(self.corpus).stack().rename_axis(["file_id", "concept"])
        by_text = by_text.reset_index(name="score")
        pictures, tokens = (wholes(self.corpus, p)[1] for p in (load_preset("text"), self.preset))
        judged = self.answers[:0]
        for page in range(1, pages + 1):
            by_model = self.scores(judged, self.answers)
            for concept, shots in self.answers.drop(judged.index).groupby("concept"):
                modelled = concept in set(by_model.concept)
                scored = shots[["file_id", "concept"]].merge(
                    by_model if modelled else by_text, how="left"
                )
                chosen = self._choose(scored, tokens if modelled else pictures)
                judged = pd.concat([judged, shots.iloc[chosen]])
            yield page * PAGE, judged

    def test_map(self, judged):
        """A concept with too few judgments to train on scores as a blind ranking does."""
        tests = self.corpus.tests.merge(self.scores(judged, self.corpus.tests), how="left")
        groups = (group for _, group in tests.groupby("concept"))
        return np.mean(
            [average_precision(g.score.fillna(0).values, g.present.values) for g in groups]
        )

    def scores(self, judged, wanted):
        present = judged.groupby("concept").present
        ready = (present.sum() >= self.preset.min_positives) & (present.size() - present.sum() >= 2)
        columns = ["file_id", "concept", "score", "probability"]
        if not ready.any():
            return pd.DataFrame(columns=columns)
        corpus = replace(self.corpus, labels=pd.concat([judged, self.corpus.tests]))
        trained = harness.run(corpus, self.preset, list(ready.index[ready]), test=False)
        encoders, source = harness.encode(corpus, self.preset)
        rows = corpus.keyframes.file_id.isin(wanted.file_id).values
        found = harness.detect(
            source.filter(rows), corpus.keyframes[rows], encoders, trained.detectors
        )
        return found[columns]

    def _choose(self, scored, features):
        """Collects the pool as the `suggest` command does."""
        orders = [self.rng.random(len(scored)), -scored.score.values]
        if modelled := "probability" in scored:
            orders.append(np.abs(scored.probability.values - AIM))
        parts = [np.argsort(order)[:POOL] for order in orders]
        pool = scored.iloc[places := np.unique(np.concatenate(parts))]
        chosen = choose_suggestions(
            pool.score.values,
            pool.probability.values if modelled else None,
            features.loc[pool.file_id].values,
            PAGE,
            self.rng,
            random=np.isin(places, parts[0]),
        )
        return places[chosen]
