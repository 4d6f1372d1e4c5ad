import cv2
import numpy as np
import pytest
from helpers import SAMPLE, generate_scene

from plateread import Pipeline
from plateread.io.images import load_image
from plateread.redact import fill_plates
from plateread.redact.fill import FILL_VALUE


@pytest.mark.parametrize("angles", [(0, 0, 0), (15, 10, 10)])
@pytest.mark.parametrize("style", ["long", "two-row"])
def test_the_whole_plate_is_covered_and_most_of_the_photo_is_not(pipeline, style, angles):
    drawn = generate_scene(style=style, angles=angles)
    original = drawn.image.copy()
    covered = pipeline.redact_plates(drawn.image)
    plate_mask = cv2.fillConvexPoly(np.zeros(original.shape[:2], np.uint8), drawn.plate.corners.astype(np.int32), 1)
    assert (covered[plate_mask > 0] == FILL_VALUE).all()
    assert (covered == original).mean() > 0.8
    assert np.array_equal(drawn.image, original)


def test_the_pipelines_min_confidence_does_not_reduce_recall(pipeline):
    covered = Pipeline(min_confidence=1).redact_plates(SAMPLE)
    assert np.array_equal(covered, pipeline.redact_plates(SAMPLE))
    assert not np.array_equal(covered, load_image(SAMPLE))


def test_the_fill_is_independent_of_the_covered_pixels_and_may_cross_the_border():
    first = np.random.default_rng(0).integers(0, 256, (100, 200, 3), np.uint8)
    second = first.copy()
    second[:20, :80] = 0
    quads = [[(-10, -5), (80, -5), (80, 20), (-10, 20)]]
    assert np.array_equal(fill_plates(first, quads), fill_plates(second, quads))
    assert np.array_equal(fill_plates(first, quads)[40:], first[40:])
