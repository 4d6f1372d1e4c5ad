"""The shipped calibration's response to captions, and to a gap that may hide a letter."""

import numpy as np
import pytest

from plateread.decode.features import PlateScores
from plateread.geometry import rectangle
from plateread.recognise import Reading
from plateread.rectify.base import PlateGeometry


def decode_row(pipeline, reading, top, scores):
    corners = rectangle(300, top, 100, 20)
    return pipeline.decoder.decode_plate([reading], PlateGeometry(corners, (corners,), (600, 800)), scores)


@pytest.mark.parametrize(("top", "locator", "is_plate"), [(564, None, False), (300, None, True), (564, 0.99, True)])
def test_level_text_at_the_edge_is_a_caption_unless_a_locator_found_it(pipeline, top, locator, is_plate):
    plate = decode_row(pipeline, Reading.from_text("IPC2431"), top, PlateScores(0.9, locator))
    assert (plate.confidence > 0.5) == is_plate


def test_a_wide_gap_between_digits_lowers_the_confidence(pipeline):
    reading = Reading.from_text("1379245", 0.99)
    gapped_spans = 0.7 * reading.spans + 0.3 * (np.arange(7) >= 3)[:, None]
    gapped = Reading(reading.alphabet, reading.probabilities, gapped_spans)
    even, split = (decode_row(pipeline, each, 300, PlateScores(is_trusted=True)) for each in (reading, gapped))
    assert even.confidence > 0.9 > split.confidence
