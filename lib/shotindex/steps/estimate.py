"""What a run will cost, from doing a little of it on one core, without Spark."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from shotindex.batches import in_batches
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import NAME, Preset, load_preset
from shotindex.detectors.records import Encoders, read_keyframes
from shotindex.encoders.base import Keyframe
from shotindex.encoders.tiles import Tiles
from shotindex.encoders.tokens import TokenSettings
from shotindex.errors import InputError
from shotindex.learning.svm import RbfSvm
from shotindex.media.frame import Frame
from shotindex.media.large import LargePicture, with_large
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
from shotindex.vision.features.close_ups import Cutting

_FILES, _FRAMES, _SECONDS_A_FILE = 40, 256, 1.0
_FITTED_ON, _SCORED = 32, 64
_LARGE_FRAMES, _FITTED_ON_LARGE = 64, 8
_LOOKED_AT, _LOOKS_A_KEYFRAME, _LOOKS_A_CONCEPT = 0.8, 2.0, 1200  # as for a concept that is hard
_SCORE_BYTES = 50
_SUPPORT_A_POSITIVE, _MOST_SUPPORT = 6, 10_000  # as is usual with weak features
_KERNEL_PASSES = 2  # training an RBF SVM costs about as much as scoring its examples this often
_Item = TypeVar("_Item")
_Sizes = list[Picture | LargePicture]
"""A keyframe at each size that is kept."""


@dataclass(frozen=True)
class _Costs:
    """For one keyframe. Training and scoring are for one concept too."""

    encoding_s: float
    pooling_s: float
    training_s: float
    scoring_s: float
    code_bytes: float
    concept_s: float = 0.0
    """What training a concept takes beside that, however many keyframes there are."""


def estimate(
    sources: Sequence[Source], labels: pd.DataFrame, preset: Preset, settings: IngestSettings
) -> dict[str, Any]:
    """For a first run over all of `sources`. Times are on one core, without Spark's overhead.

    A preset of large keyframes is also set beside `deep`, on the same network.
    """
    settings = settings.model_copy(update={"large": settings.large or preset.needs_large})
    found = _estimate(sources, labels, preset, settings)
    if tiles := next((each for each in preset.encoders.values() if each["kind"] == "tiles"), None):
        network = {f"encoders.tokens.{key}": tiles[key] for key in TokenSettings.model_fields}
        network |= {"with_text": preset.with_text, "text_model": preset.text_model}
        if NAME in preset.encoders:
            network[f"encoders.{NAME}"] = preset.encoders[NAME]
        ordinary = settings.model_copy(update={"large": False})
        deep = _estimate(sources, labels, load_preset("deep", network), ordinary)
        found["times_the_hours_of_deep"] = found["total_core_hours"] / deep["total_core_hours"]
        found["times_the_bytes_of_deep"] = found["gigabytes"] / deep["gigabytes"]
    return found


def _estimate(
    sources: Sequence[Source], labels: pd.DataFrame, preset: Preset, settings: IngestSettings
) -> dict[str, Any]:
    with threadpool_limits(1):
        frames, n_keyframes, reading_s = _read_sample(sources, settings)
        n_concepts = labels["concept"].nunique()
        n_present = labels["present"].sum() / n_concepts
        wanted = len(labels) / n_concepts + max(2000, 30 * n_present)
        n_examples = min(n_keyframes, preset.max_keyframes, wanted)
        n_support = int(min(_SUPPORT_A_POSITIVE * n_present, n_examples, _MOST_SUPPORT)) + 1
        costs = _model_sample(frames, preset, n_support)
    picture_bytes = np.mean([sum(each.n_bytes for each in sizes) for sizes in frames])
    hours = {
        "ingest": reading_s / 3600,
        "encode": (n_keyframes * costs.encoding_s + n_examples * costs.pooling_s) / 3600,
        "train": n_concepts * (n_examples * costs.training_s + costs.concept_s) / 3600,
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
) -> tuple[list[_Sizes], float, float]:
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


def _read_start(source: Source, settings: IngestSettings) -> tuple[list[_Sizes], float, float]:
    """A file's first keyframes, the time that they took, and the share of it that they cover."""
    frames: list[_Sizes] = []
    started, read = time.perf_counter(), partial(read_media, source.media)
    reading = with_large(read, settings) if settings.large else read(settings)
    with closing(reading) as records:  # type: ignore[type-var]
        for record in records:
            spent = time.perf_counter() - started
            if isinstance(record, Picture):
                frames.append([record])
            elif isinstance(record, LargePicture):
                frames[-1].append(record)
            if isinstance(record, LargePicture if settings.large else Picture):
                late = spent > _SECONDS_A_FILE and record.time_s > 10
                if late and (length := _length_s(source)) > record.time_s:
                    return frames, spent, record.time_s / length
    return frames, spent, 1.0


