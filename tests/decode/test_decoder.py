import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import create_reading
from hypothesis import given
from hypothesis import strategies as st

from plateread import Plate, SettingsError
from plateread._core.calibration import Calibration, load_calibration
from plateread.decode.decoder import Decoder
from plateread.decode.features import PlateScores
from plateread.decode.formats import Formats
from plateread.decode.origin import estimate_countries
from plateread.decode.patterns import GAP, ROW_BREAK, expand_pattern, regions, resolve_regions
from plateread.decode.tokens import compose_text, get_token_class
from plateread.geometry import rectangle
from plateread.recognise import Reading
from plateread.recognise.base import UNKNOWN
from plateread.recognise.pooling import pool_readings
from plateread.rectify.base import PlateGeometry
from plateread.results import normalise_text
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_tokens

CORNERS = rectangle(50, 40, 140, 20)
GEOMETRY = PlateGeometry(CORNERS, (CORNERS,), (100, 240))
O_OR_0, I_OR_1, B_OR_8 = {"O": 0.5, "0": 0.5}, {"I": 0.5, "1": 0.5}, {"B": 0.4, "8": 0.6}


def decode_positions(*positions, complete=1.0, **formats):
    return Decoder(Formats(**formats)).decode_plate([create_reading(*positions, complete=complete)], GEOMETRY)


def test_a_format_resolves_ambiguous_characters_by_position():
    plate = decode_positions(O_OR_0, B_OR_8, I_OR_1, I_OR_1, "4", O_OR_0, B_OR_8, region="br")
    assert (plate.text, plate.region) == ("OBI1408", "br")
    assert decode_positions(O_OR_0, B_OR_8, I_OR_1, I_OR_1, patterns="##@@").text == "08II"


def test_without_a_region_letters_and_digits_come_in_runs():
    assert decode_positions("K", O_OR_0, "T", "4", O_OR_0, I_OR_1, "7").text == "KOT4017"


@given(st.text("ABCEFGHKMPRSTZ23456789", min_size=2, max_size=10), st.sampled_from(["br", "de", "us", "eu"]))
def test_no_format_overrides_a_clear_read_or_rejects_a_foreign_plate(text, region):
    plate = decode_positions(*({char: 0.997, "D" if char.isdigit() else "0": 0.003} for char in text), region=region)
    assert plate.text == text
    assert plate.confidence > 0.95


@pytest.mark.parametrize(
    ("positions", "hint", "expected"),
    [
        (["K", "C", {"S": 0.97, "5": 0.03}, "7", "M"], {"patterns": "@@##@"}, "KCS7M"),
        ([*"KA5624", {"Y": 0.99, "T": 0.01}, "B"], {"patterns": "KA####[TX]B"}, "KA5624YB"),
        ([*"8285502"], {"patterns": "#####@#"}, "8285502"),
    ],
)
def test_a_hint_does_not_change_a_read_that_is_clear_without_it(positions, hint, expected):
    assert decode_positions(*positions).confidence >= 0.9
    assert decode_positions(*positions, **hint).text == expected


def test_a_hint_changes_an_ambiguous_read_and_the_homoglyphs_of_a_clear_one():
    assert decode_positions("K", "C", {"S": 0.8, "5": 0.2}, "7", "M", patterns="@@##@").text == "KC57M"
    assert decode_positions(*"BN02345", patterns="@@@####").text == "BNO2345"


def test_probabilities_are_unchanged_where_the_prior_is_flat():
    plate = decode_positions("K", {"X": 0.7, "W": 0.3}, "T", "4", "5", "6", "7", "8", "9", "2", "3")
    assert plate.confidence == pytest.approx(0.7)
    assert plate.alternatives == (("KWT45678923", pytest.approx(0.3)),)
    assert [c.confidence for c in plate.characters[:3]] == pytest.approx([1, 0.7, 1])


def test_an_occluded_or_unknown_character_lowers_the_confidence_and_no_character_gives_no_plate():
    assert decode_positions(*"KA482", complete=0.2).confidence == pytest.approx(0.2)
    plate = decode_positions("K", "A", {UNKNOWN: 1.0}, "4", "8", "2")
    assert plate.text == "KA482"
    assert plate.confidence < 0.01
    assert decode_positions({"A": 0.01}) is None


