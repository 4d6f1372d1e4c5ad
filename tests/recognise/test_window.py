import pickle

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT

from plateread import Pipeline
from plateread.errors import ModelError
from plateread.io.labels import load_dataset
from plateread.io.model_files import MODEL_DIRECTORY
from plateread.photo import Photo
from plateread.recognise import WindowRecogniser
from plateread.recognise.window import extract_window_features
from plateread.rectify import Layout, Rectifier, Row
from plateread.rectify.projections import transform_row
from plateread.segment import OtsuSegmenter


class CountingSegmenter(OtsuSegmenter):
    call_count = 0

    def segment(self, row):
        self.call_count += 1
        return super().segment(row)


@pytest.fixture(scope="module")
def sample_row():
    return Pipeline.classical().explain(SAMPLE).accepted[0].layout.rows[0]


def decode_greedily(reading):
    return "".join(reading.alphabet[row.argmax()] for row in reading.probabilities if row.sum() > 0.5)


def test_a_vertical_edge_fills_one_direction_in_the_adjacent_columns():
    pixels = np.zeros((32, 144), np.uint8)
    pixels[:, 72:] = 200
    histograms = extract_window_features(pixels)[:64].reshape(8, 8, 36) ** 2
    assert histograms[:, :, 17:19].sum((0, 2)).argmax() == 0
    assert set(histograms[:, 0].argmax(1)) <= {17, 18}
    assert not histograms[:, :, :8].any()


def test_features_do_not_depend_on_exposure():
    pixels = np.random.default_rng(0).integers(0, 128, (32, 144), np.uint8)
    np.testing.assert_allclose(extract_window_features(pixels + 100), extract_window_features(pixels), atol=2e-3)


@pytest.mark.parametrize(("left", "right"), [(0, 1), (0.3, 1), (0, 0.7), (-0.3, 1.3)])
def test_a_truncated_or_overlong_row_gives_the_whole_text_at_its_true_position(sample_row, left, right):
    (reading,) = WindowRecogniser().recognise([transform_row(sample_row, left, right)])
    assert decode_greedily(reading) == SAMPLE_TEXT
    spans = left + (right - left) * reading.spans[reading.probabilities.sum(1) > 0.5]
    (expected,) = WindowRecogniser().recognise([sample_row])
    np.testing.assert_allclose(spans, expected.spans[expected.probabilities.sum(1) > 0.5], atol=0.04)


def test_the_plate_outline_encloses_characters_beyond_the_rectified_row(sample_row):
    class TruncatingRectifier(Rectifier):
        def rectify(self, photo, candidates):
            row = transform_row(sample_row, 0, 0.7)
            return [Layout(row.corners, (row,))] * len(candidates)

    (plate,) = Pipeline.classical(rectifier=TruncatingRectifier()).read(SAMPLE)
    last_box = plate.characters[-1].box
    assert plate.text.endswith(SAMPLE_TEXT[-4:])
    assert plate.box.x + plate.box.width >= last_box.x + last_box.width - 1


def test_the_segmenter_runs_only_on_doubtful_rows(sample_row):
    original, segmenter = WindowRecogniser(), CountingSegmenter()
    recogniser = original.with_segmenter(segmenter)
    recogniser.recognise([sample_row])
    assert segmenter.call_count == 0
    blurred = [Photo(cv2.GaussianBlur(sample_row.photo.grey, (0, 0), sigma)) for sigma in np.arange(2, 7, 0.25)]
    rows = [Row(photo, sample_row.corners) for photo in blurred]
    WindowRecogniser(second_look=0).with_segmenter(segmenter).recognise(rows)
    original.recognise(rows)
    assert segmenter.call_count == 0
    recogniser.recognise(rows)
    assert segmenter.call_count > 0


def test_a_blank_row_has_no_characters(sample_row):
    photo = Photo(np.full_like(sample_row.photo.grey, 200))
    assert decode_greedily(*WindowRecogniser().recognise([Row(photo, sample_row.corners)])) == ""


def test_a_pickled_recogniser_gives_the_same_reading(sample_row):
    recogniser = WindowRecogniser()
    (expected,), (actual,) = (r.recognise([sample_row]) for r in (recogniser, pickle.loads(pickle.dumps(recogniser))))
    np.testing.assert_array_equal(actual.probabilities, expected.probabilities)


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(ModelError, match="not a plateread window file"):
        WindowRecogniser(MODEL_DIRECTORY / "gradient.npz")


@pytest.mark.parametrize("set_name", ["kr-karplate", "ir-rajabi", "eg-ealpr", "ma-street", "tn-zindi"])
def test_plates_in_other_scripts_are_not_misread_confidently(real_data, set_name):
    pipeline, directory = Pipeline.classical(), real_data / "scripts/crops" / set_name
    images = list(load_dataset(directory).images.items())[:40]
    reads = [(pipeline.read_crop(directory / name), labels[0].text) for name, labels in images]
    assert len(reads) == 40
    # Some Moroccan plates have only Latin characters, and are read correctly.
    assert sum(plate.confidence >= 0.9 and plate.text != expected for plate, expected in reads if plate) <= 1
