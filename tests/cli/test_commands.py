import csv
import io
import json
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
import pytest
from helpers import ROOT, SAMPLE, SAMPLE_TEXT, build_command, generate_crop, run_python, write_image
from PIL import Image

from plateread import Pipeline, PlateMemory, cli
from plateread.cli import alpr
from plateread.io.images import load_image

pytestmark = pytest.mark.usefixtures("pipeline")


class Completed(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)

    def run_main(*arguments, main=cli.main, stdin=b""):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as request:
            patch.setattr(sys, "argv", ["plateread", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(logging.getLogger("plateread"), "handlers", [])
            main()
        return Completed(request.value.code, *capsys.readouterr())

    return run_main


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def read_csv(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8"))))


def copy_sample(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE, directory / name)


def list_files(directory):
    return sorted(str(path.relative_to(directory)) for path in Path(directory).rglob("*") if path.is_file())


def wait_until(predicate, timeout=120):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_each_unreadable_file_gets_one_line_and_the_rest_are_read(run_cli, tmp_path):
    contents = {"empty.jpg": b"", "partial.jpg": SAMPLE.read_bytes()[:5000], "text.jpg": b"hello, this is text"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    completed = run_cli("read", "missing.jpg", *contents, SAMPLE)
    assert completed.status == 1
    assert SAMPLE_TEXT in completed.stdout
    causes = ["No such file", "is empty", "truncated", "not an image"]
    for line, name, cause in zip(completed.stderr.splitlines(), ["missing.jpg", *contents], causes, strict=True):
        assert name in line and cause in line


def test_standard_input_and_a_named_pipe_are_read_once(run_cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[SAMPLE.read_bytes()], daemon=True).start()
    completed = run_cli("read", "-", "pipe", "--format", "jsonl", "--annotate", "out", stdin=SAMPLE.read_bytes())
    reads = [(record["source"], record["plates"][0]["text"]) for record in parse_json_lines(completed.stdout)]
    assert reads == [("-", SAMPLE_TEXT), ("pipe", SAMPLE_TEXT)]
    assert list_files(tmp_path / "out") == ["pipe.jpg", "stdin.jpg"]


def test_pictures_overwrite_nothing_and_are_not_read_back(run_cli, tmp_path):
    copy_sample(tmp_path, "car.jpg", "b/car.jpg")
    assert run_cli("read", tmp_path, "--annotate", "z").stdout.count(SAMPLE_TEXT) == 2
    assert list_files(tmp_path / "z") == ["car-2.jpg", "car.jpg"]
    for _ in range(2):
        assert run_cli("read", "b", "--annotate", "b", "-o", "out.csv", "--resume").status == 0
    assert list_files(tmp_path / "b") == ["car-2.jpg", "car.jpg"]
    assert [row["file"] for row in read_csv("out.csv")] == ["b/car.jpg"]
    assert (tmp_path / "b/car.jpg").read_bytes() == SAMPLE.read_bytes()
    assert (load_image("b/car-2.jpg") != load_image(SAMPLE)).any()


def test_the_longest_file_name_is_annotated_and_a_narrow_space_is_preserved(run_cli, tmp_path):
    names = ["photos/10.15\u202fAM.jpg", f"photos/{'ö' * 125}a.jpg"]
    copy_sample(tmp_path, *names)
    assert run_cli("read", "photos", "photos", "--annotate", "out", "-o", "out.csv").status == 0
    assert [row["file"] for row in read_csv("out.csv")] == names * 2
    assert len(list_files(tmp_path / "out")) == 4


@pytest.mark.parametrize(
    "arguments",
    [
        ["typo", "--overwrite"],
        ["typo", "--overwrite", "--format", "coco"],
        ["empty", "--overwrite"],
        [SAMPLE, "--overwrite", "--mask", "mask.png"],
        [SAMPLE, "--resume"],
        [SAMPLE],
    ],
    ids=str,
)
def test_an_existing_output_is_unchanged_if_nothing_is_read(run_cli, tmp_path, arguments):
    (tmp_path / "empty").mkdir()
    write_image(tmp_path / "mask.png", np.full((9, 9), 255, np.uint8))
    (tmp_path / "mine.json").write_text('{"source": "my notes"}')
    completed = run_cli("read", *arguments, "-o", "mine.json")
    assert completed.status and completed.stderr
    assert (tmp_path / "mine.json").read_text() == '{"source": "my notes"}'
    assert list_files(tmp_path) == ["mask.png", "mine.json"]


def test_overwrite_keeps_the_errors_that_precede_a_success(run_cli, tmp_path):
    (tmp_path / "out.csv").write_text("previous")
    assert run_cli("read", "typo", SAMPLE, "-o", "out.csv", "--overwrite").status == 1
    assert [(row["text"], bool(row["error"])) for row in read_csv("out.csv")] == [("", True), (SAMPLE_TEXT, False)]


def test_resume_recognises_other_spellings_of_a_path(run_cli, tmp_path, monkeypatch):
    copy_sample(tmp_path, "photos/a.jpg")
    run_cli("read", "photos", "-o", "out.csv")
    run_cli("read", tmp_path / "photos", "-o", "out.csv", "--resume")
    copy_sample(tmp_path, "photos/b.jpg")
    monkeypatch.chdir("photos")
    for _ in range(2):
        assert run_cli("read", ".", "-o", "../out.csv", "--resume").status == 0
    assert [row["file"] for row in read_csv("../out.csv")] == ["photos/a.jpg", str(tmp_path / "photos/b.jpg")]


def test_resume_retries_failures_and_refuses_to_mix_options(run_cli, tmp_path):
    write_image(tmp_path / "mask.png", np.full((9, 9), 255, np.uint8))
    arguments = ["read", SAMPLE, "-o", "out.csv", "--resume"]
    assert [run_cli(*arguments, "--mask", "mask.png").status for _ in range(2)] == [1, 1]
    assert run_cli(*arguments).status == 0
    completed = run_cli(*arguments, "--region", "de")
    assert completed.status == 2 and "a different --region" in completed.stderr
    assert [(row["text"], row["error"]) for row in read_csv("out.csv")] == [(SAMPLE_TEXT, "")]


@pytest.mark.parametrize(("signal_number", "expected_status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
def test_a_killed_run_leaves_no_workers_and_resumes_with_every_file_once(
    run_cli, tmp_path, signal_number, expected_status
):
    names = [f"photos/{index:02}.jpg" for index in range(20)]
    copy_sample(tmp_path, *names)
    os.mkfifo(tmp_path / "blocked")  # the run cannot finish before it is killed
    output = tmp_path / "out.jsonl"
    arguments = build_command("read", "photos", "blocked", "-o", output, "--workers", 2)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: output.exists() and output.stat().st_size)
            workers = psutil.Process(process.pid).children()
            assert "another run" in run_cli("read", "photos", "-o", output, "--resume").stderr
        finally:
            process.send_signal(signal_number)
        stderr = process.communicate(timeout=120)[1]  # returns only when the workers have closed the pipe too
    assert (process.returncode, len(workers), "Traceback" in stderr) == (expected_status, 2, False)
    before = output.read_text()
    assert "--resume" in run_cli("read", "photos", "-o", output).stderr
    assert run_cli("read", "photos", "-o", output, "--resume").status == 0
    assert output.read_text().startswith(before)
    assert [record["source"] for record in parse_json_lines(output.read_text())] == names


@pytest.mark.parametrize("url", ["http://admin:s3cret@127.0.0.1/a.jpg", "admin:s3cret@127.0.0.1/a.jpg"])
def test_passwords_are_not_printed(run_cli, url):
    for arguments in (["read", url, "--format", "csv"], ["read", SAMPLE, "-o", url], ["explain", SAMPLE, url], [url]):
        completed = run_cli(*arguments)
        assert completed.status and "127.0.0.1" in completed.stderr
        assert "s3cret" not in completed.stdout + completed.stderr


def test_stages_by_name_and_by_module(run_cli, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    detectors = "custom_detector:BrightRectangleDetector+morphology"
    assert SAMPLE_TEXT in run_cli("read", SAMPLE, "--detector", detectors, "--recogniser", "gradient").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "atlantis"], "unknown region"),
        (["--detector", "yolo"], "character-groups"),
        (["--recogniser", "nowhere:Thing"], "nowhere:Thing"),
        (["--segmenter", "otsu"], "segmenter"),
        (["--model", SAMPLE], "not an ONNX model"),
        (["--roi", "1,2"], "four whole numbers"),
        (["--resume"], "needs --output"),
        (["--format", "yolo"], "needs --output"),
        (["--format", "coco", "-o", "out.json", "--resume"], "neither --resume"),
        (["-o", SAMPLE, "--overwrite"], "named like an image"),
    ],
)
def test_an_invalid_option_gets_one_line(run_cli, options, message):
    completed = run_cli("read", SAMPLE, *options)
    assert (completed.status, completed.stderr.count("\n"), completed.stdout) == (2, 1, "")
    assert message in completed.stderr


def test_watch_list_matches_are_added_to_each_format(run_cli, tmp_path):
    (tmp_path / "residents.csv").write_text("plate,name\nKA-PL 2468,=Ada\n")
    write_image(tmp_path / "stranger.png", generate_crop("MR 735 HE").image)
    arguments = ["read", SAMPLE, "stranger.png", "--watch-list", "residents.csv"]
    run_cli(*arguments, "-o", "out.csv")
    assert [(row["text"], row["match_text"], row["match_name"]) for row in read_csv("out.csv")] == [
        (SAMPLE_TEXT, SAMPLE_TEXT, "'=Ada"),
        ("MR735HE", "", ""),
    ]
    known, unknown = parse_json_lines(run_cli(*arguments, "--format", "jsonl").stdout)
    assert (known["plates"][0]["match"]["name"], unknown["plates"][0]["match"]) == ("=Ada", None)
    assert ["=Ada" in line for line in run_cli(*arguments).stdout.splitlines()] == [False, True, False]


def test_coco_output_loads_in_pycocotools(run_cli, tmp_path, pipeline):
    from pycocotools.coco import COCO

    copy_sample(tmp_path, "photos/sub/a.jpg")
    write_image(tmp_path / "photos/blank.png", np.zeros((50, 70), np.uint8))
    assert run_cli("read", "photos", "typo.jpg", "--format", "coco", "-o", "labels.json").status == 1
    coco = COCO("labels.json")
    images = [(image["file_name"], image["width"], image["height"]) for image in coco.imgs.values()]
    assert images == [("blank.png", 70, 50), ("sub/a.jpg", 640, 400)]
    (annotation,) = coco.imgToAnns[2]
    assert (annotation["bbox"], annotation["attributes"]) == (list(pipeline.read(SAMPLE)[0].box), {"text": SAMPLE_TEXT})


def test_yolo_output_mirrors_directories_and_protects_existing_labels(run_cli, tmp_path, pipeline):
    copy_sample(tmp_path, "photos/sub/a.1.jpg")
    write_image(tmp_path / "photos/blank.png", np.zeros((50, 70), np.uint8))
    arguments = ["read", "photos", "--format", "yolo", "-o", "labels"]
    assert run_cli(*arguments).status == 0
    assert list_files(tmp_path / "labels") == ["blank.txt", "classes.txt", "sub/a.1.txt"]
    assert Path("labels/blank.txt").read_text() == ""
    x, y, width, height = pipeline.read(SAMPLE)[0].box
    expected = [0, (x + width / 2) / 640, (y + height / 2) / 400, width / 640, height / 400]
    assert np.loadtxt("labels/sub/a.1.txt").tolist() == pytest.approx(expected, abs=1e-5)
    assert "--overwrite" in run_cli(*arguments).stderr
    copy_sample(tmp_path, "photos/blank.jpg")
    assert "would share the label file" in run_cli(*arguments, "--overwrite").stderr


@pytest.mark.parametrize(("format_name", "output"), [("coco", "labels.json"), ("yolo", "labels")])
def test_bench_reads_back_the_annotations(run_cli, tmp_path, format_name, output):
    copy_sample(tmp_path, "photos/a.jpg", "photos/sub/b.jpg")
    run_cli("read", "photos", "--format", format_name, "-o", output)
    summary = json.loads(run_cli("bench", "photos", "--labels", output, "--json").stdout)
    assert summary["detection_recall"] == 1


def test_synth_then_bench_with_a_comparison_and_a_report(run_cli, tmp_path):
    assert run_cli("synth", "set", "-n", 12, "--severity", 0, "--style", "long").status == 0
    assert "not empty" in run_cli("synth", "set").stderr
    single = json.loads(run_cli("bench", "set", "--json").stdout)
    assert single["plates"] == 12 and single["accuracy_merged"] >= 11 / 12 and single["detection_recall"] == 1
    run_cli("read", "set", "-o", "reads.csv")
    options = ["--compare", "classical", "--predictions", "reads.csv", "--report", "page.html"]
    default, classical, recorded = json.loads(run_cli("bench", "set", "--json", *options).stdout)["readers"]
    assert classical["name"] == "classical"
    assert (recorded["accuracy"], recorded["mean_levenshtein"]) == (default["accuracy"], default["mean_levenshtein"])
    assert "classical" in (tmp_path / "page.html").read_text()
    assert "also an input" in run_cli("bench", "set", "--misses", "set/labels.csv", "--overwrite").stderr


def test_memory_learn_list_forget_and_read(run_cli, tmp_path):
    write_image(tmp_path / "known" / "MR735HE_1.png", generate_crop("MR 735 HE").image)
    write_image(tmp_path / "one.png", generate_crop("KA 482 XT").image)
    run_cli("memory", "learn", "plates", "known")
    run_cli("memory", "learn", "plates", "one.png", "--text", "ka 482 xt")
    assert run_cli("memory", "forget", "plates", "mr735he", "NOBODY").stderr == "plateread: NOBODY is not in plates\n"
    assert [line.split()[0] for line in run_cli("memory", "list", "plates").stdout.splitlines()] == ["PLATE", "KA482XT"]
    (record,) = parse_json_lines(
        run_cli("read", "one.png", "--crops", "--memory", "plates", "--format", "jsonl").stdout
    )
    expected = Pipeline(memory=PlateMemory.load("plates")).read_crop("one.png")
    assert record["plates"] == [expected.to_dict()]
    assert expected.confidence > Pipeline().read_crop("one.png").confidence


def test_redact_mirrors_directories_drops_metadata_and_skips_failures(run_cli, tmp_path, pipeline):
    copy_sample(tmp_path, "photos/sub/a.jpg", "photos/b.jfif")
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "private location"
    Image.open(SAMPLE).transpose(Image.Transpose.ROTATE_90).save("photos/rotated.jpg", exif=exif)
    (tmp_path / "photos/corrupt.jpg").write_bytes(SAMPLE.read_bytes()[:-3000])
    for options in ([], ["--overwrite"]):
        completed = run_cli("redact", "photos", "--output", "photos/out", *options)
        assert (completed.status, completed.stderr.count("corrupt.jpg")) == (1, 1)
        assert list_files("photos/out") == ["b.jfif.jpg", "rotated.jpg", "sub/a.jpg"]
    assert [(result.size, result.plates) for result in pipeline.read_many("photos/out")] == [((640, 400), ())] * 3
    assert b"private location" not in Path("photos/out/rotated.jpg").read_bytes()
    assert "--overwrite" in run_cli("redact", "photos", "--output", "photos/out").stderr


def test_redact_never_overwrites_an_input_and_separates_equal_names(run_cli, tmp_path):
    copy_sample(tmp_path, "a/car.jpg", "b/car.jpg")
    (tmp_path / "link").symlink_to("a")
    for source, output in (("a", "a"), ("a/car.jpg", "link")):
        assert "also an input" in run_cli("redact", source, "--output", output, "--overwrite").stderr
    assert Path("a/car.jpg").read_bytes() == SAMPLE.read_bytes()
    assert run_cli("redact", "a", "b/car.jpg", "--output", "out").status == 0
    assert list_files("out") == ["a/car.jpg", "b/car.jpg"]


def write_video(path, frame_count):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 400))
    for _ in range(frame_count):
        video.write(load_image(SAMPLE))
    video.release()


