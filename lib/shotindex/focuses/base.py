"""What a focus is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from shotindex.arrays import Floats
from shotindex.boxes import WHOLE_FRAME, Regions
from shotindex.encoders.base import Keyframe
from shotindex.settings import Settings
from shotindex.stored import Stored, file_tag


class Focus(Stored, ABC):
    """Chooses the regions of a keyframe that a view looks at.

    A subclass is a frozen dataclass in a file of its own; presets name it by the file's name.
    Unless it declares a tag, an index keeps it as `focuses.FILE`.
    """

    options: ClassVar[type[Settings]] = Settings
    """What a preset may set. A setting whose name ends in `encoder` names one of its encoders."""
    learns: ClassVar[bool] = False
    """Whether it is fitted per concept. If not, all concepts share its regions and features."""
    needs_picture: ClassVar[bool] = False
    """Whether it looks at `keyframe.frame`."""

    def __init_subclass__(cls, tag: str | None = None) -> None:
        super().__init_subclass__(tag or file_tag(cls, "focuses"))

    @classmethod
    def fit(
        cls,
        positives: Sequence[Keyframe],
        negatives: Sequence[Keyframe],
        options: Any,
        rng: np.random.Generator,
    ) -> Self:
        """Learn from a concept's keyframes. A focus that does not learn is given none.

        Both lists are shuffled and may be long, so take a slice. Each keyframe is loaded when it
        is indexed, and forgotten when dropped.
        """
        return cls(**dict(options))

    @abstractmethod
    def regions(self, keyframe: Keyframe) -> Regions:
        """At least one region.

        A training keyframe should be treated as a new one would be, by what was learnt outside
        its `fold` and `file`. Otherwise validation flatters the detector.
        """

    def describe(self, keyframe: Keyframe, encoder: str) -> Floats:
        """(n_regions, n_dimensions): the feature ENCODER@FOCUS."""
        return keyframe.describe(encoder, regions_of(self, keyframe))

    def examples(self, keyframe: Keyframe) -> Regions | None:
        """The regions of a positive keyframe to train on, perhaps none; None means `regions`."""
        return None

    def locate(self, keyframe: Keyframe) -> Regions:
        """What users are shown, if the preset's `locate` names this focus: the first region.

        Regions that have `scores` are also kept as instances.
        """
        return regions_of(self, keyframe)


def regions_of(focus: Focus, keyframe: Keyframe) -> Regions:
    """`focus.regions`, computed once a keyframe."""
    return keyframe.once(focus, lambda: focus.regions(keyframe))


def whole_features(keyframe: Keyframe, encoder: str) -> Floats:
    """(1, n_dimensions). Training pools these beforehand for the preset's first encoder."""
    return keyframe.once(f"{encoder}@whole", lambda: keyframe.describe(encoder, WHOLE_FRAME))
