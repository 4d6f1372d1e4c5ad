import pickle
import re
from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT
from hypothesis import given
from hypothesis import strategies as st

from plateread import LabelError, Pipeline, Plate, WatchList
from plateread.decode.decoder import Decoder
from plateread.decode.formats import Formats
from plateread.decode.tokens import get_token_class
from plateread.geometry import rectangle
from plateread.memory import Evidence, WatchListEntry
from plateread.recognise import Reading
from plateread.rectify.base import PlateGeometry

CORNERS = rectangle(10, 10, 140, 20)
GEOMETRY, DECODER = PlateGeometry(CORNERS, (CORNERS,), (40, 160)), Decoder(Formats())


def decode_plate(*positions, complete=1.0):
    """Each position, from left to right, is a token or a dictionary of tokens and their probabilities."""
    distributions = [{each: 1.0} if isinstance(each, str) else each for each in positions]
    alphabet = sorted({token for distribution in distributions for token in distribution})
    probabilities = np.array([[distribution.get(token, 0.0) for token in alphabet] for distribution in distributions])
    spans = Reading.from_text("X" * len(positions)).spans
    return DECODER.decode_plate(
        [Reading(list(map(get_token_class, alphabet)), probabilities, spans, complete)], GEOMETRY
    )


def read_watch_list(tmp_path, content, encoding="utf-8"):
    (tmp_path / "list.csv").write_text(content, encoding)
    return WatchList.from_file(tmp_path / "list.csv")


def test_a_photo_matches_its_entry(pipeline):
    (plate,) = pipeline.read(SAMPLE)
    watch_list = pickle.loads(pickle.dumps(WatchList(["B NO 1234", WatchListEntry("ka-pl·2468", "Ada")])))
    match = watch_list.match_plate(plate)
    assert (match.text, match.name) == (SAMPLE_TEXT, "Ada")
    assert match.confidence >= plate.confidence
    assert WatchList(["KAPL2463", "KAPL246", "KAPL24688"]).match_plate(plate) is None


@pytest.mark.parametrize("is_serialised", [False, True])
@pytest.mark.parametrize(("probability", "is_admitted"), [(0.45, True), (0.25, True), (0.08, False), (0.01, False)])
def test_a_doubtful_character_is_resolved_in_favour_of_the_list(probability, is_admitted, is_serialised):
    plate = decode_plate(*"KA48", {"8": 1 - probability, "3": probability}, *"XT")
    assert plate.text == "KA488XT"
    match = WatchList(["KA 483 XT"]).match_plate(Plate.from_dict(plate.to_dict()) if is_serialised else plate)
    assert (match is not None) == is_admitted


@pytest.mark.parametrize("listed", ["KAPL246", "KAPL2468"])
def test_a_doubtful_extra_or_missing_character_is_resolved_unless_the_read_is_clear(listed):
    plate, watch_list = decode_plate(*"KAPL246", {"8": 0.5}), WatchList([listed])
    assert watch_list.match_plate(replace(plate, confidence=0.5)).text == listed
    assert (watch_list.match_plate(replace(plate, confidence=0.9)) is not None) == (plate.text == listed)


@given(st.text("ABCDEFGH23456789", min_size=4, max_size=9), st.integers(0, 8), st.floats(0.9, 1))
def test_a_legible_stranger_is_never_admitted(text, index, probability):
    index %= len(text)
    plate = decode_plate(*text[:index], {text[index]: probability, "Z": 1 - probability}, *text[index + 1 :])
    assert WatchList([text[:index] + "Z" + text[index + 1 :], text + "Z", text[:-1]]).match_plate(plate) is None
    assert WatchList([text]).match_plate(plate).text == text


def test_a_probably_covered_plate_is_not_admitted():
    assert WatchList(["KA483"]).match_plate(decode_plate(*"KA483", complete=0.05)) is None


def test_entries_compete_and_homoglyphs_are_equal():
    plate = decode_plate(*"KA48", {"8": 0.7, "3": 0.3})
    assert WatchList(["KA483", "KA488"]).match_plate(plate).text == "KA488"
    assert WatchList(["KA483", WatchListEntry("KA488", valid_until=date(2020, 1, 1))]).match_plate(plate) is None
    assert WatchList(["ABC IO5"]).match_plate(decode_plate(*"ABC105")).text == "ABCIO5"


