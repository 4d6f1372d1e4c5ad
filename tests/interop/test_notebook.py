import base64
import dataclasses
import pickle
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import pytest

from plateread import Result
from plateread.interop import display_plates

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.jpg"


def format_html(value):
    """Return the HTML that IPython displays for `value`."""
    return pytest.importorskip("IPython.core.formatters").DisplayFormatter().format(value)[0]["text/html"]


def test_plate_is_drawn_from_its_characters(pipeline):
    html = format_html(pipeline.read(SAMPLE)[0])
    svg = ElementTree.fromstring(base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', html)[1]))
    assert "".join(svg.itertext()) == "KAPL2468" and "<bdi>KAPL2468</bdi>" in html


def test_result_reloads_its_image_and_keeps_no_pixels(pipeline, tmp_path):
    path = Path(shutil.copy(SAMPLE, tmp_path / "<b>.jpg"))
    (result,) = pipeline.read_many([path])
    assert format_html(result).count("image/jpeg") == 2 and "<b>.jpg" not in format_html(result)
    assert len(pickle.dumps(result)) < 20_000
    assert "image/jpeg" not in format_html(dataclasses.replace(result, size=(10, 10)))
    path.unlink()
    assert "image/jpeg" not in format_html(result) and "KAPL2468" in format_html(result)


def test_results_without_plates():
    assert "No plate" in format_html(Result("#0"))
    assert "Error: <bdi>&lt;empty&gt;" in format_html(Result("a.jpg", error="<empty>"))


def test_explanation_and_in_memory_image_have_pictures(pipeline):
    image = cv2.imread(str(SAMPLE), cv2.IMREAD_GRAYSCALE)
    for value, picture_count in ((pipeline.explain(image), 1), (display_plates(image, pipeline.read(image)), 2)):
        html = format_html(value)
        assert html.count("image/jpeg") == picture_count and "KAPL2468" in html
