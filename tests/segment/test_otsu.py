import cv2
import numpy as np
import pytest

from plateread import Photo
from plateread.geometry import rectangle
from plateread.rectify import Row
from plateread.segment import OtsuSegmenter

LEFTS = [60, 90, 120, 180, 210]


def draw_rings():
    """Five characters, 22 by 40 pixels, with a gap after the third."""
    image = np.full((90, 300), 220, np.uint8)
    for left in LEFTS:
        image[25:65, left : left + 22] = 30
        image[31:59, left + 6 : left + 16] = 220
    return image


def add_frame(image):
    cv2.rectangle(image, (48, 14), (243, 76), 30, 4)


def add_bolts(image):
    cv2.circle(image, (101, 21), 6, 30, -1)
    cv2.circle(image, (160, 45), 5, 30, -1)


def add_seals(image):
    for y in (34, 56):
        cv2.circle(image, (161, y), 9, 60, -1)


def join_characters(image):
    image[40:48, 80:92] = 30


def break_character(image):
    image[44:46, 120:142] = 220


def add_shadow(image):
    image[:, 105:] //= 3


@pytest.mark.parametrize(
    "modify_image", [lambda image: None, add_frame, add_bolts, add_seals, join_characters, break_character, add_shadow]
)
def test_the_first_segmentation_is_the_five_characters(modify_image):
    modify_image(image := draw_rings())
    glyphs = OtsuSegmenter().segment(Row(Photo(image), rectangle(52, 25, 188, 40)))[0]
    centres = [52 + 188 * glyph.strip.along_row((glyph.left + glyph.right) / 2) for glyph in glyphs]
    assert centres == pytest.approx([left + 11 for left in LEFTS], abs=4)


def test_a_slightly_tilted_row_is_levelled():
    image = cv2.warpAffine(draw_rings(), cv2.getRotationMatrix2D((146, 45), 5, 1), (300, 90), borderValue=220)
    glyphs = OtsuSegmenter().segment(Row(Photo(image), rectangle(58, 25, 176, 40)))[0]
    assert [len(glyph.mask) >= 30 for glyph in glyphs] == [True] * 5
