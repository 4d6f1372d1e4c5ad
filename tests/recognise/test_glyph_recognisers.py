from functools import partial

import cv2
import numpy as np
import pytest
from helpers import OneTypeface, decode_greedily, generate_crop, get_true_row
from rapidfuzz.distance import Levenshtein

from plateread import SettingsError
from plateread.recognise import GradientRecogniser, HuMomentRecogniser, SkeletonRecogniser
from plateread.recognise.glyphs import measure_context
from plateread.recognise.moments import compute_hu_invariants
from plateread.recognise.topology import extract_topology, get_cells
from plateread.rectify import Rectifier
from plateread.rectify.base import Strip
from plateread.segment import Glyph
from plateread.synth.typefaces import StrokeTypeface


def draw_mask(character):
    mask = StrokeTypeface(1).glyph(character)
    _, y, _, height = cv2.boundingRect(mask)
    return mask[y : y + height] > 127


def draw_polyline(*points):
    return cv2.polylines(np.zeros((84, 54), np.uint8), [np.array(points)], False, (1,), 3).astype(bool)


def create_glyph(mask):
    pixels = np.pad(np.where(mask, 0, 255).astype(np.uint8), 10, constant_values=255)
    return Glyph(Strip(pixels, mask.shape[1], len(mask)), 10, mask)


@pytest.mark.parametrize(
    ("character", "hole_count", "ends"),
    [
        ("B", 2, ""),
        ("O", 1, ""),
        ("U", 0, "TL TR"),
        ("H", 0, "BL BR TL TR"),
        ("T", 0, "BM TL TR"),
        ("L", 0, "BR TL"),
        ("P", 1, "BL"),
        ("Z", 0, "BR TL"),
    ],
)
def test_skeletons_match_the_papers_table(character, hole_count, ends):
    topology = extract_topology(draw_mask(character))
    assert (len(topology.holes), sorted(get_cells(topology.ends))) == (hole_count, ends.split())
    recogniser = SkeletonRecogniser(classifier="table")
    (probabilities,) = recogniser.classify([create_glyph(draw_mask(character))])
    assert probabilities[recogniser.alphabet.index(character)] == probabilities.max()


@pytest.mark.parametrize(("character", "junctions"), [("H", "CL CR"), ("T", "TM"), ("E", "CL"), ("O", ""), ("U", "")])
def test_junctions_are_where_three_strokes_meet(character, junctions):
    assert sorted(get_cells(extract_topology(draw_mask(character)).junctions)) == junctions.split()


@pytest.mark.parametrize(
    ("points", "cells"),
    [
        ([(2, 2), (51, 2), (2, 81), (51, 81)], "BL TR"),
        ([(2, 2), (51, 42), (2, 81)], "CR"),
        ([(2, 2), (26, 42), (2, 81)], ""),
    ],
    ids=["Z", "acute", "obtuse"],
)
def test_only_turns_under_90_degrees_are_acute_angles(points, cells):
    assert sorted(set(get_cells(extract_topology(draw_polyline(*points)).acute_angles))) == cells.split()


def test_characters_that_share_a_table_entry_tie_and_moments_separate_them():
    glyphs, table = [create_glyph(draw_mask(character)) for character in "B8T"], SkeletonRecogniser(classifier="table")
    columns = [table.alphabet.index(character) for character in "8BT"]
    assert table.classify(glyphs[:1])[0, columns] == pytest.approx([0.5, 0.5, 0], abs=0.02)
    moments = HuMomentRecogniser().fit_glyphs(glyphs, "B8T")
    assert (table.classify(glyphs)[:, columns] + moments.classify(glyphs)).argmax(1).tolist() == [1, 0, 2]


def test_the_invariants_ignore_size_and_rotation():
    six = draw_mask("6")
    transformed = np.rot90(six.repeat(2, 0).repeat(2, 1))
    assert compute_hu_invariants(transformed) == pytest.approx(compute_hu_invariants(six), rel=0.01)
    assert compute_hu_invariants(np.ones((60, 60)))[0] == pytest.approx(1 / 6, rel=0.01)


@pytest.mark.parametrize(("features", "expected"), [("paper", [0.5, 0.5, 0]), ("extended", [1, 0, 0])])
def test_only_the_extended_moments_separate_six_from_nine(features, expected):
    six = draw_mask("6")
    glyphs = [create_glyph(mask) for mask in (six, np.rot90(six, 2), draw_mask("T"))]
    recogniser = HuMomentRecogniser(features=features).fit_glyphs(glyphs, "69T")
    assert recogniser.classify(glyphs[:1])[0] == pytest.approx(expected, abs=0.01)


def test_context_shows_the_side_on_which_a_glyph_was_split():
    block = create_glyph(np.ones((32, 24), bool))
    assert measure_context(Glyph(block.strip, 10, block.mask[:, :16])).tolist() == [0.5, 1, 1, 0, 1, 0, 0]


@pytest.mark.parametrize("stage_class", [SkeletonRecogniser, HuMomentRecogniser])
def test_shipped_models_read_most_characters_of_clear_plates(stage_class):
    expected = ["KA482XT", "HE735MR", "P3947", "WN296FU", "BC5D8GJ", "LS6V2YZ"]
    readings = stage_class().recognise([get_true_row(generate_crop(text, case=OneTypeface())) for text in expected])
    assert Levenshtein.normalized_similarity("".join(map(decode_greedily, readings)), "".join(expected)) >= 0.85


@pytest.mark.parametrize("stage_class", [SkeletonRecogniser, HuMomentRecogniser, GradientRecogniser])
def test_fit_learns_the_given_labels(stage_class, tmp_path):
    """The labels are a substitution cipher, which no shipped model would output."""
    cipher = str.maketrans("EHTU7P", "123ABC")
    texts = ["".join(np.random.default_rng(seed).permutation(list("EHTU7P"))) for seed in range(25)]
    draw_crop = partial(generate_crop, style="plain", case=OneTypeface())
    examples = ((draw_crop(text, seed).image, text.translate(cipher).lower()) for seed, text in enumerate(texts))
    stage_class().fit(examples).save(tmp_path / "fitted.npz")
    (reading,) = stage_class.load(tmp_path / "fitted.npz").recognise([get_true_row(draw_crop("PTUHE7", 40))])
    assert decode_greedily(reading) == "C3A21B"
    with pytest.raises(SettingsError, match="at least 2 character classes, got 0"):
        stage_class().fit([(generate_crop("KA482XT").image, "AB")])


def test_fit_uses_the_given_rectifier():
    class RejectingRectifier(Rectifier):
        def rectify(self, photo, candidates):
            return [None] * len(candidates)

    examples = [(generate_crop("EHTU7P", style="plain", case=OneTypeface()).image, "EHTU7P")]
    assert HuMomentRecogniser().fit(examples).alphabet == "7EHPTU"
    with pytest.raises(SettingsError, match="got 0"):
        HuMomentRecogniser().fit(examples, RejectingRectifier())


@pytest.mark.parametrize(
    ("stage_class", "parameter"), [(SkeletonRecogniser, "classifier"), (HuMomentRecogniser, "features")]
)
def test_unknown_settings_are_rejected(stage_class, parameter):
    with pytest.raises(SettingsError, match=f"{parameter} must be"):
        stage_class(**{parameter: "other"})
