"""Whole commands and verbs: small jobs, nightly runs, many concepts, and many scores."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import large, release
from benchmarks.measuring import print_table, run_parts, scratch_folder, seconds
from benchmarks.stages import Stages, bytes_in, other_verbs
from shotindex import Index
from shotindex.access import Access
from shotindex.media.synthetic import write_demo
from shotindex.runtime import resident
from shotindex.stages.publish import publish_scores, rebuild_segments

BARE = """
import re, sys
from pyspark.sql import SparkSession
from shotindex.runtime.session import local_settings
settings = {key: value for key, value in local_settings().items() if re.search(sys.argv[2], key)}
spark = SparkSession.builder.config(map=settings).getOrCreate()
spark.range(10).write.format("delta").save(sys.argv[1])
spark.read.format("delta").load(sys.argv[1]).collect()
"""
ONLY_DELTA = r"ClassPath|extensions|catalog|bindAddress|host|ui\.enabled"


def python(*arguments, interpreter=sys.executable, **environment):
    command, environment = [interpreter, *map(str, arguments)], os.environ | environment
    return seconds(subprocess.run, command, check=True, env=environment, stdout=subprocess.DEVNULL)


def shotindex(*arguments, **options):
    return python("-m", "shotindex", *arguments, **{resident.IDLE: "0"} | options)


def show(times):
    print_table(pd.DataFrame({"seconds": times}))


def small(_):
    """Each command is a new process. Kernels are compiled into a folder that starts empty."""
    with scratch_folder() as folder:
        run = [
            "run",
            folder / "clips",
            "--labels",
            write_demo(folder),
            "--preset=classic",
            "--index",
        ]
        cache, index = {"NUMBA_CACHE_DIR": str(folder / "kernels")}, folder / "index"

        def compiled():
            return {(path, path.stat().st_mtime) for path in folder.rglob("*.nbc")}

        times = {
            "--help": shotindex("--help"),
            "bare Spark, as it comes": python("-c", BARE, folder / "bare", ONLY_DELTA),
            "bare Spark, with our settings": python("-c", BARE, folder / "tuned", ""),
            "run, compiling": shotindex(*run, folder / "cold", **cache),
        }
        before = compiled()
        times["run"] = shotindex(*run, index, **cache)
        print(f"Kernels compiled: {len(before)} at first, and then {len(compiled() - before)}")
        report, query = ["report", "--output", folder / "page.html"], ["sql", "FROM scores LIMIT 9"]
        for command in (query, ["status"], ["evaluate"], ["detect"], report):
            times[command[0]] = shotindex(*command, "--index", index, **cache)
    show(times)


def again(_):
    """Commands that are run a second time, beside the release. Ours then find the resident."""
    times = {}
    with scratch_folder() as folder:
        labels = write_demo(folder)
        commands = {
            "run": [folder / "clips", "--labels", labels, "--preset", "deep"],
            "search": ["a kite"],
            "status": [],
            "sql": ["SELECT * FROM scores ORDER BY score DESC LIMIT 20"],
            "report": ["--output", folder / "page.html"],
            "export": ["--output", folder / "scores.csv"],
        }
        own = {"XDG_RUNTIME_DIR": str(folder), resident.IDLE: "10"}
        for version, interpreter in release.pythons().items():
            for name, options in commands.items():
                command = [name, *options, "--index", folder / version]
                is_alike_each_time = version == "release" and name not in ("run", "search")
                for turn in ["second"] if is_alike_each_time else ["first", "second"]:
                    taken = shotindex(*command, interpreter=interpreter, **own)
                    times.setdefault(f"{version}, {turn}", {})[name] = taken
        shotindex("stop", **own)
    table = pd.DataFrame(times)
    print_table(table.assign(ratio=table["release, second"] / table["today, second"]))


def nightly(data):
    """On voc2007 with the attention preset. The new files are copies with a byte added."""
    voc = data / "voc2007"
    with scratch_folder() as folder:
        new, index = folder / "new", Index(None, folder / "index")
        rest = ["--labels", voc / "labels.csv", "--preset", "attention", "--index", index.location]
        times = {"--dry-run": shotindex("run", voc / "images", *rest, "--dry-run")}
        with (stages := Stages()).timing("first run"):
            times["first run"] = shotindex("run", voc / "images", *rest)
        stored = sum(
            bytes_in(index, each) for each in ("keyframes", "features", "scores", "models")
        )
        print(f"{stages['first run']['core-seconds'] / 3600:.3f} core-hours, {stored / 1e9:.2f} GB")
        print(json.dumps(index.estimate(voc / "images", voc / "labels.csv", "attention")))
        print({key: index.figures(boxes=voc / "boxes.csv")[key] for key in ("map", "boxes")})
        times["nothing new"] = shotindex("run", voc / "images", *rest)
        new.mkdir()
        for path in sorted((voc / "images").iterdir())[::100]:
            (new / path.name).write_bytes(path.read_bytes() + b"\0")
        times["1% new files"] = shotindex("run", voc / "images", new, *rest)
    show(times)


def nights(_, count=59, nightly_bytes=37_000):
    """What joining small files costs: each night appends one small clip's worth of codes."""
    rng = np.random.default_rng(0)
    with scratch_folder() as folder:
        write_demo(folder, clips=1)
        Index(None, folder / "index").ingest(folder / "clips")
        for night in range(count):
            row = {"encoder": "e", "shot_id": str(night), "file_id": str(night), "time_s": 0.0}
            with Access(None, str(folder / "index")).writing() as tables:
                tables.append("features", pd.DataFrame([row | {"code": rng.bytes(nightly_bytes)}]))
        written = sum(path.stat().st_size for path in folder.glob("index/features/**/*.*"))
    print(f"{written / 1e6:.1f} MB written, with the log, for {count * nightly_bytes / 1e6:.1f} MB")


