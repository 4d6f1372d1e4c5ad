"""The files beside this one were written by plateread 0.2.1: by `train_reader`, and by `HuMomentRecogniser.save`."""

import shutil
from pathlib import Path

import pytest
from helpers import SAMPLE, SAMPLE_TEXT, get_texts

from plateread import Pipeline
from plateread._core.calibration import Calibration
from plateread.recognise import HuMomentRecogniser, LineRecogniser

DIRECTORY = Path(__file__).parent
VERSION_1_TEXT_WEIGHTS = {"bias": 0.908, "text_log_odds": 0.708, "format_log_odds": -0.05, "missing_length": 0.151}


def test_a_trained_recogniser_opens_with_its_patterns_and_its_calibration():
    recogniser = LineRecogniser(DIRECTORY / "recogniser.onnx")
    assert list(recogniser.patterns) == ["@@ @@ ####"]
    assert recogniser.calibration.weights == VERSION_1_TEXT_WEIGHTS
    (plate,) = Pipeline(recogniser=recogniser).read(SAMPLE)
    assert plate.text == SAMPLE_TEXT
    assert plate.confidence > 0.9


def test_a_fitted_stage_opens_with_its_alphabet():
    recogniser = HuMomentRecogniser(DIRECTORY / "moments.npz")
    assert "".join(recogniser.alphabet) == "2468AKLP"


def test_a_fitted_stage_reads_the_sample():
    recogniser = HuMomentRecogniser(DIRECTORY / "moments.npz")
    assert get_texts(Pipeline(recogniser=recogniser).read(SAMPLE)) == [SAMPLE_TEXT]


def test_a_calibration_saved_in_a_model_file_replaces_the_version_1_weights(tmp_path):
    pytest.importorskip("onnx", reason="needs the train extra")
    from plateread.train.calibrating import save_calibration

    path = shutil.copy(DIRECTORY / "recogniser.onnx", tmp_path)
    save_calibration(Calibration({"bias": 0.0}), LineRecogniser(path).calibration)
    assert Pipeline(recogniser=LineRecogniser(path)).read(SAMPLE)[0].confidence == pytest.approx(0.5, abs=0.03)
