"""A trained detector for one concept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import Regions
from shotindex.detectors.view import View
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus
from shotindex.learning.calibration import Calibration
from shotindex.learning.fusion import Fusion
from shotindex.stored import Stored


@dataclass(frozen=True, eq=False)
class Detections:
    """What a detector says of n keyframes."""

    scores: Floats  # (n,)
    probabilities: Floats  # (n,)
    views: Floats  # (n, n_views)
    regions: list[Regions]  # one region each

    @property
    def boxes(self) -> Floats:
        return np.array([region.boxes[0] for region in self.regions], np.float32)


@dataclass(frozen=True, eq=False)
class Detector(Stored):
    focuses: dict[str, Focus]
    views: dict[str, View]
    fusion: Fusion
    calibration: Calibration
    share: float
    """The estimated share of the archive's shots that show the concept."""
    best_view: str
    locate: str | None

    def detect(self, keyframes: Sequence[Keyframe]) -> Detections:
        """Score one or more keyframes. None of them affects another's result."""
        margins = {name: view.score(keyframes, self.focuses) for name, view in self.views.items()}
        views = np.array([[max(each) for each in view] for view in margins.values()]).T
        scores = self.fusion.apply(views).astype(np.float32)
        regions = list(map(self._locate, keyframes, margins[self.best_view]))
        return Detections(scores, self.calibration.probability(scores, self.share), views, regions)

    def _locate(self, keyframe: Keyframe, margins: Floats) -> Regions:
        if self.locate is not None:
            return self.focuses[self.locate].locate(keyframe)
        return Regions(self.views[self.best_view].boxes(keyframe, self.focuses)[[margins.argmax()]])
