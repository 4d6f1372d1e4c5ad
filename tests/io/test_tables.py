from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plateread import LabelError
from plateread.io import tables
from plateread.io.tables import read_tables, read_text

COLUMN_NAMES = {"text": ["plate", "number plate"], "name": ["name", "name, first name"], "until": ["valid until"]}
EXPECTED = [{"text": "0123456", "name": "Müller, Jürgen"}, {"text": "TÖL AB 1", "name": ""}]


def read_content(directory, content, **options):
    path = directory / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tables(path, COLUMN_NAMES, ["text"], **options)[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("content", "line_numbers"),
    [
        ('plate,name\n0123456,"Müller, Jürgen"\nTÖL AB 1\n', [2, 3]),
        ("sep=;\rList, March\r\rPlate;Name, first name\r0123456;Müller, Jürgen\r;\rTÖL AB 1;", [5, 7]),
        ("NAME \tNumber_Plate (front)\r\nMüller, Jürgen\t 0123456 \r\n\tTÖL AB 1\r\n  \r\n", [2, 3]),
        ('"plate"|"name"|"note"\n0123456|Müller, Jürgen|"a\nb"\nplate|name|note\nTÖL AB 1||\n```\n', [2, 5]),
    ],
)
def test_text_variants_give_the_same_rows(tmp_path, content, line_numbers, encoding):
    assert read_content(tmp_path, content.encode(encoding)).rows == list(zip(line_numbers, EXPECTED, strict=True))


@given(
    st.lists(st.text("0123AB,Üأتو۳ن皖다ঢাก👨‍", min_size=1, max_size=9), min_size=1, max_size=60),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example([f"{index * 7919:x}.jpg,{index * 613}أ{index},,,," for index in range(100)], "utf-8")
def test_unicode_text_is_never_decoded_as_cp1252(tmp_path_factory, lines, encoding):
    path = tmp_path_factory.getbasetemp() / "unicode.csv"
    path.write_bytes("\n".join(lines).encode(encoding))
    assert read_text(path) == "\n".join(lines)


def test_workbook_keeps_dates_and_converts_numbers_to_text(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Instructions"])
    sheet, hidden_sheet = workbook.create_sheet("Cars"), workbook.create_sheet("Old")
    for cells in [[], [None, "Residents"], [None, "Plate", "Valid until"], [None, 123456, date(2030, 2, 1)]]:
        sheet.append(cells)
    sheet.append([None, "#N/A", datetime(2030, 2, 1, 12, 30)])
    hidden_sheet.append(["Plate"])
    hidden_sheet.sheet_state = "hidden"
    workbook.save(tmp_path / "list.XLSX")
    (table,) = read_tables(tmp_path / "list.XLSX", COLUMN_NAMES, ["text"])
    assert table.rows == [
        (4, {"text": "123456", "until": date(2030, 2, 1)}),
        (5, {"text": "#N/A", "until": datetime(2030, 2, 1, 12, 30)}),
    ]
    assert table.format_location(table.rows[0]).endswith("list.XLSX, sheet 'Cars', row 4")


def test_columns_are_inferred_only_without_a_header(tmp_path):
    def infer_columns(cells):
        return {"text": 0} if cells[0].isupper() else None

    assert read_content(tmp_path, "Cars\nAB1;x\nAB2;y", infer_columns=infer_columns).rows == [
        (2, {"text": "AB1"}),
        (3, {"text": "AB2"}),
    ]
    assert read_content(tmp_path, "CARS\nplate\nAB1", infer_columns=infer_columns).rows == [(3, {"text": "AB1"})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header with a 'plate' column"),
        ('plate,name\nAB1,"Ada\nAB2,Bo\n', "line 2: malformed quoted field"),
        ("name,plate\nSmith, Ada,AB1\n", "line 2: 3 fields, but the header has 2"),
        ("plate,Plate\nAB1,AB2\n", "several columns named 'plate'"),
        ("plate,name\nA123BC,Иван Петров\n".encode("cp1251"), "save it as UTF-8"),
    ],
)
def test_malformed_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(LabelError, match=message):
        read_content(tmp_path, content)


def test_unreadable_files_name_the_cause(tmp_path, monkeypatch):
    (tmp_path / "damaged.xlsx").write_bytes(b"PK\3\4 truncated")
    for name, message in [("damaged.xlsx", "cannot read the workbook"), ("absent.csv", "cannot open")]:
        with pytest.raises(LabelError, match=message):
            read_tables(tmp_path / name, COLUMN_NAMES, ["text"])
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 8)
    with pytest.raises(LabelError, match="exceeds the limit"):
        read_content(tmp_path, "plate\nAB123\n")
