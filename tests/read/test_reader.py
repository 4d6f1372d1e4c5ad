import dataclasses
import weakref

import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, create_reading, generate_crop, generate_scene, get_texts, get_true_row

from plateread import Location, Photo, Pipeline
from plateread.geometry import is_clockwise, rectangle
from plateread.read import select_accepted
from plateread.recognise import Ensemble, GradientRecogniser, LineRecogniser, Reading, Recogniser
from plateread.rectify import Layout, NetworkRectifier, Rectifier, Row

BLANK = np.zeros((200, 300), np.uint8)


class TextRecogniser(Recogniser):
    def __init__(self, text, confidences=None):
        self.text, self.confidences = text, confidences

    def recognise(self, rows):
        return [Reading.from_text(self.text, self.confidences) for _ in rows]


class WrappingRecogniser(Recogniser):
    def __init__(self, inner):
        self.inner, self.row_count = inner, 0

    def recognise(self, rows):
        self.row_count += len(rows)
        return self.inner.recognise(rows)


class WrappingRectifier(Rectifier):
    def __init__(self, inner):
        self.inner = inner

    def rectify(self, photo, candidates):
        return self.inner.rectify(photo, candidates)


class FunctionRectifier(Rectifier):
    def __init__(self, create_layout):
        self.create_layout = create_layout

    def rectify(self, photo, candidates):
        return [self.create_layout(photo, candidate.corners) for candidate in candidates]


def test_wrapped_stages_keep_their_calibration(pipeline):
    images = [generate_crop(None, seed, severity=1, char_height=10).image for seed in range(6)] + [SAMPLE]
    for wrapped in (
        Pipeline(recogniser=Ensemble([LineRecogniser()])),
        Pipeline(rectifier=WrappingRectifier(NetworkRectifier()), recogniser=WrappingRecogniser(LineRecogniser())),
    ):
        assert [wrapped.read_crop(image) for image in images] == [pipeline.read_crop(image) for image in images]
        assert wrapped.read(SAMPLE) == pipeline.read(SAMPLE)


def test_calibration_follows_the_assigned_stage_and_not_its_class_name():
    pipeline = Pipeline()
    pipeline.recogniser = GradientRecogniser()
    assert pipeline.read(SAMPLE) == Pipeline(recogniser=GradientRecogniser()).read(SAMPLE)
    pipeline.recogniser = type("LineRecogniser", (TextRecogniser,), {})("KAT482", 0.6)
    pipeline.rectifier = FunctionRectifier(lambda photo, corners: Layout(corners, (Row(photo, corners),)))
    assert pipeline.read_crop(BLANK).confidence == pytest.approx(0.6)


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.99])
def test_the_text_and_confidences_of_a_custom_recogniser_are_kept(confidence):
    (plate,) = Pipeline(recogniser=TextRecogniser(SAMPLE_TEXT, [confidence] * 8)).read(SAMPLE)
    assert plate.text == SAMPLE_TEXT
    assert plate.confidence == pytest.approx(confidence**8, abs=0.04)


def test_lower_case_and_separators_are_normalised():
    (plate,) = Pipeline(recogniser=TextRecogniser("ka-pl 2468")).read(SAMPLE)
    assert (plate.text, plate.rows) == (SAMPLE_TEXT, ("KA PL 2468",))


@pytest.mark.parametrize("text", ["B 7751 BH", "W 4", "BB 77 222", "K    48237"])
def test_an_ensemble_aligns_a_member_that_returns_only_text(text):
    expected = text.replace(" ", "")
    ensemble = Ensemble([TextRecogniser(expected), LineRecogniser()])
    plate = Pipeline(recogniser=ensemble).read_crop(generate_crop(text).image)
    assert plate.text == expected
    assert plate.confidence > 0.7


def test_an_ensemble_aligns_texts_of_different_lengths_and_ignores_an_empty_member():
    members = [TextRecogniser(text) for text in ("A482XT", "KA482XT", "", "KA42XT", "KA482XT")]
    assert Pipeline(recogniser=Ensemble(members)).read_crop(generate_crop().image).text == "KA482XT"
    (plate,) = Pipeline(recogniser=Ensemble([TextRecogniser(""), LineRecogniser()])).read(SAMPLE)
    assert plate.text == SAMPLE_TEXT
    assert plate.confidence > Pipeline().read(SAMPLE)[0].confidence - 0.01


def test_records_are_frozen_and_decode_without_their_pixels(pipeline):
    photo = Photo(generate_scene("KA 482 XT").image)
    record = select_accepted(pipeline.reader.read_photo(photo, pipeline.locator))[0].drop_pixels()
    reference = weakref.ref(photo)
    del photo
    assert reference() is None
    assert pipeline.reader.decode_readings(record.readings, record) == record.plate
    assert pipeline.reader.decode_readings([create_reading(*"MR735HE")], record).text == "MR735HE"
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.plate = None


def test_the_outline_grows_to_contain_characters_read_beyond_the_row():
    class OverhangingRecogniser(Recogniser):
        def recognise(self, rows):
            return [
                dataclasses.replace(create_reading(*"KA48"), spans=create_reading(*"KA48").spans * 1.5 - 0.5)
                for _ in rows
            ]

    corners = rectangle(100, 50, 100, 20)
    rectifier = FunctionRectifier(lambda photo, _: Layout(corners, (Row(photo, corners),)))
    assert Pipeline(rectifier=rectifier, recogniser=OverhangingRecogniser()).read_crop(BLANK).box == (50, 50, 150, 20)


def test_min_confidence_of_zero_disables_the_rectifier_threshold():
    rectifier = FunctionRectifier(lambda photo, corners: Layout(corners, (Row(photo, corners),), score=0.3))
    stages = {"rectifier": rectifier, "recogniser": TextRecogniser("KA482XT")}
    assert Pipeline(**stages).read(BLANK) == []
    assert [plate.confidence for plate in Pipeline(**stages, min_confidence=0).read(BLANK)] == pytest.approx(
        [0.3], 0.01
    )


@pytest.mark.parametrize(("offset", "plate_count"), [(30, 2), (8, 1)])
def test_plates_whose_outlines_overlap_are_duplicates_only_if_their_rows_do(offset, plate_count):
    def create_layout(photo, corners):
        return Layout(corners, (Row(photo, rectangle(*(corners[0] + (10, 20)), 140, 20)),))

    reader = Pipeline(rectifier=FunctionRectifier(create_layout), recogniser=TextRecogniser("KA482XT")).reader
    locations = [Location.from_corners(rectangle(50, y, 160, 60), 0.99, BLANK.shape) for y in (40, 40 + offset)]
    assert len(select_accepted(reader.read_locations(Photo(BLANK), locations))) == plate_count


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_other_orientations_are_read_only_after_a_low_confidence(is_mirrored):
    sample = generate_crop("KR 482 GT")
    image, corners = sample.image, get_true_row(sample).corners
    if is_mirrored:
        image, corners = image[:, ::-1], (corners * (-1, 1) + (image.shape[1], 0))[[1, 0, 3, 2]]

    def create_layout(photo, _):
        mirrored = Layout(corners[[1, 0, 3, 2]], (Row(photo, corners[[1, 0, 3, 2]]),))
        return Layout(corners, (Row(photo, corners),), alternatives=(mirrored,))

    recogniser = WrappingRecogniser(LineRecogniser())
    plates = [Pipeline(rectifier=FunctionRectifier(create_layout), recogniser=recogniser).read_crop(image)]
    assert (get_texts(plates), recogniser.row_count) == (["KR482GT"], 1 + is_mirrored)
    assert is_clockwise(np.array(plates[0].corners))
