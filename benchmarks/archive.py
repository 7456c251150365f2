"""The yardstick: probabilities, segments and estimates in archives that are mostly other things.

    python -m benchmarks.archive --data ../shared/data --classes report

Everything runs through the stages' own functions, at default settings.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.cells import CLASSES, GRID, PAGE, Cell, Trial, concept_for
from benchmarks.footage import CLIP_S, open_footage
from benchmarks.measuring import parser, print_table
from shotindex.detectors.detector import Detector
from shotindex.learning.metrics import average_precision, calibration_error
from shotindex.steps.thresholds import DEFAULT_PROBABILITY, STEPS, least_probability
from shotindex.stored import unpack

PRECISIONS = (0.7, 0.8, 0.9, 0.95)
ENOUGH = 200  # moments at 0.1 or more, for a cell's own calibration error
NARROW = Cell("actions", 8, 16, "narrow", 0.08, 500, takes=1)


def grid(footage, classes, draws):
    """Each cell is drawn for one class after another, until it has enough likely moments."""
    found = {}
    for number, cell in enumerate(GRID):
        found[cell] = []
        for turn in range(number, number + draws):
            trial = Trial(footage, cell, concept_for(cell, classes, turn), seed=100 * number + turn)
            found[cell].append(trial.run()[1])
            if sum((each.probability >= 0.1).sum() for each in found[cell]) >= ENOUGH:
                break
    print_grid(found)


def print_grid(found):
    """found: by cell, the unjudged moments of each draw."""
    likely = {cell: pd.concat(draws).query("probability >= 0.1") for cell, draws in found.items()}
    cells = {str(cell): cell_row(draws, likely[cell]) for cell, draws in found.items()}
    table = pd.DataFrame(cells).T
    print_table(pd.concat([table, table.mean().to_frame("mean").T]))
    # The large archives would otherwise be nearly all of the pool.
    pooled = pd.concat(each.sample(min(len(each), 500), random_state=0) for each in likely.values())
    print(f"Calibration error over the grid: {error_of(pooled):.3f}\n")
    trials = [each for draws in found.values() for each in draws if each.present.any()]
    print_table(pd.DataFrame({f"--precision {p}": threshold_row(trials, p) for p in PRECISIONS}).T)


def cell_row(draws, likely):
    precision, recall = precision_and_recall(pd.concat(draws), DEFAULT_PROBABILITY)
    aps = [average_precision(each.score.values, each.present.values) for each in draws]
    return {
        "draws": len(draws),
        "AP": np.mean(aps),
        "moments from 0.1": len(likely),
        "calibration error": error_of(likely),
        "precision": precision,
        "recall": recall,
    }


def threshold_row(trials, precision):
    kept, recalls, allowed = [], [], []
    for moments in trials:
        steps, counts = np.unique(np.floor(moments.probability * STEPS), return_counts=True)
        cut = least_probability(steps.astype(float) / STEPS, counts, precision)
        reached, recall = precision_and_recall(moments, cut)
        kept.append(np.isnan(reached) or reached >= precision - 0.05)
        recalls.append(recall)
        allowed.append(best_recall(moments, precision))
    enough = np.array(recalls) >= 0.8 * np.array(allowed)
    return {
        "cases": len(trials),
        "within 0.05": np.mean(kept),
        "share of the recall allowed": np.sum(recalls) / np.sum(allowed),
        "cases with 80% of it": np.mean(enough),
    }


def error_of(moments):
    return calibration_error(moments.probability.values, moments.present.values)


def precision_and_recall(moments, cut):
    """In seconds. Either is NaN where there is nothing to divide by."""
    seconds, fired = moments.end_s - moments.start_s, moments.probability >= cut
    right = seconds[fired & moments.present].sum()
    return tuple(right / (seconds[each].sum() or np.nan) for each in (fired, moments.present))


def best_recall(moments, precision):
    hits = moments.sort_values("score", ascending=False).present.cumsum().to_numpy()
    return hits[hits >= precision * np.arange(1, len(hits) + 1)].max(initial=0) / hits[-1]


def segments(footage, classes, draws):
    """From eight present clips and sixteen absent ones of a single other class."""
    rows = {}
    for source, concepts in CLASSES[classes].items():
        cell = replace(NARROW, source=source)
        for concept in concepts:
            trials = [Trial(footage, cell, concept, seed).run()[1] for seed in range(draws)]
            rows[concept] = precision_and_recall(pd.concat(trials), DEFAULT_PROBABILITY)
    print_table(pd.DataFrame(rows, ["precision", "recall"]).T)


def takes(footage, classes, draws):
    """Ten minutes of foreign footage: as one take, as shots, and with 6 s of the concept in it."""
    rows = {}
    for concept in CLASSES[classes]["actions"]:
        for seed in range(draws):
            trial = Trial(footage, NARROW, concept, seed)
            detectors = {concept: unpack(trial.train()["arrays"], Detector)}
            rows[f"{concept} {seed}"] = take_row(footage, trial, detectors)
    print_table(pd.DataFrame(rows).T)


def take_row(footage, trial, detectors):
    foreign = trial.rng.choice(footage.clips.index[footage.clips.source == "other"], 150).tolist()
    shown = trial.rng.choice(trial.unjudged["clip"][trial.unjudged.present])
    # A clip and a half: the second half-clip shares its four seconds with foreign footage.
    halves = [footage.clips.places[each] for each in (shown, foreign[0])]
    mixed = pd.DataFrame({"places": [[*halves[0][:2], halves[1][0], halves[1][-1]]]})
    clips = pd.concat([footage.clips, mixed], ignore_index=True)
    at = trial.rng.integers(10, 140)
    files = {
        "take": [foreign],
        "shots": [[clip] for clip in foreign],
        "planted": [[*foreign[:at], shown, len(clips) - 1, *foreign[at + 2 :]]],
    }
    archive, _ = replace(footage, clips=clips).edit(files)
    moments = archive.detect(footage.preset, footage.encoders, detectors).sort_values("start_s")
    fired = moments[moments.probability >= DEFAULT_PROBABILITY]
    take, shots, planted = (fired[fired.file_id == name] for name in files)
    return {
        "segments": (planted.start_s != planted.end_s.shift()).sum(),
        "start off by, s": planted.start_s.min() - at * CLIP_S,
        "end off by, s": planted.end_s.max() - at * CLIP_S - 6,
        "empty take fires, s": (take.end_s - take.start_s).sum(),
        "as shots, s": (shots.end_s - shots.start_s).sum(),
    }


def coin(footage, classes, draws):
    """Forty labels, on shots or programmes, half of which are called present."""
    rows = {}
    for labelling in ("random", "programmes"):
        cell, found = Cell("voc2007", 0, 40, labelling, 0, 300), []
        for seed in range(draws):
            trial = Trial(footage, cell, concept_for(cell, classes, seed), seed)
            trial.labels["present"] = trial.rng.permutation(40) < 20
            model = trial.train()
            chance = model["positives"] / (model["positives"] + model["negatives"])
            highest = trial.scores(model, trial.moments).probability.max()
            found.append((model["validation_ap"], chance, highest))
        estimates, chances, highest = np.array(found, float).T
        rows[labelling] = estimates.mean(), chances.mean(), highest.max()
    print_table(pd.DataFrame(rows, ["estimated AP", "chance", "highest probability"]).T)


def suggest(footage, classes, draws):
    """From three present labels. AP is on the photographs of VOC's other split."""
    tested = footage.clips.split.eq("test") & footage.clips.source.eq("voc2007")
    taught = replace(footage, shows=footage.shows.mask(tested))
    tests, timeline = footage.edit({str(clip): [[clip]] for clip in footage.clips.index[tested]})
    rows = {}
    for share, shots in ((0.1, 200), (0.01, 100_000)):
        cell, found = Cell("voc2007", 3, 3, "random", share, shots), []
        for seed in range(draws):
            concept = concept_for(cell, classes, seed)
            truth = footage.shows[concept][timeline["clip"]].set_axis(timeline.media).dropna()
            found.append(learning_curves(Trial(taught, cell, concept, seed), tests, truth))
        rows[f"{shots:,} shots"] = pd.DataFrame(found).mean()
    print_table(pd.DataFrame(rows))


