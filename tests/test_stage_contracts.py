import shutil
import threading

import Levenshtein
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, OneTypeface, generate_scene, get_texts

from plateread import ModelError, Pipeline, StageError
from plateread.config import STAGES, get_stage_class
from plateread.detect import Candidate, Detector, MorphologyDetector
from plateread.geometry import rectangle
from plateread.recognise import Reading, Recogniser, SkeletonRecogniser
from plateread.rectify import Layout, Rectifier, Row
from plateread.testing import check_stage
from plateread.verify import MlpVerifier, Verifier


def list_stage_classes(kind):
    return [get_stage_class(kind, name) for name in STAGES[kind]]


def create_stage(stage):
    if stage.__name__ == "TesseractRecogniser" and not shutil.which("tesseract"):
        pytest.skip("needs the tesseract program")
    return stage()


@pytest.mark.parametrize("stage", [stage for kind in STAGES for stage in list_stage_classes(kind)])
def test_every_built_in_stage_satisfies_its_contract(stage):
    assert check_stage(create_stage(stage)) is None


@pytest.mark.parametrize("rectifier", list_stage_classes("rectifier"))
@pytest.mark.parametrize("recogniser", list_stage_classes("recogniser"))
@pytest.mark.parametrize("detector", list_stage_classes("detector"))
def test_every_detector_works_with_every_recogniser(detector, recogniser, rectifier):
    pipeline = Pipeline(
        detector=detector(), rectifier=rectifier(), recogniser=create_stage(recogniser), min_confidence=0
    )
    max_edits = 3 if recogniser is SkeletonRecogniser else 0  # topology alone has ties
    sample = generate_scene("EA 437 PT", style="plain", case=OneTypeface(), char_height=30)
    assert min(Levenshtein.distance(text, "EA437PT") for text in get_texts(pipeline.read(sample.image))) <= max_edits


class MutatingDetector(Detector):
    def detect(self, photo):
        photo.grey[0] = 7
        return []


class CounterClockwiseDetector(Detector):
    def detect(self, photo):
        return [Candidate(rectangle(0, 0, 5, 5)[::-1])]


class RandomDetector(Detector):
    def detect(self, photo):
        return [Candidate(rectangle(np.random.default_rng().random(), 0, 5, 5))]


class ColourOnlyDetector(Detector):
    def detect(self, photo):
        return [Candidate(rectangle(0, 0, 5, 5), float(photo.pixels[100, 100, 0]))]


class PercentageRecogniser(Recogniser):
    def recognise(self, rows):
        return [Reading.from_text("AB", [0.9, 85]) for _ in rows]


class EmptyListRecogniser(Recogniser):
    def recognise(self, rows):
        return []


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (MutatingDetector(), "changed"),
        (CounterClockwiseDetector(), "clockwise"),
        (RandomDetector(), "two different results"),
        (ColourOnlyDetector(), "on a grey scene"),
        (PercentageRecogniser(), r"in \[0, 1\], got \[0.9, 85\]"),
        (EmptyListRecogniser(), "one result for each"),
        ("a string", "not an instance"),
    ],
)
def test_check_stage_names_the_violation(stage, message):
    with pytest.raises(AssertionError, match=message):
        check_stage(stage)


class HandleDetector(Detector):
    def __init__(self):
        self._lock = threading.Lock()  # unpicklable, like an inference session

    def detect(self, photo):
        return []


class ReducibleHandleDetector(HandleDetector):
    def __reduce__(self):
        return type(self), ()


def test_a_stage_with_a_handle_passes_if_it_defines_reduce():
    with pytest.raises(AssertionError, match="__reduce__"):
        check_stage(HandleDetector())
    assert check_stage(ReducibleHandleDetector()) is None


class ConstantDetector(Detector):
    def __init__(self, corners, score=1.0):
        self.corners, self.score = corners, score

    def detect(self, photo):
        return [Candidate(self.corners, self.score, whole_plate=True)]


class ConstantVerifier(Verifier):
    def __init__(self, scores):
        self.scores = scores

    def verify(self, photo, candidates):
        return self.scores


class ListRectifier(Rectifier):
    def rectify(self, photo, candidates):
        layouts = Pipeline().rectifier.rectify(photo, candidates)
        return [Layout(each.corners.tolist(), (Row(photo, each.rows[0].corners.astype(float)),)) for each in layouts]


SAMPLE_CORNERS = rectangle(250, 262, 160, 45)


@pytest.mark.parametrize("corners", [SAMPLE_CORNERS.astype(np.float64), SAMPLE_CORNERS.astype(int).tolist()])
def test_corners_of_other_types_are_converted(corners):
    assert get_texts(Pipeline(detector=ConstantDetector(corners), rectifier=ListRectifier()).read(SAMPLE)) == [
        SAMPLE_TEXT
    ]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"detector": ConstantDetector((250, 262, 410, 307))}, r"ConstantDetector.detect: .*\(250, 262, 410, 307\)"),
        ({"verifier": ConstantVerifier([])}, "ConstantVerifier.verify: expected one result for each"),
        ({"verifier": ConstantVerifier(None)}, "ConstantVerifier.verify: expected a list, got None"),
        ({"detector": ConstantDetector(SAMPLE_CORNERS), "verifier": ConstantVerifier([90])}, "Verifier.*got 90"),
        ({"recogniser": PercentageRecogniser()}, "PercentageRecogniser.recognise: .*85"),
        ({"recogniser": EmptyListRecogniser()}, "EmptyListRecogniser.recognise: .*got 0"),
    ],
)
def test_the_pipeline_names_the_stage_and_the_invalid_value(stages, message):
    with pytest.raises(StageError, match=message):
        Pipeline(**stages).read(SAMPLE)


def test_parameters_show_in_repr():
    assert repr(MorphologyDetector(max_candidates=3)) == "MorphologyDetector(max_candidates=3)"


def test_a_corrupt_foreign_or_newer_model_is_rejected(tmp_path):
    MlpVerifier().save(path := tmp_path / "model.npz")
    with pytest.raises(ModelError, match="not a plateread colour-mixture"):
        get_stage_class("detector", "colour-mixture")(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ModelError, match="damaged"):
        MlpVerifier(path)
    np.savez(path, kind="verifier", format_version=99)
    with pytest.raises(ModelError, match="upgrade"):
        MlpVerifier(path)
