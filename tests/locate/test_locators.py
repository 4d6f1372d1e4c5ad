import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, generate_scene, get_texts

from plateread import Location, Pipeline, SettingsError
from plateread.detect import CharacterGroupDetector
from plateread.geometry import compute_iou, rectangle
from plateread.locate import BoxLocator, CascadeLocator, FallbackLocator, Locator

LEFT, RIGHT = generate_scene("KA 482 XT"), generate_scene("MR 735 HE", seed=4)
TWO_PLATES, RIGHT_BOX = np.hstack([LEFT.image, RIGHT.image]), RIGHT.box._replace(x=RIGHT.box.x + 640)


class FixedLocator(Locator):
    def __init__(self, *boxes, confidence=0.99):
        self.boxes, self.confidence, self.call_count = boxes, confidence, 0

    def locate_plates(self, photo):
        self.call_count += 1
        return [Location.from_corners(rectangle(*box), self.confidence, photo.shape) for box in self.boxes]


@pytest.mark.parametrize("create_pipeline", [Pipeline, Pipeline.classical])
def test_locate_plates_returns_each_whole_plate_once(create_pipeline):
    pipeline = create_pipeline()
    locations = sorted(pipeline.locate_plates(TWO_PLATES), key=lambda location: location.box.x)
    assert [compute_iou(a.box, b) > 0.6 for a, b in zip(locations, [LEFT.box, RIGHT_BOX], strict=True)] == [True] * 2
    assert all(0.8 < location.confidence <= 1 for location in locations)
    assert Location.from_dict(locations[0].to_dict()) == locations[0]
    (location,) = pipeline.locate_plates(TWO_PLATES, roi=(640, 0, 640, 480))
    assert compute_iou(location.box, RIGHT_BOX) > 0.6
    assert pipeline.locate_plates(np.full((200, 300), 120, np.uint8)) == []


def test_an_unreadable_plate_is_located_but_not_read():
    pipeline, blank = (
        Pipeline(locator=FixedLocator((50, 50, 120, 30), confidence=0.7)),
        np.full((200, 300), 9, np.uint8),
    )
    assert pipeline.read(blank) == []
    assert [(each.box, each.confidence) for each in pipeline.locate_plates(blank)] == [((50, 50, 120, 30), 0.7)]
    assert pipeline.locate_plates(blank, min_confidence=0.8) == []


@pytest.mark.parametrize("margin", [0, 0.15])
def test_given_boxes_are_read_and_nothing_else(pipeline, margin):
    x, y, width, height = RIGHT_BOX
    box = (x - margin * width, y - 2 * margin * height, (1 + 2 * margin) * width, (1 + 4 * margin) * height)
    for boxes in ([box], np.array([box]), [rectangle(*box)]):
        (plate,) = pipeline.read(TWO_PLATES, boxes=boxes)
        assert plate.text == "MR735HE"
        assert compute_iou(plate.box, RIGHT_BOX) > 0.7
    assert pipeline.read(TWO_PLATES, boxes=[]) == []
    assert pipeline.read(TWO_PLATES, boxes=[box], roi=(0, 0, 640, 480)) == []


def test_a_given_box_is_trusted_to_be_a_plate(pipeline):
    sample = generate_scene("EXIT")
    (plate,) = pipeline.read(sample.image, boxes=[sample.box])
    assert plate.text == "EXIT"
    assert plate.confidence > 0.5


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([(250, 262, 410, 307)], r"not \(x1, y1, x2, y2\)"),
        ((250, 262, 160, 45), "list of"),
        ([(0.4, 0.6, 0.25, 0.1)], "at least 2 pixels"),
        ([(250, 262, -160, 45)], "at least 2 pixels"),
        ([(2500, 262, 160, 45)], "outside the 640×400 image"),
        ([(250, np.nan, 160, 45)], "nan"),
    ],
)
def test_an_invalid_box_is_rejected(pipeline, boxes, message):
    with pytest.raises(SettingsError, match=message):
        pipeline.read(SAMPLE, boxes=boxes)


def test_a_union_reads_the_plates_of_every_member_once():
    locators = [FixedLocator(LEFT.box), BoxLocator([LEFT.box, RIGHT_BOX])]
    assert sorted(get_texts(Pipeline(locator=locators).read(TWO_PLATES))) == ["KA482XT", "MR735HE"]


def test_a_fallback_runs_only_if_no_confident_plate_was_read():
    fallback = FixedLocator(RIGHT_BOX)
    assert get_texts(Pipeline(locator=FallbackLocator([FixedLocator(LEFT.box), fallback])).read(TWO_PLATES)) == [
        "KA482XT"
    ]
    assert fallback.call_count == 0
    assert get_texts(Pipeline(locator=FallbackLocator([FixedLocator(), fallback])).read(TWO_PLATES)) == ["MR735HE"]
    assert get_texts(Pipeline(locator=FallbackLocator([FixedLocator(), CascadeLocator()])).read(SAMPLE)) == [
        SAMPLE_TEXT
    ]


def test_locate_plates_runs_the_fallback_after_a_located_plate_only_on_request():
    pipeline = Pipeline(locator=FallbackLocator([FixedLocator(LEFT.box), FixedLocator(RIGHT_BOX)]))
    assert [location.box for location in pipeline.locate_plates(TWO_PLATES)] == [LEFT.box]
    assert len(pipeline.locate_plates(TWO_PLATES, run_all_passes=True)) == 2


def test_an_improbable_location_is_not_read():
    (attempt,) = Pipeline(locator=FixedLocator(LEFT.box, confidence=0.01)).explain(LEFT.image[..., 1]).attempts
    assert (attempt.examined, attempt.rejection.threshold) == (False, 0.05)


def test_the_confidence_of_a_locator_affects_the_plates():
    low, high = (
        Pipeline.classical(locator=FixedLocator(LEFT.box, confidence=p), min_confidence=0) for p in (1e-3, 0.99)
    )
    assert low.read(LEFT.image)[0].confidence < high.read(LEFT.image)[0].confidence / 2


def test_a_region_of_interest_limits_the_pixels_that_are_searched():
    widths = []

    class RecordingDetector(CharacterGroupDetector):
        supports_cropping = True

        def detect(self, photo):
            widths.append(photo.width)
            return super().detect(photo)

    pipeline = Pipeline(detector=RecordingDetector())
    pipeline.locator.verifier.supports_cropping = True
    x, y, width, height = RIGHT_BOX
    mask = np.zeros(TWO_PLATES.shape[:2], np.uint8)
    mask[y : y + height, x : x + width] = 255
    for area in ({"roi": RIGHT_BOX}, {"mask": mask}):
        (plate,) = pipeline.read(TWO_PLATES, **area)
        assert plate.text == "MR735HE"
        assert compute_iou(plate.box, RIGHT_BOX) > 0.7
    assert max(widths) < TWO_PLATES.shape[1] / 2
    assert pipeline.read(TWO_PLATES, mask=0 * mask) == []


def test_a_locator_that_does_not_support_cropping_gets_the_whole_photo():
    assert get_texts(Pipeline(locator=FixedLocator(LEFT.box, RIGHT_BOX)).read(TWO_PLATES, roi=RIGHT_BOX)) == ["MR735HE"]
