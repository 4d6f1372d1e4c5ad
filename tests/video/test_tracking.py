import itertools
import json

import cv2
import numpy as np
import pytest
from video_helpers import ROAD, list_texts, render_car, render_pass, requires_ffmpeg, run_ffmpeg, write_video

from plateread import Pipeline, Sighting
from plateread.detect import CharacterGroupDetector, ColourMixtureDetector
from plateread.io.labels import read_label_table
from plateread.recognise import LineRecogniser, Reading
from plateread.results import merge_homoglyphs
from plateread.video.events import Event

TEXT = "KA 482 XT"


class RecordingDetector(CharacterGroupDetector):
    def __init__(self):
        super().__init__()
        self.pixel_counts = []

    def detect(self, photo):
        self.pixel_counts.append(photo.grey.size)
        return super().detect(photo)


class CountingRecogniser(LineRecogniser):
    call_count = 0

    def recognise(self, rows):
        self.call_count += 1
        return super().recognise(rows)


def list_events(events):
    return [(event.kind, event.track_id, event.sighting.plate.text) for event in events]


def test_a_file_gives_one_timed_sighting_for_each_pass(pipeline, tmp_path):
    frames = [ROAD] * 5 + render_pass(TEXT) + [ROAD] * 25 + render_pass(TEXT)
    first, second = pipeline.read_video(write_video(tmp_path / "gate.mp4", frames, fps=10))
    assert list_texts([first, second]) == ["KA482XT"] * 2
    assert (first.start, first.end, second.start, first.frames) == pytest.approx((0.5, 1.6, 4.2, 12))
    assert first.crop.ndim == 3 and pipeline.read_crop(first.crop).text == "KA482XT"
    assert Sighting.from_dict(first.to_dict()) == first


def test_a_plate_arrives_at_once_and_departs_with_the_sighting_of_read_video(pipeline):
    frames = [ROAD] * 25 + render_pass(TEXT, 30) + [ROAD] * 50
    arrival, departure = pipeline.stream_events(frames)
    assert list_events([arrival, departure]) == [("arrived", 1, "KA482XT"), ("departed", 1, "KA482XT")]
    assert 1.0 <= arrival.timestamp <= 1.3
    assert departure.timestamp == pytest.approx(54 / 25 + 1.5, abs=0.04)
    assert [departure.sighting] == list(pipeline.read_video(frames))
    assert arrival.wall_time is None
    assert Event.from_dict(json.loads(json.dumps(arrival.to_dict()))) == arrival


def test_similar_plates_stay_distinct_in_turn_and_side_by_side(pipeline):
    first, second = render_pass(TEXT, step=1), render_pass("KA 483 XT", step=1)
    assert list_texts(pipeline.read_video(first + second)) == ["KA482XT", "KA483XT"]
    stacked = map(np.vstack, zip(first, second, strict=True))
    assert sorted(list_texts(pipeline.read_video(stacked))) == ["KA482XT", "KA483XT"]


def test_a_misread_frame_is_outvoted(pipeline):
    frames = render_pass(TEXT)
    frames[1], frames[7] = render_pass("KA 483 XT")[1], render_pass("KA 482 XY")[7]
    assert list_events(pipeline.stream_events(frames)) == [("arrived", 1, "KA482XT"), ("departed", 1, "KA482XT")]


def test_a_wrong_arrival_is_corrected_by_a_new_one(pipeline):
    frames = render_pass("KA 483 XT", 2, 2) + render_pass(TEXT, 14, 2)[2:]
    assert list_events(pipeline.stream_events(frames)) == [
        ("arrived", 1, "KA483XT"),
        ("departed", 1, "KA483XT"),
        ("arrived", 2, "KA482XT"),
        ("departed", 2, "KA482XT"),
    ]
    assert list_texts(pipeline.read_video(frames)) == ["KA482XT"]


def test_a_parked_car_is_reported_while_it_stays_and_unchanged_frames_are_not_searched():
    detector = RecordingDetector()
    sighting = next(Pipeline(detector=detector).read_video(itertools.repeat(render_car(TEXT))))
    assert (sighting.plate.text, sighting.end) == ("KA482XT", pytest.approx(3))
    assert len(detector.pixel_counts) == 1


@pytest.mark.parametrize("advance", [0, 40])
def test_a_parked_car_that_is_hidden_twice_is_reported_once(pipeline, advance):
    parked, advanced = render_pass(TEXT, 2, advance)
    frames = [parked] * 100 + [ROAD] * 50 + [advanced] * 5 + [ROAD] * 100 + [advanced] * 100
    assert list_texts(pipeline.read_video(frames)) == ["KA482XT"]
    assert list_events(pipeline.stream_events(frames)) == [("arrived", 1, "KA482XT"), ("departed", 1, "KA482XT")]


def test_a_parked_car_that_drives_off_departs_promptly(pipeline):
    frames = [render_car(TEXT)] * 100 + render_pass(TEXT, 25) + [ROAD] * 100
    _, departure = pipeline.stream_events(frames)
    assert departure.timestamp == pytest.approx(124 / 25 + 1.5, abs=0.04)


def test_a_confident_plate_is_followed_without_being_read_again():
    recogniser, frame_plates = CountingRecogniser(), []
    pipeline = Pipeline(recogniser=recogniser)
    (sighting,) = pipeline.read_video(render_pass(TEXT, 40, 5), on_frame=lambda *args: frame_plates.append(args[2]))
    assert sighting.frames == 40
    assert recogniser.call_count < 15
    lefts = np.array([plate.box.x for (plate,) in frame_plates])
    assert lefts - lefts[0] == pytest.approx(5 * np.arange(40), abs=4)


