import cv2
import numpy as np
import pytest
from helpers import SAMPLE, generate_crop, generate_scene, get_texts

from plateread import Photo
from plateread.io.images import load_image
from plateread.read.chroma import extract_chroma_photo


def convert_to_hue_only(image, direction):
    """Move the contrast of `image` from its luma to the (Cr, Cb) `direction`."""
    contrast = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None] / 255 - 0.5
    return cv2.cvtColor((128 + 100 * contrast * (0, *direction)).astype(np.uint8), cv2.COLOR_YCrCb2BGR)


@pytest.mark.parametrize("direction", [(1, 0), (0, -1), (0.7, 0.7), (-0.7, 0.7)])
def test_text_that_differs_only_in_hue_is_read(pipeline, direction):
    image = convert_to_hue_only(generate_scene("KA 482 XT").image, direction)
    assert np.ptp(Photo(image).grey) <= 2
    assert get_texts(pipeline.read(image)) == ["KA482XT"]
    assert pipeline.read_crop(convert_to_hue_only(generate_crop("KA 482 XT").image, direction)).text == "KA482XT"


def test_hue_only_text_is_read_from_a_large_jpeg_file(pipeline):
    image = convert_to_hue_only(generate_scene("KA 482 XT", size=(1600, 1200), char_height=50).image, (1, 0))
    assert get_texts(pipeline.read(cv2.imencode(".jpg", image)[1].tobytes())) == ["KA482XT"]


def test_an_ordinary_photo_has_no_chroma_pass():
    assert extract_chroma_photo(Photo(load_image(SAMPLE))) is None