def test_redact_covers_videos(run_cli, pipeline):
    write_video("gate.mp4", 5)
    assert run_cli("redact", "gate.mp4", "--output", "out").status == 0
    assert [len(list(pipeline.read_video(path))) for path in ("gate.mp4", "out/gate.mp4")] == [1, 0]


def test_alpr_prints_openalpr_text(run_cli, tmp_path):
    lines = run_cli("-c", "eu", "-p", "de", "-n", 1, SAMPLE, main=alpr.main).stdout.splitlines()
    assert lines[0] == "plate0: 1 results"
    assert re.fullmatch(rf"    - {SAMPLE_TEXT}\t confidence: [\d.]+\t pattern_match: 1", *lines[1:])
    write_image(tmp_path / "blank.png", np.zeros((50, 70), np.uint8))
    assert run_cli("-c", "auwide", "blank.png", main=alpr.main).stdout == "No license plates found.\n"
    assert run_cli("typo.png", main=alpr.main)[:2] == (1, "")


def test_alpr_reads_names_from_standard_input_and_video_frames(run_cli):
    write_video("gate.mp4", 4)
    completed = run_cli("-jd", "--seek", 70, "stdin", "gate.mp4", main=alpr.main, stdin=f"{SAMPLE}\n".encode())
    plates = [record["results"][0] for record in parse_json_lines(completed.stdout)]
    assert [plate["plate"] for plate in plates] == [SAMPLE_TEXT] * 3
    assert len(plates[0]["region"]) == 2 and 0 < plates[0]["region_confidence"] <= 100