def _length_s(source: Source) -> float:
    with open_source(source.media) as file, open_container(file) as container:
        return (container.duration or 0) / 1e6


def _model_sample(pictures: list[_Sizes], preset: Preset, n_support: int) -> _Costs:
    """The concept is made up, and small, so its kernels are timed apart, with `n_support` rows.

    So are close-ups, since their number depends on how well a real concept is found.
    """
    lookers = [name for name, each in preset.focuses.items() if each["kind"] == "second_look"]
    plain = load_preset(preset.model_dump(), {f"focuses.{name}.places": 0 for name in lookers})
    pictures = _spread(pictures, _FITTED_ON_LARGE if preset.needs_large else _FITTED_ON)
    few = _archive_of(pictures)
    encoders = {name: few.fit_encoder(plain, name, barred=()) for name in plain.encoders}
    costs = _plain_costs(few, pictures, plain, encoders, n_support)
    for focus in (preset.focuses[name] for name in lookers if preset.focuses[name]["places"]):
        tiles = cast(Tiles, encoders[focus["encoder"]])
        decoding_s, look_s = _close_up_seconds(tiles, pictures)
        costs = replace(
            costs,
            encoding_s=costs.encoding_s + decoding_s,
            training_s=costs.training_s + _LOOKED_AT * decoding_s + _LOOKS_A_KEYFRAME * look_s,
            scoring_s=costs.scoring_s + _LOOKS_A_KEYFRAME * look_s,
            concept_s=costs.concept_s + _LOOKS_A_CONCEPT * (look_s + decoding_s / 6),
        )
    return costs


def _close_up_seconds(tiles: Tiles, pictures: list[_Sizes]) -> tuple[float, float]:
    """To decode a large keyframe, and to look at one place in it."""
    frames = [Frame(sizes[-1].jpeg) for sizes in pictures]
    decoded, decoding_s = _timed(lambda: [frame.rgb for frame in frames])
    box = np.array([0, 0, 50, 50], np.float32)
    _, look_s = _timed(tiles.magnifier.look, [(Cutting.of(each, box), box) for each in decoded])
    return decoding_s / len(frames), look_s / len(frames)


def _plain_costs(
    few: Archive, pictures: list[_Sizes], preset: Preset, encoders: Encoders, n_support: int
) -> _Costs:
    """Each step is run once before it is timed, so that it is compiled."""
    _archive_of(pictures[:1]).encoded(encoders)
    few, encoding_s = _timed(few.encoded, encoders)
    n_frames = _LARGE_FRAMES if preset.needs_large else _FRAMES
    repeats = _spread(list(range(len(pictures))), n_frames)
    codes = {name: own.take(repeats) for name, own in few.codes.items()}
    archive = replace(_archive_of([pictures[at] for at in repeats]), codes=codes)

    labels = archive.files[["media"]].assign(concept="made up", split="train")
    placed = archive.place(labels.assign(present=np.arange(n_frames) % 16 == 0))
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
        encoding_s=encoding_s / len(pictures) + shared_s / _SCORED,
        pooling_s=pooling_s / n_frames,
        training_s=training_s / n_frames + _KERNEL_PASSES * kernels_s,
        scoring_s=each_s / _SCORED + kernels_s,
        code_bytes=sum(codes.nbytes for codes in archive.codes.values()) / n_frames,
    )


def _spread(items: list[_Item], count: int) -> list[_Item]:
    """So many, evenly spaced, repeating them if they are few."""
    return [items[number * len(items) // count] for number in range(count)]


def _archive_of(pictures: list[_Sizes]) -> Archive:
    """A file for each."""
    rows: list[dict[str, Any]] = []
    for number, sizes in enumerate(pictures):
        records: list[Record | LargePicture] = [replace(each, shot=0, time_s=0.0) for each in sizes]
        records += [Shot(0, None, 0, 0.0, 0.0, 0, 0), Outcome("indexed")]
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
