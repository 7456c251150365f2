"""What users would build without shotindex: pretrained embeddings and a logistic regression.

    python -m benchmarks.probe VIDEOS LABELS OUTPUT

Each video is decoded once, by PyAV, which is PySceneDetect's faster backend. Only the frames that
are embedded are converted at a larger size than the detector needs.
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from pyspark.sql import functions as F
from sklearn.linear_model import LogisticRegression

from shotindex.runtime.session import find_session

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
LOOK, TEXT = "facebook/dinov2-small", "google/siglip2-base-patch16-224"
EMBEDDED = "media string, shot int, time_s double, look array<float>, text array<float>"


def _keyframes(path):
    """(shot, time, picture): a shot's first frame, and then one a second."""
    from scenedetect import ContentDetector, FrameTimecode

    detector, shot, due = ContentDetector(), 0, 0.0
    with av.open(path) as container:
        stream = container.streams.video[0]
        fps, height = float(stream.average_rate), 256 * stream.cctx.height // stream.cctx.width
        for number, frame in enumerate(container.decode(stream)):
            small = frame.to_ndarray(
                width=256, height=height, format="bgr24"
            )  # as the library does
            if detector.process_frame(FrameTimecode(number, fps), small):
                shot, due = shot + 1, 0.0
            if (time_s := number / fps) >= due:
                due = time_s + 1
                yield shot, time_s, frame.to_ndarray(width=224, height=224, format="rgb24")


def _networks():
    import torch
    from transformers import AutoModel, SiglipVisionModel

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    look, text = AutoModel.from_pretrained(LOOK), SiglipVisionModel.from_pretrained(TEXT)

    @torch.inference_mode()
    def embed(pictures):
        def as_input(pixels):
            return torch.from_numpy(pixels).permute(0, 3, 1, 2)

        pixels = np.float32(pictures) / 255
        tokens = look(as_input((pixels - MEAN) / DEVIATION)).last_hidden_state
        looks = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        return looks.numpy(), text(as_input(2 * pixels - 1)).pooler_output.numpy()

    return embed


def _embed(frames):
    embed = _networks()
    for path in (path for frame in frames for path in frame.media):
        shots, times, pictures = zip(*_keyframes(path), strict=True)
        for at in range(0, len(pictures), 16):
            batch = slice(at, at + 16)
            looks, texts = map(list, embed(pictures[batch]))
            rows = {"shot": shots[batch], "time_s": times[batch], "look": looks, "text": texts}
            yield pd.DataFrame({"media": path, **rows})


def run(spark, paths, labels, folder):
    cores = spark.sparkContext.defaultParallelism
    files = spark.createDataFrame(zip(paths), ["media"]).repartition(cores)
    files.mapInPandas(_embed, EMBEDDED).write.format("delta").save(str(folder / "embeddings"))
    embedded = spark.read.format("delta").load(str(folder / "embeddings")).drop("text")

    taught = embedded.where(F.col("media").isin(*set(labels.media))).toPandas().merge(labels)
    models = {
        concept: LogisticRegression(max_iter=300).fit(np.stack(rows.look), rows.present)
        for concept, rows in taught.groupby("concept")
    }

    def score(frames):
        for frame in frames:
            for concept, model in models.items():
                scores = model.decision_function(np.stack(frame.look))
                yield frame[["media", "shot"]].assign(concept=concept, score=scores)

    scored = embedded.mapInPandas(score, "media string, shot int, concept string, score double")
    best = scored.groupBy("media", "shot", "concept").agg(F.max("score").alias("score"))
    best.write.format("delta").save(str(folder / "scores"))


if __name__ == "__main__":
    videos, labels, output = map(Path, sys.argv[1:])
    run(find_session(), sorted(map(str, videos.iterdir())), pd.read_csv(labels), output)
