import csv
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import build_command, run_plateread
from typer.testing import CliRunner
from video_helpers import render_pass, write_video

from plateread import ImageError, SettingsError
from plateread.cli import app
from plateread.video.sources import read_frames


@pytest.fixture(scope="module")
def clip(pipeline, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "gate.mp4", render_pass("KA 482 XT"))


def run_video(*arguments):
    return CliRunner().invoke(app, ["video", *map(str, arguments)], catch_exceptions=False).stdout


def test_sightings_crops_and_an_annotated_video_are_written(clip, tmp_path):
    printed = run_video(clip, "--format", "csv", "--annotate", tmp_path / "out.mp4", "--save-crops", tmp_path / "crops")
    header, row = csv.reader(printed.splitlines())
    assert (header, row[0], row[2:]) == (
        ["text", "confidence", "start", "end", "frames"],
        "KA482XT",
        ["0.0", "0.44", "12"],
    )
    assert [path.name for path in (tmp_path / "crops").iterdir()] == ["KA482XT_0.png"]
    frames = list(read_frames(tmp_path / "out.mp4"))
    assert [frame.timestamp for frame in frames] == pytest.approx([index / 25 for index in range(12)])
    assert abs(frames[5].pixels.astype(int) - render_pass("KA 482 XT")[5]).max() > 100


@pytest.mark.parametrize(("name", "header_count"), [("log.csv", 1), ("log.jsonl", 0), ("log.txt", 1)])
def test_an_event_log_is_appended_to_across_runs(clip, tmp_path, name, header_count):
    log = tmp_path / name
    run_video(clip, "--events", "-o", log, "--append")
    lines = log.read_text().splitlines()
    assert ["arrived" in lines[-2], "departed" in lines[-1], len(lines)] == [True, True, 2 + header_count]
    log.write_text(log.read_text() + "partial")
    run_video(clip, "--events", "-o", log, "--append")
    assert log.read_text().splitlines() == [*lines, "partial", *lines[header_count:]]
    with pytest.raises(SettingsError, match="cannot append"):
        run_video(clip, "-o", log, "--append")


def test_a_watch_list_adds_the_match(clip, tmp_path):
    residents = tmp_path / "residents.csv"
    residents.write_text("plate,name\nka-482-xt,=Ada\n")
    (row,) = csv.DictReader(run_video(clip, "--watch-list", residents, "--format", "csv").splitlines())
    assert (row["match_text"], row["match_name"]) == ("KA482XT", "'=Ada")
    arrival = json.loads(run_video(clip, "--watch-list", residents, "--format", "jsonl", "--events").splitlines()[0])
    assert arrival["sighting"]["plate"]["match"]["name"] == "=Ada"
    residents.write_text("plate,name\nMR735HE,Bo\n")
    assert json.loads(run_video(clip, "--watch-list", residents, "--format", "jsonl"))["plate"]["match"] is None


def test_a_bad_input_leaves_existing_outputs_unchanged(clip, tmp_path):
    outputs = [tmp_path / "old.csv", tmp_path / "old.mp4"]
    for path in outputs:
        path.write_text("old")
    options = ["-o", outputs[0], "--annotate", outputs[1], "--overwrite"]
    with pytest.raises(ImageError, match="No such file"):
        run_video(tmp_path / "typo.avi", *options)
    with pytest.raises(SettingsError, match="outside"):
        run_video(clip, "--roi", "900,900,10,10", *options)
    with pytest.raises(SettingsError, match="also an input"):
        run_video(clip, "--annotate", clip, "--overwrite")
    assert [path.read_text() for path in outputs] == ["old", "old"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error_that_names_the_annotated_video(clip, tmp_path):
    (tmp_path / "out.mp4").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*out\.mp4"):
        run_video(clip, "--annotate", tmp_path / "out.mp4")


@pytest.mark.parametrize("source", ["admin:s3cret@camera/x", "http:/admin:s3cret@camera/x"])
def test_a_password_in_a_mistyped_url_is_not_printed(source):
    with pytest.raises(ImageError, match="camera") as raised:
        run_video(source)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reports_the_open_track_and_completes_the_annotated_video(pipeline, tmp_path, signal_number):
    data = write_video(tmp_path / "gate.mkv", render_pass("KA 482 XT", 150, 1)).read_bytes()
    os.mkfifo(fifo := tmp_path / "fifo")
    arguments = build_command("video", fifo, "--events", "--format", "jsonl", "--annotate", tmp_path / "out.mp4")
    # A test run that was started in the background ignores SIGINT, and so would its children.
    options = {"stdout": subprocess.PIPE, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(arguments, **options) as process, fifo.open("wb", buffering=0) as pipe:
        pipe.write(data[:60_000])  # fits in the pipe, which stays open
        assert json.loads(process.stdout.readline())["kind"] == "arrived"
        process.send_signal(signal_number)
        departure = json.loads(process.stdout.read())
        assert process.wait() == 128 + signal_number
    assert (departure["kind"], departure["sighting"]["plate"]["text"]) == ("departed", "KA482XT")
    assert len(list(read_frames(tmp_path / "out.mp4"))) == departure["sighting"]["frames"]


def test_a_truncated_file_prints_its_plates_and_fails(pipeline, tmp_path):
    path = write_video(tmp_path / "cut.avi", render_pass("KA 482 XT", 40, 2))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 85 // 100])
    done = run_plateread("video", path)
    assert (done.returncode, "KA482XT" in done.stdout, "truncated" in done.stderr) == (2, True, True)
