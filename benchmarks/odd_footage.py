"""Shots in odd footage: F1 on `cuts` after each change, such as bars, darkness or a low rate.

A transition is found by one detection within 0.3 s of it, or within one picture if that is longer.
"""

import csv
from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
import pandas as pd

from benchmarks.measuring import parser, print_table, scratch_folder
from benchmarks.transitions import matches
from shotindex.media.reader import read_media
from shotindex.media.records import Shot
from shotindex.media.settings import IngestSettings

SLACK_S = 0.3


@dataclass(frozen=True)
class Change:
    """`share` is the picture's part of the frame's width and height. Rates are per second."""

    share: tuple[float, float] = (1, 1)
    border: str = "black"
    light: float = 1
    haze: int = 0
    picture_rate: int | None = None
    frame_rate: int | None = None


CHANGES = {
    "None": Change(),
    "Pillarbox, 32% of the width": Change((0.32, 1)),
    "Letterbox, 56% of the height": Change((1, 0.56)),
    "Windowbox, a third each way": Change((1 / 3, 1 / 3)),
    "Patterned border, half each way": Change((0.5, 0.5), "pattern"),
    "Dark, 15% of the light": Change(light=0.15),
    "Dark, 6% of the light": Change(light=0.06),
    "Haze, 20% of the contrast": Change(light=0.2, haze=130),
    "60 fps, each picture twice": Change(frame_rate=60),
    "10 fps": Change(picture_rate=10, frame_rate=10),
    "5 fps": Change(picture_rate=5, frame_rate=5),
    "5 fps held in 25": Change(picture_rate=5, frame_rate=25),
    "3 fps": Change(picture_rate=3, frame_rate=3),
    "3 fps held in 30": Change(picture_rate=3, frame_rate=30),
    "2 fps": Change(picture_rate=2, frame_rate=2),
    "1 fps": Change(picture_rate=1, frame_rate=1),
}


def restaged(rgb, change):
    """(270, 480, 3): the picture in its border."""
    width, height = round(480 * change.share[0]), round(270 * change.share[1])
    frame = np.zeros((270, 480, 3), np.uint8)
    if change.border == "pattern":
        cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 16, 3), "u1"), (480, 270), frame)
    top, left = (270 - height) // 2, (480 - width) // 2
    small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    frame[top : top + height, left : left + width] = small
    return frame


def write_changed(source, target, change):
    with av.open(str(source)) as container:
        video = container.streams.video[0]
        video.cctx.thread_count, own_rate = 1, video.average_rate
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video)]
    frame_rate = Fraction(change.frame_rate or own_rate)
    picture_rate = Fraction(change.picture_rate or own_rate)
    with av.open(str(target), "w") as container:
        stream = container.add_stream("libx264", frame_rate, {"preset": "veryfast", "crf": "20"})
        stream.cctx.thread_count = 1
        for index in range(int(len(frames) * frame_rate / own_rate)):
            picture = int(index * picture_rate / frame_rate)
            rgb = frames[int(picture * own_rate / picture_rate)]
            rgb = cv2.convertScaleAbs(rgb, alpha=change.light, beta=change.haze)
            if change.share != (1, 1):
                rgb = restaged(rgb, change)
            if not index:
                stream.cctx.height, stream.cctx.width = rgb.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb)))
        container.mux(stream.encode())


def true_spans(folder):
    """By video, each transition's first and last second."""
    spans = {}
    with (folder / "transitions.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            with av.open(str(folder / row["media"])) as container:
                rate = float(container.streams.video[0].average_rate)
            span = int(row["from_frame"]) / rate, int(row["to_frame"]) / rate
            spans.setdefault(row["media"], []).append(span)
    return spans


def measure(folder, change, copies):
    """Found, false and F1. The changed videos are kept in the folder `copies`."""
    slack = max(SLACK_S, 1 / (change.picture_rate or 25)) + 1e-4
    hits = detections = total = 0
    copies.mkdir(parents=True, exist_ok=True)
    for media, spans in true_spans(folder).items():
        if not (copies / media).exists():
            write_changed(folder / media, copies / media, change)
        records = read_media(str(copies / media), IngestSettings())
        found = [each.start_s for each in records if isinstance(each, Shot)][1:]
        hits += matches(found, spans, slack)
        detections += len(found)
        total += len(spans)
    return f"{hits} of {total}", detections - hits, f"{2 * hits / (detections + total):.3f}"


def main():
    cv2.setNumThreads(1)
    folder = parser(__doc__).parse_args().data / "cuts"
    with scratch_folder() as scratch:
        lines = {name: measure(folder, change, scratch / name) for name, change in CHANGES.items()}
    print_table(pd.DataFrame(lines, ["Found", "False", "F1"]).T)


if __name__ == "__main__":
    main()
