"""The attention preset from keyframes to scores at the first paper's size, beside the textbook job.

The textbook job would take hours. It trains two concepts at full size and scores some of the shots,
and its times are extrapolated in proportion to keyframes and concepts.
`attention` sees more than the textbook job does. So it also runs *plain*,
with only the same features.
"""

import shutil
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import functions as F

from benchmarks import harness, large, textbook
from benchmarks.measuring import parser, print_table, scratch_folder, seconds
from benchmarks.stages import Stages, bytes_in, encode, learn, other_verbs
from shotindex import Index
from shotindex.detectors.preset import load_preset
from shotindex.learning.metrics import average_precision
from shotindex.runtime.session import find_session

SCORED = 4000
PLAIN = {
    **{f"encoders.words.{kind}_words": 0 for kind in ("colour", "change", "motion")},
    "views.words.features": ["words@attention"],
}
OURS = {"attention": {}, "plain": PLAIN}
LABELS = ["shot_id", "concept", "present", "split"]


def theirs(index, voc, given):
    """Seconds for each stage, from the training keyframes and two concepts."""
    cloudpickle.register_pickle_by_value(textbook)
    spark, folder, part = index.spark, Path(index.location).parent, given.training
    number = F.substring("shot_id", 5, 9).cast("long")
    keyframes = index.table("keyframes").where(number < part).repartition(8).localCheckpoint()
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 256)
    started = time.perf_counter()
    vocabulary = textbook.fit_vocabulary(keyframes)
    fitting = time.perf_counter() - started
    writer = textbook.encode(keyframes, vocabulary).write.option("parquet.block.size", 2**23)
    encoding = seconds(writer.parquet, str(folder / "encoded"))
    encoded = spark.read.parquet(str(folder / "encoded"))

    labels = spark.createDataFrame(large.shot_labels(voc, part, 2))
    rows = encoded.crossJoin(labels.select("concept").distinct())
    rows = rows.join(labels, ["shot_id", "concept"], "left").fillna(0)
    started = time.perf_counter()
    models = textbook.train(rows.repartition(64, "concept")).toPandas()
    training = time.perf_counter() - started
    scores = textbook.detect(encoded.where(number < SCORED), models)
    scoring = seconds(scores.write.parquet, str(folder / "scores"))
    print("The textbook's support vectors:", *models.support)
    return {
        "fit encoders": fitting,
        "encode": encoding * given.shots / part,
        "train": training * given.concepts / 2,
        "detect": scoring * given.shots / min(SCORED, part) * given.concepts / 2,
    }


def ours(index, labels, changes):
    """Seconds for each stage."""
    stages = Stages()
    encode(index, "attention", stages, changes)
    learn(index, "attention", labels, stages, changes)
    print_table(stages.table())
    for name in ("keyframes", "features", "scores", "models"):
        print(f"{name}: {bytes_in(index, name) / index.table(name).count():,.0f} bytes a row")
    return stages.table().seconds


def with_ratios(times, share_trained_on):
    encoding, learning = times.loc["encode"], times.loc[["fit encoders", "train"]].sum()
    times.loc["training, from keyframes"] = learning + encoding * share_trained_on
    times.loc["detection, from keyframes"] = times.loc["detect"] + encoding
    return times.assign(**{f"ratio of {name}": times.textbook / times[name] for name in OURS})


def accuracy(voc):
    """The test MAP of each job, on the real pictures."""
    cloudpickle.register_pickle_by_value(textbook)
    corpus, spark = harness.load_corpus(voc), find_session()
    maps = {
        name: harness.run(corpus, load_preset("attention", changes)).test_map()
        for name, changes in OURS.items()
    }
    columns = {"shot_id": corpus.pictures["file_id"], "image": corpus.pictures["image"]}
    keyframes = spark.createDataFrame(pa.table(columns)).repartition(8)
    keyframes = keyframes.withColumn("previous_image", F.lit(None).cast("binary"))
    labels = corpus.labels.rename(columns={"file_id": "shot_id"})[LABELS]
    taught, tests = (labels[labels.split == split] for split in ("train", "test"))

    def among(rows, labels):
        return rows.join(spark.createDataFrame(labels[["shot_id"]].drop_duplicates()), "shot_id")

    vocabulary = textbook.fit_vocabulary(among(keyframes, taught))
    encoded = textbook.encode(keyframes, vocabulary).localCheckpoint()
    rows = encoded.join(spark.createDataFrame(taught), "shot_id").repartition(64, "concept")
    scores = textbook.detect(among(encoded, tests), textbook.train(rows).toPandas()).toPandas()
    by_concept = (own for _, own in tests.merge(scores).groupby("concept"))
    aps = [average_precision(own.score.values, own.present.values) for own in by_concept]
    print_table(pd.DataFrame({"MAP": maps | {"textbook": sum(aps) / len(aps)}}))


def main():
    options = parser(__doc__)
    options.add_argument("--shots", type=int, default=125_880, help="to score")
    options.add_argument("--training", type=int, default=30_000, help="shots that labels are among")
    options.add_argument("--concepts", type=int, default=23)
    options.add_argument("--accuracy", action="store_true", help="print the MAPs, and no times")
    options.add_argument("--verbs", action="store_true", help="also time the other verbs")
    given = options.parse_args()
    voc = given.data / "voc2007"
    if given.accuracy:
        accuracy(voc)
        return
    with scratch_folder() as folder:
        bare = large.keyframe_index(voc, given.shots, folder / "index")
        labels = large.shot_labels(voc, given.training, given.concepts + 1)
        indexes = {
            name: Index(None, shutil.copytree(bare.location, folder / name)) for name in OURS
        }
        times = {name: ours(indexes[name], labels, changes) for name, changes in OURS.items()}
        times = pd.DataFrame(times | {"textbook": theirs(bare, voc, given)}).dropna()
        print_table(with_ratios(times, given.training / given.shots))
        if given.verbs:
            verbs = other_verbs(indexes["attention"], folder)
            print_table(pd.Series(verbs).to_frame("seconds"))


if __name__ == "__main__":
    main()
