import cv2
import numpy as np
import pytest

from shotindex.boxes import WHOLE_FRAME, Regions, area, coverage
from shotindex.encoders.base import Encoder, Keyframe
from shotindex.encoders.regional import Regional, RegionalSettings, count_cells, regional_features
from shotindex.focuses.grid import GRID, Grid
from shotindex.focuses.layout import LAYOUT, Layout
from shotindex.focuses.segments import Segments
from shotindex.media.frame import Frame, to_jpeg
from shotindex.stored import pack, unpack


def blotches(seed, size=(320, 240)):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8), size)


def fitted(pictures, **options):
    frames = [Frame(to_jpeg(picture)) for picture in pictures]
    return Regional.fit(frames, RegionalSettings(**options), np.random.default_rng(0))


@pytest.fixture(scope="module")
def encoder():
    return fitted(map(blotches, range(8)))


def test_the_grid_tiles_the_frame_and_the_layout_adds_a_centre():
    assert coverage(GRID.boxes, (6, 6)).sum(axis=0) == pytest.approx(1, abs=1e-5)
    assert area(GRID.boxes) == pytest.approx([1 / 9] * 9)
    assert (coverage(LAYOUT.boxes, (4, 4)).sum(axis=0) == 1 + np.pad(np.ones((2, 2)), 1)).all()


def test_a_region_ignores_what_is_far_outside_it():
    first, second = blotches(1), blotches(2)
    second[:100, :130] = first[:100, :130]
    one, other = (regional_features(count_cells(each), GRID) for each in (first, second))
    assert one.shape == (9, 166 + 64 + 96 + 6)
    assert one[0] == pytest.approx(other[0], abs=1e-3)
    assert np.abs(one[8] - other[8]).max() > 0.1


def test_rows_do_not_depend_on_other_regions_or_on_storage(encoder):
    code = count_cells(blotches(20))
    alone = unpack(pack(encoder), Encoder).describe(code, Regions(GRID.boxes[5:6]))
    assert alone.dtype == np.float32
    assert alone[0] == pytest.approx(encoder.describe(code, GRID)[5], abs=1e-5)


def test_a_weight_map_of_a_box_describes_that_box(encoder):
    code = count_cells(blotches(21))
    mapped = Regions(LAYOUT.boxes, 3 * coverage(LAYOUT.boxes, (48, 48)))
    assert encoder.describe(code, mapped) == pytest.approx(encoder.describe(code, LAYOUT), abs=1e-4)


def test_the_size_of_the_keyframe_hardly_matters(encoder):
    small, large = (
        encoder.describe(count_cells(blotches(22, size)), WHOLE_FRAME)[0, :332]
        for size in [(320, 240), (2560, 1920)]
    )
    assert small @ large > 0.95


@pytest.mark.parametrize(("placement", "distinct"), [(0, 1), (1.5, 6)])
def test_placement_tells_cells_apart_but_not_mirror_images(placement, distinct):
    rows = fitted([blotches(0)], placement=placement).describe(count_cells(blotches(0)), GRID)
    assert len(np.unique(rows[:, 332:].round(4), axis=0)) == distinct


@pytest.mark.parametrize("shape", [(1, 1), (1, 320), (320, 3), (240, 320)])
def test_blank_and_tiny_frames_are_finite_at_every_granularity(encoder, shape):
    blank = np.zeros((*shape, 3), np.uint8)
    keyframe = Keyframe({"usual": encoder, "blank": fitted([blank])}, Frame(to_jpeg(blank)))
    regions = [focus.regions(keyframe) for focus in (Grid(), Layout(), Segments())]
    assert [len(each) for each in regions] == [9, 5, 1]
    for each in [*regions, WHOLE_FRAME, Regions(np.zeros((1, 4), np.float32))]:
        assert all(np.isfinite(keyframe.describe(name, each)).all() for name in keyframe.encoders)


def test_a_busy_frame_gives_five_segments():
    assert len(Segments().regions(Keyframe({}, Frame(to_jpeg(blotches(3)))))) == 5
