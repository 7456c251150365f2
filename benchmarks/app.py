"""The app on a million moments: searching, pictures, clips, teaching, memory and a crowd.

    python -m benchmarks.app --data ../shared/data [--only PART...]

The resampled indexes and their caches are made once, and take about 20 GB under build/bench.
Delete them after changing a table or a preset. Times are by the clock, beside the server's CPU.
"""

import io
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from http.client import HTTPException
from itertools import islice
from pathlib import Path
from threading import Event

import av
import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable

from benchmarks import harness, resampled
from benchmarks.measuring import print_table, run_parts, scratch_folder
from benchmarks.resampled import MOMENT_S, PER_FILE, Resampler, write_table
from benchmarks.serving import SHOTINDEX, RefusedError, Server
from shotindex.app import vectors
from shotindex.app.cache import Cache
from shotindex.app.keeper import Keeper
from shotindex.app.learning import learn
from shotindex.app.teaching import Teacher
from shotindex.detectors.detector import Detector
from shotindex.detectors.preset import DEFAULT_PRESET, NAME, load_preset
from shotindex.encoders.siglip import embed_text
from shotindex.formats.label_rules import stacked
from shotindex.learning.metrics import average_precision
from shotindex.steps import naming
from shotindex.store.identity import digest
from shotindex.store.location import Location
from shotindex.stored import unpack

MILLION = 1000  # files
TAUGHT = ["tennis racket", "motorbike", "umbrella", "tie"]
MASTERS = {
    "prores.mov": ("prores_ks", "yuv422p10le", {"profile": "2"}),
    "xdcam.mxf": ("mpeg2video", "yuv422p", {"b": "50M", "g": "12", "bf": "2"}),
}
"""Codecs that no browser plays, which the film is written in at 1920 × 1080."""


def million(data):
    """Start, text search, pictures, clips, rounds of teaching and memory, in one server."""
    source, rows = resampler(data), {}
    texts, folder = queries(source), prepared(data, MILLION)
    shutil.rmtree(folder / "index/inbox", ignore_errors=True)
    for clips in folder.glob("cache/*/*/clips"):
        shutil.rmtree(clips)
    for path in folder.glob("cache/*/*/shelves/*/vectors"):  # into the system's page cache
        with path.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
            shutil.copyfileobj(file, nowhere, 2**20)
    started = time.perf_counter()
    with Server(folder) as server:

        def timed(name, works):
            results, times, cpu_s = [], [], server.cpu_s
            for work in works:
                began = time.perf_counter()
                results.append(work())
                times.append(1000 * (time.perf_counter() - began))
            rows[name] = spread(times) | {"CPU, mean": 1000 * (server.cpu_s - cpu_s) / len(times)}
            return results

        def since_start(name):
            rows[name] = spread([1000 * (time.perf_counter() - started)])
            rows[name]["CPU, mean"] = 1000 * server.cpu_s

        server.open("/").read()
        fetch_pictures(server, server.get("search")["hits"])
        since_start("Start, to the first page with its pictures")
        server.get("search", text="a first search")
        since_start("Start, to the first search by words")
        while server.process.cpu_percent(3) > 5:  # it is still warming up
            pass

        search = partial(server.get, "search", limit=60)
        found = timed("Text search", [partial(search, text=text) for text in texts])
        narrow = {"is.rights": "cleared", "folder": "2010"}
        timed("With filters", [partial(search, text=f"{text}.", **narrow) for text in texts[:20]])
        hits = [each["hits"] for each in found]
        likes = [partial(search, like=own[0]["file"], at=own[0]["time_s"]) for own in hits[:20]]
        timed("More like this", likes)
        timed("60 pictures", [partial(fetch_pictures, server, own) for own in hits[:20]])
        for name in MASTERS:
            clips = [
                f"/media/{name}/clip?start={start}&end={start + 4}" for start in (1.3, 3.7, 5.9)
            ]
            cuts = (partial(first_frame, server, clip) for clip in clips)
            timed(f"A clip's first frame, {name}", cuts)
        timed("Last judgment to new ranking", last_judgments(server, source))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    shutil.rmtree(folder / "index/inbox")

    print_table(pd.DataFrame(rows).T.rename_axis("ms"))
    exact = exact_best(source, MILLION, texts)
    shares = [
        len(best & set(map(moment_of, own[:50]))) / 50
        for best, own in zip(exact, hits, strict=True)
    ]
    print(f"Of the exact top 50: {np.mean(shares):.1%} on average, {min(shares):.0%} at least")
    peak, now = (int(status.partition(key)[2].split()[0]) / 1e9 for key in ("VmHWM:", "VmRSS:"))
    print(f"Memory: {1024 * peak:.2f} GB at its peak, and {1024 * now:.2f} GB at the end")


