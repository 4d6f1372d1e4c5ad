from pathlib import Path

import cv2
import numpy as np
import pytest

from plateread import SettingsError
from plateread.decode.countries import load_countries
from plateread.decode.tokens import get_token_script
from plateread.geometry import rectangle
from plateread.synth import TypeCase
from plateread.synth.plates import draw_plate
from plateread.synth.sampler import RandomSampler
from plateread.synth.training_fonts import HELD_OUT_ALPHABET, UNKNOWN_ALPHABETS
from plateread.synth.training_mix import draw_training_plate, list_training_tokens, load_training_type_case
from plateread.synth.truth import HIDDEN, RowTruth
from plateread.synth.typefaces import HangulStrokeTypeface

NOTO_SCRIPTS = [
    "Thai",
    "Bengali",
    "Devanagari",
    "Ethiopic",
    "Tamil",
    "Telugu",
    "Sinhala",
    "Khmer",
    "Gujarati",
    "Myanmar",
]


@pytest.fixture(scope="module")
def case(tmp_path_factory, latin_font, asian_font):
    """A training type case made of system fonts."""
    fonts = [("plate", latin_font), ("chinese", asian_font)]
    for script in NOTO_SCRIPTS:
        path = next(Path("/usr/share/fonts").rglob(f"NotoSans{script}-Bold.ttf"), None)
        fonts.append(("unknown", path or pytest.skip("needs fonts-noto-core")))
    font_directory = tmp_path_factory.mktemp("fonts")
    for category, path in fonts:
        (font_directory / category).mkdir(exist_ok=True)
        (font_directory / category / f"{path.stem}.ttf").symlink_to(path)
    return load_training_type_case(font_directory)


@pytest.fixture(scope="module")
def training_plates(case):
    return [draw_training_plate(RandomSampler(seed), case) for seed in range(1000)]


def measure_contrast(image, quad):
    (left, top), (right, bottom) = quad[[0, 2]].round().astype(int).clip(0)
    return np.ptp(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[top : bottom + 1, left : right + 1])


@pytest.mark.parametrize(
    ("country", "groups", "expected_rows", "expected_text"),
    [
        ("eg", ["٦٤٧", "طعى"], [6], "ىعط" + "٦٤٧"),
        ("ir", ["۳۵", "ن", "۱۵۸", "۱۳"], [8], "۳۵" + "ن" + "۱۵۸۱۳"),
        ("tn", ["157", "تونس", "8796"], [8], "157" + "تونس" + "8796"),
        ("cn", ["苏B", "/", "73542"], [2, 5], "苏B73542"),
        ("jp", ["品川", "500", "/", "さ", "12", "34"], [4, 5], "品川500さ1234"),
        ("np", ["बा", "२", "च", "/", "१२३४"], [3, 4], "बा२च१२३४"),
    ],
)
def test_given_text_is_labelled_by_token_and_in_reading_order(case, country, groups, expected_rows, expected_text):
    _, truth = draw_plate(RandomSampler(1), case, " ".join(groups), country=country)
    assert [len(row.tokens) for row in truth.rows] == [len(row.characters) for row in truth.rows] == expected_rows
    assert truth.text == expected_text


@pytest.mark.parametrize("code", [code for code, country in load_countries().items() if country.layouts])
def test_token_quads_are_ordered_inside_the_plate_and_contain_ink(case, code):
    for seed in range(8):
        image, truth = draw_plate(RandomSampler(seed), case, country=code)
        for row in truth.rows:
            centres = row.characters.mean(1)
            assert (np.diff(centres[:, 0]) > 0).all()
            assert (centres > truth.corners[0]).all() and (centres < truth.corners[2]).all()
            assert min(measure_contrast(image, quad) for quad in row.characters) > 30


def test_smaller_group_has_smaller_quads():
    _, truth = draw_plate(RandomSampler(0), TypeCase(), "10 Z 224 AA", country="uz")
    heights = np.ptp(truth.rows[0].characters[..., 1], axis=1)
    assert (heights[:2] < 0.85 * heights[2:].min()).all()


def test_seed_gives_the_released_texts():
    assert [draw_plate(RandomSampler(seed), TypeCase())[1].text for seed in range(6)] == [
        "XP808SE",
        "5MF292",
        "SE5146QZ",
        "B17LPT",
        "EWÖÖZ9916",
        "0435",
    ]


def test_users_font_draws_a_combining_mark_with_its_base(latin_font):
    case, token = TypeCase([latin_font], stroke_share=0), "ກີ"
    marked, plain = (
        draw_plate(RandomSampler(0), case, style="plain", patterns=[f"[{t}] 12"]) for t in (token, token[0])
    )
    assert marked[1].rows[0].tokens == (token, "1", "2") and len(marked[1].rows[0].characters) == 3
    assert not np.array_equal(marked[0], plain[0])


def test_missing_script_font_is_reported():
    with pytest.raises(SettingsError, match=r"no font has the character .*--font"):
        draw_plate(RandomSampler(0), TypeCase(), country="Egypt")


def test_hangul_stroke_typeface_draws_every_plate_syllable_differently():
    face = HangulStrokeTypeface(1)
    syllables = [token for token in list_training_tokens() if get_token_script(token) == "korean"]
    assert len(syllables) == 40 and all(map(face.has, syllables))
    assert len({face.glyph(syllable).tobytes() for syllable in syllables}) == 40


def test_training_labels_are_classes_or_hidden(training_plates):
    tokens = {token for _, truth in training_plates for row in truth.rows for token in row.tokens}
    assert tokens - set(list_training_tokens()) == {HIDDEN}
    assert not set("".join(UNKNOWN_ALPHABETS)) & {*list_training_tokens(), *HELD_OUT_ALPHABET}


def test_training_mix_covers_every_script_and_row_count(training_plates):
    scripts = {get_token_script(token) for _, truth in training_plates for row in truth.rows for token in row.tokens}
    assert scripts == {country.script for country in load_countries().values()}
    assert {len(truth.rows) for _, truth in training_plates} == {1, 2, 3}


def test_stacked_letters_are_labelled_top_first_at_their_true_height(training_plates):
    pair_count = 0
    for row in (row for _, truth in training_plates for row in truth.rows):
        for upper, lower in zip(row.characters, row.characters[1:], strict=False):
            if abs(upper[:, 0].mean() - lower[:, 0].mean()) < 0.5:
                pair_count += 1
                assert upper[:, 1].max() <= lower[:, 1].min()
                assert np.ptp(upper[:, 1]) < np.ptp(row.corners[:, 1]) / 2
    assert pair_count > 30


def test_visible_quad_keeps_the_rows_height_at_a_small_token():
    quads = np.array([rectangle(0, 0, 10, 20), rectangle(12, 0, 6, 9), rectangle(20, 0, 10, 20)])
    row = RowTruth(f"{HIDDEN}AB", rectangle(0, 0, 30, 20), quads)
    assert row.visible == pytest.approx(rectangle(12, 0, 18, 20))


def test_empty_font_directory_is_reported(tmp_path):
    with pytest.raises(SettingsError, match="gather-fonts"):
        load_training_type_case(tmp_path)
