"""A trained detector for one concept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Floats, Ints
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
    """The estimated share of unjudged shots that show the concept."""
    best_view: str
    locate: str | None
    assumed_absent: Ints
    """The sorted keys of the unlabelled keyframes that were trained on as negatives."""
    unbiased_scores: Floats
    """Their (n, n_views) validation scores. The final SVMs have learnt to say no to these very
    keyframes, and would bury those among them that do show the concept."""

    def detect(self, keyframes: Sequence[Keyframe]) -> Detections:
        """Score one or more keyframes. None of them affects another's result."""
        margins = {name: view.score(keyframes, self.focuses) for name, view in self.views.items()}
        views = np.array([[max(each) for each in view] for view in margins.values()]).T
        if len(self.assumed_absent):
            keys = np.array([keyframe.key for keyframe in keyframes])
            places = np.searchsorted(self.assumed_absent, keys) % len(self.assumed_absent)
            assumed = self.assumed_absent[places] == keys
            views[assumed] = self.unbiased_scores[places[assumed]]
        scores = self.fusion.apply(views).astype(np.float32)
        regions = list(map(self.region, keyframes, margins[self.best_view]))
        return Detections(scores, self.calibration.probability(scores, self.share), views, regions)

    def region(self, keyframe: Keyframe, margins: Floats | None = None) -> Regions:
        """Where the concept is. margins: of the best view's regions, if they are known."""
        if self.locate is not None:
            return self.focuses[self.locate].locate(keyframe)
        view = self.views[self.best_view]
        margins = view.score([keyframe], self.focuses)[0] if margins is None else margins
        return Regions(view.boxes(keyframe, self.focuses)[[margins.argmax()]])
