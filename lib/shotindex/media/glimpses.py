"""What is kept of each frame while its place in a shot is still unknown.

Shots are known only some seconds after their frames were decoded, and full frames are too large
to hold that long. So every frame leaves a thumbnail, and a few leave a candidate keyframe.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from shotindex.arrays import Pixels
from shotindex.media.display import Display
from shotindex.media.frame import change_between
from shotindex.media.settings import IngestSettings
from shotindex.media.thumbnails import HEIGHT, WIDTH, miniature, smooth_luma, thumbnail
from shotindex.media.video import Shown
from shotindex.media.views import WHOLE_VIEW, View

_EVERY_S, _LONGEST_BEAT_S = 1.0, 0.5
_LONG_FRAME_S = 0.11  # a whole shot may be one such frame
_STEP_S, _PATIENCE_S = 0.15, 0.3  # motion is followed in steps of between these lengths
_DIFFERENCE = (160, 120)
_REPEAT = 12  # a frame that differs nowhere by this many levels only repeats the one before


@dataclass(slots=True)
class Glimpse:
    """One frame. A candidate has a `picture` and, unless it is the first, its `difference` from
    the frame before, as `frame.change_between` gives it. That `previous` frame is kept on request.

    `beat` numbers the regular candidates, and is None on those kept in case a shot is short.
    About six frames a second have the `luma` in which motion is followed.
    `view` and the fields after it are set by `transitions.marked`.
    """

    index: int
    start_s: float
    end_s: float
    display: Display
    miniature: Pixels
    thumbnail: Pixels
    beat: int | None = None
    picture: VideoFrame | None = None
    difference: Pixels | None = None
    previous: VideoFrame | None = None
    luma: Pixels | None = None
    view: View = WHOLE_VIEW
    change: float = 0.0
    starts_shot: bool = False
    in_transition: bool = False
    black: bool = False

    @property
    def clean(self) -> bool:
        return not (self.in_transition or self.black)


def beats_per_candidate(settings: IngestSettings) -> int:
    return math.ceil((settings.every_s or _EVERY_S) / _LONGEST_BEAT_S)


def glimpses(
    frames: Iterable[Shown], settings: IngestSettings, needed: Callable[[Shown], bool]
) -> Iterator[Glimpse]:
    """A glimpse per frame. Candidates come on each beat, after each jump, and where `needed`.

    A beat that falls on a jump waits one frame, so that its previous frame is of the same shot.
    At a low rate every frame is a candidate, since it may be all that there is of its shot.
    """
    beat_s = (settings.every_s or _EVERY_S) / beats_per_candidate(settings)
    scaler = VideoReformatter()
    before: Shown | None = None
    last: Glimpse | None = None
    last_beat, change_before, jumped = 0, 0.0, False
    stepped_s = -math.inf
    for shown in frames:
        double = miniature(shown.frame, scaler)
        small = thumbnail(double)
        glimpse = Glimpse(shown.index, shown.start_s, shown.end_s, shown.display, double, small)
        change = cv2.norm(small, last.thumbnail, cv2.NORM_L1) / small.size if last else 0
        jumps = not last or _stands_out(change - 1.5 * change_before, small)
        seconds = shown.end_s - shown.start_s
        beat = math.ceil(shown.end_s / beat_s + 0.5) - 1
        if beat > last_beat and (not jumps or seconds > min(beat_s / 2, _LONG_FRAME_S)):
            glimpse.beat = last_beat = beat
        after_pause = not last or last.end_s - last.start_s > min(beat_s, _LONG_FRAME_S)
        if needed(shown) or glimpse.beat or jumped or after_pause:
            glimpse.picture = shown.display.shrink(shown.frame, settings.longest_side)
            if before and before.display is shown.display:
                pair = (smooth_luma(each.frame, scaler, *_DIFFERENCE) for each in (before, shown))
                glimpse.difference = change_between(*pair)
                if settings.previous:
                    glimpse.previous = shown.display.shrink(before.frame, settings.longest_side)
        if not last or _ends_step(glimpse, last, shown.start_s - stepped_s):
            glimpse.luma = smooth_luma(shown.frame, scaler, 2 * WIDTH, 2 * HEIGHT)
            stepped_s = shown.start_s
        yield glimpse
        before, last, jumped = shown, glimpse, jumps
        change_before = max(change, change_before / 2) if not jumps else change / 2


def _ends_step(glimpse: Glimpse, last: Glimpse, seconds: float) -> bool:
    """A step waits for a new picture. Where a stream repeats them, motion would seem jerky."""
    if not _STEP_S <= seconds < _PATIENCE_S:
        return seconds >= _PATIENCE_S
    return cv2.norm(glimpse.miniature, last.miniature, cv2.NORM_INF) >= _REPEAT


def _stands_out(rise: float, small: Pixels) -> bool:
    """Whether a rise in change could be a cut. A dark or small picture has little to change."""
    if not 0.1 < rise < 2:
        return rise >= 2
    detail = cv2.norm(small[: HEIGHT - 1], small[1:HEIGHT], cv2.NORM_L1) / small[:HEIGHT].size
    return rise > detail / 3
