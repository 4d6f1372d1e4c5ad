from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import OneTypeface, create_reading, decode_greedily, generate_crop, get_true_row

from plateread import ModelError, Photo, SettingsError
from plateread.io.model_files import MODEL_DIRECTORY
from plateread.recognise import (
    Ensemble,
    GradientRecogniser,
    LineRecogniser,
    Recogniser,
)
from plateread.recognise.ctc import collapse_ctc_frames
from plateread.recognise.pooling import pool_readings
from plateread.segment import OtsuSegmenter


def test_ctc_paths_are_summed_within_a_character_and_a_blank_separates_two():
    frames = np.array(
        [[1, 0, 0], [0.5, 0.5, 0], [0.5, 0.5, 0], [1, 0, 0], [0, 0, 1], [0.9, 0, 0.1], [0, 0, 1]], np.float32
    )
    positions, _ = collapse_ctc_frames(frames, np.zeros((7, 2), np.float32))
    np.testing.assert_allclose(positions, [[0.25, 0.75, 0], [0, 0, 1], [0, 0, 1]], atol=1e-6)


def test_pooling_matches_characters_by_position():
    complete = create_reading("A", "B", "C")
    incomplete = type(complete)("CA", np.array([[0, 1.0], [1.0, 0]]), complete.spans[[0, 2]])
    pooled = pool_readings([incomplete, complete], [1, 3])
    assert (decode_greedily(pooled), pooled.probabilities.sum(1).tolist()) == ("ABC", [1, 0.75, 1])


def test_only_a_low_confidence_row_is_resampled():
    class CountingPhoto(Photo):
        cuts = 0

        def cut(self, *arguments):
            self.cuts += 1
            return super().cut(*arguments)

    def count_cuts(image, **options):
        row = replace(get_true_row(drawn), photo=CountingPhoto(image))
        LineRecogniser(**options).recognise([row])
        return row.photo.cuts

    drawn = generate_crop(case=OneTypeface())
    blurred = cv2.blur(drawn.image, (drawn.image.shape[1] // 10, drawn.image.shape[0] // 2))
    assert [count_cuts(drawn.image), count_cuts(blurred), count_cuts(blurred, second_look=0)] == [1, 2, 1]


class FixedRecogniser(Recogniser):
    def __init__(self, *positions):
        self.positions = positions

    def recognise(self, rows):
        return [create_reading(*self.positions) for _ in rows]


def test_an_ensemble_weighs_its_members_and_passes_a_segmenter_to_those_that_use_one():
    members = [FixedRecogniser({"B": 0.6, "8": 0.4}), FixedRecogniser({"B": 0.2, "8": 0.8})]
    assert [decode_greedily(Ensemble(members, weights).recognise([None])[0]) for weights in ([1, 1], [9, 1])] == [
        "8",
        "B",
    ]
    segmenter = OtsuSegmenter()
    assert Ensemble([members[0], GradientRecogniser()]).with_segmenter(segmenter).recognisers[1].segmenter is segmenter
    with pytest.raises(SettingsError, match="cannot use a segmenter"):
        Ensemble(members).with_segmenter(segmenter)


def test_a_missing_damaged_or_wrong_reader_file_is_refused(tmp_path):
    (tmp_path / "cut.onnx").write_bytes((MODEL_DIRECTORY / "recogniser.onnx").read_bytes()[:5000])
    for path, cause in [
        (tmp_path / "none.onnx", "cannot open"),
        (tmp_path / "cut.onnx", "damaged"),
        (MODEL_DIRECTORY / "rectifier.onnx", "not a plateread reader"),
    ]:
        with pytest.raises(ModelError, match=cause):
            LineRecogniser(path)
