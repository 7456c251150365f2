"""Which keyframes a concept trains on, given its labels and a random sample of the archive."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from shotindex.arrays import Array, Bools, Floats, Ints
from shotindex.boxes import BOX
from shotindex.detectors.preset import TrainingSettings
from shotindex.detectors.records import keyframe_keys
from shotindex.stored import Stored

PIECE = 4
"""A run of about this many keyframes of one shot is taken to show the same thing throughout."""
_WATCHED = 2000
_FILE_SPAN = 1e7  # seconds; longer than any file, so that (file, time) sorts as one number


class Role(IntEnum):
    PRESENT = 0
    CANDIDATE = 1  # one of several pieces under a present label, of which at least one shows it
    ABSENT = 2
    RANDOM = 3  # unlabelled, and trained on as a negative
    WATCHED = 4  # unlabelled, and only scored, to learn how common the concept is


@dataclass(frozen=True, eq=False)
class Examples(Stored):
    """One concept's keyframes, in order of file and time. The first six are (n,) each."""

    rows: Ints  # places in the catalogue
    keys: Ints  # as `Keyframe.key`
    roles: Ints
    bags: Ints  # the present label that covers the keyframe, or -1
    pieces: Ints
    files: Ints
    boxes: Floats  # (n_boxes, 4), as drawn by the user
    box_rows: Ints  # (n_boxes,)
    archive: tuple[int, int, int, int]
    """How many of the archive's shots are present, candidates, absent and unlabelled."""

    def count(self, *roles: Role) -> int:
        return len(np.unique(self.pieces[np.isin(self.roles, roles)]))

    def shortfall(self, settings: TrainingSettings) -> str | None:
        """Why the concept cannot be trained, if it cannot."""
        if (found := len(np.unique(self.bags[self.bags >= 0]))) < settings.min_positives:
            return f"it has {found} usable present labels and needs {settings.min_positives}"
        if self.count(Role.ABSENT, Role.RANDOM) < 2:
            return "there are no shots without it; add absent labels or unlabelled media"
        return None


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The keyframes that training may draw on: those of labelled files, and of random shots.

    keyframes: `file_id, shot_id, start_s, end_s, time_s`, then `rank` (a random order of shots),
    `sampled` (in the random sample) and `held` (from test media), sorted by file and time.
    """

    keyframes: pd.DataFrame
    n_shots: int  # in the whole archive

    def examples(self, labels: pd.DataFrame, settings: TrainingSettings) -> Examples:
        """labels: a concept's `file_id, present, start_s, end_s` and box columns, for training."""
        first, stop = self._cover(labels)
        present = labels["present"].to_numpy(bool)
        absent = self._under(first[~present], stop[~present])
        bags = self._bags(first[present], stop[present], absent)
        roles = np.where(self._column("held"), Role.WATCHED, Role.RANDOM)
        roles[absent] = Role.ABSENT
        roles[bags >= 0] = Role.CANDIDATE
        pairs = np.unique(np.stack([bags, self._pieces])[:, bags >= 0], axis=1)
        roles[np.isin(bags, np.flatnonzero(np.bincount(pairs[0]) == 1))] = Role.PRESENT

        known = [len(np.unique(self._shots[roles == role])) for role in list(Role)[:3]]
        too_few = known[Role.ABSENT] < max(3, known[Role.PRESENT] / 10)
        if settings.negatives == "absent" and too_few:
            settings = settings.model_copy(update={"negatives": "both"})
        taught, watched = self._choose(roles, bags, settings)
        rows = np.union1d(taught, watched)
        if settings.negatives == "random":
            roles[roles == Role.ABSENT] = Role.RANDOM
            known[Role.ABSENT] = 0
        roles[np.setdiff1d(watched, taught)] = Role.WATCHED
        drawn = present & labels[BOX].notna().all(axis=1).to_numpy()
        columns = (self._keys, roles, bags, self._pieces, self._files)
        keys, roles, bags, pieces, files = (column[rows] for column in columns)
        return Examples(
            *(rows, keys, roles, bags, pieces, files),
            labels.loc[drawn, BOX].to_numpy(np.float32).repeat((stop - first)[drawn], axis=0),
            np.concatenate([rows[:0], *map(np.arange, first[drawn], stop[drawn])]),
            (known[0], known[1], known[2], max(self.n_shots - sum(known), 0)),
        )

    def _choose(self, roles: Ints, bags: Ints, settings: TrainingSettings) -> tuple[Ints, Ints]:
        """At most `max_keyframes` to train on, and some unlabelled ones to watch.

        All concepts take shots in the same random order, so they share most of their negatives.
        """
        budget = settings.max_keyframes
        sure = self._take(roles == Role.PRESENT, budget // 2)
        candidates = self._spread(roles == Role.CANDIDATE, bags, budget // 2 - len(sure))
        budget -= len(sure) + len(candidates)
        sampled, absent = self._column("sampled") & self._typical, roles == Role.ABSENT
        unlabelled = roles == Role.RANDOM
        if settings.negatives == "random":
            absent, unlabelled = absent & False, unlabelled | absent
        wanted = 0 if settings.negatives == "absent" else max(2000, 30 * len(sure))
        room = max(budget // 2, budget - int((absent & self._typical).sum()))
        random = self._take(unlabelled & sampled, min(wanted, room))
        judged = self._take(absent & self._typical, budget - len(random))
        watched = self._take((roles >= Role.RANDOM) & sampled, _WATCHED)
        return np.concatenate([sure, candidates, judged, random]), watched

    def _take(self, wanted: Bools, most: int) -> Ints:
        return self._by_rank[wanted[self._by_rank]][:most]

    def _spread(self, wanted: Bools, bags: Ints, most: int) -> Ints:
        """All that are wanted if they fit; else equally many of each bag, evenly spaced."""
        rows = np.flatnonzero(wanted)
        if len(rows) <= most:
            return rows
        members = pd.Series(rows).groupby(bags[rows])
        size = members.transform("size").to_numpy()
        quota = np.minimum(size, max(most // members.ngroups, 1))
        return rows[members.cumcount().to_numpy() * quota % size < quota][:most]

    def _cover(self, labels: pd.DataFrame) -> tuple[Ints, Ints]:
        """Each label's keyframes, as first and one past last.

        A present label that falls between two keyframes takes the nearer one of its own shot.
        """
        file = self._file_ids.get_indexer(labels["file_id"]) * _FILE_SPAN
        start = labels["start_s"].astype(float).fillna(0).to_numpy().clip(0, _FILE_SPAN / 2)
        end = labels["end_s"].astype(float).fillna(np.inf).to_numpy().clip(0, _FILE_SPAN / 2)
        clock = self._files * _FILE_SPAN + self._column("time_s")
        first = np.searchsorted(clock, file + start)
        stop = np.searchsorted(clock, file + end)
        for at in np.flatnonzero((first == stop) & labels["present"].to_numpy(bool)):
            middle = (start[at] + end[at]) / 2
            beside = [
                row
                for row in range(max(first[at] - 1, 0), min(first[at] + 1, len(clock)))
                if self._files[row] * _FILE_SPAN == file[at]
                and self._column("start_s")[row] <= middle <= self._column("end_s")[row]
            ]
            if beside:
                first[at] = beside[np.abs(self._column("time_s")[beside] - middle).argmin()]
                stop[at] = first[at] + 1
        return first, stop

    def _under(self, first: Ints, stop: Ints) -> Bools:
        size = len(self.keyframes) + 1
        changes = np.bincount(first, minlength=size) - np.bincount(stop, minlength=size)
        return np.cumsum(changes)[:-1] > 0

    def _bags(self, first: Ints, stop: Ints, absent: Bools) -> Ints:
        """Number the present labels. Where they overlap, a keyframe goes to the narrowest."""
        bags = np.full(len(self.keyframes), -1)
        spans = np.unique(np.stack([first - stop, first, stop], axis=1), axis=0)
        for bag, (_, start, end) in enumerate(spans):
            bags[start:end] = bag
        return np.where(absent, -1, bags)

    def _column(self, name: str) -> Array:
        return self.keyframes[name].to_numpy()

    @cached_property
    def _file_ids(self) -> pd.Index:
        return pd.Index(self.keyframes["file_id"].unique())

    @cached_property
    def _files(self) -> Ints:
        return self._file_ids.get_indexer(self.keyframes["file_id"])

    @cached_property
    def _keys(self) -> Ints:
        return np.array(keyframe_keys(self._column("file_id"), self._column("time_s")))

    @cached_property
    def _shots(self) -> Ints:
        return pd.factorize(self.keyframes["shot_id"])[0]

    @cached_property
    def _by_rank(self) -> Ints:
        return np.argsort(self._column("rank"), kind="stable")

    @cached_property
    def _place_in_shot(self) -> tuple[Ints, Ints]:
        place = pd.Series(self._shots).groupby(self._shots).cumcount().to_numpy()
        return place, np.bincount(self._shots)[self._shots]

    @cached_property
    def _pieces(self) -> Ints:
        place, size = self._place_in_shot
        piece = place * np.maximum(size // PIECE, 1) // size
        return np.unique(self._shots * 2**24 + piece, return_inverse=True)[1]

    @cached_property
    def _typical(self) -> Bools:
        """Up to `PIECE` keyframes spread over each shot; a negative long take needs no more."""
        place, size = self._place_in_shot
        return place * np.minimum(size, PIECE) % size < PIECE
