import numpy as np
import pytest
from helpers import generate_crop, generate_scene

from plateread import Photo
from plateread.detect import Candidate, CharacterGroupDetector
from plateread.detect.base import is_on_plate
from plateread.geometry import compute_overlap
from plateread.rectify import ComponentRectifier, NetworkRectifier

pytestmark = pytest.mark.parametrize("rectifier", [NetworkRectifier(), ComponentRectifier()], ids=repr)


@pytest.mark.parametrize("light_text", [False, True])
def test_three_characters_lead_to_the_whole_row(rectifier, light_text):
    drawn = generate_scene("KA482XT", style="plain", light_text=light_text, char_height=26)
    photo, truth = Photo(drawn.image), drawn.plate.rows[0]
    part = np.array([truth.characters[0, 0], truth.characters[2, 1], truth.characters[2, 2], truth.characters[0, 3]])
    ((row,),) = (layout.rows for layout in rectifier.rectify(photo, [Candidate(part, light_text=light_text)]))
    assert row.light_text == light_text
    assert np.abs(row.corners - truth.corners).max() < 6


def test_tilt_and_slant_are_measured(rectifier):
    drawn = generate_scene("KH 482 NE", style="plain", angles=(40, 25, 8), char_height=30)
    photo = Photo(drawn.image)
    (layout,) = rectifier.rectify(
        photo, [next(c for c in CharacterGroupDetector().detect(photo) if is_on_plate(c, drawn.plate.corners))]
    )
    assert np.abs(layout.rows[0].corners - drawn.plate.rows[0].corners).max() < 6


@pytest.mark.parametrize("seed", range(1, 5))
def test_two_rows_come_top_first(rectifier, seed, request):
    if seed == 4 and isinstance(rectifier, NetworkRectifier):
        request.applymarker(pytest.mark.xfail(reason="one corner is 7.4 pixels off"))
    drawn = generate_crop("KA48 / 7253", seed, style="two-row")
    photo = Photo(drawn.image)
    (layout,) = rectifier.rectify(photo, [Candidate(photo.corners, whole_plate=True)])
    for found, true in zip(layout.rows, drawn.plate.rows, strict=True):
        assert np.abs(found.corners - true.corners)[:, 1].max() < 7
        assert compute_overlap(found.corners, true.corners) > 0.85
        short_by = (found.corners - true.corners)[:, 0] * (1, -1, -1, 1)
        assert short_by.max() < 7
        # Components cannot tell an emblem in line with the text from a character, so their rows may run long.
        assert short_by.min() > -7 or isinstance(rectifier, ComponentRectifier)
