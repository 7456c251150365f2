"""Finding cuts."""

from collections.abc import Iterable, Iterator

import cv2

from shotindex.media.moments import Moment


def marked(moments: Iterable[Moment]) -> Iterator[Moment]:
    """The same moments, marked where a shot starts."""
    before, change_before = None, 0.0
    for moment in moments:
        small = moment.thumbnail
        change = 0 if before is None else cv2.norm(small, before, cv2.NORM_L1) / small.size
        moment.starts_shot = change > 2 * change_before + 6
        moment.black = bool(small[:48].max() < 24)
        yield moment
        before, change_before = small, change
