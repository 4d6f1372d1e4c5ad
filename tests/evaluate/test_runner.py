import base64
import re

import pytest

from plateread import Pipeline
from plateread.detect import Detector
from plateread.evaluate import benchmark
from plateread.evaluate.report import write_report
from plateread.locate import Locator
from plateread.rectify import Rectifier
from plateread.verify import Verifier


class EmptyLocator(Locator):
    def locate_plates(self, photo):
        return []


class EmptyDetector(Detector):
    def detect(self, photo):
        return []


class RejectingVerifier(Verifier):
    def verify(self, photo, candidates):
        return [0.0] * len(candidates)


class RejectingRectifier(Rectifier):
    def rectify(self, photo, candidates):
        return [None] * len(candidates)


def test_each_miss_is_attributed_to_the_stage_that_lost_it(write_dataset):
    directory = write_dataset("file,text,x,y,w,h\na.png,KA482XT,{box}", ["a.png"])
    # The rejecting rectifier also stops the fallback pass from reading the whole photo.
    pipelines = {
        "locator": Pipeline(locator=EmptyLocator()),
        "detector": Pipeline(detector=EmptyDetector(), rectifier=RejectingRectifier()),
        "verifier": Pipeline(verifier=RejectingVerifier(), rectifier=RejectingRectifier()),
        "rectifier": Pipeline(rectifier=RejectingRectifier()),
        "confidence threshold": Pipeline(min_confidence=1),
    }
    readers = benchmark(directory, pipelines).summary()["readers"]
    assert [reader["lost_by"] for reader in readers] == [{name: 1} for name in pipelines]


def test_box_only_labels_are_scored_by_locate_plates(write_dataset):
    table = "file,x,y,w,h\nfound.png,{box}\nblank.png,{box}\nunexpected.png,,,,"
    directory = write_dataset(table, ["found.png", "unexpected.png"], ["blank.png"])
    result = benchmark(directory, Pipeline(min_confidence=1))
    summary = result.summary()
    assert (summary["reads"], summary["detection_recall"], summary["detection_precision"]) == (0, 0.5, 0.5)
    assert summary["average_precision"] == pytest.approx(0.5 * 51 / 101)
    assert [(miss["file"], miss["lost_by"]) for miss in summary["misses"]] == [("blank.png", "locator")]
    assert result._repr_html_().count("data:image/jpeg") == 1


def test_problems_are_listed_and_file_names_are_escaped(pipeline, write_dataset):
    name = "<img src=x onerror=alert(1)>.png"
    directory = write_dataset(f"file,text\n{name},KA482XY\nbroken.png,AB1\n<script>.png,AB2\n", [name, "<b>.png"])
    (directory / "broken.png").touch()
    (directory / "<i>.json").write_text("{}")
    result = benchmark(directory, {"<u>": pipeline})
    assert [len(files) for files in result.summary()["problems"].values()] == [1, 1, 1, 0, 1]
    assert result.summary()["plates"] == 2
    write_report(result, directory / "page.html")
    page = (directory / "page.html").read_text("utf-8")
    assert "data:image/svg+xml" in page
    for html in (page, result._repr_html_()):
        assert "&lt;img src=x" in html and "data:image/jpeg" in html
        assert not any(text in html for text in (name, "<script>", "<b>.png", "<i>", "<u>", "http:", "https:"))


def test_report_keeps_the_characters_of_other_scripts(write_dataset):
    directory = write_dataset("file,text\na.png,ঢাকা১২\nb.png,40다3304\nc.png,أب١٢", blanks=["a.png", "b.png", "c.png"])
    (directory / "reads.csv").write_text("file,text,confidence\na.png,ঢাক১২,1\nb.png,40라3304,1\nc.png,أت١٢,1", "utf-8")
    write_report(benchmark(directory, {}, {"other": directory / "reads.csv"}), directory / "page.html")
    page = (directory / "page.html").read_text("utf-8")
    assert "<bdi>أب١٢</bdi></b> read as <b><bdi>أت١٢</bdi>" in page and "<th>কা</th>" in page and "ب\u200e (1)" in page
    chart = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', page)[1]).decode()
    assert all(f">{char}</text>" in chart for char in ("다", "কা", "ب"))


def test_unlabelled_images_give_reads_and_timings(pipeline, write_dataset):
    summary = benchmark(write_dataset(None, ["IMG_0001.png"]), pipeline).summary()
    assert (summary["accuracy"], summary["unlabelled_reads"]) == (None, {"IMG_0001.png": ["KA482XT"]})
    assert summary["stage_ms"].keys() >= {"rectify", "recognise", "decode"}
