"""Small videos of every kind, made on the spot."""

from fractions import Fraction

import av
import cv2
import numpy as np

from shotindex.media.reader import read_media
from shotindex.media.records import Outcome, Picture, Shot
from shotindex.media.settings import IngestSettings
from shotindex.media.synthetic import CONCEPTS, planted

QUARTERS = np.array([[(200, 40, 40), (40, 180, 60)], [(40, 60, 200), (220, 220, 220)]], np.uint8)


def card(width=96, height=64):
    """Four coloured quarters, which show any turn, flip or wrong colour."""
    return QUARTERS.repeat(height // 2, axis=0).repeat(width // 2, axis=1)


def quarters(rgb):
    height, width = rgb.shape[:2]
    return rgb[height // 4 :: height // 2, width // 4 :: width // 2][:2, :2].astype(int)


def scene(seed, length, pace=0.5):
    """(length, 96, 128, 3): a pan to and fro over a landscape, at `pace` pixels a frame."""
    rgb = planted(np.random.default_rng(seed), CONCEPTS[seed % 3])[0][::2, ::2]
    wide = np.hstack([rgb, rgb[:, ::-1], rgb])
    return np.array([wide[:, int(pace * index) % 256 :][:, :128] for index in range(length)])


def between_bars(rgb, size, bars=0):
    """(108, 192, 3): the picture at (width, height), amid a level of grey or a "pattern"."""
    if bars == "pattern":
        bars = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 16, 3), "u1"), (192, 108))
    frame = np.full((108, 192, 3), bars, np.uint8)
    top, left = (108 - size[1]) // 2, (192 - size[0]) // 2
    frame[top : top + size[1], left : left + size[0]] = cv2.resize(rgb, size)
    return frame


def encode(path, frames, codec="libx264", *, times_ms=None, options=None, setup=None, **stream_is):
    """Write RGB arrays or VideoFrames at 25 a second, or at the given times."""
    frames = [av.VideoFrame.from_ndarray(f) if isinstance(f, np.ndarray) else f for f in frames]
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25)
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = (
            frames[0].width,
            frames[0].height,
            1,
        )
        if codec == "libx264":
            stream.cctx.options = {"preset": "superfast", "crf": "16"}
        if times_ms:
            stream.cctx.time_base = Fraction(1, 1000)
        for name, value in stream_is.items():
            setattr(stream.cctx, name, value)
        if setup:
            setup(stream)
        for index, frame in enumerate(frames):
            frame.pts = times_ms[index] if times_ms else 40 * index
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path, shots=None, content=None, reader=read_media, **settings):
    return checked(reader(str(path), IngestSettings(**settings), shots, content))


def checked(records):
    """Pictures, shots and the outcome, once they are seen to keep the reader's promises."""
    *records, outcome = records
    pictures = [record for record in records if isinstance(record, Picture)]
    shots = {record.shot: record for record in records if isinstance(record, Shot)}
    assert isinstance(outcome, Outcome)
    assert len(pictures) + len(shots) == len(records)
    assert {picture.shot for picture in pictures} == set(shots) == set(range(len(shots)))
    assert all(shots[p.shot].start_s <= p.time_s <= shots[p.shot].end_s for p in pictures)
    assert bool(shots) == (outcome.status in ("indexed", "partial"))
    assert (outcome.reason is None) == (outcome.status == "indexed")
    return pictures, [shots[number] for number in sorted(shots)], outcome
