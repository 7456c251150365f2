"""The settings and limits of reading media."""

from pydantic import Field

from shotindex.settings import Settings

MAX_STILL_PIXELS = 250_000_000
MAX_FRAME_PIXELS = 8192 * 8192


class IngestSettings(Settings):
    """Where a setting is None, the reader chooses."""

    every_s: float | None = Field(None, ge=0.01, le=5, description="Seconds between keyframes")
    thin: bool = Field(True, description="Without every_s, whether to skip what shows nothing new")
    longest_side: int = Field(320, ge=16, le=2048, description="Of a keyframe, in pixels")
    quality: int | None = Field(None, ge=1, le=100, description="Of a keyframe's JPEG")
    previous: bool = Field(False, description="Whether to keep the frame before each keyframe")
    large: bool = Field(False, description="Whether to keep a large picture of each keyframe too")
    threads: int | None = Field(None, ge=1, le=16, description="That decode one video")
    deadline_s: float = Field(
        60.0, ge=0.1, le=86_400, description="How long a decoder may go without progress"
    )
    memory_mb: int = Field(3072, ge=256, le=2**20, description="The most that a decoder may take")

    @property
    def still_quality(self) -> int:
        return self.quality or 90

    @property
    def video_quality(self) -> int:
        return self.quality or 75
