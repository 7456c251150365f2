"""The first paper's focus of attention: top-down saliency taught by weakly supervised boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from shotindex.arrays import Floats
from shotindex.boxes import NO_BOXES, Regions, area, coverage
from shotindex.encoders.base import Keyframe
from shotindex.focuses.base import Focus
from shotindex.focuses.box import BoxOptions, LearntBox
from shotindex.saliency.bottom_up import BLOCKS
from shotindex.saliency.top_down import TopDown, cues

_EVEN = np.ones((1, *BLOCKS), np.float32)


class AttentionOptions(BoxOptions):
    saliency_encoder: str = "saliency"
    tasks: int = Field(3, ge=1, le=20)
    sharpness: float = Field(3.0, gt=0, le=20)
    """A patch weighs its saliency to this power."""
    min_area: float = Field(0.0, ge=0, le=1)
    """The filter: the share of the frame under which a box is too small to be salient."""


@dataclass(frozen=True, eq=False)
class Attention(Focus):
    """One region, whose box is the learnt one and whose weights are the saliency."""

    box: LearntBox
    top_down: TopDown
    saliency_encoder: str
    sharpness: float
    min_area: float

    options = AttentionOptions
    learns = True

    @classmethod
    def fit(
        cls,
        positives: Sequence[Keyframe],
        negatives: Sequence[Keyframe],
        options: AttentionOptions,
        rng: np.random.Generator,
    ) -> Self:
        positives = list(positives[: options.sample])
        box = LearntBox.fit(positives, negatives, options, rng)
        codes = [each.code(options.saliency_encoder) for each in positives]
        top_down = TopDown.fit(
            [cues(code["edges"]) for code in codes],
            np.array(
                [coverage(box.examples(each).boxes, BLOCKS).max(axis=0) for each in positives]
            ),
            np.array([code["layout"] for code in codes]),
            np.array([each.fold for each in positives]),
            options.tasks,
            rng,
        )
        return cls(box, top_down, options.saliency_encoder, options.sharpness, options.min_area)

    def saliency(self, keyframe: Keyframe) -> Floats:
        """(18, 22), from 0 to 1 where it is most salient."""
        code = keyframe.code(self.saliency_encoder)
        shot = keyframe.once((cues, self.saliency_encoder), lambda: cues(code["edges"]))
        return self.top_down.saliency(shot, code["layout"], keyframe.fold)

    def regions(self, keyframe: Keyframe) -> Regions:
        """A keyframe whose box is small is not weighted, since its saliency lies elsewhere."""
        boxes = self.box.regions(keyframe).boxes
        if self._too_small(boxes):
            return Regions(boxes, _EVEN)
        return Regions(boxes, self.saliency(keyframe)[None] ** self.sharpness)

    def examples(self, keyframe: Keyframe) -> Regions | None:
        """A positive whose boxes are all small is not trained on."""
        return Regions(NO_BOXES) if self._too_small(self.box.examples(keyframe).boxes) else None

    def _too_small(self, boxes: Floats) -> bool:
        return bool(area(boxes).max() < self.min_area)
