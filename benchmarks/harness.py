"""Runs a preset on a labelled folder through the package's own training code, without Spark.

    python -m benchmarks.harness --data ../shared/data --corpus voc2007 --preset attention

Keyframes, fitted encoders and stored codes are cached under build/bench. The cache is keyed by
settings, not by code, so pass `fresh=True` (--fresh) after changing an encoder.
"""

import argparse
import hashlib
import json
import time
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather

from shotindex.boxes import BOX, iou
from shotindex.detectors.examples import Catalogue
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import (
    TrainingSet,
    pack_codes,
    read_frames,
    read_keyframes,
    training_rows,
    unpack_codes,
)
from shotindex.detectors.training import train_detector
from shotindex.encoders.base import Encoder
from shotindex.learning.metrics import average_precision
from shotindex.media.reader import read_media
from shotindex.media.records import Picture, Shot
from shotindex.media.settings import IngestSettings
from shotindex.stored import pack, unpack

CACHE = Path("build/bench")


@dataclass
class Corpus:
    """`labels` and `boxes` name files by `file_id`, a path from the folder."""

    name: str
    keyframes: pd.DataFrame  # file_id, shot_id, start_s, end_s, time_s; indexed by row of pictures
    pictures: pa.Table  # image, previous_image
    labels: pd.DataFrame
    boxes: pd.DataFrame | None

    def with_drawn_boxes(self):
        """The same corpus, with the drawn boxes on its training labels."""
        labels = self.labels.drop(columns=BOX).merge(self.boxes, how="left")
        return replace(self, labels=pd.concat([labels[labels.split == "train"], self.tests]))

    @property
    def tests(self):
        return self.labels[self.labels.split == "test"]


@dataclass
class Outcome:
    detectors: dict = field(default_factory=dict)
    validations: dict = field(default_factory=dict)
    tests: pd.DataFrame | None = None  # per test label: present, score, probability, box, views
    seconds: dict = field(default_factory=dict)

    @property
    def validation_map(self):
        return np.mean([average_precision(v.scores, v.present) for v in self.validations.values()])

    def test_map(self, column="score"):
        """`column` is "score" or "view:NAME"."""
        groups = (group for _, group in self.tests.groupby("concept"))
        return np.mean([average_precision(g[column].values, g.present.values) for g in groups])

    def corloc(self, drawn):
        """The mean over concepts of the share of test positives boxed with IoU 0.5 or more."""
        pairs = self.tests[self.tests.present].merge(drawn, on=["file_id", "concept"])
        ours, theirs = (pairs[[f"{side}_{end}" for side in BOX]].values for end in "xy")
        pairs["hit"] = iou(ours, theirs) >= 0.5
        return pairs.groupby(["concept", "file_id"]).hit.max().groupby("concept").mean().mean()


def load_corpus(folder: Path) -> Corpus:
    labels = pd.read_csv(folder / "labels.csv").rename(columns={"media": "file_id"})
    labels = labels.reindex(columns=[*dict.fromkeys([*labels, "start_s", "end_s", *BOX])])
    labels["present"] = labels.present.astype(bool)
    table = _cached(folder.name, lambda: _ingest(folder, sorted(set(labels.file_id))))
    boxes = None
    if (folder / "boxes.csv").exists():
        boxes = pd.read_csv(folder / "boxes.csv").rename(columns={"media": "file_id"})
    pictures = ["image", "previous_image"]
    return Corpus(
        folder.name, table.drop(pictures).to_pandas(), table.select(pictures), labels, boxes
    )


def encode(corpus: Corpus, preset, fresh=False):
    """The fitted encoders, and a table with a row per keyframe that `read_keyframes` reads."""
    encoders, codes = {}, []
    for name, table in preset.encoders.items():
        kind, options = preset.encoder(name)
        key = f"{corpus.name}-{table['kind']}-{_digest([table, preset.seed])}"

        def fit(kind=kind, options=options):
            rng = np.random.default_rng(preset.seed)
            usable = corpus.keyframes.index[~corpus.keyframes.file_id.isin(corpus.tests.file_id)]
            sample = corpus.pictures.take(rng.permutation(usable)[: kind.sample_size])
            return pa.table({"encoder": [pack(kind.fit(read_frames(sample), options, rng))]})

        encoder = encoders[name] = unpack(_cached(key, fit, fresh)[0][0].as_py(), Encoder)

        def encode_all(encoder=encoder):
            batches = (read_frames(batch) for batch in corpus.pictures.to_batches(32))
            made = [pack_codes({"": code}) for b in batches for code in encoder.encode_all(b)]
            return pa.table({"codes": made})

        if preset.stores_codes:
            codes.append(_cached(f"{key}-codes", encode_all, fresh)["codes"].to_pylist())
    if not preset.stores_codes:
        return encoders, corpus.pictures
    rows = ([unpack_codes(code)[""] for code in row] for row in zip(*codes, strict=True))
    packed = [pack_codes(dict(zip(encoders, row, strict=True))) for row in rows]
    return encoders, pa.table({"codes": packed})


