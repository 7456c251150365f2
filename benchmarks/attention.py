"""The first paper's experiments: accuracy of its three variants, boxes and saliency.

python -m benchmarks.attention --data ../shared/data
"""

from itertools import pairwise
from unittest import mock

import av
import cv2
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchmarks.harness import encode, loaded_keyframes, run
from benchmarks.measuring import print_table, run_parts
from benchmarks.trained import corpus_at, outcome_of, with_blind_box
from shotindex.boxes import BOX, CENTRED, WHOLE, Regions, area, coverage, iou
from shotindex.detectors.preset import load_preset
from shotindex.encoders.base import Keyframe
from shotindex.encoders.saliency import Saliency
from shotindex.encoders.words import Words, WordsOptions
from shotindex.focuses.box import BoxOptions, LearntBox
from shotindex.focuses.grid import Grid
from shotindex.media.frame import Frame, to_jpeg
from shotindex.vision.saliency.bottom_up import BLOCKS, bottom_up
from tests.focuses.planted import planted_frame

PAPER = {"baseline": "", "weight": "+5%", "attention": "+8%"}
RESAMPLES = 1000
WIDTHS = (0.12, 0.17, 0.24)
_Y, _X = np.meshgrid(*(np.linspace(-1, 1, size) for size in BLOCKS), indexing="ij")
CENTRE_PRIOR = -(_Y**2 + _X**2)


def resampled_maps(tests):
    """MAP on bootstrap samples of the test files. Every preset gets the same samples."""
    files, file_of = np.unique(tests.file_id, return_inverse=True)
    chances = np.full(len(files), 1 / len(files))
    counts = np.random.default_rng(0).multinomial(len(files), chances, RESAMPLES)
    precisions = []
    for _, ranked in tests.assign(file=file_of).sort_values("score")[::-1].groupby("concept"):
        times = counts[:, ranked.file]
        hits = times * ranked.present.to_numpy()
        precision = hits.cumsum(axis=1) / np.maximum(times.cumsum(axis=1), 1)
        precisions.append((hits * precision).sum(axis=1) / np.maximum(hits.sum(axis=1), 1))
    return np.mean(precisions, axis=0)


def gain_over(before, after):
    gains = resampled_maps(after.tests) / resampled_maps(before.tests) - 1
    low, high = np.quantile(gains, [0.025, 0.975])
    return f"{after.test_map() / before.test_map() - 1:+.1%} ({low:+.1%} to {high:+.1%})"


def accuracy(data):
    for name in ("actions", "voc2007"):
        print_table(gains_on(data / name))


def gains_on(folder):
    baseline, rows = outcome_of(folder, "baseline"), {}
    for preset, paper in PAPER.items():
        outcome = outcome_of(folder, preset)
        gain = gain_over(baseline, outcome) if paper else ""
        rows[f"`{preset}`"] = outcome.test_map(), gain, paper
    columns = [f"MAP on `{folder.name}`", "Gain (95% interval)", "The paper's gain"]
    return pd.DataFrame(rows, columns).T


def with_centre_weighting(corpus, width, test=True):
    """`weight`, with a fixed Gaussian in the place of every saliency map.

    width: its standard deviation, as a share of each side.
    """
    weights = np.exp(CENTRE_PRIOR / (8 * width**2)).astype(np.float32)
    centred = Regions(WHOLE[None], weights[None])
    changes = {"focuses.attention": {"kind": "grid"}, "locate": "whole"}  # a focus to stand in
    with mock.patch.object(Grid, "regions", lambda *_: centred):
        return run(corpus, load_preset("weight", changes), test=test)


def centre_control(data):
    """What saliency adds to a second histogram that only prefers the centre."""
    folder = data / "voc2007"
    corpus = corpus_at(folder)
    tried = {each: with_centre_weighting(corpus, each, False).validation_map for each in WIDTHS}
    print_table(pd.DataFrame({"Cross-validated MAP, by the centre's width": tried}))
    outcomes = {
        "`baseline`": outcome_of(folder, "baseline"),
        "Fixed centre weighting": with_centre_weighting(corpus, max(tried, key=tried.get)),
        "`weight`": outcome_of(folder, "weight"),
    }
    rows = {"`baseline`": (outcomes["`baseline`"].test_map(), "")}
    for (_, before), (name, outcome) in pairwise(outcomes.items()):
        rows[name] = outcome.test_map(), gain_over(before, outcome)
    print_table(pd.DataFrame(rows, ["MAP", "Gain over the row above (95% interval)"]).T)


