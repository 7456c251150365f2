"""Runs a preset on a labelled folder through the stages' own functions, without Spark.

    python -m benchmarks.harness --data ../shared/data --corpus voc2007 --preset attention

Keyframes, fitted encoders and stored codes are cached under build/bench. The cache is keyed by
files and settings, not by code, so delete it after changing the reader or an encoder.
"""

import argparse
import time
import tomllib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather

from shotindex.boxes import BOX, iou
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import read_keyframes
from shotindex.encoders import tokens
from shotindex.encoders.base import Encoder
from shotindex.learning.metrics import average_precision
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import fingerprint
from shotindex.steps import placing
from shotindex.steps.decoding import DECODED, Job, decode_files
from shotindex.steps.in_memory import Archive
from shotindex.store.identity import digest
from shotindex.stored import pack, unpack

CACHE = Path("build/bench")
INGEST = {}
"""Changes to the settings by which files are read."""


@dataclass(frozen=True)
class Corpus:
    """`labels` and `boxes` name each file both by `media` and by `file_id`."""

    archive: Archive
    labels: pd.DataFrame
    boxes: pd.DataFrame | None = None

    def with_drawn_boxes(self):
        """The same corpus, with the drawn boxes on its training labels."""
        labels = self.labels.merge(self.boxes, how="left")
        return replace(self, labels=pd.concat([labels[labels.split == "train"], self.tests]))

    @property
    def tests(self):
        return self.labels[self.labels.split == "test"]

    @property
    def pictures(self):
        return self.archive.keyframes

    @property
    def picture_files(self):
        """The `file_id` of each of `pictures`."""
        return pd.Index(self.pictures["file_id"].to_pylist())


@dataclass(frozen=True)
class Outcome:
    models: dict  # each concept's row of `models`
    detectors: dict
    tests: pd.DataFrame | None  # per test item: present, score, probability, box, view_0, ...
    seconds: dict

    @property
    def validation_map(self):
        return pd.Series([row["validation_ap"] for row in self.models.values()], dtype=float).mean()

    def test_map(self):
        groups = (group for _, group in self.tests.groupby("concept"))
        return np.mean([average_precision(g.score.values, g.present.values) for g in groups])

    def corloc(self, drawn):
        """The mean over concepts of the share of test positives boxed with IoU 0.5 or more."""
        pairs = self.tests[self.tests.present].merge(drawn, on=["file_id", "concept"])
        ours, theirs = (pairs[[f"{side}_{end}" for side in BOX]].values for end in "xy")
        pairs["hit"] = iou(ours, theirs) >= 0.5
        return pairs.groupby(["concept", "file_id"]).hit.max().groupby("concept").mean().mean()


def load_corpus(folder: Path, every=1, large=False) -> Corpus:
    """every: take only one labelled file in so many. large: for presets that need it."""
    labels = read_table(folder / "labels.csv").astype({"present": bool})
    archive = ingest(sorted(set(labels.media))[::every], large)
    ids = archive.files[["media", "file_id"]]
    boxes = read_table(folder / "boxes.csv").merge(ids) if (folder / "boxes.csv").exists() else None
    return Corpus(archive, labels.merge(ids), boxes)


def forgo_savings():
    """From now on, treat video as version 0.1.0 did: more and larger keyframes, and all patches."""
    global CACHE
    CACHE /= "without-savings"
    INGEST.update(every_s=1, quality=90)
    tokens.LEAST_OF_VIDEO = 1


def read_table(path: Path):
    table = pd.read_csv(path)
    return table.assign(media=f"{path.parent.resolve()}/" + table.media)