def run(
    corpus: Corpus, preset, concepts=None, *, test=True, watch=False, fresh=False, truth=None
) -> Outcome:
    """Train, and score the test split unless `test` is off.

    With `truth`, each concept's archive is its labelled files and those that `truth` has for it,
    which are then scored in place of the test split.

    `watch` lets calibration see unlabelled and test shots as the job does. It is slower, and
    changes only probabilities.
    """
    outcome, started = Outcome(), time.process_time()

    def lap(stage):
        outcome.seconds[stage] = time.process_time() - started - sum(outcome.seconds.values())

    encoders, source = encode(corpus, preset, fresh)
    lap("encode")
    held = corpus.keyframes.file_id.isin(corpus.tests.file_id)
    rank = pd.util.hash_array(corpus.keyframes.shot_id.to_numpy(object))
    listed = corpus.keyframes.assign(rank=rank, held=held, sampled=watch | ~held)
    training = corpus.labels[corpus.labels.split == "train"]
    examples = {}
    for concept in concepts or sorted(set(training.concept)):
        labels, own = training[training.concept == concept], listed
        if truth is not None:
            files = {*labels.file_id, *truth.file_id[truth.concept == concept]}
            own = listed.assign(sampled=listed.file_id.isin(files))
        examples[concept] = Catalogue(own, own.shot_id[own.sampled].nunique()).examples(
            labels, preset
        )
    rows = np.unique(np.concatenate([each.rows for each in examples.values()]))
    chosen = source.take(listed.index[rows].values).append_column("row", pa.array(rows, pa.int32()))
    batches = [training_rows(batch, preset, encoders) for batch in chosen.to_batches(64)]
    training_set = TrainingSet(pa.Table.from_batches(batches), preset, encoders)
    lap("pool")
    for concept, each in examples.items():
        outcome.detectors[concept], outcome.validations[concept] = train_detector(
            training_set, each
        )
    lap("train")
    if test:
        truth = corpus.tests if truth is None else truth
        held = listed.file_id.isin(truth.file_id)
        scores = detect(
            source.take(listed.index[held].values), listed[held], encoders, outcome.detectors
        )
        best = scores.sort_values("score").groupby(["file_id", "concept"]).tail(1)
        outcome.tests = truth[["file_id", "concept", "present"]].merge(best)
        lap("detect")
    return outcome


def detect(source, keyframes, encoders, detectors) -> pd.DataFrame:
    """A row per keyframe and concept."""
    columns = {concept: [] for concept in detectors}
    for name in ("file_id", "time_s"):
        source = source.append_column(name, pa.array(keyframes[name]))
    for batch in source.to_batches(128):
        loaded = read_keyframes(batch, encoders)
        for concept, detector in detectors.items():
            found = detector.detect(loaded)
            parts = [found.scores, found.probabilities, found.boxes, found.views]
            columns[concept].append(np.column_stack(parts))
    return pd.concat(
        pd.DataFrame(
            np.concatenate(columns[concept]),
            columns=["score", "probability", *BOX, *(f"view:{name}" for name in detector.views)],
        ).assign(
            concept=concept, file_id=keyframes.file_id.values, shot_id=keyframes.shot_id.values
        )
        for concept, detector in detectors.items()
    )


def _ingest(folder, files):
    pictures, shots = [], []
    for file in files:
        for item in read_media(str(folder / file), IngestSettings()):
            if isinstance(item, Picture):
                pictures.append((file, item.shot, item.time_s, item.jpeg, item.previous_jpeg))
            elif isinstance(item, Shot):
                shots.append((file, item.shot, f"{file}#{item.shot}", item.start_s, item.end_s))
    rows = pd.DataFrame(pictures, columns=["file_id", "shot", "time_s", "image", "previous_image"])
    rows = rows.merge(
        pd.DataFrame(shots, columns=["file_id", "shot", "shot_id", "start_s", "end_s"])
    )
    return pa.Table.from_pandas(rows.sort_values(["file_id", "time_s"]), preserve_index=False)


def _cached(name, make, fresh=False):
    path = CACHE / f"{name}.arrow"
    if fresh or not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{time.time_ns()}")
        pyarrow.feather.write_feather(make(), draft, compression="uncompressed")
        draft.replace(path)
    return pyarrow.feather.read_table(path, memory_map=True)


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpus", default="voc2007")
    parser.add_argument("--preset", required=True)
    parser.add_argument("--concepts", type=lambda text: text.split(","))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=TOML")
    parser.add_argument("--test", action="store_true", help="also score the test split")
    parser.add_argument("--fresh", action="store_true", help="fit and encode again")
    given = parser.parse_args()
    changes = {k: tomllib.loads(f"v={v}")["v"] for k, v in (s.split("=", 1) for s in given.set)}
    corpus, preset = load_corpus(given.data / given.corpus), load_preset(given.preset, changes)
    outcome = run(corpus, preset, given.concepts, test=given.test, fresh=given.fresh)
    print(f"cross-validated MAP {outcome.validation_map:.4f}")
    if given.test:
        print(f"test MAP {outcome.test_map():.4f}")
    if given.test and corpus.boxes is not None:
        print(f"test CorLoc {outcome.corloc(corpus.boxes):.3f}")
    print(", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in outcome.seconds.items()))


if __name__ == "__main__":
    main()