def test_zoneminder_runs_the_alpr_entry_point(tmp_path, pipeline):
    from pyzm.ml.backends.alpr import AlprBackend
    from pyzm.models.config import ModelConfig

    entry_point = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["plateread-alpr"]
    (script := tmp_path / "alpr.py").write_text("from {0} import {1}; {1}()".format(*entry_point.split(":")))
    options = {"openalpr_cmdline_binary": f"{sys.executable} {script}", "openalpr_cmdline_params": "-j -d"}
    backend = AlprBackend(ModelConfig(type="alpr", alpr_service="open_alpr_cmdline", options=options))
    (detection,) = backend.detect(load_image(SAMPLE))
    (expected,) = pipeline.read(SAMPLE)
    assert detection.label == f"alpr:{SAMPLE_TEXT}"
    assert detection.confidence == pytest.approx(expected.confidence, abs=0.1)
    assert (detection.bbox.x1, detection.bbox.y1) == pytest.approx(expected.corners[0], abs=4)


def test_no_command_imports_a_heavy_library_at_start_up():
    code = """
import contextlib, io, sys
from plateread.cli import alpr, app
with contextlib.redirect_stdout(io.StringIO()):
    app(["--help"], standalone_mode=False)
print(*sorted({"av", "fastapi", "matplotlib", "numba", "pandas", "scipy", "sklearn", "torch"} & set(sys.modules)))
"""
    assert run_python(code).split() == []


def test_the_version_needs_no_command(run_cli):
    completed = run_cli("--version")
    assert completed.status == 0
    assert re.fullmatch(r"plateread \d+\.\d+\.\d+\n", completed.stdout)
