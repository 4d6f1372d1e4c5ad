import cv2
import numpy as np
import pytest

from plateread import Photo
from plateread.detect import Candidate
from plateread.geometry import rectangle, transform_points
from plateread.rectify import ComponentRectifier

TEXT_CORNERS = rectangle(150, 100, 232, 40)
FIRST_THREE = rectangle(150, 100, 82, 40)


def draw_rings(image, lefts, top=100):
    for left in lefts:
        image[top : top + 40, left : left + 22] = 30
        image[top + 6 : top + 34, left + 6 : left + 16] = 220
    return image


def draw_plate(background=60):
    image = np.full((260, 600), background, np.uint8)
    image[84:156, 130:402] = 220
    cv2.rectangle(image, (130, 84), (402, 156), 30, 3)
    return draw_rings(image, range(150, 361, 30))


def rectify_image(image, *quads):
    return ComponentRectifier().rectify(Photo(image), [create_group(quad) for quad in quads])


def create_group(corners, light_text=False):
    """Return a candidate whose outer components have two strokes, as characters do."""
    return Candidate(corners, characters=np.full((3, 7), 2, np.float32), light_text=light_text)


def test_a_row_extends_over_characters_that_touch_each_other():
    image = draw_plate()
    image[118:122, 240:380] = 30
    (layout,) = rectify_image(image, FIRST_THREE)
    np.testing.assert_allclose(layout.rows[0].corners, TEXT_CORNERS, atol=4)


def test_a_row_stops_at_the_border_on_a_car_as_light_as_the_plate():
    (layout,) = rectify_image(draw_rings(draw_plate(220), [440, 470]), FIRST_THREE)
    np.testing.assert_allclose(layout.rows[0].corners, TEXT_CORNERS, atol=4)


@pytest.mark.parametrize(("tilt", "slant"), [(0.15, 0), (-0.1, 0.4), (0.05, -0.6)])
def test_tilt_and_slant_are_recovered_from_an_upright_candidate(tilt, slant):
    matrix = np.array([[1, slant, -120 * slant], [tilt, 1 + tilt * slant, -tilt * (191 + 120 * slant)], [0, 0, 1]])
    image = cv2.warpAffine(draw_plate(), matrix[:2], (600, 260), borderValue=60)
    (layout,) = rectify_image(image, FIRST_THREE)
    np.testing.assert_allclose(layout.rows[0].corners, transform_points(TEXT_CORNERS, matrix), atol=5)


def test_candidates_on_one_row_share_a_layout_with_the_other_polarity_as_an_alternative():
    candidates = [
        create_group(FIRST_THREE),
        create_group(FIRST_THREE + 120 * np.eye(2)[0]),
        create_group(FIRST_THREE, True),
    ]
    first, second, third = ComponentRectifier().rectify(Photo(draw_plate()), candidates)
    assert first is second is third
    assert [layout.rows[0].light_text for layout in (first, *first.alternatives)] == [False, True]


@pytest.mark.parametrize("seed_top", [100, 152])
def test_either_row_leads_to_both_rows(seed_top):
    image = np.full((260, 600), 220, np.uint8)
    draw_rings(draw_rings(image, [150, 180, 210]), [150, 180, 210, 240], 152)
    (layout,) = rectify_image(image, rectangle(150, seed_top, 82, 40))
    expected = [FIRST_THREE, rectangle(150, 152, 112, 40)]
    np.testing.assert_allclose([row.corners for row in layout.rows], expected, atol=4)


def test_small_print_is_not_a_second_row():
    image = draw_rings(np.full((260, 600), 220, np.uint8), [150, 180, 210])
    image[150:170, 150:191] = cv2.resize(image[100:140, 150:232], (41, 20))
    (layout,) = rectify_image(image, FIRST_THREE)
    assert len(layout.rows) == 1