def ten_million(data):
    """The scan and the reranking alone, with a vector a moment. Reranked vectors are made anew."""
    source, n_files = resampler(data), 10 * MILLION
    texts = queries(source)[::3]
    mixes = [source.mixes(file) for file in range(n_files // resampled.KEYFRAMES)]
    pictures, weights = map(np.concatenate, zip(*mixes, strict=True))

    def pack():
        batches = (vectors.packed(source.vectors(*each), np.arange(len(each[0]))) for each in mixes)
        return pa.Table.from_pylist(
            [{k: v.tobytes() for k, v in each.items() if k != "vectors"} for each in batches]
        )

    table = harness.cached(f"app-bits-{digest(source.embeddings.tobytes())}", pack)

    def column(name, kind):
        return np.frombuffer(b"".join(table[name].to_pylist()), kind)

    stored = vectors.Vectors.of(column, lambda rows: source.vectors(pictures[rows], weights[rows]))
    embedded, allowed, times, found = embed(source, texts), np.ones(len(pictures), bool), [], []
    for query in [embedded[0], *embedded]:
        began = time.perf_counter(), time.process_time()
        found.append(set(stored.nearest(query, allowed, 50)[0][:50].tolist()))
        times.append(1000 * (np.array([time.perf_counter(), time.process_time()]) - began))
    exact = top_50(source.exact_scores(len(mixes), embedded))
    shares = [len(best & own) / 50 for best, own in zip(exact, found[1:], strict=True)]
    wall, cpu = np.transpose(times[1:])
    print_table(pd.DataFrame({"Ten million vectors": spread(wall) | {"CPU, mean": cpu.mean()}}).T)
    print(f"Of the exact top 50: {np.mean(shares):.1%} on average, {min(shares):.0%} at least")


def accuracy(data):
    """AP on the test split: of the app's ranking, and of `train` and `detect` on the same labels.

    Each concept starts from 3 present and 9 absent labels, and gets three rounds of 12 more.
    Those of voc2007 go without their names, and those of coco with them.
    """
    for name, every, with_names in (("voc2007", 2, False), ("coco", 4, True)):
        corpus = harness.load_corpus(data / name)
        with scratch_folder() as folder:
            rows = compare(corpus, sorted(set(corpus.labels.concept))[::every], with_names, folder)
        table = pd.DataFrame(rows).T
        print_table(pd.concat([table, table.mean().to_frame(f"Mean on {name}").T]))


def compare(corpus, concepts, with_names, folder):
    preset, index = load_preset(DEFAULT_PRESET), folder / "index"
    encoders, archive = harness.encode(corpus, preset)
    resampled.write_archive(index, archive, preset, encoders)
    if with_names:
        text_encoders, text = harness.encode(corpus, resampled.TEXT)
        resampled.write_codes(index, text, resampled.TEXT, text_encoders)
        preset = preset.with_name(resampled.TEXT.encoders["siglip"])
        encoders |= {NAME: text_encoders["siglip"]}
        archive = replace(archive, codes=archive.codes | {NAME: text.codes["siglip"]})
    held = corpus.tests.drop_duplicates("media").assign(concept="held out")
    write_table(index, "labels", held)
    keeper = Keeper(Location.of(str(index)), Cache(folder / "cache"))
    keeper.refresh()
    view, tested, rows = (
        keeper.view(),
        archive.moments[archive.moments.file_id.isin(held.file_id)],
        {},
    )

    for concept in concepts:
        truth, text = (
            corpus.labels[corpus.labels.concept == concept],
            concept if with_names else None,
        )
        labels = taught_labels(
            view, concept, text, truth[truth.split == "train"].set_index("file_id")
        )
        lesson = learn(view.library, view.library.looks, labels, text)
        quick, exact = lesson.rough - 1e3, lesson.scored[~lesson.scored.random]
        quick[exact.index] = exact.score
        quick = pd.Series(quick, view.footage.by_id[view.footage.file_of])

        names = text and naming.scorers(encoders[NAME], {concept: text})
        models = archive.train(archive.place(stacked(labels.rows, held)), preset, encoders, names)
        detector = replace(unpack(models[concept]["arrays"], Detector), locate="whole")
        full = archive.detect(preset, encoders, {concept: detector}, tested).set_index("file_id")
        test = truth[truth.split == "test"]
        rows[concept] = {
            name: average_precision(scores[test.file_id].to_numpy(), test.present.to_numpy())
            for name, scores in {"The app": quick, "train and detect": full.score}.items()
        }
    return rows


def taught_labels(view, concept, text, truth):
    def give(file_id):
        present = bool(truth.present[file_id]) if file_id in truth.index else False
        media = view.footage.by_media[view.footage.file(file_id)]
        view.desk.give(
            view.published,
            media=media,
            fingerprint=file_id,
            concept=concept,
            present=present,
            author="a",
        )

    shuffled = truth.sample(frac=1, random_state=0)
    for file_id in [*shuffled.index[shuffled.present][:3], *shuffled.index[~shuffled.present][:9]]:
        give(file_id)
    for _ in range(3):
        for hit in Teacher().round(view, view.labels(concept), text, "a", [], 12)["judge"]:
            give(hit["file"])
    return view.labels(concept)


def crowd(data):
    """Eight people on the million, while `ingest` adds real clips and the server is killed."""
    in_a_crowd(data, MILLION, "ingest")


def crowd_with_training(data):
    """The same on 10,000 moments, during a whole `run`, which trains on the crowd's labels."""
    in_a_crowd(data, 10, "run")


def in_a_crowd(data, n_files, verb):
    source, original = resampler(data), prepared(data, n_files)
    folder = original.with_name(f"{original.name}-crowd")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(original, folder, copy_function=os.link)  # no data file is ever changed
    next(folder.glob("cache/*")).rename(folder / "cache" / digest(str(folder / "index")))
    server, over, confirmed, errors, kills = Server(folder), Event(), [], [], 0
    clips = sorted((data / "actions/clips").iterdir())[::40]
    command, nightly = [*SHOTINDEX, verb, *clips, "--index", folder / "index"], None

    def person(number):
        concept, author = TAUGHT[number // 2], f"person {number}"
        while not over.is_set():
            try:
                fetch_pictures(
                    server, server.get("search", text=f"{concept} {len(confirmed)}")["hits"]
                )
                for hit in server.post("rounds", concept=concept, author=author)["judge"]:
                    present = shows(source, hit, concept)
                    confirmed.append((server.judge(hit, concept, present, author), present))
                    over.wait(0.7)
            except (OSError, HTTPException):
                over.wait(0.5)
            except RefusedError as error:
                errors.append(str(error))

    rng = random.Random(0)
    with ThreadPoolExecutor(8) as threads:
        people = [threads.submit(person, number) for number in range(8)]
        while nightly is None or nightly.poll() is None or kills < 3:
            with server:
                enough = len(confirmed) + rng.randrange(20, 200)
                while len(confirmed) < enough and not errors and not any(map(Future.done, people)):
                    time.sleep(0.01)
            kills += 1
            if nightly is None and len(confirmed) >= 96:
                nightly = subprocess.Popen(command)
            assert not errors and not any(map(Future.done, people)), errors
        over.set()
    subprocess.run([*SHOTINDEX, "ingest", clips[0], "--index", folder / "index"], check=True)

    log = DeltaTable(folder / "index/judgments").to_pyarrow_dataset().to_table().to_pandas()
    logged = list(zip(log.judged_at.dt.strftime("%Y%m%dT%H%M%S.%f.json"), log.present, strict=True))
    lost, doubled = len(set(confirmed) - set(logged)), len(logged) - len(set(logged))
    print(f"{kills} kills, {len(errors)} errors, and `{verb}` exited with {nightly.returncode}.")
    print(f"Of {len(confirmed)} confirmed judgments, {lost} were lost and {doubled} logged twice.")
    shutil.rmtree(folder)


@cache
def resampler(data):
    return Resampler(harness.load_corpus(data / "coco"))


def prepared(data, n_files):
    folder = (harness.CACHE / f"app-{n_files}").resolve()
    if not (folder / "written").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        resampler(data).write(folder / "index", n_files, masters(data))
        (folder / "written").touch()
    with Server(folder) as server:
        server.get("index")
        print(f"Bringing the cache up to date took {server.cpu_s:.0f} s of CPU time.")
    return folder


def masters(data):
    """Rows of `files`, whose ids are their names."""
    paths = [(harness.CACHE / f"app-{name}").resolve() for name in MASTERS]
    for path, (codec, pixels, options) in zip(paths, MASTERS.values(), strict=True):
        if not path.exists():
            write_master(next((data / "film").iterdir()), path, codec, pixels, options)
    sizes = [path.stat().st_size for path in paths]
    return resampled.file_rows(list(map(str, paths)), list(MASTERS), 10.0, sizes)


def write_master(film, path, codec, pixels, options):
    """Ten seconds, with a silent track."""
    draft = path.with_stem("draft")
    with av.open(str(film)) as source, av.open(str(draft), "w") as output:
        video = output.add_stream(codec, 25, options, width=1920, height=1080, pix_fmt=pixels)
        sound = output.add_stream("pcm_s24le", 48_000, layout="stereo")
        for at, frame in enumerate(islice(source.decode(video=0), 250)):
            frame.pts, frame.time_base, frame.pict_type = at, Fraction(1, 25), 0
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 3840), np.int32), "s32", "stereo")
            silence.rate, silence.pts = 48_000, 1920 * at
            output.mux([*video.encode(frame), *sound.encode(silence)])
        output.mux([*video.encode(), *sound.encode()])
    draft.replace(path)