def boxes(data):
    learnt, drawn = outcome_of(data / "voc2007", "attention"), corpus_at(data / "voc2007").boxes
    outcomes = {
        "Learnt": learnt,
        "Centred, 80% of each side": with_blind_box(learnt, CENTRED),
        "Whole frame": with_blind_box(learnt, WHOLE),
    }
    rows = {
        name: (each.corloc(drawn), area(each.tests[each.tests.present][BOX].values).mean())
        for name, each in outcomes.items()
    }
    rows["Learnt, on generated frames with a planted object"] = planted_boxes()
    print_table(pd.DataFrame(rows, ["CorLoc", "Mean area"]).T)


def planted_boxes():
    """Learn from 30 positives and 70 negatives, and box 200 new positives."""
    rng = np.random.default_rng(0)
    frames, truth = zip(*(planted_frame(rng, n >= 70) for n in range(300)), strict=True)
    encoders = {"words": Words.fit(frames[:100], WordsOptions(), rng)}
    taught = [Keyframe(encoders, frame, fold=n % 5) for n, frame in enumerate(frames[:100])]
    focus = LearntBox.fit(taught[70:], taught[:70], BoxOptions(), rng)
    found = np.concatenate([focus.locate(Keyframe(encoders, new)).boxes for new in frames[100:]])
    return (iou(found, np.array(truth[100:])) >= 0.5).mean(), area(found).mean()


def mean_roc_area(maps, truths):
    """The area under ROC over each frame's blocks, averaged over frames that have both kinds."""
    ranks = rankdata(np.reshape(maps, (len(maps), -1)), axis=1)
    inside = np.reshape(truths, ranks.shape) > 0.5
    count = inside.sum(axis=1)
    wins = (ranks * inside).sum(axis=1) - count * (count + 1) / 2
    pairs = count * (~inside).sum(axis=1)
    return np.mean(wins[pairs > 0] / pairs[pairs > 0])


def still_saliency(data):
    folder = data / "voc2007"
    corpus, preset = corpus_at(folder), load_preset("attention")
    learnt = outcome_of(folder, "attention").detectors
    taught = run(corpus.with_drawn_boxes(), preset, test=False).detectors
    encoders, archive = encode(corpus, preset)
    keyframes = dict(zip(corpus.picture_files, loaded_keyframes(archive, encoders), strict=True))
    methods = {
        "Blind centre prior": lambda *_: CENTRE_PRIOR,
        "Bottom-up": lambda _, keyframe: bottom_up(keyframe.code("saliency")["edges"]),
        "Top-down, learnt boxes": lambda c, each: learnt[c].focuses["attention"].saliency(each),
        "Top-down, drawn boxes": lambda c, each: taught[c].focuses["attention"].saliency(each),
    }
    areas = {name: [] for name in methods}
    shown = corpus.tests[corpus.tests.present][["file_id", "concept"]].merge(corpus.boxes)
    for concept, drawn in shown.groupby("concept"):
        truths = {
            file: coverage(rows[BOX].to_numpy(np.float32), BLOCKS).max(axis=0)
            for file, rows in drawn.groupby("file_id")
        }
        for name, method in methods.items():
            maps = [method(concept, keyframes[file]) for file in truths]
            areas[name].append(mean_roc_area(maps, list(truths.values())))
    print_table(pd.DataFrame(areas).mean().to_frame("Area under ROC on `voc2007`"))


def masked_frames(folder):
    """Each frame that has a mask, and the mask as the covered share of each block."""
    for clip in sorted(folder.glob("*.mp4")):
        with av.open(clip) as container:
            pictures = list(container.decode(video=0))
        for path in sorted(folder.glob(f"masks/{clip.stem}_*.png")):
            number = int(path.stem.rpartition("_")[2])
            pair = (to_jpeg(pictures[n].to_ndarray(format="rgb24")) for n in (number, number - 1))
            mask = np.float32(cv2.imread(path, cv2.IMREAD_GRAYSCALE) > 0)
            yield Frame(*pair), cv2.resize(mask, BLOCKS[::-1], interpolation=cv2.INTER_AREA)


def moving_saliency(data):
    frames, truths = zip(*masked_frames(data / "motion"), strict=True)
    edges = [Saliency().encode(frame)["edges"] for frame in frames]
    maps = {
        "Blind centre prior": [CENTRE_PRIOR] * len(frames),
        "Bottom-up, without the motion maps": [bottom_up(each[:27]) for each in edges],
        "Bottom-up, with them": [bottom_up(each) for each in edges],
    }
    areas = {name: mean_roc_area(each, truths) for name, each in maps.items()}
    print_table(pd.DataFrame({"Area under ROC on `motion`": areas}))


if __name__ == "__main__":
    run_parts(__doc__, accuracy, centre_control, boxes, still_saliency, moving_saliency)
