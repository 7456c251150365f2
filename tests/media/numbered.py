"""Videos whose frames show their numbers, and whose sound beeps as each second begins."""

from fractions import Fraction

import av
import numpy as np

BITS, RATE = 10, 48_000


def numbered(path, codec="libx264", sound="aac", *, seconds=6, rate=25, first=0, **more):
    """`more` may hold the video's `options`, `tags` and `pixels`, the frame at which its `clock`
    starts, and the sound's `layouts`."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, rate, more.get("options", {"g": "20", "bf": "2"}))
        video.cctx.width, video.cctx.height, video.cctx.thread_count = 16 * BITS, 32, 1
        video.cctx.pix_fmt = more.get("pixels", "yuv420p")
        video.metadata.update(more.get("tags", {}))
        layouts = more.get("layouts", ["stereo"]) if sound else []
        quick = {"aac_coder": "fast"} if sound == "aac" else {}
        tracks = [container.add_stream(sound, RATE, quick, layout=layout) for layout in layouts]
        time = np.arange(seconds * RATE) / RATE
        beeps = np.float32(0.5 * np.sin(2000 * np.pi * time) * (time % 1 < 0.1))
        for number in range(int(seconds * rate)):
            bits = np.uint8(255 * ((first + number) >> np.arange(BITS) & 1))
            grey = np.tile(bits.repeat(16), (32, 1))
            grey[:8] = rng.integers(0, 256, grey[:8].shape)  # or dozens would share an MPEG packet
            frame = av.VideoFrame.from_ndarray(grey, "gray")
            frame.pts, frame.time_base = more.get("clock", 0) + number, 1 / Fraction(rate)
            container.mux(video.encode(frame))
            start, end = (int(each * RATE / rate) for each in (number, number + 1))
            for place, track in enumerate(tracks):
                samples = np.tile(beeps[start:end] / (1 + place), (track.cctx.channels, 1))
                heard = av.AudioFrame.from_ndarray(samples, "fltp", track.cctx.layout.name)
                heard.rate, heard.pts, heard.time_base = RATE, start, Fraction(1, RATE)
                container.mux(track.encode(heard))
        for stream in (video, *tracks):
            container.mux(stream.encode())
    return path


def numbers(source):
    with av.open(source) as container:
        rows = (frame.to_ndarray(format="gray")[16, 8::16] for frame in container.decode(video=0))
        return [int((row > 128) @ (1 << np.arange(BITS))) for row in rows]


def sound_of(source):
    """(2, n) samples, and the time of the first."""
    with av.open(source) as container:
        frames = list(container.decode(audio=0))
    return np.hstack([frame.to_ndarray() for frame in frames]), frames[0].time


def beeps(source):
    """When each beep begins."""
    samples, start_s = sound_of(source)
    loud = np.flatnonzero(np.abs(samples[0]) > 0.15)
    return start_s + loud[np.diff(loud, prepend=-RATE) > RATE // 2] / RATE