def ingest(paths, large=False) -> Archive:
    """Among identical files, the first in sorted order has the plain id, as in an index."""

    def decode():
        jobs, seen = [], set()
        for media in sorted(paths):
            content = fingerprint(media)
            file_id = f"{content}-{digest(media, 8)}" if content in seen else content
            jobs.append(Job(file_id, content, media))
            seen.add(content)
        settings = IngestSettings(large=large, **INGEST)
        return pa.Table.from_batches(decode_files(jobs, settings), DECODED)

    rows = cached(f"{'enlarged' if large else 'decoded'}-{digest(sorted(paths))}", decode)
    rows = pa.concat_tables([DECODED.empty_table(), rows], promote_options="default")  # if older
    return Archive.of(rows.to_batches())


def encode(corpus: Corpus, preset):
    """The fitted encoders, and the archive with their codes."""
    archive, encoders, codes = corpus.archive, {}, {}
    barred = placing.held_out(archive.place(corpus.labels))
    sample_size = max(preset.encoder(name)[0].sample_size for name in preset.encoders)
    footage = [list(archive.files.file_id), sorted(barred), sample_size, preset.seed]

    def fit(name):
        return pa.table({"encoder": [pack(archive.fit_encoder(preset, name, barred))]})

    def make_codes(name):
        return pa.table({"code": archive.encode(encoders[name])})

    for name, settings in preset.encoders.items():
        key = f"{settings['kind']}-{digest([footage, settings])}"
        encoders[name] = unpack(cached(key, partial(fit, name))[0][0].as_py(), Encoder)
        if encoders[name].stored:
            codes[name] = cached(f"{key}-codes", partial(make_codes, name))["code"]
    return encoders, replace(archive, codes=codes)


def loaded_keyframes(archive: Archive, encoders):
    """Each row of `archive.keyframes`, with its codes."""
    for batch in archive.batches(archive.keyframes.select(["shot_id", "time_s"]).to_pandas()):
        yield from read_keyframes(batch, encoders)


def run(corpus: Corpus, preset, concepts=None, *, test=True) -> Outcome:
    """Train, and score the test split unless `test` is off."""
    seconds, started = {}, time.process_time()

    def lap(stage):
        seconds[stage] = time.process_time() - started - sum(seconds.values())

    encoders, archive = encode(corpus, preset)
    lap("encode")
    placed = archive.place(corpus.labels)
    if concepts:
        placed = placed[placed.concept.isin(concepts) | placed.split.eq("test")]
    models = archive.train(placed, preset, encoders)
    detectors = {name: unpack(row["arrays"], Detector) for name, row in models.items()}
    lap("train")
    if not test:
        return Outcome(models, detectors, None, seconds)
    tested = archive.moments[archive.moments.content_id.isin(placing.held_out(placed))]
    tests = archive.judged_items(placed, archive.detect(preset, encoders, detectors, tested))
    lap("detect")
    return Outcome(models, detectors, tests, seconds)


def cached(name, make):
    path = CACHE / f"{name}.arrow"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{time.time_ns()}")
        pyarrow.feather.write_feather(make(), draft, compression="uncompressed")
        draft.replace(path)
    return pyarrow.feather.read_table(path, memory_map=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpus", default="voc2007")
    parser.add_argument("--preset", required=True)
    parser.add_argument("--concepts", type=lambda text: text.split(","))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=TOML")
    parser.add_argument("--test", action="store_true", help="also score the test split")
    given = parser.parse_args()
    changes = {k: tomllib.loads(f"v={v}")["v"] for k, v in (s.split("=", 1) for s in given.set)}
    preset = load_preset(given.preset, changes)
    corpus = load_corpus(given.data / given.corpus, large=preset.needs_large)
    outcome = run(corpus, preset, given.concepts, test=given.test)
    print(f"cross-validated MAP {outcome.validation_map:.4f}")
    if given.test:
        print(f"test MAP {outcome.test_map():.4f}")
    if given.test and corpus.boxes is not None:
        print(f"test CorLoc {outcome.corloc(corpus.boxes):.3f}")
    print(", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in outcome.seconds.items()))


if __name__ == "__main__":
    main()
