"""A stretch of a file that is to be played or handed to an editor."""

from dataclasses import dataclass, replace
from typing import Self

STILL_S = 2.0


@dataclass(frozen=True)
class Cut:
    """The frames that are shown from `start_s` to `end_s`.

    `duration_s` and `size` are the file's as ingest found them, if they are known.
    """

    media: str
    start_s: float
    end_s: float
    duration_s: float | None = None
    size: int | None = None

    @property
    def stop_s(self) -> float:
        """`end_s`, except that a still or an instant lasts STILL_S."""
        return self.end_s if self.end_s > self.start_s else self.start_s + STILL_S

    def with_handles(self, seconds: float) -> Self:
        """Longer at both ends, as far as the file goes. A still needs none."""
        if self.duration_s == 0:
            return replace(self, start_s=0.0, end_s=self.stop_s - self.start_s)
        end_s = self.stop_s + seconds
        end_s = end_s if self.duration_s is None else min(end_s, self.duration_s)
        return replace(self, start_s=max(0.0, self.start_s - seconds), end_s=end_s)
