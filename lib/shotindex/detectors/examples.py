"""Which keyframes a concept trains on, given its labels and a random sample of the archive.

The first paper's negatives are random shots alone, since actively chosen ones hurt it. The setting
`negatives` can do the same.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.boxes import BOX
from shotindex.detectors.covering import covered, label_ranges, spell_out
from shotindex.detectors.preset import TrainingSettings
from shotindex.learning.svm import LinearSvm
from shotindex.stored import Stored

_WATCHED = 2000
_LEAST_RANDOM = 2000
_RANDOM_PER_POSITIVE = 30
_TYPICAL = 6  # all that a moment has, unless keyframes are closer than a second
_NO_BAG = -1
_NO_ROLE = -1  # outside the labelled part of a labelled moment: neither taught nor unlabelled


class Role(IntEnum):
    PRESENT = 0
    CANDIDATE = 1  # one of several moments under a present label, of which at least one shows it
    ABSENT = 2
    LEAD = 3  # unlabelled, and picked because the concept's name suits it
    RANDOM = 4  # unlabelled, and trained on as a negative
    WATCHED = 5  # unlabelled, and only scored, to learn how common the concept is


@dataclass(frozen=True, eq=False)
class Name:
    scorer: LinearSvm  # from SigLIP's features to log odds
    leads: frozenset[str]  # the ids of the archive's likeliest moments


@dataclass(frozen=True, eq=False)
class Examples(Stored, tag="examples"):
    """One concept's keyframes, in order of file and time. The first six are (n,) each."""

    rows: Ints  # places in the catalogue
    keys: Ints  # as `Keyframe.key`
    roles: Ints
    bags: Ints  # the present label that covers the keyframe, or -1
    pieces: Ints  # the keyframe's moment, by its place in the catalogue
    files: Ints
    boxes: Floats  # (n_boxes, 4), as drawn by the user
    box_rows: Ints  # (n_boxes,)
    archive: tuple[int, int, int, int]
    """How many of the archive's moments are present, candidates, absent and unlabelled."""
    name: LinearSvm | tuple[()] = ()

    @property
    def moments(self) -> Ints:
        return self.pieces

    def count(self, *roles: Role) -> int:
        """How many moments have a keyframe in one of the roles."""
        return len(np.unique(self.moments[np.isin(self.roles, roles)]))

    def shortfall(self, settings: TrainingSettings) -> str | None:
        """Why the concept cannot be trained, if it cannot."""
        if self.name:
            return None if len(self.rows) else "the archive has no shots"
        found = len(np.unique(self.bags[self.bags != _NO_BAG]))
        if found < settings.min_positives:
            return f"it has {found} usable present labels and needs {settings.min_positives}"
        if self.count(Role.ABSENT, Role.RANDOM) < 2:
            return "there are no shots without it; add absent labels or unlabelled media"
        return None


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The keyframes that training may draw on: all those of labelled and of random moments.

    keyframes: `file_id, shot_id, moment_id`, the moment's `start_s, end_s`, the keyframe's own
    `time_s, key`, then `rank` (a random order of moments), `sampled` (in the random sample) and
    `held` (from test media), sorted by file and time.
    """

    keyframes: pd.DataFrame
    n_moments: int  # in the whole archive

    def examples(
        self, labels: pd.DataFrame, settings: TrainingSettings, name: Name | None = None
    ) -> Examples:
        """labels: a concept's `file_id, present, start_s, end_s` and box columns, for training."""
        cover = self._cover(labels)
        absent = np.zeros(len(self.keyframes), bool)
        absent[cover.loc[~cover["present"], "row"].to_numpy()] = True
        bags = np.where(absent, _NO_BAG, self._bags(cover[cover["present"]]))
        roles = self._roles(bags, absent)
        watched = self._take((roles >= Role.RANDOM) & self._sampled, _WATCHED)

        n_present, n_candidates, n_absent = self._count_labelled(roles)
        if settings.negatives == "random":
            roles[absent], n_absent = Role.RANDOM, 0
        n_unlabelled = max(self.n_moments - n_present - n_candidates - n_absent, 0)
        absent_suffice = settings.negatives == "absent" and n_absent >= max(3, n_present / 10)

        taught = self._taught(roles, bags, settings.max_keyframes, with_random=not absent_suffice)
        roles[np.setdiff1d(watched, taught)] = Role.WATCHED
        rows = np.union1d(taught, watched)
        if name:
            pointed_at = self.keyframes["moment_id"].isin(name.leads).to_numpy() & self._typical
            leads = np.setdiff1d(np.flatnonzero(pointed_at & (roles == Role.RANDOM)), rows)
            roles[leads], rows = Role.LEAD, np.union1d(rows, leads)
        boxes, box_rows = _drawn_boxes(labels, cover)
        return Examples(
            rows=rows,
            keys=self._column("key")[rows],
            roles=roles[rows],
            bags=bags[rows],
            pieces=self._moment_of[rows],
            files=self._file_of[rows],
            boxes=boxes,
            box_rows=box_rows,
            archive=(n_present, n_candidates, n_absent, n_unlabelled),
            name=name.scorer if name else (),
        )

    def _cover(self, labels: pd.DataFrame) -> pd.DataFrame:
        """`label, present, row` for each keyframe that a label teaches with.

        In each moment that it covers, those are the keyframes inside its range. If there is none,
        a present label takes the nearest.
        """
        pair_labels, pair_moments = covered(labels, self._moments)
        pair, rows = spell_out(self._bounds[pair_moments], self._bounds[pair_moments + 1])
        label, times = pair_labels[pair], self._column("time_s")[rows]
        present = labels["present"].to_numpy(bool)[label]
        starts, ends = (each[label] for each in label_ranges(labels))

        teaches = (starts <= times) & (times < ends)
        none_inside = ~np.isin(pair, pair[teaches])
        distances = pd.Series(np.maximum(starts - times, times - ends))
        lacking = present & none_inside
        nearest = distances[lacking].groupby(pair[lacking]).idxmin()
        teaches[nearest.to_numpy(int)] = True
        return pd.DataFrame({"label": label, "present": present, "row": rows})[teaches]

    def _bags(self, cover: pd.DataFrame) -> Ints:
        """Number the present labels. Where they overlap, a keyframe goes to the narrowest.

        A label's keyframes are consecutive, and labels with the same keyframes share a number.
        """
        spans = cover.groupby("label")["row"].agg(["min", "size"]).drop_duplicates()
        widest_first = spans.sort_values(["size", "min"], ascending=[False, True])
        bags = np.full(len(self.keyframes), _NO_BAG)
        for bag, (first, size) in enumerate(widest_first.to_numpy()):
            bags[first : first + size] = bag
        return bags

    def _roles(self, bags: Ints, absent: Bools) -> Ints:
        """What the labels alone say of each keyframe."""
        bagged = bags != _NO_BAG
        in_labelled_moment = np.isin(self._moment_of, self._moment_of[bagged | absent])
        moments_in_bag = pd.Series(self._moment_of[bagged]).groupby(bags[bagged]).nunique()
        bags_of_one_moment = moments_in_bag.index[moments_in_bag == 1]

        roles = np.where(self._column("held"), Role.WATCHED, Role.RANDOM)
        roles[in_labelled_moment] = _NO_ROLE
        roles[absent] = Role.ABSENT
        roles[bagged] = Role.CANDIDATE
        roles[np.isin(bags, bags_of_one_moment)] = Role.PRESENT
        return roles

    def _count_labelled(self, roles: Ints) -> tuple[int, int, int]:
        """How many moments are present, how many others are candidates, and how many absent."""
        present, candidates, absent = (
            set(self._moment_of[roles == role].tolist())
            for role in (Role.PRESENT, Role.CANDIDATE, Role.ABSENT)
        )
        return len(present), len(candidates - present), len(absent - candidates - present)

    def _taught(self, roles: Ints, bags: Ints, budget: int, with_random: bool) -> Ints:
        """At most `budget` keyframes to train on, at most half of them under present labels."""
        sure = self._take(roles == Role.PRESENT, budget // 2)
        candidates = _spread_over_bags(roles == Role.CANDIDATE, bags, budget // 2 - len(sure))
        for_negatives = budget - len(sure) - len(candidates)

        absent = (roles == Role.ABSENT) & self._typical
        n_wanted = max(_LEAST_RANDOM, _RANDOM_PER_POSITIVE * len(sure)) if with_random else 0
        room = max(for_negatives // 2, for_negatives - int(absent.sum()))
        random = self._take((roles == Role.RANDOM) & self._sampled, min(n_wanted, room))
        judged = self._take(absent, for_negatives - len(random))
        return np.concatenate([sure, candidates, judged, random])

    def _take(self, wanted: Bools, most: int) -> Ints:
        """All concepts take moments in the same random order, so they share most negatives."""
        return self._by_rank[wanted[self._by_rank]][:most]

    def _column(self, name: str) -> Array:
        return self.keyframes[name].to_numpy()

    @cached_property
    def _file_of(self) -> Ints:
        return pd.factorize(self._column("file_id"))[0]

    @cached_property
    def _moment_of(self) -> Ints:
        return pd.factorize(self._column("moment_id"))[0]

    @cached_property
    def _bounds(self) -> Ints:
        """(n + 1,) for n moments: each one's first row, and then the number of rows."""
        return np.concatenate([[0], np.cumsum(np.bincount(self._moment_of))])

    @cached_property
    def _moments(self) -> pd.DataFrame:
        return self.keyframes[["file_id", "start_s", "end_s"]].iloc[self._bounds[:-1]]

    @cached_property
    def _by_rank(self) -> Ints:
        return np.argsort(self._column("rank"), kind="stable")

    @cached_property
    def _typical(self) -> Bools:
        """Up to `_TYPICAL` keyframes spread over each moment. A negative needs no more."""
        return _evenly_spaced(self._moment_of, _TYPICAL)

    @cached_property
    def _sampled(self) -> Bools:
        return self._column("sampled") & self._typical


def _drawn_boxes(labels: pd.DataFrame, cover: pd.DataFrame) -> tuple[Floats, Ints]:
    """The boxes of present labels, each once for every keyframe of its label, and those rows."""
    boxes = labels[BOX].astype(np.float32).to_numpy()[cover["label"].to_numpy()]
    drawn = cover["present"].to_numpy() & ~np.isnan(boxes).any(axis=1)
    return boxes[drawn], cover["row"].to_numpy()[drawn]


def _spread_over_bags(wanted: Bools, bags: Ints, most: int) -> Ints:
    """All the rows that are wanted if they fit; else equally many of each bag, evenly spaced."""
    rows = np.flatnonzero(wanted)
    if len(rows) <= most:
        return rows
    per_bag = max(most // len(np.unique(bags[rows])), 1)
    return rows[_evenly_spaced(bags[rows], per_bag)][:most]


def _evenly_spaced(groups: Ints, most: int) -> Bools:
    """Cut each group into `most` equal parts, and mark the first member of each part."""
    place = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    size = np.bincount(groups)[groups]
    part = place * most // size
    part_of_previous = (place - 1) * most // size
    return part != part_of_previous
