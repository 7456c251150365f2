"""Times the stages of the job, from keyframes to scores, with their peak memory."""

import threading
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil

from benchmarks.measuring import seconds
from shotindex.detectors.preset import load_preset
from shotindex.runtime.session import configured
from shotindex.stages.fit import fitted_recipe
from shotindex.store.location import Location
from shotindex.store.tables import Tables


class Stages(dict):
    @contextmanager
    def timing(self, name):
        """Record seconds, core-seconds, and the peak private memory of a worker and the driver."""
        me, done, used = psutil.Process(), threading.Event(), {}
        row = self[name] = {"seconds": 0.0, "core-seconds": 0.0, "worker MB": 0.0, "driver MB": 0.0}

        def look():
            for process in (me, *me.children(recursive=True)):
                with suppress(psutil.Error):
                    used[process.pid] = sum(process.cpu_times()[:2])
                    memory, role = process.memory_info(), "driver" if process == me else "worker"
                    if process.name().lower().startswith("python"):  # the JVM forks under any name
                        private = (memory.rss - memory.shared) / 2**20
                        row[f"{role} MB"] = max(row[f"{role} MB"], private)

        def watch():
            while not done.wait(1):
                look()

        look()
        row["worker MB"], before, started = 0.0, sum(used.values()), time.perf_counter()
        threading.Thread(target=watch, daemon=True).start()
        yield
        done.set()
        look()
        row["seconds"] = time.perf_counter() - started
        row["core-seconds"] = sum(used.values()) - before

    def table(self):
        return pd.DataFrame(self).T


def tables_of(index):
    return Tables(index.spark, Location.of(index.location))


def encode(index, preset, stages, changes=None):
    tables = tables_of(index)
    with configured(index.spark):
        with stages.timing("fit encoders"):
            recipe = fitted_recipe(tables, load_preset(preset, changes))
        with stages.timing("encode"):
            recipe.encode()
    return recipe


def learn(index, preset, labels, stages, changes=None):
    """Train and detect all concepts but the last, and then that one."""
    *first, last = labels.concept.unique()
    index.label(labels[labels.concept != last])
    with stages.timing("train"):
        index.train(preset, concepts=first, settings=changes)
    with stages.timing("detect"):
        index.detect(preset)
    with stages.timing("one new concept"):
        index.label(labels[labels.concept == last])
        index.train(preset, concepts=[last], settings=changes)
        index.detect(preset)


def other_verbs(index, folder):
    """Seconds for each verb on an index that has scores. It ends with one file and concept less."""
    hit = index.table("scores").first()
    titles = index.table("files").select("media").toPandas().assign(title="A title", year=2020)
    recent = "SELECT * FROM segments JOIN catalogue USING (media) WHERE year = 2020 LIMIT 500"
    judgment = pd.DataFrame({"shot_id": [hit.shot_id], "concept": hit.concept, "present": 0})
    calls = {
        "train and detect, with nothing to do": lambda: (index.train(hit.model), index.detect()),
        "evaluate": index.evaluate,
        "status": lambda: index.status().collect(),
        "threshold": lambda: index.threshold(precision=0.5),
        "report": lambda: index.report(folder / "report.html"),
        "search --like": lambda: index.search(like=hit.shot_id),
        "suggest": lambda: index.suggest(hit.concept, output=folder / "suggest.html"),
        "export csv": lambda: index.export(folder / "scores.csv"),
        "export edl": lambda: index.export(folder / "edl", "edl"),
        "catalogue": lambda: index.catalogue(titles),
        "search --where": lambda: index.search(like=hit.shot_id, where="year = 2020"),
        "export otio --query": lambda: index.export(folder / "a.otio", "otio", query=recent),
        "label": lambda: index.label(judgment),
        "history": lambda: index.history().collect(),
        "undo": lambda: index.undo(index.history().toPandas().entry.max()),
        "check": index.check,
        "rename": lambda: index.rename(hit.concept, "renamed"),
        "remove a file": lambda: index.remove(hit.media),
        "remove a concept": lambda: index.remove(concept="renamed"),
        "vacuum": lambda: index.vacuum(0),
    }
    return {name: seconds(call) for name, call in calls.items()}


def bytes_in(index, table):
    return (
        index.sql(f"DESCRIBE DETAIL {tables_of(index).location.reference(table)}")
        .first()
        .sizeInBytes
    )
