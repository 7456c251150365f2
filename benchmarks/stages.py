"""Times the stages of the job, from keyframes to scores, with their peak memory."""

import threading
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil

from shotindex.detectors.preset import load_preset
from shotindex.spark.encoding import fitted_recipe
from shotindex.spark.location import Location
from shotindex.spark.session import configured
from shotindex.spark.tables import Tables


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
                    if process.name() != "java":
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


def encode(index, preset, stages):
    tables = tables_of(index)
    with configured(index.spark):
        with stages.timing("fit encoders"):
            recipe = fitted_recipe(tables, load_preset(preset), tables.read("shots"))
        with stages.timing("encode"):
            recipe.encode()
    return recipe


def learn(index, preset, labels, stages):
    """Train and detect all concepts but the last, and then that one."""
    *first, last = labels.concept.unique()
    index.label(labels[labels.concept != last])
    with stages.timing("train"):
        index.train(preset, concepts=first)
    with stages.timing("detect"):
        index.detect(preset)
    with stages.timing("one new concept"):
        index.label(labels[labels.concept == last])
        index.train(preset, concepts=[last])
        index.detect(preset)


def bytes_in(index, table):
    return (
        index.sql(f"DESCRIBE DETAIL {tables_of(index).location.reference(table)}")
        .first()
        .sizeInBytes
    )