def concepts(data):
    """Every verb in a warm session, on 100 shots with random labels."""
    columns, rng = {}, np.random.default_rng(0)
    for count in (1, 1, 346):  # the first warms up
        labels = pd.MultiIndex.from_product([range(count), range(100)], names=["concept", "shot"])
        labels = labels.to_frame(index=False).assign(present=rng.integers(2, size=len(labels)))
        labels["split"] = np.where(labels.shot < 80, "train", "test")
        labels["shot_id"] = "shot" + labels.pop("shot").astype(str)
        with scratch_folder() as folder:
            index = large.keyframe_index(data / "voc2007", 100, folder / "index")
            columns[count] = {
                "label": seconds(index.label, labels[labels.index % 3 > 0]),
                "train": seconds(index.train, "attention"),
                "detect": seconds(index.detect),
                **other_verbs(index, folder),
            }
    print_table(pd.DataFrame(columns))


def queries(_):
    """Ten million scores: the cookbook in a warm session, and a command that prints them all."""
    text = (Path(__file__).parents[1] / "docs/tables.md").read_text()
    names = ["top shots", "A and B, not C", "screen time", "A then B", "two models"]
    with scratch_folder() as folder:
        index, tables = large.scored_index(folder / "index", 220_000, 23)
        times = {"scores and segments": seconds(publish_scores, tables)}
        times["segments alone"] = seconds(rebuild_segments, tables)
        for name, query in zip(names, re.findall(r"```sql\n(.*?)```", text, re.S), strict=False):
            times[name] = seconds(lambda query=query: index.sql(query).toArrow())
        everything = ["sql", "FROM scores |> DROP views |> ORDER BY score", "--format", "csv"]
        with (stages := Stages()).timing("csv"):
            times["all, sorted, as CSV"] = shotindex(*everything, "--index", index.location)
    print(f"Largest Python process: {stages['csv']['worker MB']:.0f} MB")
    show(times)


if __name__ == "__main__":
    run_parts(__doc__, small, again, nightly, nights, concepts, queries)