def test_character_boxes_divide_the_row():
    assert [tuple(c.box) for c in decode_positions(*"KA").characters] == [(50, 40, 70, 20), (120, 40, 70, 20)]


def test_a_mirrored_row_has_clockwise_corners_and_boxes_from_right_to_left():
    mirrored = CORNERS[[1, 0, 3, 2]]
    plate = Decoder(Formats()).decode_plate([create_reading(*"KA")], PlateGeometry(mirrored, (mirrored,), (100, 240)))
    assert np.array_equal(plate.corners, CORNERS)
    assert [tuple(c.box) for c in plate.characters] == [(120, 40, 70, 20), (50, 40, 70, 20)]


def test_stacked_letters_keep_their_order_and_boxes_through_pooling_and_make_no_gap():
    spans = np.array([(0, 0.2), (0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1)])
    extents = np.array([(0, 0.5), (0.5, 1)] + [(0, 1)] * 4)
    first = replace(create_reading(*"DV4823"), spans=spans, extents=extents)
    second = replace(first, spans=spans + np.array([[0.01], [-0.01], [0], [0], [0], [0]]))
    plate = Decoder(Formats()).decode_plate([pool_readings([second, first, second])], GEOMETRY)
    assert plate.rows == ("DV4823",)
    assert [(c.box.y, c.box.height) for c in plate.characters[:3]] == [(40, 10), (50, 10), (40, 20)]


def test_a_word_is_a_plate_only_if_a_locator_is_confident():
    decoder = Decoder(Formats(), load_calibration("row finder"))
    detected, located = (
        decoder.decode_plate([create_reading(*"POLICE")], GEOMETRY, PlateScores(0.99, locator))
        for locator in (None, 0.99)
    )
    assert detected.confidence < 0.25
    assert located.confidence > 0.8


@pytest.mark.parametrize(
    ("feature", "spans"),
    [
        ("wide_blank", [(0, 0.1), (0.1, 0.2), (0.9, 1)]),
        ("uncovered_end", [(0, 0.2), (0.2, 0.4), (0.4, 0.6)]),
        ("crowding", [(0, 0.5), (0.01, 0.51), (0.51, 1)]),
    ],
)
def test_irregular_spacing_activates_its_feature(feature, spans):
    decoder = Decoder(Formats(), None, Calibration({"bias": 3, feature: -6}))
    assert decoder.decode_plate([create_reading(*"KAT")], GEOMETRY).confidence == pytest.approx(1 / (1 + math.exp(-3)))
    assert decoder.decode_plate([replace(create_reading(*"KAT"), spans=spans)], GEOMETRY).confidence < 0.5


def test_every_country_decodes_and_matches_texts_in_its_own_formats():
    assert len(regions()) >= 40
    assert {"de", "gb", "ro"} < set(resolve_regions("EU")) < set(regions())
    rng = RandomSampler(0)
    for code, patterns in regions().items():
        decoder = Decoder(Formats(code))
        for pattern in patterns:
            tokens = [get_token_class(token) for token in sample_tokens(rng, pattern) if token not in (GAP, ROW_BREAK)]
            assert decoder.formats.match_region(compose_text(tokens)) == code
            if not set("O0I1") & set(tokens):
                plate = decoder.decode_plate([Reading.from_text(tokens)], GEOMETRY)
                assert (plate.text, plate.region) == (compose_text(tokens), code)


@pytest.mark.parametrize(
    ("region", "text"),
    [("uk", "AB12CDE"), ("de", "MÜAB123"), ("br", "ABC1D23"), ("in", "MH12DE1433"), ("tr", "34ABC12")],
)
def test_well_known_formats(region, text):
    assert Formats(region).match_region(text)
    assert not Formats(region).match_region("A1" + text)


def test_an_unknown_region_lists_close_matches():
    with pytest.raises(SettingsError, match=r"unknown region 'deu'.*such as: (eu, )?de,"):
        Formats("deu")


@pytest.mark.parametrize("pattern", ["", "@@(##)", "[Z-A]", "#{3,1}", "[AB", "*{1,9}" * 6])
def test_a_malformed_pattern_is_rejected(pattern):
    with pytest.raises(SettingsError, match="pattern"):
        expand_pattern(pattern)