@pytest.mark.parametrize(
    ("positions", "listed", "expected"),
    [
        ([*"KA48", {"8": 0.7, "3": 0.3}], "ka 483", "KA483"),
        ([*"۳۵ن۱۵۸۱", {"۲": 0.7, "۳": 0.3}], "35 ن 158 13", "۳۵ن۱۵۸۱۳"),
        ([*"٦٤٧", {"ع": 0.7, "ج": 0.3}, *"طس"], "س ط ج 647", "سطج٦٤٧"),
    ],
)
def test_rescoring_gives_the_listed_text_in_the_plates_own_script(positions, listed, expected):
    plate = decode_plate(*positions)
    evidence = Evidence(None, lambda *arguments: DECODER.assemble_plate(GEOMETRY, plate.positions, *arguments))
    rescored = WatchList([listed]).rescore_plate(plate, evidence)
    assert (rescored.text, rescored.changed_from, rescored.alternatives[0].text) == (expected, *[plate.text] * 2)


def test_a_pipeline_accepts_a_watch_list_as_its_memory():
    assert Pipeline(memory=WatchList(["KAPL2463"])).read(SAMPLE)[0].text == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("tokens", "spellings", "stranger"),
    [
        (
            "۳۵ی۱۵۸۱۳",
            ["۳۵ ی ۱۵۸ ۱۳", "35 ي 158-13", "٣٥ى١٥٨١٣", "۳۵ ی ۱۵۸ ایران ۱۳", "۱۳ - ۱۵۸ ی ۳۵", "\u200f۳۵ ی\u200e ۱۵۸۱۳"],
            "13 ی 158 35",
        ),
        ("٦٤٧هطأ", ["أ ط هـ ٦٤٧", "ا ط ه 647", "647 أ ط هـ"], "ه ط أ 647"),
        ("54671أ13", ["54671|أ|13", "٥٤٦٧١ ا ١٣", "13 أ 54671"], "54671 ب 13"),
        ([*"157", "تونس", *"879"], ["157 تونس 879", "١٥٧تونس٨٧٩"], "879 تونس 157"),
        ("40다3304", ["40다 3304", "４０다３３０４"], "40나3304"),
        ("京A12345", ["京a·12345"], "津A12345"),
        ("A123BC77", ["а 123 вс 77"], "а 123 вс 78"),
        (["बा", *"२च३४५६"], ["बा २ च ३४५६", "बा 2 च 3456"], "ब 2 च 3456"),
    ],
)
def test_other_scripts_match_as_people_type_them(tokens, spellings, stranger):
    plate = decode_plate(*tokens)
    assert [spelling for spelling in spellings if not WatchList([spelling]).match_plate(plate)] == []
    assert WatchList([stranger]).match_plate(plate) is None


def test_doubt_is_resolved_in_right_to_left_text():
    plate = decode_plate(*"٦٤٧", {"ع": 0.7, "ج": 0.3}, "ط", "س")
    assert (plate.text, WatchList(["س ط ج 647"]).match_plate(plate).text) == ("سطع٦٤٧", "سطج647")


