"""What goes into the reader and what comes out. Seconds count from the first frame shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["indexed", "partial", "skipped", "failed"]


@dataclass(frozen=True)
class ListedShot:
    """A shot from the user's own list, in seconds or in frames counted from 0.

    `start` is inclusive and `end` exclusive; an `end` of None runs to the end of the file.
    """

    start: float
    end: float | None
    in_frames: bool = False
    shot_id: str | None = None


@dataclass(frozen=True)
class Picture:
    """A keyframe of shot number `shot`, in the parts that make a `Frame`."""

    shot: int
    time_s: float
    jpeg: bytes
    motion: bytes | None
    previous_jpeg: bytes | None = None

    @property
    def n_bytes(self) -> int:
        return sum(len(each or b"") for each in (self.jpeg, self.motion, self.previous_jpeg))


@dataclass(frozen=True)
class Shot:
    """A finished shot. `shot_id` is the user's, if any; the size is the source's, as displayed."""

    shot: int
    shot_id: str | None
    first_frame: int
    start_s: float
    end_s: float
    width: int
    height: int


@dataclass(frozen=True)
class Outcome:
    """How reading a file ended. Every status but "indexed" has a reason.

    `video_offset_s` is how long a video's sound plays before its first frame. `temporary` says
    that storage failed and not the file, so that reading it again may succeed.
    """

    status: Status
    reason: str | None = None
    duration_s: float | None = None
    frame_rate: float | None = None
    start_timecode: str | None = None
    video_offset_s: float | None = None
    temporary: bool = False


Record = Picture | Shot | Outcome


ShotLists = Mapping[str, Sequence[ListedShot]]
"""The user's own shots, by media."""
