import csv
import json
from dataclasses import replace

import pytest
from helpers import SAMPLE, SAMPLE_TEXT
from rich.cells import cell_len

from plateread import Result
from plateread.decode.formats import Formats
from plateread.output.formats import CsvFormat, OpenAlprFormat, TableFormat
from plateread.output.text import convert_to_visual_order, insert_direction_marks

EGYPTIAN_TOKENS = ["ب", "ج", "د", "١", "٢", "٣"]
LEFT_TO_RIGHT_TOKENS = [["۱", "۲", "ب", "۳", "۴"], ["١", "٢", " ", "ب", " ", "٣", "٧"], ["1", "تونس", "4"]]


@pytest.mark.parametrize("name", ["=1+1.jpg", "+a.jpg", "-a.jpg", "@a.jpg", " =a.jpg", "\t=a.jpg", "a\n=b.jpg"])
def test_no_cell_can_become_a_formula(name):
    (cells,) = csv.reader(CsvFormat().format_record(Result(name, error=f"{name}: bad")).splitlines())
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_a_file_name_cannot_control_the_terminal():
    assert TableFormat().format_record(Result("\x1b[2Ja\n\u202e.jpg")).endswith("\\x1b[2Ja\\n\\u202e.jpg\n")


def test_the_openalpr_format_has_the_fields_of_alpr(pipeline):
    record = json.loads(OpenAlprFormat(Formats("de")).format_record(next(pipeline.read_many([SAMPLE]))))
    assert record.keys() >= {"version", "data_type", "epoch_time", "processing_time_ms", "regions_of_interest"}
    (plate,) = record["results"]
    assert (record["img_width"], record["img_height"]) == (640, 400)
    assert (plate["plate"], plate["matches_template"]) == (SAMPLE_TEXT, 1)
    assert plate.keys() >= {"plate_index", "region", "region_confidence", "processing_time_ms", "requested_topn"}
    assert 50 < plate["confidence"] == plate["candidates"][0]["confidence"] <= 100
    assert [point.keys() for point in plate["coordinates"]] == [{"x", "y"}] * 4


@pytest.mark.parametrize("text", ["40다3304", "皖A12345", "बा२च१२३४", "".join(EGYPTIAN_TOKENS), "A" * 30])
def test_table_columns_are_aligned_in_every_script(pipeline, text):
    table = TableFormat()
    line = table.format_record(Result("车.jpg", (replace(pipeline.read(SAMPLE)[0], text=text),)))
    assert cell_len(line[: line.index("车.jpg")].replace("\u093e", "a")) == table.header.index("FILE")
    assert table.parse_line(line) == ("车.jpg", False)


def test_only_egyptian_text_is_reordered():
    egyptian = "".join(EGYPTIAN_TOKENS)
    assert list(convert_to_visual_order(f"{egyptian} 0.9")) == ["١", "٢", "٣", "د", "ج", "ب", *" 0.9"]
    assert insert_direction_marks(egyptian) == egyptian
    for tokens in LEFT_TO_RIGHT_TOKENS:
        assert convert_to_visual_order("".join(tokens)) == "".join(tokens)
        assert insert_direction_marks("".join(tokens)) == "".join(t + "\u200e" * t.isalpha() for t in tokens)
