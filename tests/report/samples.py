"""Generated hits and report data."""

import io

import numpy as np
import pandas as pd
from PIL import Image

from shotindex.report.hits import Hit
from shotindex.report.page import ReportData

AWKWARD = ["</script><script>document.title='run'</script>", "=1+1", "x'; DROP TABLE scores"]


def jpeg(width=64, height=48):
    file = io.BytesIO()
    Image.new("RGB", (width, height), (90, 120, 150)).save(file, "JPEG")
    return file.getvalue()


def hit(concept="car", kind="top", shot_id="s1", **changes):
    fields = {
        "media": f"/archive/{concept}.mp4",
        "time_s": 61.5,
        "start_s": 60.0,
        "end_s": 64.0,
        "score": 1.25,
        "probability": 0.9,
        "box": np.float32([0.25, 0.5, 0.75, 1]),
        "jpeg": jpeg(),
        "heat": np.eye(6, dtype=np.float32),
    }
    return Hit(concept, kind, shot_id, **fields | changes)


def judged(concepts, each):
    rng = np.random.default_rng(0)
    present = rng.random(len(concepts) * each) < 0.1
    score = rng.normal(present * 2.0)
    return pd.DataFrame(
        {
            "concept": np.repeat(np.array(concepts, object), each),
            "present": present,
            "score": score,
            "probability": 1 / (1 + 9 * np.exp(2 - 2 * score)),
        }
    )


def report_data(concepts, segments=12, files=3):
    """AP falls from 0.9 to 0.3 along the concepts. Segment n is in file n % files."""
    aps = np.linspace(0.9, 0.3, len(concepts))
    at = np.arange(segments)
    start_s = at // files * 3500 / (segments / files)
    timeline = {
        "media": [f"/archive/{concepts[0]}-{n:04}.mp4" for n in at % files],
        "duration_s": 3600.0,
        "concept": np.array(concepts, object)[at // files % len(concepts)],
        "start_s": start_s,
        "end_s": start_s + 20,
        "probability": 0.8,
    }
    views = [
        (concept, view, ap * share)
        for concept, ap in zip(concepts, aps, strict=True)
        for view, share in (("global", 0.8), (concepts[0], 0.9))
    ]
    return ReportData(
        model=concepts[0],
        note="Measured on the test labels.",
        concepts=pd.DataFrame({"concept": concepts, "ap": aps, "positives": 20}),
        views=pd.DataFrame(views, columns=["concept", "view", "ap"]),
        judged=judged(concepts, 200),
        hits=[hit(each, kind) for each in concepts for kind in ("top", "false alarm", "miss")],
        timeline=pd.DataFrame(timeline),
        timeline_cut=False,
        failures=pd.DataFrame({"media": concepts, "stage": "ingest", "reason": concepts}),
        thresholds=dict.fromkeys(concepts, 0.5),
        unlabelled={},
    )
