import numpy as np

from shotindex.boxes import iou
from shotindex.vision.regions.places import distinct, places


def test_each_rival_peak_gives_its_own_box_best_first():
    votes = np.random.default_rng(0).normal(0, 0.01, (20, 40)).astype(np.float32)
    votes[2:4, 2:6], votes[10:16, 20:24], votes[18, 38] = 0.8, 1.0, 0.3
    boxes, peaks = places(votes, level=0.5, least=0, most=6)
    assert (iou(boxes, np.float32([[0.5, 0.5, 0.6, 0.8], [0.05, 0.1, 0.15, 0.2]])) > 0.8).all()
    np.testing.assert_allclose(peaks, [1.0, 0.8])
    assert len(places(votes, 0.5, least=0.9, most=6)[0]) == len(places(votes, 0.5, 0, 1)[0]) == 1


def test_any_map_gives_at_least_one_box_with_an_area():
    rng = np.random.default_rng(1)
    for shape in [(1, 1), (1, 9), (7, 2), (6, 6)]:
        for votes in (np.zeros(shape), np.full(shape, -0.3), rng.normal(size=shape)):
            boxes, _ = places(votes.astype(np.float32), 0.9, least=np.inf, most=3)
            assert len(boxes) >= 1
            assert ((boxes >= 0) & (boxes <= 1)).all()
            assert (boxes[:, 2:] > boxes[:, :2]).all()


def test_of_overlapping_boxes_the_better_is_kept():
    boxes = np.float32([[0, 0, 4, 4], [1, 0, 5, 4], [6, 6, 8, 8]])
    assert list(distinct(boxes, np.float32([0.5, 0.9, 0.7]))) == [1, 2]
