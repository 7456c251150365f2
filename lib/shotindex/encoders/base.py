"""What an encoder is, and a keyframe as the encoders see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from shotindex.arrays import Array, Floats
from shotindex.boxes import NO_BOXES, Regions
from shotindex.errors import InputError
from shotindex.media.frame import Frame
from shotindex.settings import Settings
from shotindex.stored import Stored, file_tag

Code = dict[str, Array]
Result = TypeVar("Result")


class Encoder(Stored, ABC):
    """Prepares a keyframe once, as a code, and then describes any region of it.

    A subclass is a frozen dataclass in a file of its own; presets name it by the file's name.
    Unless it declares a tag, an index keeps it as `encoders.FILE`.
    """

    options: ClassVar[type[Settings]] = Settings
    """What a preset may set."""
    sample_size: ClassVar[int] = 0
    """How many random keyframes `fit` wants. A small archive gives fewer, perhaps only one."""
    stored: ClassVar[bool] = True
    """Whether codes are small enough to keep. Otherwise they are made again from the JPEG."""
    sees_motion: ClassVar[bool] = False
    """Whether `fit` learns from motion, so that a fit on stills will not do for video."""
    large: ClassVar[bool] = False
    """Whether it gets large keyframes. Its preset's focuses and unstored encoders then do too."""
    downloads: ClassVar[bool] = False
    """Whether `fit` needs the internet or the user's disk, and so must run on the driver."""

    def __init_subclass__(cls, tag: str | None = None) -> None:
        super().__init_subclass__(tag or file_tag(cls, "encoders"))

    @classmethod
    def fit(cls, frames: Sequence[Frame], options: Any, rng: np.random.Generator) -> Self:
        """Learn whatever needs no labels."""
        return cls()

    @classmethod
    def fit_and_encode(
        cls, frames: Sequence[Frame], options: Any, rng: np.random.Generator
    ) -> tuple[Self, list[Code]]:
        """`fit`, with the frames' codes if it has all but made them anyway. Otherwise with none."""
        return cls.fit(frames, options, rng), []

    @abstractmethod
    def encode(self, frame: Frame) -> Code:
        """The same frame always gives the same code."""

    def encode_all(self, frames: Sequence[Frame]) -> list[Code]:
        """For encoders that gain from batches."""
        return [self.encode(frame) for frame in frames]

    @abstractmethod
    def describe(self, code: Code, regions: Regions) -> Floats:
        """(len(regions), n_dimensions), finite. Rows have a length of about 1, or are zero."""

    def votes(self, code: Code, model: Floats) -> Floats:
        """(rows, columns): what each cell of a grid over the frame adds to a linear model's score.

        model: (n_dimensions,). Only features that add up over patches can vote.
        """
        raise InputError(f"{type(self).__name__} features do not add up, so they cannot vote.")


@dataclass(eq=False)
class Keyframe:
    """One keyframe and its codes, each made at most once. Encoders go by their preset names.

    `key` is the same for the same moment of the same content, and 0 if that is not known.
    While a concept trains, `file` numbers the keyframe's file, `fold` is its validation fold and
    `drawn` holds the user's boxes for that concept. In detection they are -1, -1 and empty.
    """

    encoders: Mapping[str, Encoder]
    frame: Frame | None = None
    codes: dict[str, Code] = field(default_factory=dict)
    key: int = 0
    file: int = -1
    fold: int = -1
    drawn: Floats = field(default_factory=lambda: NO_BOXES)
    kept: dict[Hashable, Any] = field(default_factory=dict)

    def code(self, encoder: str) -> Code:
        if encoder not in self.codes:
            assert self.frame is not None, f"neither a {encoder} code nor a picture was loaded"
            self.codes[encoder] = self.encoders[encoder].encode(self.frame)
        return self.codes[encoder]

    def describe(self, encoder: str, regions: Regions) -> Floats:
        return self.encoders[encoder].describe(self.code(encoder), regions)

    def votes(self, encoder: str, model: Floats) -> Floats:
        return self.encoders[encoder].votes(self.code(encoder), model)

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """Keep a result for as long as this keyframe lives, so that all concepts share it."""
        if key not in self.kept:
            self.kept[key] = make()
        return self.kept[key]
