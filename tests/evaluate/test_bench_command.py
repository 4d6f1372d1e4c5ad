import csv
import dataclasses
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from plateread import SettingsError
from plateread.cli import main
from plateread.cli.bench import apply_changes
from plateread.config import PipelineConfig


@pytest.fixture
def run_command(monkeypatch, capsys, tmp_path):
    """Return a function that runs the command line in `tmp_path`, and returns its status, output and errors."""

    def run_arguments(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["plateread", *arguments])
        try:
            status = main()
        except SystemExit as error:
            status = error.code
        return status or 0, *capsys.readouterr()

    return run_arguments


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ("min-confidence=0.5", {"min_confidence": 0.5}),
        ("--min-confidence 0.5 --classical", {"min_confidence": 0.5, "classical": True, "model": None}),
        ("pattern='@@ ###' --pattern=#### region=", {"patterns": ("@@ ###", "####"), "region": None}),
        (r"memory=C:\cars.npz classical=no locator=cascade", {"memory": r"C:\cars.npz", "locator": "cascade"}),
        ("default region=de,at", {"model": None, "region": "de,at"}),
    ],
)
def test_compare_accepts_every_option(changes, expected):
    config = PipelineConfig(region="fr", model="mine.onnx")
    assert apply_changes(config, changes) == dataclasses.replace(config, **expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [("regoin=de", "region"), ("min-confidence=high", "'high'"), ("de", "no value"), ("classical=2", "true or false")],
)
def test_compare_names_an_invalid_option(changes, message):
    with pytest.raises(SettingsError, match=message):
        apply_changes(PipelineConfig(), changes)


def test_compare_lists_fixed_and_broken_images(run_command, write_dataset):
    write_dataset("file,text\nplate.png,KA482XT\nnone.png,", ["plate.png", "none.png"])
    status, output, _ = run_command("bench", ".", "--compare", "min-confidence=1")
    assert status == 0 and "min-confidence=1 against plateread: fixed 1, broke 1; McNemar's p = 1" in output
    assert "Fixed by min-confidence=1:\n  none.png\nBroken by min-confidence=1:\n  plate.png" in output


def test_predictions_match_unusual_file_names(run_command, write_dataset):
    names = ["10.15\u202fAM.png", "line\nbreak.png", "=1+1.png"]
    write_dataset("file,text\n" + "".join(f'"{name}",KA482XT\n' for name in names), names)
    run_command("read", ".", "--output", "reads.csv")
    summary = json.loads(run_command("bench", ".", "--json", "--predictions", "reads.csv")[1])
    assert [(reader["plates"], reader["accuracy"]) for reader in summary["readers"]] == [(3, 1), (3, 1)]


@pytest.mark.parametrize(("layout", "output", "accuracy"), [("coco", "coco.json", 1), ("yolo", "yolo", None)])
def test_prelabels_are_read_back(run_command, write_dataset, tmp_path, layout, output, accuracy):
    for split in ("train", "test"):
        (tmp_path / "images" / split).mkdir(parents=True)
    write_dataset(None, ["images/train/1.png", "images/test/2.png"], ["images/test/1.png"])
    assert run_command("read", "images", "--format", layout, "--output", output)[0] == 0
    assert ("write ./yolo" in run_command("bench", "images", "--labels", layout)[2]) == (output == "yolo")
    for arguments in (["images", "--labels", f"./{output}"], ["."]):
        summary = json.loads(run_command("bench", *arguments, "--json")[1])
        assert (summary["labels"], summary["boxes"], summary["accuracy"]) == (layout, 2, accuracy)
        assert summary["detection_recall"] == summary["detection_precision"] == 1
        assert not any(summary["problems"].values())


def test_box_only_misses_are_written_and_not_taken_for_labels(run_command, write_dataset):
    directory = write_dataset(None, blanks=["a.png"])
    (directory / "a.txt").write_text("0 0.5 0.5 0.25 0.1")
    previous_umask = os.umask(0o077)
    try:
        assert run_command("bench", ".", "--misses", "misses.csv", "--report", "page.html")[0] == 0
    finally:
        os.umask(previous_umask)
    with (directory / "misses.csv").open() as file:
        assert list(csv.reader(file))[1:] == [["plateread", "a.png", "", "", "locator", "", "240", "180", "160", "40"]]
    assert "Not located: 160×40 px at (240, 180)" in (directory / "page.html").read_text("utf-8")
    assert {stat.S_IMODE((directory / name).stat().st_mode) for name in ("misses.csv", "page.html")} == {0o600}
    assert json.loads(run_command("bench", ".", "--json")[1])["labels"] == "yolo"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--misses", "old.html"], "exists"),
        (["--misses", "labels.csv", "--overwrite"], "also an input"),
        (["--report", "a.png", "--overwrite"], "also an input"),
        (["--report", "old.html", "--overwrite", "--compare", "model=old.html"], "also an input"),
        (["--report", "new", "--misses", "./new"], "both name"),
        (["--report", "old.html", "--overwrite", "--predictions", "absent.csv"], "cannot open"),
    ],
)
def test_a_failed_run_changes_no_file(run_command, write_dataset, arguments, message):
    directory = write_dataset("file,text\na.png,AB1", blanks=["a.png"])
    (directory / "old.html").write_text("mine")
    contents = {path: path.read_bytes() for path in directory.iterdir()}
    status, _, errors = run_command("bench", ".", *arguments)
    assert status != 0 and message in errors
    assert {path: path.read_bytes() for path in directory.iterdir()} == contents


def test_accuracy_script_scores_the_openalpr_benchmark_layout(write_dataset, drawn_scene):
    directory = write_dataset(None, ["eu1.png"])
    (directory / "endtoend" / "eu").mkdir(parents=True)
    (directory / "eu1.png").rename(directory / "endtoend" / "eu" / "eu1.png")
    (directory / "endtoend" / "eu" / "eu1.txt").write_text(
        "eu1.png\t{}\t{}\t{}\t{}\tKA482XT\n".format(*drawn_scene.box)
    )
    script = Path(__file__).parents[2] / "benchmarks" / "accuracy.py"
    output = subprocess.check_output([sys.executable, script, directory, "--only", "sets"], encoding="utf-8")
    assert "| `endtoend/eu` | 1 | 100.0 | 100.0 | 0.00 | 0.0 | 100.0 | 100.0 |" in output
