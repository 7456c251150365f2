"""The encode stage's whole work, from JPEG to packed codes, on the GPU if there is one.

    python -m benchmarks.encoding --pictures ../shared/data/voc2007/images --tasks 1 2

Each task is a process on one core, as under Spark. All tasks share the GPU.
"""

import argparse
import multiprocessing
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.measuring import print_table
from shotindex.encoders.base import Encoder
from shotindex.encoders.siglip import Siglip, SiglipSettings
from shotindex.encoders.tokens import Tokens, TokenSettings
from shotindex.media.frame import Frame, to_jpeg
from shotindex.steps.encoding import KEY, encode_batch
from shotindex.stored import pack, unpack
from shotindex.vision.networks.gpu import BATCH

SECONDS = 5


def keyframes(folder):
    """A batch of the shape and quality that wide video gives."""
    pictures = (cv2.imread(str(path))[..., ::-1] for path in sorted(folder.glob("*.jpg"))[:BATCH])
    images = [to_jpeg(cv2.resize(each, (320, 180)), 75) for each in pictures]
    columns = dict(zip(KEY, ["shot", "file", 0.0], strict=True))
    columns |= {"previous_image": None, "motion": None}
    return pa.RecordBatch.from_pylist([columns | {"image": image} for image in images])


def task(packed, batch, all_ready, rates):
    cv2.setNumThreads(1)
    threadpool_limits(1)
    encoders = {"": unpack(packed, Encoder)}
    list(encode_batch(batch, encoders))
    all_ready.wait()
    started, count = time.perf_counter(), 0
    while time.perf_counter() < started + SECONDS:
        count += sum(map(len, encode_batch(batch, encoders)))
    rates.put(count / (time.perf_counter() - started))


def rate(encoder, batch, n_tasks):
    spawning = multiprocessing.get_context("spawn")
    arguments = pack(encoder), batch, spawning.Barrier(n_tasks), (rates := spawning.Queue())
    for _ in range(n_tasks):
        spawning.Process(target=task, args=arguments).start()
    return sum(rates.get(timeout=300) for _ in range(n_tasks))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, required=True)
    parser.add_argument("--tasks", type=int, nargs="+", default=[1])
    parser.add_argument("--dinov2", default=TokenSettings().model)
    parser.add_argument("--siglip", default=SiglipSettings().model)
    given = parser.parse_args()
    batch, rng = keyframes(given.pictures), np.random.default_rng(0)
    frames = list(map(Frame, batch["image"][:8].to_pylist()))
    encoders = {
        "DINOv2": Tokens.fit(frames, TokenSettings(model=given.dinov2), rng),
        "SigLIP": Siglip.fit(frames, SiglipSettings(model=given.siglip), rng),
    }
    rates = {
        f"Keyframes a second, {count} at once": {
            name: rate(encoder, batch, count) for name, encoder in encoders.items()
        }
        for count in given.tasks
    }
    print_table(pd.DataFrame(rates))


if __name__ == "__main__":
    main()
