import itertools
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from video_helpers import (
    ROAD,
    list_texts,
    render_car,
    render_pass,
    requires_ffmpeg,
    run_ffmpeg,
    send_video,
    serve_http,
    write_video,
)

from plateread import ImageError, SettingsError
from plateread.video.events import SourceStatus
from plateread.video.sources import read_frames

pytestmark = requires_ffmpeg
FRAME_COUNT = 200


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Eight seconds of H.264 and AAC, with a keyframe every second."""
    inputs = "-f lavfi -i testsrc2=s=160x120:r=25:d=8 -f lavfi -i sine=d=8"
    path = tmp_path_factory.mktemp("recording") / "recording.mp4"
    return run_ffmpeg(inputs, "-c:v libx264 -preset veryfast -g 25 -c:a aac -movflags +faststart", path)


def list_timestamps(source, **options):
    return [frame.timestamp for frame in read_frames(source, **options)]


def read_until_error(source, message, **options):
    frames = []
    with pytest.raises(ImageError, match=message):
        frames.extend(read_frames(source, **options))
    return frames


def write_transport_stream(path, frames):
    """At a constant bit rate, so that sending its bytes evenly sends its frames in real time."""
    return run_ffmpeg("-i", write_video(path.with_suffix(".mp4"), frames), "-c copy -muxrate 2M", path)


@pytest.mark.parametrize(
    ("name", "input_options", "output_options", "frame_count"),
    [
        ("cut.mp4", "-ss 2.6", "-c copy", 135),
        ("long-audio.mkv", "", "-f lavfi -i sine=d=20 -map 0:v -map 1:a -c:v copy -c:a pcm_u8", FRAME_COUNT),
        ("offset.mkv", "", "-c copy -output_ts_offset 20", FRAME_COUNT),
        ("offset.mp4", "", "-c copy -output_ts_offset 20", FRAME_COUNT),
        ("plain.ts", "", "-c copy", FRAME_COUNT),
        ("raw.h264", "", "-c copy", FRAME_COUNT),
    ],
)
def test_an_intact_file_is_read_whole_from_time_zero(
    recording, tmp_path, name, input_options, output_options, frame_count
):
    path = run_ffmpeg(input_options, "-i", recording, output_options, tmp_path / name)
    assert list_timestamps(path) == pytest.approx(np.arange(frame_count) / 25, abs=2e-3)


def test_a_variable_frame_rate_keeps_its_timestamps_unless_fps_is_given(recording, tmp_path):
    path = run_ffmpeg("-i", recording, "-vf select='lt(t,1)+gte(t,7)' -vsync vfr -an", tmp_path / "gap.mkv")
    assert list_timestamps(path)[24:26] == pytest.approx([0.96, 7.0])
    assert list_timestamps(path, fps=10)[24:26] == pytest.approx([2.4, 2.5])


def test_time_runs_on_through_concatenated_recordings(recording, tmp_path):
    path = run_ffmpeg("-i", recording, "-c copy", tmp_path / "twice.ts")
    path.write_bytes(path.read_bytes() * 2)
    assert list_timestamps(path) == pytest.approx(np.arange(2 * FRAME_COUNT) / 25, abs=2e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_a_damaged_file_yields_its_frames_at_their_true_times_and_then_raises(recording, tmp_path, suffix):
    options = {".avi": "-an -c:v mjpeg", ".mp4": "-c copy -movflags +faststart"}.get(suffix, "-c copy")
    path = run_ffmpeg("-i", recording, options, tmp_path / f"damaged{suffix}")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 85 // 100 | 1])
    assert 150 < len(read_until_error(path, "truncated or damaged")) < 180
    fifth = len(data) // 5
    path.write_bytes(data[: 2 * fifth] + bytes(fifth) + data[3 * fifth :])
    frames = read_until_error(path, "truncated or damaged")
    assert len(frames) < 175
    assert frames[-1].timestamp == pytest.approx(7.96, abs=2e-3)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "No such file"), (b"junk", "not a video"), (b"", "not a video")]
)
def test_a_missing_or_invalid_file_raises_image_error(tmp_path, content, message):
    if content is not None:
        (tmp_path / "input.mp4").write_bytes(content)
    assert read_until_error(tmp_path / "input.mp4", f"input.mp4: {message}") == []


@pytest.mark.parametrize("options", [{"fps": 0}, {"rotation": 45}, {"reconnect": -1}])
def test_an_invalid_option_is_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        read_frames([ROAD], **options)


def test_a_file_name_may_have_a_colon_and_bytes_that_are_not_utf8(recording, tmp_path):
    path = tmp_path / os.fsdecode(b"gate:\xff.mp4")
    path.write_bytes(recording.read_bytes())
    assert len(list_timestamps(str(path))) == FRAME_COUNT


def test_rotation_metadata_is_applied_as_ffmpeg_applies_it(recording, tmp_path):
    path = run_ffmpeg("-i", recording, "-t 0.2 -c copy", tmp_path / "rotated.mp4")
    data = bytearray(path.read_bytes())
    matrix_offset = data.index(b"tkhd") + 44
    data[matrix_offset : matrix_offset + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(data)
    expected = cv2.imread(str(run_ffmpeg("-i", path, "-frames:v 1", tmp_path / "first.png")))
    assert expected.shape == (160, 120, 3)
    assert cv2.absdiff(next(read_frames(path)).pixels, expected).mean() < 5


@pytest.mark.parametrize("has_length", [True, False])
def test_a_recording_over_http_is_read_once(recording, tmp_path, has_length):
    path = run_ffmpeg("-i", recording, "-c copy", tmp_path / "recording.ts")
    with serve_http(lambda handler, _: send_video(handler, path, has_length=has_length)) as address:
        frames = list(itertools.islice(read_frames(f"http://{address}/recording.ts"), 2 * FRAME_COUNT))
    assert [frame.timestamp for frame in frames] == pytest.approx(np.arange(FRAME_COUNT) / 25, abs=2e-3)


def test_a_slow_consumer_does_not_replay_a_recording_of_unknown_length(recording, tmp_path):
    path = run_ffmpeg("-i", recording, "-t 2 -c copy", tmp_path / "recording.ts")
    with serve_http(lambda handler, _: send_video(handler, path)) as address:
        frames = (frame for frame in read_frames(f"http://{address}/") if frame.picture)
        timestamps = [time.sleep(0.04) or frame.timestamp for frame in itertools.islice(frames, 100)]
    assert max(timestamps) < 2.2


def test_a_fifo_is_read_once_and_a_silent_one_can_be_stopped(recording, tmp_path):
    data = run_ffmpeg("-i", recording, "-c copy", tmp_path / "recording.ts").read_bytes()
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=fifo.write_bytes, args=(data,), daemon=True).start()
    assert len(list_timestamps(fifo)) == FRAME_COUNT
    threading.Timer(0.3, (stop := threading.Event()).set).start()
    assert list_timestamps(fifo, stop=stop) == []


def test_a_stream_is_reopened_after_an_outage_and_fails_once_it_stays_down(pipeline, tmp_path, caplog):
    texts = {0: "KA 482 XT", 2: "MR 735 HE"}
    clips = {n: write_transport_stream(tmp_path / f"{n}.ts", render_pass(text, 40, 1)) for n, text in texts.items()}
    statuses, sightings = [], []

    def respond(handler, index):
        return send_video(handler, clips[index], seconds=1.6) if index in clips else handler.send_error(401)

    with serve_http(respond) as address, pytest.raises(ImageError, match=r"401.*reconnect=3") as raised:
        url = f"http://admin:hunter2@{address}/?password=hunter2"
        sightings.extend(pipeline.read_video(url, reconnect=3, on_status=statuses.append))
    assert list_texts(sightings) == ["KA482XT", "MR735HE"]
    assert [connected for connected, _ in itertools.groupby(each.connected for each in statuses)] == [True, False] * 2
    assert "401" in caplog.text and "reconnected" in caplog.text
    assert "hunter2" not in f"{caplog.text} {raised.value} {statuses}"


def test_a_slow_consumer_of_a_live_stream_skips_frames(tmp_path):
    path = write_transport_stream(tmp_path / "counter.ts", [np.full_like(ROAD, 2 * index) for index in range(80)])
    indices = []
    with serve_http(lambda handler, _: send_video(handler, path, 3.2)) as address, pytest.raises(ImageError):
        for frame in read_frames(f"http://{address}/", reconnect=0):
            indices.append(frame.pixels.mean() / 2)
            time.sleep(0.3)
    assert indices == sorted(indices)
    assert len(indices) < 40 and indices[-1] > 70


@contextmanager
def serve_rtsp(image_path, port=0):
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py"), image_path, str(port)]
    if not Path(command[0]).exists():
        pytest.skip("needs the system's Python")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline() or pytest.skip("needs python3-gi and gir1.2-gst-rtsp-server-1.0"))
        finally:
            server.kill()


def test_an_rtsp_camera_raises_events_with_wall_times_across_a_restart(pipeline, tmp_path):
    for name, text in (("first.png", "KA 482 XT"), ("second.png", "MR 735 HE")):
        cv2.imwrite(str(tmp_path / name), render_car(text))
    statuses, stop, start = [], threading.Event(), datetime.now(UTC)
    with serve_rtsp(tmp_path / "first.png") as port:
        stream = pipeline.stream_events(f"rtsp://127.0.0.1:{port}/live", on_status=statuses.append, stop=stop)
        events = [next(stream)]
    events.append(next(stream))
    with serve_rtsp(tmp_path / "second.png", port):
        events.append(next(stream))
        stop.set()
        events += stream
    assert [(event.kind, event.track_id, event.sighting.plate.text) for event in events] == [
        ("arrived", 1, "KA482XT"),
        ("departed", 1, "KA482XT"),
        ("arrived", 2, "MR735HE"),
        ("departed", 2, "MR735HE"),
    ]
    wall_times = [start, *(event.wall_time for event in events), datetime.now(UTC)]
    assert wall_times == sorted(wall_times)
    assert (statuses[0], statuses[1].connected, statuses[-1]) == (SourceStatus(True), False, SourceStatus(True))


def test_a_stream_that_never_opens_raises_at_once():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        assert read_until_error(f"rtsp://admin:hunter2@{address}/live", f"^rtsp://{address}: cannot connect") == []
