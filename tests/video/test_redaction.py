import av
import cv2
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from video_helpers import render_pass, requires_ffmpeg, run_ffmpeg, write_video

from plateread import ImageError
from plateread.io.labels import read_label_table
from plateread.results import merge_homoglyphs
from plateread.video import redaction
from plateread.video.redaction import redact_video
from plateread.video.sources import read_frames


def measure_plate_contrast(pixels, box):
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)[box.y : box.y + box.height, box.x : box.x + box.width].std()


def read_audio_packets(path):
    with av.open(str(path)) as container:
        return [(round(float(p.pts * p.time_base), 2), bytes(p)) for p in container.demux(audio=0) if p.size]


def test_frames_before_between_and_after_the_detections_are_covered(pipeline, tmp_path, monkeypatch):
    frames, indices = render_pass("KA 482 XT", 30, 5), iter(range(30))
    find_quads = redaction.find_redaction_quads
    monkeypatch.setattr(
        redaction, "find_redaction_quads", lambda *args: find_quads(*args) if next(indices) in (8, 9, 20, 21) else []
    )
    assert redact_video(pipeline, write_video(tmp_path / "in.mp4", frames), tmp_path / "out.mp4") == 30
    box = pipeline.read(frames[0])[0].box
    assert measure_plate_contrast(frames[0], box) > 30
    for index, frame in enumerate(read_frames(tmp_path / "out.mp4")):
        assert measure_plate_contrast(frame.pixels, box._replace(x=box.x + 5 * index)) < 3
        assert cv2.absdiff(frame.pixels[:60], frames[index][:60]).mean() < 6


@requires_ffmpeg
def test_sound_and_timing_are_kept_and_metadata_is_dropped(pipeline, tmp_path):
    silent = write_video(tmp_path / "silent.mp4", render_pass("KA 482 XT", 12))
    options = "-f lavfi -i sine=d=1 -vf select='lt(n,3)+gt(n,8)' -vsync vfr -metadata location=+52.1+004.3/"
    source, destination = run_ffmpeg("-i", silent, options, tmp_path / "in.mp4"), tmp_path / "out.mp4"
    redact_video(pipeline, source, destination)
    assert [frame.timestamp for frame in read_frames(destination)] == pytest.approx([0, 0.04, 0.08, 0.36, 0.4, 0.44])
    assert read_audio_packets(destination) == read_audio_packets(source)
    with av.open(str(source)) as original, av.open(str(destination)) as redacted:
        assert "location" in original.metadata and "location" not in redacted.metadata


def test_odd_dimensions_are_kept(pipeline, tmp_path):
    source = write_video(tmp_path / "in.mkv", [np.full((61, 81, 3), 100, np.uint8)] * 2)
    assert redact_video(pipeline, source, tmp_path / "out.mkv") == 0
    assert [frame.pixels.shape for frame in read_frames(tmp_path / "out.mkv")] == [(61, 81, 3)] * 2


def test_a_damaged_input_leaves_no_output(pipeline, tmp_path):
    source = write_video(tmp_path / "in.avi", render_pass("KA 482 XT", 20))
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 4])
    with pytest.raises(ImageError, match="truncated"):
        redact_video(pipeline, source, tmp_path / "out.avi")
    assert list(tmp_path.iterdir()) == [source]


def test_no_legible_plate_is_left_in_the_real_clips(pipeline, real_data, tmp_path):
    directory = real_data / "video" / "nl-clips"
    labels = [merge_homoglyphs(entry.text) for entry in read_label_table(directory / "labels.csv")]

    def list_legible_plates(pixels):
        plates = pipeline.read(pixels)
        return [p for p in plates if any(Levenshtein.distance(merge_homoglyphs(p.text), t) <= 2 for t in labels)]

    legible_count = 0
    for source in sorted(directory.glob("*.avi")):
        redact_video(pipeline, source, destination := tmp_path / source.name)
        for original, redacted in zip(read_frames(source), read_frames(destination), strict=True):
            for plate in list_legible_plates(original.pixels):
                legible_count += 1
                assert max(measure_plate_contrast(redacted.pixels, each.box) for each in plate.characters) < 5
        assert list_legible_plates(redacted.pixels) == []
    assert legible_count > 300
