"""What a run will cost, from doing a little of it on one core, without Spark."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from shotindex.batches import in_batches
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import Preset
from shotindex.detectors.records import read_keyframes
from shotindex.encoders.base import Keyframe
from shotindex.errors import InputError
from shotindex.learning.svm import RbfSvm
from shotindex.media.reader import read_media
from shotindex.media.records import Outcome, Picture, Record, Shot
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import Source, open_source
from shotindex.media.video import open_container
from shotindex.steps.decoding import DECODED, Job, rows_of
from shotindex.steps.in_memory import Archive
from shotindex.steps.moments import keyframes_of
from shotindex.steps.scoring import score_batch
from shotindex.steps.training import train_concept
from shotindex.stored import unpack

_FILES, _FRAMES, _SECONDS_A_FILE = 40, 256, 1.0
_FITTED_ON, _SCORED = 32, 64
_SCORE_BYTES = 50
_SUPPORT_A_POSITIVE, _MOST_SUPPORT = 6, 10_000  # as is usual with weak features
_KERNEL_PASSES = 2  # training an RBF SVM costs about as much as scoring its examples this often


@dataclass(frozen=True)
class _Costs:
    """For one keyframe. Training and scoring are for one concept too."""

    encoding_s: float
    pooling_s: float
    training_s: float
    scoring_s: float
    code_bytes: float


def estimate(
    sources: Sequence[Source], labels: pd.DataFrame, preset: Preset, settings: IngestSettings
) -> dict[str, Any]:
    """For a first run over all of `sources`. Times are on one core, without Spark's overhead."""
    with threadpool_limits(1):
        frames, n_keyframes, reading_s = _read_sample(sources, settings)
        n_concepts = labels["concept"].nunique()
        n_present = labels["present"].sum() / n_concepts
        wanted = len(labels) / n_concepts + max(2000, 30 * n_present)
        n_examples = min(n_keyframes, preset.max_keyframes, wanted)
        n_support = int(min(_SUPPORT_A_POSITIVE * n_present, n_examples, _MOST_SUPPORT)) + 1
        costs = _model_sample(frames, preset, n_support)
    picture_bytes = np.mean([each.n_bytes for each in frames])
    hours = {
        "ingest": reading_s / 3600,
        "encode": (n_keyframes * costs.encoding_s + n_examples * costs.pooling_s) / 3600,
        "train": n_concepts * n_examples * costs.training_s / 3600,
        "detect": n_concepts * n_keyframes * costs.scoring_s / 3600,
    }
    stored = picture_bytes + costs.code_bytes + n_concepts * _SCORE_BYTES
    return {
        "files": len(sources),
        "keyframes": round(n_keyframes),
        "concepts": n_concepts,
        **{f"{stage}_core_hours": each for stage, each in hours.items()},
        "total_core_hours": sum(hours.values()),
        "gigabytes": n_keyframes * stored / 1e9,
    }