def learning_curves(trial, tests, truth):
    def test_ap(model):
        detectors = {trial.concept: unpack(model["arrays"], Detector)}
        found = tests.detect(trial.footage.preset, trial.footage.encoders, detectors)
        return average_precision(found.set_index("file_id").score[truth.index].values, truth == 1)

    labels, unjudged, model = trial.labels, trial.unjudged, trial.train()
    aps = {"at the start": test_ap(model)}
    for page in (1, 2):
        trial.judge(trial.suggested(trial.scores(model, trial.unjudged), page))
        model = trial.train()
        aps[f"{page * PAGE} suggested"] = test_ap(model)
    for count in (3 * PAGE, 6 * PAGE):
        trial.labels, trial.unjudged = labels, unjudged
        trial.judge(unjudged.sample(frac=1, random_state=0)[:count])
        aps[f"{count} at random"] = test_ap(trial.train())
    return aps


def main():
    parts = {part.__name__: part for part in (grid, segments, takes, coin, suggest)}
    options = parser(__doc__)
    options.add_argument("--preset", default="deep")
    options.add_argument("--classes", choices=CLASSES, default="choose")
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--draws", type=int, default=4, help="of each case, at most")
    options.add_argument("--without-savings", action="store_true", help="to see what they cost")
    given = options.parse_args()
    if given.without_savings:
        harness.forgo_savings()
    footage = open_footage(given.data, given.preset)
    for name in given.only:
        print(name)
        parts[name](footage, given.classes, given.draws)


if __name__ == "__main__":
    main()
