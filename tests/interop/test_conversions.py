import dataclasses
from pathlib import Path

import cv2
import numpy as np
import pytest

from plateread import Box, Result, SettingsError
from plateread.interop import convert_from_detections, convert_to_detections, extract_boxes, flatten_results

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.jpg"


@pytest.fixture(scope="module")
def plate(pipeline):
    return pipeline.read(SAMPLE)[0]


@pytest.fixture(scope="module")
def supervision():
    return pytest.importorskip("supervision")


def test_data_frame_has_a_row_for_each_plate_empty_image_and_error(plate):
    pandas = pytest.importorskip("pandas")
    results = [
        Result("two", (plate, plate), size=(640, 400)),
        Result("none", size=(8, 8)),
        Result("bad", error="empty"),
    ]
    frame = pandas.DataFrame(flatten_results(iter(results)))
    assert frame["file"].tolist() == ["two", "two", "none", "bad"]
    assert frame["text"].fillna("").tolist() == ["KAPL2468", "KAPL2468", "", ""]
    assert frame["plate_count"].tolist() == [2, 2, 0, 0] and frame["error"].notna().tolist() == [0, 0, 0, 1]
    assert frame.loc[0, ["x", "y", "w", "h"]].tolist() == list(plate.box) and frame["confidence"].dtype == float


def test_detections_round_trip_through_filtering_and_merging(supervision, plate):
    other = dataclasses.replace(plate, text="AB1", confidence=0.3)
    detections = supervision.Detections.merge([convert_to_detections(plates) for plates in ([plate], [], [other])])
    x, y, width, height = plate.box
    assert detections.xyxy.tolist() == [[x, y, x + width, y + height]] * 2
    assert detections["class_name"].tolist() == ["KAPL2468", "AB1"] and detections["xyxyxyxy"].shape == (2, 4, 2)
    assert convert_from_detections(detections) == [plate, other]
    assert convert_from_detections(detections[detections.confidence < 0.5]) == [other]
    assert convert_from_detections(convert_to_detections([])) == []
    detections.xyxy += 10
    assert convert_from_detections(detections)[0].corners[0] == (x + 10, y + 10)


def test_supervision_draws_and_exports_detections(supervision, plate, tmp_path):
    image, detections = cv2.imread(str(SAMPLE)), convert_to_detections(Result("", (plate,)))
    for annotator in (supervision.BoxAnnotator(), supervision.LabelAnnotator(), supervision.OrientedBoxAnnotator()):
        assert (annotator.annotate(image.copy(), detections) != image).any()
    with supervision.JSONSink(str(tmp_path / "plates.json")) as sink:
        sink.append(detections)
    assert '"KAPL2468"' in (tmp_path / "plates.json").read_text()


def test_foreign_detections(supervision, pipeline, plate):
    x, y, width, height = plate.box
    detections = supervision.Detections(np.array([[x, y, x + width, y + height]], float))
    assert pipeline.read(SAMPLE, boxes=extract_boxes(detections))[0].text == "KAPL2468"
    for boxes_only in (detections, convert_to_detections(pipeline.locate_plates(SAMPLE))):
        with pytest.raises(SettingsError, match="extract_boxes"):
            convert_from_detections(boxes_only)
    detections["class_name"] = ["ab-12"]
    assert [(each.text, each.box) for each in convert_from_detections(detections)] == [("AB12", Box(*plate.box))]
