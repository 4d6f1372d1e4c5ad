"""The code in the README, the docs and the examples runs as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from helpers import ROOT, SAMPLE, SAMPLE_TEXT, generate_crop, run_python, write_image

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def extract_code(page, language):
    """Blocks marked `text` or `console` are not run: they need what a test does not have, such as a camera."""
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))


def create_example_files(directory):
    shutil.copytree(ROOT / "examples", directory / "examples")
    pixels = cv2.imread(str(SAMPLE))
    for name in ("car.jpg", "photos/1.jpg", "photos/2.jpg"):
        write_image(directory / name, pixels)
    write_image(directory / "crop.png", generate_crop("KA PL 2468").image)
    video = cv2.VideoWriter(str(directory / "gate.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 400))
    for _ in range(8):
        video.write(pixels)
    video.release()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code(page, "(?:python|sh)")], ids=lambda page: page.name
)
def test_the_code_on_a_page_runs(pipeline, page, tmp_path):
    if page.name == "training.md":
        pytest.importorskip("torch")
    create_example_files(tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    completed = subprocess.run(
        ["bash", "-ec", extract_code(page, "sh")], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert completed.returncode == 0, completed.stderr
    run_python(extract_code(page, "python"), cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", ["custom_detector.py", "custom_recogniser.py"])
def test_an_example_stage_reads_the_sample_in_under_forty_lines(pipeline, name):
    source = (ROOT / "examples" / name).read_text()
    assert run_python(source, SAMPLE).split()[0] == SAMPLE_TEXT
    assert len(source.splitlines()) < 40


def test_the_sample_can_be_regenerated(pipeline, tmp_path):
    run_python((ROOT / "examples" / "draw_sample.py").read_text(), tmp_path)
    assert pipeline.read(tmp_path / "sample.jpg")[0].text == SAMPLE_TEXT
