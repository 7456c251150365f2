"""The attention preset from keyframes to scores at the first paper's size, beside the textbook job.

The textbook job would take many hours, so it runs on a part and is extrapolated: linearly in
keyframes and concepts, and by the growth between two training sizes for its SVM.
"""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from pyspark import cloudpickle
from pyspark.sql import functions as F

from benchmarks import large, textbook
from benchmarks.measuring import parser, print_table, seconds
from shotindex.detectors.preset import load_preset
from shotindex.spark.encoding import fitted_recipe
from shotindex.spark.location import Location
from shotindex.spark.session import configured
from shotindex.spark.tables import Tables


@contextmanager
def watched(row):
    """Fill `row` with the seconds taken and the peak private memory of a worker and the driver."""
    me, done, peaks = psutil.Process(), threading.Event(), {"worker MB": 0.0, "driver MB": 0.0}

    def private(process):
        try:
            memory = process.memory_info()
        except psutil.Error:
            return 0.0
        return (memory.rss - memory.shared) / 2**20

    def watch():
        while not done.wait(1):
            jvms = me.children()
            workers = [each for jvm in jvms for each in jvm.children(recursive=True)]
            peaks["worker MB"] = max([peaks["worker MB"], *map(private, workers)])
            peaks["driver MB"] = max(peaks["driver MB"], private(me))

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    yield
    done.set()
    row.update(seconds=time.perf_counter() - started, **peaks)
    print(row, flush=True)


def ours(index, labels, preset):
    tables = Tables(index.spark, Location.of(index.location))
    *first, last = labels.concept.unique()
    stages = {name: {} for name in ("fit encoders", "encode", "train", "detect", "one new concept")}
    index.label(labels[labels.concept != last])
    with configured(index.spark):
        with watched(stages["fit encoders"]):
            recipe = fitted_recipe(tables, load_preset(preset), tables.read("shots"))
        with watched(stages["encode"]):
            recipe.encode()
    with watched(stages["train"]):
        index.train(preset, concepts=first)
    with watched(stages["detect"]):
        index.detect()
    with watched(stages["one new concept"]):
        index.label(labels[labels.concept == last])
        index.train(preset, concepts=[last])
        index.detect()
    return pd.DataFrame(stages).T


def theirs(index, voc, n_training, n_shots, n_concepts):
    """Seconds for each stage, from 3,000 keyframes and two concepts."""
    cloudpickle.register_pickle_by_value(textbook)
    spark, folder, part = index.spark, Path(index.location).parent, 3000
    number = F.substring("shot_id", 5, 9).cast("long")
    keyframes = index.table("keyframes").where(number < part).repartition(2).localCheckpoint()
    started = time.perf_counter()
    vocabulary = textbook.fit_vocabulary(keyframes)
    fitting = time.perf_counter() - started
    encoding = seconds(
        textbook.encode(keyframes, vocabulary).write.parquet, str(folder / "encoded")
    )
    encoded = spark.read.parquet(str(folder / "encoded"))

    training, support = [], []
    for size in (part // 2, part):
        labels = spark.createDataFrame(large.shot_labels(voc, size, 2))
        rows = encoded.where(number < size).crossJoin(labels.select("concept").distinct())
        rows = rows.join(labels, ["shot_id", "concept"], "left").fillna(0)
        started = time.perf_counter()
        models = textbook.train(rows.repartition(64, "concept")).toPandas()
        training.append(time.perf_counter() - started)
        support.append(models.support.mean())
    scoring = seconds(
        textbook.detect(encoded.repartition(2), models).write.parquet, str(folder / "s")
    )

    doublings = np.log2(n_training / part)
    grown = {
        name: (pair[1] / pair[0]) ** doublings
        for name, pair in (("fit", training), ("support", support))
    }
    print(f"Textbook: training {training} s, support vectors {support}, scoring {scoring:.1f} s")
    return {
        "fit encoders": fitting,
        "encode": encoding * n_shots / part,
        "train": training[1] * grown["fit"] * n_concepts / 2,
        "detect": scoring * grown["support"] * n_shots / part * n_concepts / 2,
    }


def main():
    options = parser(__doc__)
    options.add_argument("--shots", type=int, default=125_880, help="to score")
    options.add_argument("--training", type=int, default=30_000, help="shots that labels are among")
    options.add_argument("--concepts", type=int, default=23)
    options.add_argument("--preset", default="attention")
    options.add_argument("--alone", action="store_true", help="leave out the textbook job")
    given = options.parse_args()
    voc = given.data / "voc2007"
    cloudpickle.register_pickle_by_value(large)
    index = large.keyframe_index(None, voc, given.shots)
    try:
        stages = ours(
            index, large.shot_labels(voc, given.training, given.concepts + 1), given.preset
        )
        if not given.alone:
            peer = theirs(index, voc, given.training, given.shots, given.concepts)
            stages["textbook, extrapolated"] = pd.Series(peer)
            stages["ratio"] = stages["textbook, extrapolated"] / stages["seconds"]
        print_table(stages)
        for table in ("keyframes", "features", "scores"):
            size = sum(
                path.stat().st_size for path in Path(index.location, table).rglob("*.parquet")
            )
            print(f"{table}: {size / given.shots:,.0f} bytes a keyframe")
    finally:
        shutil.rmtree(Path(index.location).parent)


if __name__ == "__main__":
    main()