def test_training_patterns_resolve_ambiguity_but_name_no_region():
    positions = "K", B_OR_8, "4", "7", "2", "5", "3", B_OR_8
    assert decode_positions(*positions).text[-1] == "8"
    plate = decode_positions(*positions, training_patterns=["@@#####@"])
    assert (plate.text, plate.region) == ("KB47253B", None)


@pytest.mark.parametrize(
    ("tokens", "expected", "country"),
    [
        ("52무3666", "52무3666", "kr"),
        ("皖A23B45", "皖A23B45", "cn"),
        ("٦٤٧طعى", "ىعط٦٤٧", "eg"),
        ("٦۴٧طعی", "ىعط٦٤٧", "eg"),
        ("٣۵ن١۵٨١٣", "۳۵ن۱۵۸۱۳", "ir"),
        ("٣٥ى١۵٨١٣", "۳۵ی۱۵۸۱۳", "ir"),
        ("54673أ23", "54673أ23", "ma"),
        ([*"257", "تونس", *"8796"], "257تونس8796", "tn"),
        (["品川", *"532あ2345"], "品川532あ2345", "jp"),
        (["बा", *"२प३४५६"], "बा२प३४५६", "np"),
        ("3962YБЯ", "3962\N{CYRILLIC CAPITAL LETTER U}БЯ", "mn"),
    ],
)
def test_text_follows_the_conventions_of_its_script(tokens, expected, country):
    plate = decode_positions(*tokens)
    assert (plate.text, plate.countries[0][0]) == (expected, country)
    assert plate.confidence > 0.95
    assert normalise_text(expected) == "".join(c.char for c in plate.characters) == plate.rows[0].replace(GAP, "")
    assert "".join(max(each.probabilities, key=each.probabilities.get) for each in plate.positions) == expected


def test_egyptian_letters_run_from_right_to_left_in_boxes_rows_and_alternatives():
    plate = decode_positions(*"١٢٣", "ب", {"ج": 0.7, "د": 0.3})
    assert [c.box.x for c in plate.characters] == [162, 134, 50, 78, 106]
    assert (plate.rows, plate.alternatives[0].text) == (("جب ١٢٣",), "دب١٢٣")


def test_cyrillic_homoglyphs_stay_latin():
    assert decode_positions(*"А234ВС77").text == "A234BC77"


def test_scripts_never_mix_and_a_dropped_token_lowers_the_confidence():
    assert decode_positions("K", "A", {"٧": 0.6, "V": 0.4}, *"234").text == "KAV234"
    plate = decode_positions(*"AB무234C")
    assert plate.text == "AB234C"
    assert plate.confidence < 0.05


@pytest.mark.parametrize(
    ("before", "token", "after"), [("", "皖", "A23456"), ("52", "무", "3666"), ("257", "تونس", "8796")]
)
def test_a_non_latin_token_competes_fairly_with_its_absence(before, token, after):
    assert decode_positions(*before, {token: 0.8}, *after).text == before + token + after
    assert decode_positions(*before, {token: 0.2}, *after).text == before + after


def test_a_region_favours_its_script():
    assert decode_positions(*"52", {"무": 0.3, "9": 0.7}, *"3666").text == "5293666"
    assert decode_positions(*"52", {"무": 0.3, "9": 0.7}, *"3666", region="kr").text == "52무3666"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(["ZG 4823 AB"], "hr"), (["ABC 1D23"], "br"), (["59 X2", "482 37"], "vn"), (["MH 12 DE 1433"], "in")],
)
def test_the_most_probable_country_follows_format_gaps_and_district(rows, expected):
    assert estimate_countries(rows)[0][0] == expected


def test_country_probabilities_are_flat_for_a_shared_format_and_survive_serialisation():
    probabilities = [probability for _, probability in estimate_countries(["ABC 234"])]
    assert probabilities == sorted(probabilities, reverse=True)
    assert len(probabilities) >= 8
    assert probabilities[0] < 0.3 < sum(probabilities) < 1
    assert dict(estimate_countries(["QX 4823 AB"])).get("hr", 0) < 0.05
    assert estimate_countries(["A2B3C4D5E6"]) == ()
    plate = decode_positions(*"ZG4823AB")
    assert Plate.from_dict(plate.to_dict()).countries == plate.countries != ()
