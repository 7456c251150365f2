"""The yardstick's open archives: what each holds, how it is labelled, and what training finds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shotindex.detectors.detector import Detector
from shotindex.stored import unpack

CLASSES = {
    "choose": {
        "actions": ["Archery", "ApplyLipstick", "Basketball"],
        "voc2007": ["dog", "aeroplane", "bicycle", "cat", "horse", "boat"],
    },
    "report": {
        "actions": ["BabyCrawling", "ApplyEyeMakeup", "BasketballDunk"],
        "voc2007": ["car", "bird", "bus", "motorbike", "train", "cow"],
    },
}
"""Methods and constants are chosen on the first set. The docs give figures for the second."""
PAGE, PROGRAMME = 20, 8
_TAKE = 45  # clips in a take of three minutes
_LARGE = 5000  # from so many shots, files are long, and each clip is scored only once


@dataclass(frozen=True)
class Cell:
    """labelling: `narrow` (absent clips of one other class), `random`, `programmes` of eight clips,
    or `suggest` (three pages of judgments on top of the narrow labels).
    """

    source: str
    present: int
    absent: int
    labelling: str
    share: float  # of the unlabelled shots
    shots: int  # that are unlabelled
    takes: int = 0

    def __str__(self):
        labels = f"{self.present}+{self.absent} {self.labelling}"
        return f"{self.source}, {labels}, {self.share:.1%} of {self.shots:,}"


GRID = [
    Cell("actions", 8, 16, "narrow", 0.1, 400),
    Cell("actions", 8, 30, "narrow", 0.02, 1000, takes=2),
    Cell("actions", 5, 0, "random", 0.4, 50),
    Cell("actions", 5, 10, "narrow", 0.1, 200, takes=1),
    Cell("actions", 20, 0, "random", 0.05, 400),
    Cell("actions", 20, 200, "random", 0.1, 200),
    Cell("actions", 20, 10, "narrow", 0.0, 400, takes=1),
    Cell("actions", 10, 10, "random", 0.4, 200),
    Cell("actions", 5, 10, "suggest", 0.15, 300),
    Cell("actions", 12, 12, "programmes", 0.1, 300),
    Cell("actions", 15, 30, "narrow", 0.005, 100_000),
    Cell("voc2007", 200, 200, "random", 0.1, 700),
    Cell("voc2007", 200, 0, "random", 0.02, 1000),
    Cell("voc2007", 5, 10, "random", 0.05, 500),
    Cell("voc2007", 8, 16, "narrow", 0.1, 500, takes=1),
    Cell("voc2007", 10, 200, "random", 0.05, 800),
    Cell("voc2007", 10, 0, "random", 0.4, 100),
    Cell("voc2007", 20, 20, "narrow", 0.3, 50),
    Cell("voc2007", 30, 10, "random", 0.3, 200),
    Cell("voc2007", 30, 570, "random", 0.05, 600),
    Cell("voc2007", 50, 50, "random", 0.01, 2000),
    Cell("voc2007", 50, 0, "random", 0.1, 400),
    Cell("voc2007", 50, 50, "narrow", 0.05, 800, takes=2),
    Cell("voc2007", 20, 200, "random", 0.0, 600),
    Cell("voc2007", 20, 0, "random", 0.03, 1000),
    Cell("voc2007", 5, 10, "suggest", 0.1, 600),
    Cell("voc2007", 20, 20, "programmes", 0.1, 400),
    Cell("voc2007", 40, 60, "random", 0.4, 100),
    Cell("voc2007", 15, 30, "narrow", 0.2, 300),
    Cell("voc2007", 30, 100, "random", 0.02, 100_000),
    Cell("actions", 5, 100, "random", 0.05, 400),
    Cell("actions", 8, 0, "random", 0.2, 100),
    Cell("actions", 10, 10, "narrow", 0.3, 50),
    Cell("actions", 10, 20, "suggest", 0.05, 400),
    Cell("actions", 12, 30, "narrow", 0.0, 200),
    Cell("actions", 15, 5, "random", 0.15, 150, takes=1),
    Cell("actions", 15, 0, "random", 0.01, 1000),
    Cell("actions", 25, 25, "narrow", 0.1, 200),
    Cell("actions", 25, 100, "random", 0.25, 80),
    Cell("actions", 20, 20, "programmes", 0.2, 100),
    Cell("voc2007", 5, 0, "random", 0.15, 200),
    Cell("voc2007", 5, 5, "narrow", 0.4, 50),
    Cell("voc2007", 8, 8, "suggest", 0.2, 200),
    Cell("voc2007", 8, 100, "random", 0.02, 1000),
    Cell("voc2007", 10, 10, "programmes", 0.2, 200),
    Cell("voc2007", 10, 20, "narrow", 0.0, 300),
    Cell("voc2007", 12, 12, "random", 0.1, 300, takes=2),
    Cell("voc2007", 15, 15, "suggest", 0.03, 600),
    Cell("voc2007", 15, 0, "random", 0.25, 100),
    Cell("voc2007", 20, 60, "narrow", 0.01, 1500),
    Cell("voc2007", 20, 100, "random", 0.2, 200),
    Cell("voc2007", 25, 25, "random", 0.4, 50),
    Cell("voc2007", 30, 0, "random", 0.07, 500),
    Cell("voc2007", 30, 30, "programmes", 0.05, 500),
    Cell("voc2007", 40, 10, "narrow", 0.15, 200),
    Cell("voc2007", 40, 300, "random", 0.1, 300),
    Cell("voc2007", 10, 10, "random", 0.05, 10_000),
    Cell("voc2007", 120, 10, "narrow", 0.3, 200),
    Cell("voc2007", 120, 400, "random", 0.05, 500),
    Cell("voc2007", 150, 50, "random", 0.4, 100),
]


class Trial:
    """One draw of a cell for one concept. Unlabelled files are named `open`."""

    def __init__(self, footage, cell, concept, seed):
        self.footage, self.cell, self.concept = footage, cell, concept
        self.rng = np.random.default_rng(seed)
        self.shows = _truth(footage, concept, cell.source)
        showing, others = (self._shuffled(self.shows == each) for each in (1, 0))
        present = showing[: min(cell.present, 3 * len(showing) // 5)]
        labelled = self._labelled_files(present, others)
        used = [clip for shots in labelled.values() for (clip,) in shots]
        unused = (each[~np.isin(each, used)] for each in (showing, others))
        self.archive, timeline = footage.edit(labelled | self._open_files(*unused))

        timeline["present"] = self.shows[timeline["clip"]].values == 1
        moments = self.archive.moments.assign(media=self.archive.moments.file_id)
        self.moments = pd.merge_asof(
            moments.sort_values("start_s"), timeline.drop(columns="end_s").sort_values("start_s"),
            on="start_s", by="media",
        ).sort_values("moment_id", ignore_index=True)  # fmt: skip
        self.labels = timeline[timeline.media.isin(labelled)].groupby("media").present.max()
        self.labels = self.labels.reset_index()
        self.unjudged = self.moments[~self.moments.media.isin(labelled)]

    def run(self):
        """The concept's row of `models`, and the unjudged moments with their scores and truth."""
        for page in range(3 if self.cell.labelling == "suggest" else 0):
            self.judge(self.suggested(self.scores(self.train(), self.unjudged), page))
        model = self.train()
        return model, self.scores(model, self.unjudged)

    def train(self):
        placed = self.archive.place(self.labels.assign(concept=self.concept, split="train"))
        return self.archive.train(placed, self.footage.preset, self.footage.encoders)[self.concept]

    def scores(self, model, moments):
        detectors = {self.concept: unpack(model["arrays"], Detector)}
        alike = "clip" if len(moments) > _LARGE else "moment_id"
        distinct = moments.drop_duplicates(alike)
        found = self.archive.detect(self.footage.preset, self.footage.encoders, detectors, distinct)
        return moments.merge(found[[alike, "score", "probability"]])

    def suggested(self, scored, page):
        scored = scored.assign(time_s=scored.times.str[0])
        return self.archive.suggest(self.footage.preset, self.footage.encoders, scored, PAGE, page)

    def judge(self, moments):
        self.labels = pd.concat([self.labels, moments[["media", "start_s", "end_s", "present"]]])
        self.unjudged = self.unjudged[~self.unjudged.moment_id.isin(moments.moment_id)]

    def _labelled_files(self, present, others):
        if self.cell.labelling in ("narrow", "suggest"):
            others = self._of_one_class(others)
        if self.cell.labelling != "programmes":
            return {f"label {c}": [[c]] for c in (*present, *others[: self.cell.absent])}
        n_programmes = len(present) + self.cell.absent
        programmes = others[: n_programmes * PROGRAMME].reshape(n_programmes, PROGRAMME).copy()
        programmes[range(len(present)), self.rng.integers(PROGRAMME, size=len(present))] = present
        return {f"label {at}": [[c] for c in clips] for at, clips in enumerate(programmes)}

    def _open_files(self, showing, others):
        """Clips are repeated when there are too few. A take is one clip, over and over."""
        n_showing = round(self.cell.share * self.cell.shots)
        clips = [np.resize(showing, n_showing), np.resize(others, self.cell.shots - n_showing)]
        clips = self.rng.permutation(np.concatenate(clips))
        n_files = len(clips) if len(clips) < _LARGE else len(clips) // 100
        files = {
            f"open {at}": [[clip] for clip in own]
            for at, own in enumerate(np.array_split(clips, n_files))
        }
        takes = others[self.footage.clips.source[others] != "voc2007"][: self.cell.takes]
        return files | {f"open take {clip}": [[clip] * _TAKE] for clip in takes}

    def _of_one_class(self, others):
        sources, shows = self.footage.clips.source, self.footage.shows
        counts = shows.loc[others[sources[others] == self.cell.source]].sum()
        chosen = self.rng.choice(counts.index[counts >= max(self.cell.absent, 1)])
        return others[shows[chosen][others] == 1]

    def _shuffled(self, wanted):
        """Photographs are so many that among actions they are drawn less often."""
        clips = np.flatnonzero(wanted)
        rare = (self.footage.clips.source[clips] == "voc2007") & (self.cell.source == "actions")
        return clips[np.argsort(self.rng.exponential(np.where(rare, 8, 1)))]


def _truth(footage, concept, source):
    """No other footage shows an action. Only the actions are taken to be free of VOC's objects."""
    sources = footage.clips.source
    free = sources != "actions" if source == "actions" else sources == "actions"
    return footage.shows[concept].mask(free, 0)


def concept_for(cell, classes, turn):
    """The first photograph class is the only one that has very many pictures."""
    names = CLASSES[classes][cell.source]
    return names[0 if cell.present > 100 else turn % len(names)]
