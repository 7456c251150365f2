"""Ingest: formats read rightly, shots found, speed beside PySceneDetect, the cost of an hour,
and peak memory.

The peer needs `pip install --no-deps scenedetect platformdirs tqdm`, so that it keeps our OpenCV.
"""

import csv
import re
import tempfile
import time
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import pandas as pd
import scenedetect

from benchmarks.measuring import cpu_seconds, print_table, run_parts
from benchmarks.transitions import matches
from shotindex.batches import in_batches
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import PICTURES
from shotindex.media import isolation
from shotindex.media.reader import read_media
from shotindex.media.records import Shot
from shotindex.media.settings import IngestSettings
from shotindex.steps.decoding import DECODED, Job, decode_files, rows_of
from shotindex.steps.in_memory import Archive

SETTINGS = IngestSettings()
PEERS = {"content": scenedetect.ContentDetector, "adaptive": scenedetect.AdaptiveDetector}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def shots_of(path):
    *records, outcome = read_media(str(path), SETTINGS)
    return [record for record in records if isinstance(record, Shot)], outcome


def formats(data):
    def is_right(row):
        shots, outcome = shots_of(data / "formats" / row["file"])
        if not row["display_width"]:
            return outcome.status == "skipped"
        one_frame = 1.01 / (outcome.frame_rate or 1000)
        return (
            outcome.status == "indexed"
            and f"{shots[0].width} {shots[0].height}"
            == f"{row['display_width']} {row['display_height']}"
            and abs(shots[-1].end_s - float(row["duration_s"] or 0)) <= one_frame
        )

    expected = rows(data / "formats/expected.csv")
    wrong = [row["file"] for row in expected if not is_right(row)]
    row = [len(expected), len(expected) - len(wrong), ", ".join(wrong) or "none"]
    columns = ["In all", "Right size, status and duration (to a frame)", "Wrong"]
    print_table(pd.DataFrame([row], ["Files"], columns))


def cuts(data):
    def ours(path):
        return [shot.first_frame for shot in shots_of(path)[0][1:]]

    def peer(detector):
        return lambda path: [
            start.frame_num for start, _ in scenedetect.detect(str(path), detector())[1:]
        ]

    truth = {}
    for row in rows(data / "cuts/transitions.csv"):
        truth.setdefault(row["media"], []).append((int(row["from_frame"]), int(row["to_frame"])))
    total = sum(map(len, truth.values()))
    finders = {"shotindex": ours} | {f"PySceneDetect {n}": peer(d) for n, d in PEERS.items()}
    lines = {}
    for name, find in finders.items():
        found = {media: find(data / "cuts" / media) for media in truth}
        hits = sum(matches(found[media], truth[media]) for media in truth)
        detections = sum(map(len, found.values()))
        f1 = 2 * hits / (detections + total)
        lines[name] = f"{hits} of {total}", detections - hits, f"{f1:.3f}"
    print_table(pd.DataFrame(lines, ["Found", "False", "F1"]).T)
    av.logging.set_level(None)  # which the peer turns on


def speed(data):
    """H.264 frames per CPU second."""
    with tempfile.TemporaryDirectory() as scratch:
        print_table(frame_rates(data, Path(scratch)))
    av.logging.set_level(None)


def frame_rates(data, scratch):
    def bare(path):
        with av.open(str(path)) as container:
            container.streams.video[0].thread_count = 1
            for _ in container.decode(video=0):
                pass

    def peer(backend):
        def run(path):
            video = scenedetect.open_video(str(path), backend=backend)
            manager = scenedetect.SceneManager()
            manager.add_detector(scenedetect.ContentDetector())
            manager.detect_scenes(video)
            scenes = manager.get_scene_list(start_in_scene=True)
            scenedetect.save_images(scenes, video, width=320, output_dir=str(scratch / "peer"))

        return run

    lines, frames = {}, 750
    encode(data, scratch / "720p.mp4", (1280, 720), frames, "veryfast", 3e6)
    encode(data, scratch / "SD.mp4", (720, 576), frames, "veryfast", 1.5e6)
    for name in ("720p", "SD"):
        path = scratch / f"{name}.mp4"
        runs = [shots_of, peer("opencv"), peer("pyav"), bare]
        rounds = [[cpu_seconds(run, path)[1] for run in runs] for _ in range(2)]
        ours, *peers, decoding = map(min, zip(*rounds, strict=True))
        rates = (round(frames / spent) for spent in (ours, *peers, decoding))
        lines[f"{name}, frames/s"] = *rates, f"{min(peers) / ours:.2f}x", f"{decoding / ours:.0%}"
    head = "shotindex", "PySceneDetect, OpenCV", "PySceneDetect, PyAV", "Bare decoding"
    return pd.DataFrame(lines, [*head, "Ours / best peer", "Ours / bare"]).T


