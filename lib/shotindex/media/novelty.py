"""Whether a picture shows something that another does not. What has only moved is not new."""

import cv2
import numpy as np

from shotindex.arrays import Array, Pixels
from shotindex.media.thumbnails import planes

_CELLS = (32, 24)
_REACH = 4  # cells: how far a thing may have moved
_GAINS = np.array([1, 2, 2], np.float32)  # of luma and chroma
_CHANGED, _UNLIKE = 20, 60  # in levels, summed over those three
_FEWEST_NEW = 0.005  # of the cells
_NEW_PER_CHANGED = 0.2  # where much moves, some cells seem new by chance
_BINS, _RANGES = [8, 16, 16], [0, 256, 8, 264, 8, 264]  # grey lies in the middle of a bin
_OTHER_COLOURS = 0.3  # a Hellinger distance


def differ(first: Pixels, second: Pixels) -> bool:
    """Whether two (72, 64) thumbnails have other colours, or either has a thing of its own."""
    one, other = _cells(first), _cells(second)
    histograms = [cv2.calcHist([each], [0, 1, 2], None, _BINS, _RANGES) for each in (one, other)]
    if cv2.compareHist(histograms[0], histograms[1], cv2.HISTCMP_HELLINGER) > _OTHER_COLOURS:
        return True
    changed = np.mean(_distances(one, other) > _CHANGED)
    new = max(_share_of_new(one, other), _share_of_new(other, one))
    return bool(new > _FEWEST_NEW + _NEW_PER_CHANGED * changed)


def _cells(small: Pixels) -> Array:
    return cv2.merge(
        [cv2.resize(each, _CELLS, interpolation=cv2.INTER_AREA) for each in planes(small)]
    )


def _distances(one: Array, other: Array) -> Array:
    return np.abs(np.subtract(one, other, dtype=np.float32)) @ _GAINS


def _share_of_new(cells: Array, other: Array) -> float:
    """Of the cells, those that are unlike every cell of the other picture within reach."""
    rows, columns = np.nonzero(_distances(cells, other) > _UNLIKE)
    padded = np.pad(other, [(_REACH, _REACH), (_REACH, _REACH), (0, 0)], "edge")
    down, across = np.indices((2 * _REACH + 1,) * 2).reshape(2, -1, 1)
    nearest = _distances(padded[rows + down, columns + across], cells[rows, columns]).min(axis=0)
    return float(np.sum(nearest > _UNLIKE) / cells[..., 0].size)
