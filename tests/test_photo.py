import numpy as np
import pytest

from plateread import Photo
from plateread.geometry import Box, compute_bounding_box, compute_iou, compute_overlap, rectangle, scale_parallelogram
from plateread.rectify import Row


def test_cut_of_an_axis_aligned_box_at_its_own_size_copies_its_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
    assert np.array_equal(Photo(pixels).cut(rectangle(5, 7, 30, 20), 30, 20), pixels[7:27, 5:35])


def test_downscaling_fine_stripes_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (200, 200))
    assert np.ptp(Photo(stripes).cut(rectangle(20, 20, 330, 150), 47, 21)) <= 2


def test_a_strip_is_dark_on_light_with_the_text_in_the_middle():
    pixels = np.zeros((100, 200), np.uint8)
    pixels[40:60, 50:150] = 255
    strip = Row(Photo(pixels), rectangle(50, 40, 100, 20), light_text=True).strip(20, side_margin=0.5, top_margin=0.25)
    assert np.array_equal(strip.pixels, np.pad(np.zeros((20, 100)), ((5, 5), (10, 10)), constant_values=255))
    assert strip.along_row(np.array([10, 110])).tolist() == [0, 1]


def test_geometry_of_known_shapes():
    assert scale_parallelogram(rectangle(10, 10, 20, 10), 2, 3).tolist() == rectangle(0, 0, 40, 30).tolist()
    assert compute_overlap(rectangle(0, 0, 10, 10), rectangle(5, 0, 100, 100)) == pytest.approx(0.5)
    assert compute_iou(Box(0, 0, 10, 10), Box(5, 0, 10, 10)) == pytest.approx(1 / 3)
    assert compute_bounding_box(rectangle(-5, 90, 20, 20), (100, 100)) == Box(0, 90, 15, 10)