def _read_sample(
    sources: Sequence[Source], settings: IngestSettings
) -> tuple[list[Picture], float, float]:
    """Some keyframes, and the whole archive's number of keyframes and seconds of reading.

    Files are drawn in proportion to their size, so that a few long videos are not missed.
    """
    sizes = np.array([each.bytes + 10_000 for each in sources])
    chances = sizes / sizes.sum()
    draws = np.searchsorted(chances.cumsum(), (np.arange(_FILES) + 0.5) / _FILES)
    _read_start(sources[draws[0]], settings)  # compiling is paid for only once
    frames, totals = [], np.zeros(2)
    for at, times in zip(*np.unique(draws, return_counts=True), strict=True):
        some, seconds, share = _read_start(sources[at], settings)
        frames += some[: _FRAMES * times // _FILES + 1]
        totals += np.array([len(some), seconds]) / share * times / (_FILES * chances[at])
    if not frames:
        raise InputError("No sampled file could be read, so there is nothing to estimate from.")
    return frames, totals[0], totals[1]


def _read_start(source: Source, settings: IngestSettings) -> tuple[list[Picture], float, float]:
    """A file's first keyframes, the time that they took, and the share of it that they cover."""
    frames, started = [], time.perf_counter()
    with closing(read_media(source.media, settings)) as records:  # type: ignore[type-var]
        for record in records:
            spent = time.perf_counter() - started
            if isinstance(record, Picture):
                frames.append(record)
                late = spent > _SECONDS_A_FILE and record.time_s > 10
                if late and (length := _length_s(source)) > record.time_s:
                    return frames, spent, record.time_s / length
    return frames, spent, 1.0


def _length_s(source: Source) -> float:
    with open_source(source.media) as file, open_container(file) as container:
        return (container.duration or 0) / 1e6


def _model_sample(pictures: list[Picture], preset: Preset, n_support: int) -> _Costs:
    """The concept is made up, and small, so its kernels are timed apart, with `n_support` rows."""
    few = _archive_of(pictures, _FITTED_ON)
    encoders = {name: few.fit_encoder(preset, name, barred=()) for name in preset.encoders}
    few.encoded(encoders)  # each step is run once before it is timed, so that it is compiled
    archive, encoding_s = _timed(_archive_of(pictures, _FRAMES).encoded, encoders)

    labels = archive.files[["media"]].assign(concept="made up", split="train")
    placed = archive.place(labels.assign(present=np.arange(_FRAMES) % 16 == 0))
    archive.training_set(placed, preset, encoders)
    (training_set, examples), pooling_s = _timed(archive.training_set, placed, preset, encoders)
    train_concept(training_set, examples["made up"])
    trained, training_s = _timed(train_concept, training_set, examples["made up"])

    (batch,) = archive.batches(keyframes_of(archive.moments[:_SCORED]))

    def score(n_concepts: int) -> None:
        detectors = {str(at): unpack(trained["arrays"], Detector) for at in range(n_concepts)}
        list(score_batch(batch, preset, encoders, detectors))

    score(1)
    one_s, three_s = _timed(score, 1)[1], _timed(score, 3)[1]
    each_s = max(three_s - one_s, 0) / 2
    shared_s = max(one_s - each_s, 0)
    keyframe = read_keyframes(batch[:1], encoders)[0]
    kernels_s = _kernel_seconds(unpack(trained["arrays"], Detector), keyframe, n_support)
    return _Costs(
        encoding_s=encoding_s / _FRAMES + shared_s / _SCORED,
        pooling_s=pooling_s / _FRAMES,
        training_s=training_s / _FRAMES + _KERNEL_PASSES * kernels_s,
        scoring_s=each_s / _SCORED + kernels_s,
        code_bytes=sum(codes.nbytes for codes in archive.codes.values()) / _FRAMES,
    )


def _archive_of(pictures: list[Picture], count: int) -> Archive:
    """So many files of one keyframe each, spread over the pictures and repeating them if few."""
    rows: list[dict[str, Any]] = []
    for number in range(count):
        picture = replace(pictures[number * len(pictures) // count], shot=0, time_s=0.0)
        records: list[Record] = [picture, Shot(0, None, 0, 0.0, 0.0, 0, 0), Outcome("indexed")]
        rows += rows_of(Job(str(number), str(number), str(number)), records)
    return Archive.of(in_batches(rows, DECODED))


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def _kernel_seconds(detector: Detector, keyframe: Keyframe, n_support: int) -> float:
    """What the RBF views would take for one keyframe, if each had so many support vectors."""
    seconds = 0.0
    for view in detector.views.values():
        if isinstance(view.svm, RbfSvm):
            width, weights = view.svm.support.shape[1], np.ones(n_support, np.float32)
            svm = replace(view.svm, support=np.ones((n_support, width), np.uint8), weights=weights)
            rows = np.zeros((_FRAMES, width), np.float32)
            svm.score(rows)
            started = time.process_time()
            svm.score(rows)
            n_regions = len(view.boxes(keyframe, detector.focuses))
            seconds += (time.process_time() - started) * n_regions / _FRAMES
    return seconds