def test_validity_includes_both_days(tmp_path):
    content = "plate,name,from,until\nKA483,Ada,2030-06-01,2030-06-30\nKA483,Bob,2030-08-01 14:00,never\n"
    watch_list, plate = read_watch_list(tmp_path, content), decode_plate(*"KA483")
    times = ["05-31 23:59", "06-01 00:00", "06-30 23:59", "07-01 00:00", "08-01 13:59", "08-01 14:00"]
    matches = [watch_list.match_plate(plate, datetime.fromisoformat(f"2030-{time}").astimezone()) for time in times]
    assert [match and match.name for match in matches] == [None, "Ada", "Ada", None, None, "Bob"]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("plate,name,valid from,valid until\nKA 483,Zoë,2030-02-01,2030-06-30\n", "utf-8"),
        ("Residents\n\nOwner;Number Plate;Start;Expires\n\nZoë;ka-483;01.02.2030;30.06.2030\nBob;;;\n", "cp1252"),
        ("REG NO\tFLAT\tNAME\tFROM\tTO\nKA.483\t2\tZoë\t2/1/30\t6/30/30\n", "utf-16"),
        ('plate,name,from,until\nKA483,Zoë,1 Feb 2030,"June 30, 2030"\n', "utf-8-sig"),
        ("plate,name,from,until\nKA483,Zoë,47515,2030/06/30 00:00:00\n", "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, content, encoding):
    (entry,) = read_watch_list(tmp_path, content, encoding)
    assert (entry.keys[0], entry.name) == ("KA483", "Zoë")
    assert (entry.valid_from, entry.valid_until) == (date(2030, 2, 1), date(2030, 6, 30))


def test_lists_without_a_header_and_cells_with_several_plates(tmp_path):
    assert [entry.keys[0] for entry in read_watch_list(tmp_path, "Residents\nBUSY\nka 483\n")] == ["BUSY", "KA483"]
    assert [entry.name for entry in read_watch_list(tmp_path, "KA 483,Ada\nKA 484,Bob\n")] == ["Ada", "Bob"]
    watch_list = read_watch_list(tmp_path, 'plate,plate 2\n"KA 483, KA 484",n/a\n59-F2/123.45,KA 485\n')
    assert [entry.keys[0] for entry in watch_list] == ["KA483", "KA484", "59F212345", "KA485"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("plate,until\nKA483,01/02/2030", "line 2: the day and month of '01/02/2030' are ambiguous"),
        ("plate,until\nA1,30/06/2030\nA2,06/30/2030\nA3,01/02/2030", "line 4: the day and month"),
        ("plate,until\nKA483,June 2030", "line 2: 'June 2030' is not a Gregorian date"),
        ("plate,until\nKA483,2030-02-30", "line 2: '2030-02-30' is not a Gregorian date"),
        ("plate,until\nKA483,#N/A", "line 2: '#N/A' is not a Gregorian date"),
        ("plate,until\nKA483,۱۴۰۹/۰۴/۰۹", "is not a Gregorian date"),
        ("plate,from,until\nKA483,2030-06-30,2030-02-01", "line 2: valid from (2030-06-30) is after"),
        ("plate\nKA483\n1.2E+35", "line 3: a spreadsheet has converted the plate"),
        ("plate\n" + "X7" * 11, "line 2: a plate needs 1 to 20"),
        ("plate,Permit runs out\nKA483,2099-01-31", "the column 'Permit runs out' has dates"),
        ("plate,Permit expired\nKA483,2020-01-31", "the column 'Permit expired' has dates"),
        ("KA483,Ada\nKA484,2020-01-31", "line 2: a date needs a header row"),
        ("KA483,Ada,2020-01-31", "has no header"),
        ("", "has no header"),
    ],
)
def test_invalid_files_are_refused_with_the_cause(tmp_path, content, expected_message):
    with pytest.raises(LabelError, match=re.escape(expected_message)):
        read_watch_list(tmp_path, content)


@pytest.mark.parametrize(("text", "encoding"), [("ČK 123-AB", "cp1250"), ("ФД 2945", "cp1251")])
def test_a_plate_in_a_legacy_encoding_is_refused_instead_of_misspelt(tmp_path, text, encoding):
    with pytest.raises(LabelError, match="UTF-8"):
        read_watch_list(tmp_path, f"plate,name\nKA 483,Ada King\n{text},Bob Smith\n", encoding)


def test_workbooks(tmp_path):
    workbook, path = pytest.importorskip("openpyxl").Workbook(), tmp_path / "residents.xlsx"
    for row in (
        ["Residents"],
        ["First name", "Surname", "Plate", "Added", "Valid until"],
        ["Ada", "King", 123456, date(2020, 1, 2), datetime(2030, 2, 1)],
    ):
        workbook.active.append(row)
    workbook.save(path)
    assert list(WatchList.from_file(path)) == [WatchListEntry("123456", "Ada King", None, date(2030, 2, 1))]
    workbook.create_sheet("Former residents").append(["Plate"])
    workbook.save(path)
    with pytest.raises(LabelError, match=r"several sheets .*'Former residents'"):
        WatchList.from_file(path)
