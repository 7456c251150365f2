"""A scored shot or moment, with what it takes to show it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from shotindex.arrays import Floats


@dataclass(frozen=True, eq=False)
class Hit:
    """`jpeg` is the keyframe at `time_s`. A score or probability that is not known is NaN.

    box: (4,), in fractions of the frame. heat: (rows, columns), non-negative: a small saliency map
    or mask that is stretched over the frame. frames: several of its keyframes, in order.
    """

    concept: str
    kind: Literal["top", "false alarm", "miss", "unlabelled", ""]
    shot_id: str
    media: str
    time_s: float
    start_s: float
    end_s: float
    score: float
    probability: float
    box: Floats | None
    jpeg: bytes
    heat: Floats | None
    whole_shot: bool = True
    frames: Sequence[bytes] = ()


def by_concept_and_kind(hits: Iterable[Hit]) -> dict[tuple[str, str], list[Hit]]:
    groups: dict[tuple[str, str], list[Hit]] = {}
    for hit in hits:
        groups.setdefault((hit.concept, hit.kind), []).append(hit)
    return groups
