import itertools

import cv2
import numpy as np
import pytest
from helpers import generate_scene, run_python

from plateread import Photo, SettingsError
from plateread.detect import CharacterGroupDetector, ColourMixtureDetector, MorphologyDetector
from plateread.detect.base import is_on_plate
from plateread.detect.colour_modes import compute_colour_modes
from plateread.geometry import compute_overlap, measure_quad


def detects_plate(detector, drawn, image=None):
    return any(
        is_on_plate(c, drawn.plate.corners) for c in detector.detect(Photo(drawn.image if image is None else image))[:5]
    )


@pytest.mark.parametrize("light_text", [False, True])
@pytest.mark.parametrize("char_height", [13, 28, 60])
@pytest.mark.parametrize(
    "detector",
    [
        CharacterGroupDetector(),
        CharacterGroupDetector(percentiles=(70, 80, 90, 95)),
        MorphologyDetector(),
        ColourMixtureDetector(),
    ],
    ids=repr,
)
def test_the_plate_is_among_the_first_five_in_colour_and_in_grey(detector, char_height, light_text):
    scenes = [generate_scene(seed=seed, char_height=char_height, light_text=light_text) for seed in range(5)]
    assert sum(detects_plate(detector, drawn) for drawn in scenes) >= 4
    assert sum(detects_plate(detector, drawn, cv2.cvtColor(drawn.image, cv2.COLOR_BGR2GRAY)) for drawn in scenes) >= 4


def test_a_group_has_characters_and_polarity_and_no_duplicate():
    candidates = CharacterGroupDetector().detect(Photo(generate_scene("KA482XT", style="plain", light_text=True).image))
    assert (len(candidates[0].characters), candidates[0].light_text) == (7, True)
    for a, b in itertools.combinations([c for c in candidates if c.light_text], 2):
        assert not (
            compute_overlap(a.corners, b.corners) > 0.9
            and np.allclose(measure_quad(a.corners), measure_quad(b.corners), rtol=0.1)
        )


def test_colour_modes_are_the_two_colours_of_a_window():
    image = np.full((30, 30, 3), (30, 200, 240), np.uint8)
    image[:, 14:17] = (90, 20, 10)
    assert compute_colour_modes(image, np.array([15]), np.array([15])).tolist() == [[90, 20, 10, 30, 200, 240]]


def test_the_colour_model_learns_colours_that_the_shipped_one_rejects(tmp_path):
    def draw_recoloured_scene(seed):
        drawn = generate_scene(seed=seed, size=(320, 240), char_height=18)
        (x, y, width, height), image = drawn.box, drawn.image
        grey = cv2.cvtColor(image[y : y + height, x : x + width], cv2.COLOR_BGR2GRAY)
        image[y : y + height, x : x + width] = np.where(grey[..., None] > grey.mean(), (0, 255, 0), (200, 0, 220))
        return drawn

    ColourMixtureDetector().fit((d.image, [d.box]) for d in map(draw_recoloured_scene, range(12))).save(
        tmp_path / "mine.npz"
    )
    held_out = [draw_recoloured_scene(seed) for seed in range(20, 26)]
    fitted, shipped = (
        sum(detects_plate(d, drawn) for drawn in held_out)
        for d in (ColourMixtureDetector.load(tmp_path / "mine.npz"), ColourMixtureDetector())
    )
    assert fitted >= 5 > shipped
    with pytest.raises(SettingsError, match="at least 60 edge pixels"):
        ColourMixtureDetector().fit([])


@pytest.mark.parametrize("percentiles", [(), (0.9,), (90, 100)])
def test_invalid_percentiles_are_rejected(percentiles):
    with pytest.raises(SettingsError, match="percentiles must be"):
        CharacterGroupDetector(percentiles=percentiles)


def test_constructing_detectors_and_the_verifier_does_not_import_numba():
    code = """
import sys
from plateread.detect import CharacterGroupDetector, ColourMixtureDetector
from plateread.verify import MlpVerifier
CharacterGroupDetector(), ColourMixtureDetector(), MlpVerifier()
print("numba" in sys.modules)
"""
    assert run_python(code).strip() == "False"
