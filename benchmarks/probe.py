"""What users would build without shotindex: a pretrained embedding and a logistic regression."""

import cv2
import numpy as np
import pandas as pd
from pyspark.sql import functions as F
from sklearn.linear_model import LogisticRegression

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def _keyframes(path):
    """(shot, time, picture), one a second and at least one a shot."""
    from scenedetect import AdaptiveDetector, detect

    video = cv2.VideoCapture(path)
    fps = video.get(cv2.CAP_PROP_FPS)
    scenes = detect(path, AdaptiveDetector(), start_in_scene=True)
    for shot, (start, end) in enumerate((a.frame_num, b.frame_num) for a, b in scenes):
        wanted = range(start + min(round(fps), end - start) // 2, end, round(fps))
        for number in range(start, end):
            if video.grab() and number in wanted:
                picture = cv2.resize(video.retrieve()[1], (224, 224), interpolation=cv2.INTER_AREA)
                yield shot, number / fps, picture[..., ::-1]


def _embed(frames):
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    for path in (path for frame in frames for path in frame.media):
        shots, times, pictures = zip(*_keyframes(path), strict=True)
        embeddings = []
        for at in range(0, len(pictures), 16):
            batch = (np.float32(pictures[at : at + 16]) / 255 - MEAN) / DEVIATION
            with torch.inference_mode():
                tokens = network(torch.from_numpy(batch).permute(0, 3, 1, 2)).last_hidden_state
            embeddings += list(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy())
        yield pd.DataFrame({"media": path, "shot": shots, "time_s": times, "embedding": embeddings})


def run(spark, paths, labels, folder):
    files = spark.createDataFrame(spark.sparkContext.parallelize(zip(paths), len(paths)), ["media"])
    schema = "media string, shot int, time_s double, embedding array<float>"
    files.mapInPandas(_embed, schema).write.format("delta").save(str(folder / "embeddings"))
    embedded = spark.read.format("delta").load(str(folder / "embeddings"))

    taught = embedded.where(F.col("media").isin(*set(labels.media))).toPandas().merge(labels)
    models = {
        concept: LogisticRegression(max_iter=300).fit(np.stack(rows.embedding), rows.present)
        for concept, rows in taught.query("start_s <= time_s < end_s").groupby("concept")
    }

    def score(frames):
        for frame in frames:
            for concept, model in models.items():
                scores = model.decision_function(np.stack(frame.embedding))
                yield frame[["media", "shot"]].assign(concept=concept, score=scores)

    scored = embedded.mapInPandas(score, "media string, shot int, concept string, score double")
    best = scored.groupBy("media", "shot", "concept").agg(F.max("score").alias("score"))
    best.write.format("delta").save(str(folder / "probe-scores"))