def queries(source):
    names = sorted(set(source.corpus.labels.concept))
    return [*names, *(f"someone near a {name} at night" for name in names[::3])]


def embed(source, texts):
    (encoder,) = source.text[0].values()
    return np.array([embed_text(encoder, text) for text in texts])


def exact_best(source, n_files, texts):
    by_keyframe = source.exact_scores(n_files, embed(source, texts))
    return top_50(each.reshape(PER_FILE, -1, len(texts)).max(axis=1) for each in by_keyframe)


def top_50(parts):
    """parts: (n, n_queries) scores, one after another."""
    return [
        set(np.argpartition(-scores, 50)[:50].tolist()) for scores in np.concatenate(list(parts)).T
    ]


def moment_of(hit):
    return int(hit["file"]) * PER_FILE + round(hit["start_s"] / MOMENT_S)


def shows(source, hit, concept):
    if not hit["media"].startswith("/archive/"):
        return False
    file, moment = divmod(moment_of(hit), PER_FILE)
    return (source.corpus.picture_files[source.pictures(file)[moment]], concept) in source.present


def last_judgments(server, source):
    """For each round: judge all but one moment, and yield what does the last and gets the next."""
    for concept in TAUGHT[:3]:
        rounds = [server.post("rounds", concept=concept, author="a")]

        def judge(hit, concept=concept):
            server.judge(hit, concept, shows(source, hit, concept), "a")

        def finish(hit, concept=concept, rounds=rounds):
            judge(hit)
            rounds.append(server.post("rounds", concept=concept, author="a"))
            assert rounds[-1]["by"] == "detector"

        for _ in range(5):
            *others, last = rounds[-1]["judge"]
            for hit in others:
                judge(hit)
            yield partial(finish, last)


def fetch_pictures(server, hits):
    """Over six connections, as browsers do."""

    def fetch(some):
        connection = server.connect()
        return [server.open(hit["picture"], None, connection).read() for hit in some]

    with ThreadPoolExecutor(6) as threads:
        return list(threads.map(fetch, [hits[at::6] for at in range(6)]))


def first_frame(server, path):
    """Read only until a frame can be decoded."""
    content = b""
    with server.open(path) as response:
        while piece := response.read1():
            content += piece
            with (
                suppress(av.FFmpegError, IndexError, StopIteration),
                av.open(io.BytesIO(content)) as clip,
            ):
                return next(clip.decode(video=0))
    raise AssertionError(f"{path} has no frame")


def spread(times):
    return {"Median": np.median(times), "95th percentile": np.percentile(times, 95)}


if __name__ == "__main__":
    run_parts(__doc__, million, crowd, crowd_with_training, ten_million, accuracy)
