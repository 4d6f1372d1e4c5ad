import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, generate_crop, generate_scene, get_texts, run_python

from plateread import ModelError, Photo, SettingsError
from plateread.geometry import compute_iou
from plateread.locate import NetworkLocator
from plateread.synth import Generator
from plateread.testing import check_stage

SEEDS = range(10)


@pytest.fixture(scope="module")
def locator():
    return NetworkLocator()


def count_located(locator, draw):
    count = 0
    for seed in SEEDS:
        image, box = draw(seed)
        best = locator.locate_plates(Photo(image))[:1]
        count += any(location.confidence > 0.5 and compute_iou(location.box, box) > 0.5 for location in best)
    return count


def test_it_keeps_the_stage_contract(locator):
    check_stage(locator)


@pytest.mark.parametrize(
    "options",
    [
        {"char_height": 5, "size": (320, 240)},
        pytest.param({"char_height": 60}, marks=pytest.mark.xfail(reason="the shipped locator finds 8 of 10")),
        {"angles": (0, 0, 40)},
        {"style": "two-row", "text": "59 F2 / 381 57"},
        {"light_text": True},
    ],
    ids=str,
)
def test_a_plate_is_located(locator, options):
    assert count_located(locator, lambda seed: ((drawn := generate_scene(seed=seed, **options)).image, drawn.box)) >= 9


def test_an_illegible_plate_is_located_but_not_read(locator, pipeline):
    def draw(seed):
        drawn = generate_scene(seed=seed, char_height=14)
        return cv2.GaussianBlur(drawn.image, (0, 0), 3.5), drawn.box

    assert count_located(locator, draw) >= 8
    assert all(plate.confidence < 0.9 for seed in SEEDS for plate in pipeline.read(draw(seed)[0]))


def test_corners_follow_the_plates_tilt(locator):
    drawn = Generator(style="plain", severity=0).scene(1, "KA 482 XT", char_height=24, angles=(0, 0, 20))
    corners = locator.locate_plates(Photo(drawn.image))[0].corners
    assert np.abs(corners - drawn.plate.corners).max() < 10


def test_a_second_plate_just_below_the_first_is_read_too(pipeline):
    count = 0
    for seed in SEEDS:
        drawn = generate_scene("KA 482 XT", seed, style="plain")
        x, y, width, height = drawn.box
        second = generate_crop("MN 753 PE", seed + 1, style="plain")
        left, top, second_width, second_height = second.box
        pixels = second.image[top : top + second_height, left : left + second_width]
        image, second_y = drawn.image.copy(), y + height + round(0.1 * height)
        image[second_y : second_y + height, x : x + width] = cv2.resize(pixels, (width, height))
        count += sorted(get_texts(pipeline.read(image))) == ["KA482XT", "MN753PE"]
    assert count >= 8


def test_a_successful_read_imports_no_numba():
    code = "import sys, plateread; print(plateread.Pipeline().read(sys.argv[1])[0].text, 'numba' in sys.modules)"
    assert run_python(code, SAMPLE).split() == [SAMPLE_TEXT, "False"]


def test_invalid_arguments_are_named(tmp_path):
    with pytest.raises(SettingsError, match="first_level must be at least 0, got -1"):
        NetworkLocator(first_level=-1)
    with pytest.raises(ModelError, match=r"locator-proposal\.onnx"):
        NetworkLocator(tmp_path)