def test_an_illegible_plate_is_not_read_in_every_frame_and_arrives_once_it_is_clear():
    class BlindRecogniser(LineRecogniser):
        frame_index = 0

        def recognise(self, rows):
            if self.frame_index >= 40:
                return super().recognise(rows)
            read_indices.add(self.frame_index)
            return [Reading.from_text("") for _ in rows]

    def iter_frames():
        for recogniser.frame_index, frame in enumerate(render_pass(TEXT, 60, 3)):
            yield frame

    recogniser, read_indices = BlindRecogniser(), set()
    arrival, departure = Pipeline(recogniser=recogniser).stream_events(iter_frames())
    assert len(read_indices) < 20
    assert arrival.sighting.plate.text == "KA482XT" and arrival.timestamp <= 40 / 25 + 0.3
    assert departure.sighting.frames == 60


def test_only_the_part_of_the_frame_that_changed_is_searched():
    detector, street = RecordingDetector(), np.full((1080, 1920, 3), 100, np.uint8)
    frames = [street.copy() for _ in range(7)]
    for frame, car in zip(frames[1:], render_pass(TEXT, 6), strict=True):
        frame[700:940, 1200:1680] = car
    (sighting,) = Pipeline(detector=detector).read_video(frames)
    assert sighting.plate.text == "KA482XT" and sighting.plate.box.x > 1200 and sighting.plate.box.y > 700
    assert max(detector.pixel_counts[1:]) < 0.3 * 1080 * 1920


def test_roi_and_mask_select_plates(pipeline):
    frames = list(map(np.vstack, zip(render_pass(TEXT, 4), render_pass("MR 735 HE", 4), strict=True)))
    mask = np.zeros((480, 480), bool)
    mask[:240] = True
    assert list_texts(pipeline.read_video(frames, roi=(0, 240, 480, 240))) == ["MR735HE"]
    assert list_texts(pipeline.read_video(frames, mask=mask)) == ["KA482XT"]


def test_a_stage_that_needs_colour_gets_it_from_a_file(tmp_path):
    class ColourRecorder(ColourMixtureDetector):
        def detect(self, photo):
            colours.append(photo.colour[0, 0])
            return []

    colours, red = [], np.full_like(ROAD, (0, 0, 255))
    assert list(Pipeline(detector=ColourRecorder()).read_video(write_video(tmp_path / "red.mp4", [red]))) == []
    assert colours[0] == pytest.approx([0, 0, 255], abs=8)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotation_turns_frames_clockwise(pipeline, rotation):
    frames = [np.rot90(frame, rotation // 90) for frame in render_pass(TEXT, 3)]
    assert list(pipeline.read_video(frames, rotation=rotation)) == list(pipeline.read_video(render_pass(TEXT, 3)))


@requires_ffmpeg
@pytest.mark.parametrize("flags", ["-flags +ildct+ilme", ""], ids=["flagged", "unflagged"])
def test_interlaced_video_of_a_moving_car_is_read(pipeline, tmp_path, flags):
    fields = render_pass(TEXT, 16, 9)
    frames = [np.where(np.arange(240)[:, None, None] % 2, odd, even) for even, odd in itertools.pairwise(fields)]
    for index, frame in enumerate(frames[::2]):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    path = run_ffmpeg("-i", tmp_path / "%d.png", "-pix_fmt yuv420p -crf 18", flags, tmp_path / "interlaced.mp4")
    assert list_texts(pipeline.read_video(path)) == ["KA482XT"]


def test_an_identical_frame_many_times_is_no_more_confident_than_twice(pipeline):
    blurred = (cv2.GaussianBlur(render_car(TEXT), (0, 0), sigma / 10) for sigma in range(15, 60))
    frame, plate = next((f, p) for f in blurred for p in pipeline.read(f) if 0.35 < p.confidence < 0.9)
    (sighting,) = pipeline.read_video([frame] * 50)
    assert sighting.plate.confidence == pytest.approx(plate.confidence, abs=0.01)


@pytest.mark.parametrize("error_type", [RuntimeError, KeyboardInterrupt])
def test_an_exception_from_the_frames_is_raised_after_the_open_sighting(pipeline, error_type):
    def generate_frames():
        yield from render_pass(TEXT, 4)
        raise error_type

    sightings = pipeline.read_video(generate_frames())
    assert next(sightings).plate.text == "KA482XT"
    with pytest.raises(error_type):
        next(sightings)


def test_frames_may_change_size_and_share_one_buffer(pipeline):
    def generate_frames():
        buffer = ROAD.copy()
        for frame in [*render_pass(TEXT, 4), ROAD]:
            buffer[:] = frame
            yield buffer
        yield from (np.zeros((1, 1), np.uint8), np.zeros((50, 700), np.uint8))

    (sighting,) = pipeline.read_video(generate_frames())
    assert pipeline.read_crop(sighting.crop).text == "KA482XT"


def test_each_plate_in_the_real_clips_is_reported_once(pipeline, real_data):
    directory = real_data / "video" / "nl-clips"
    expected = sorted(
        (entry.file, merge_homoglyphs(entry.text)) for entry in read_label_table(directory / "labels.csv")
    )
    actual = [
        (path.name, merge_homoglyphs(text))
        for path in directory.glob("*.avi")
        for text in list_texts(pipeline.read_video(path))
    ]
    assert sorted(actual) == expected