def hour(data):
    """Reading, and the codes of `deep` and of text search, on one core."""
    presets = load_preset("deep"), load_preset("text")
    few = archive_of([Job("few", "few", str(data / "cuts/bikes.mp4"))])
    encoders = [few.fit_encoder(each, name, ()) for each in presets for name in each.encoders]
    for encoder in encoders:
        few.encode(encoder)  # loading is paid for only once
    lines = {}
    for name in ("cuts", "film"):
        jobs = [Job(each.stem, each.stem, str(each)) for each in (data / name).glob("*.mp4")]
        archive, reading_s = cpu_seconds(archive_of, jobs)
        timed = [cpu_seconds(archive.encode, encoder) for encoder in encoders]
        codes, encoding_s = zip(*timed, strict=True)
        sizes = archive.keyframes.select(PICTURES).nbytes, sum(each.nbytes for each in codes)
        totals = len(archive.keyframes), reading_s, sum(encoding_s), *(n / 1e6 for n in sizes)
        lines[f"`{name}`"] = [3600 * each / archive.files.duration_s.sum() for each in totals]
    head = "Keyframes", "Reading, s", "Encoding, s", "Pictures, MB", "Codes, MB"
    print_table(pd.DataFrame(lines, head).T)


def archive_of(jobs):
    rows = (row for job in jobs for row in rows_of(job, read_media(job.media, SETTINGS)))
    return Archive.of(in_batches(rows, DECODED, 256))


def cores(data):
    """Two hours in one file, read on one core and then as `ingest` reads it on two. It goes by the
    clock, so the machine must be idle.
    """
    with tempfile.TemporaryDirectory() as scratch:
        repeat(data / "film/big-buck-bunny.mp4", path := Path(scratch, "long.mp4"), 60)
        rows, times = {}, {}
        for count in (1, 2):
            started = time.perf_counter()
            rows[count] = list(decode_files([Job("id", "id", str(path), cores=count)], SETTINGS))
            times[count] = time.perf_counter() - started
    assert rows[1] == rows[2]
    print(f"{times[1]:.0f} s, and {times[2]:.0f} s: {times[1] / times[2]:.2f}x, with the same rows")


def memory(data):
    with tempfile.TemporaryDirectory() as scratch:
        print_table(peaks(data, Path(scratch)))


def peaks(data, scratch):
    lines = {}
    for name, size, frames, times in (
        ("1 minute, 176×144", (176, 144), 1500, 1),
        ("2 hours, 176×144", (176, 144), 1500, 120),
        ("12 seconds, 3840×2160", (3840, 2160), 25, 12),
    ):
        encode(data, scratch / "once.mp4", size, frames, "superfast", 2 * size[0] * size[1])
        repeat(scratch / "once.mp4", scratch / "long.mp4", times)
        isolation.stop_decoders()
        for outcome in isolation.isolated_read(str(scratch / "long.mp4"), SETTINGS):  # noqa: B007
            pass
        status = Path(f"/proc/{isolation._idle[0].process.pid}/status").read_text()
        peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024
        lines[name] = f"{outcome.duration_s:.0f} s, {outcome.status}", f"{peak_mb} MB"
    return pd.DataFrame(lines, ["Read", "Decoder's peak memory"]).T


def encode(data, path, size, count, preset, bit_rate):
    """Join `count` frames of clips from `actions`, scaled to `size`."""

    def frames():
        for clip in sorted((data / "actions/clips").glob("*.mp4"))[::15]:
            with av.open(str(clip)) as container:
                yield from container.decode(video=0)

    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": preset})
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.bit_rate, stream.cctx.thread_count = int(bit_rate), 1
        for index, frame in enumerate(islice(frames(), count)):
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 25), 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def repeat(source, target, times):
    with av.open(str(target), "w") as output:
        for turn in range(times):
            with av.open(str(source)) as container:
                video = container.streams.video[0]
                if not turn:
                    stream = output.add_stream_from_template(video)
                for packet in container.demux(video):
                    if packet.size:
                        packet.pts += turn * video.duration
                        packet.dts += turn * video.duration
                        packet.stream = stream
                        output.mux(packet)


if __name__ == "__main__":
    run_parts(__doc__, formats, cuts, speed, hour, cores, memory)
