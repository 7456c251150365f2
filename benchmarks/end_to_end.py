"""The deep preset from video files to scores, beside a linear probe in pandas UDFs.

The probe is PySceneDetect, DINOv2-small in torch on a frame a second, and logistic regression.
Both run on the same warm Spark. The programmes are joined from `actions`, and are for timing only.
"""

from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from pyspark import cloudpickle

from benchmarks import probe
from benchmarks.measuring import parser, print_table, scratch_folder, seconds
from benchmarks.stages import bytes_in
from shotindex import Index
from shotindex.media.synthetic import write_video

FPS, SIZE = 25, (720, 576)


def write_programmes(actions: Path, folder: Path, n_programmes: int, n_clips: int) -> pd.DataFrame:
    """Returns a present or absent label for each clip's range and each concept."""
    clips = np.random.default_rng(0).permutation(sorted((actions / "clips").iterdir()))
    concepts, labels = sorted({clip.name.split("_")[0] for clip in clips}), []

    def frames(path, chosen):
        shown = 0
        for clip in chosen:
            with av.open(clip) as container:
                pictures = [each.to_ndarray(format="rgb24") for each in container.decode(video=0)]
            times = shown / FPS, (shown := shown + len(pictures)) / FPS
            labels.extend((str(path), c, clip.name.startswith(f"{c}_"), *times) for c in concepts)
            yield from (cv2.resize(picture, SIZE) for picture in pictures)

    for number in range(n_programmes):
        path = folder / f"{number}.mp4"
        write_video(path, frames(path, np.roll(clips, -number * n_clips)[:n_clips]), FPS)
    return pd.DataFrame(labels, columns=["media", "concept", "present", "start_s", "end_s"])


def main():
    options = parser(__doc__)
    options.add_argument("--programmes", type=int, default=4)
    options.add_argument("--clips", type=int, default=150, help="of about 4 s, in each programme")
    given = options.parse_args()
    with scratch_folder() as folder:
        compare(
            write_programmes(given.data / "actions", folder, given.programmes, given.clips), folder
        )


def compare(labels, folder):
    taught, paths = labels[labels.media == labels.media[0]], sorted(set(labels.media))
    index = Index(None, folder / "index")
    index.spark.range(9).write.format("delta").save(str(folder / "warm"))
    cloudpickle.register_pickle_by_value(probe)

    def ours():
        index.ingest(paths), index.label(taught), index.train("deep"), index.detect()

    times = {"probe": seconds(probe.run, index.spark, paths, taught, folder), "deep": seconds(ours)}
    minutes = labels.groupby("media").end_s.max().sum() / 60
    count, size = index.table("keyframes").count(), bytes_in(index, "keyframes")
    print(
        f"{count:,} keyframes of {size / count:,.0f} bytes, {index.table('shots').count():,} shots"
    )
    print(f"{minutes:.0f} minutes of {SIZE[0]}×{SIZE[1]} video")
    print_table(pd.DataFrame({"seconds": times}).assign(ratio=lambda t: times["probe"] / t.seconds))


if __name__ == "__main__":
    main()
