"""A trained detector for one concept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shotindex.arrays import Bools, Floats, Ints
from shotindex.boxes import Regions
from shotindex.detectors.view import View
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus
from shotindex.learning.calibration import Calibration
from shotindex.learning.extras import Extra, fuse
from shotindex.learning.fusion import Fusion
from shotindex.stored import Stored


@dataclass(frozen=True, eq=False)
class Detections:
    """What a detector says of n keyframes."""

    scores: Floats  # (n,)
    probabilities: Floats  # (n,)
    views: Floats  # (n, n_views), NaN where an optional view has nothing to say
    regions: list[Regions]  # the first of each is the keyframe's box

    @property
    def boxes(self) -> Floats:
        return np.array([region.boxes[0] for region in self.regions], np.float32)


@dataclass(frozen=True, eq=False)
class Detector(Stored, tag="detector"):
    focuses: dict[str, Focus]
    views: dict[str, View]
    fusion: Fusion
    calibration: Calibration
    present_scores: tuple[float, ...]
    """A sample of the validation scores of the concept's moments, to calibrate in a new archive."""
    best_view: str
    locate: str | None
    assumed_absent: Ints
    """The sorted keys of the unlabelled keyframes that were trained on: as negatives, or as a
    name's guesses."""
    unbiased_scores: Floats
    """Their (n, n_views) validation scores. The final SVMs have learnt these very keyframes by
    heart, and would repeat every wrong assumption about them."""
    extras: tuple[Extra, ...] = ()
    """The optional views that count. They follow the views that `fusion` combines."""

    @property
    def formula(self) -> str:
        """Such as `mean(attention), none + motion`."""
        names = list(self.views)
        return " + ".join([self.fusion.named(names), *(names[each.view] for each in self.extras)])

    def detect(self, keyframes: Sequence[Keyframe]) -> Detections:
        """Score one or more keyframes. None of them affects another's result."""
        margins = {name: view.score(keyframes, self.focuses) for name, view in self.views.items()}
        by_view = [[max(regions) for regions in view] for view in margins.values()]
        views = np.array(by_view).T
        assumed, places = self._find_assumed_absent(keyframes)
        views[assumed] = self.unbiased_scores[places]
        scores = fuse(views, self.fusion, self.extras)
        regions = list(map(self.region, keyframes, margins[self.best_view]))
        return Detections(scores, self.calibration.probability(scores), views, regions)

    def region(self, keyframe: Keyframe, margins: Floats | None = None) -> Regions:
        """Where the concept is. margins: of the best view's regions, if they are known."""
        if self.locate is not None:
            return self.focuses[self.locate].locate(keyframe)
        view = self.views[self.best_view]
        margins = view.score([keyframe], self.focuses)[0] if margins is None else margins
        best_box = view.boxes(keyframe, self.focuses)[margins.argmax()]
        return Regions(best_box[None])

    def _find_assumed_absent(self, keyframes: Sequence[Keyframe]) -> tuple[Bools, Ints]:
        """Which keyframes are in `assumed_absent`, and where in it those are."""
        keys = np.array([keyframe.key for keyframe in keyframes], np.int64)
        first = np.searchsorted(self.assumed_absent, keys, side="left")
        stop = np.searchsorted(self.assumed_absent, keys, side="right")
        found = first < stop
        return found, first[found]
