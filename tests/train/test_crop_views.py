import itertools
import re

import pytest
from helpers import decode_greedily, generate_crop

from plateread import Photo
from plateread.recognise import LineRecogniser
from plateread.rectify import Row
from plateread.synth.sampler import RandomSampler

pytest.importorskip("torch", reason="needs the train extra: make train-extra")

from plateread.train.data.collage import iter_collages
from plateread.train.data.crops import convert_to_classes, create_crop_views, vary_views
from plateread.train.fine_tuning.charset import infer_patterns


@pytest.fixture(scope="module")
def recogniser():
    return LineRecogniser()


def test_collages_match_their_labels_and_keep_the_format_apart_from_gaps(recogniser):
    texts = ["KA 482", "XT 735", "HN 694", "PE 257"]
    crops = [(generate_crop(text, seed).image, text.replace(" ", "")) for seed, text in enumerate(texts)]
    views = create_crop_views(crops, recogniser, recogniser.alphabet)
    collages = list(itertools.islice(iter_collages(RandomSampler(0), views), 40))
    readings = recogniser.recognise([Row(Photo(view.pixels), view.truth.rows[0].corners) for view in collages])
    labels = [view.truth.text for view in collages]
    assert sum(decode_greedily(reading) == label for reading, label in zip(readings, labels, strict=True)) >= 36
    assert len(set(labels)) > 30
    assert all(re.fullmatch(r"[A-Z]{1,2}\d{1,3}", label) for label in labels)
    assert {len(label) for label in labels} == {3, 4, 5}


def test_faint_crops_are_varied_but_stay_legible(recogniser):
    (view,) = create_crop_views([(generate_crop("KA 482").image // 16 + 150, "KA482")], recogniser, recogniser.alphabet)
    varied = [each.pixels for each in vary_views(RandomSampler(0), iter([view] * 200))]
    assert len({pixels.tobytes() for pixels in varied}) > 100
    readings = recogniser.recognise([Row(Photo(pixels), view.truth.rows[0].corners) for pixels in varied])
    assert sum(decode_greedily(reading) == "KA482" for reading in readings) >= 190


def test_a_crop_whose_label_does_not_match_is_not_cut_up(recogniser):
    (view,) = create_crop_views([(generate_crop("KA 482").image, "ZZ9")], recogniser, recogniser.alphabet)
    assert next(iter_collages(RandomSampler(0), [view])) is view


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AB123", ["A", "B", "1", "2", "3"]),
        ("82تونس15", ["8", "2", "تونس", "1", "5"]),
        ("دق٣٧", ["٣", "٧", "ق", "د"]),
        ("۲۷و۲۴", ["٢", "٧", "و", "٢", "۴"]),
        ("बा२", ["बा", "२"]),
    ],
)
def test_labels_become_classes_from_left_to_right(text, expected):
    assert convert_to_classes(text, ["تونس"]) == expected


def test_formats_are_inferred_from_distinct_plates_that_share_one():
    texts = ["AB12", "CD34", "EF56", "1A", "2B", "VANITY", "VANITY", "京A1", "京B2"]
    assert infer_patterns(texts) == ["@@##", "#@", "京@#"]


def test_a_series_is_inferred_from_three_plates_but_not_from_two():
    texts = ["ZG12AB", "ZG34CD", "ZG56EF", "ST78GH", "ST90JK"]
    assert infer_patterns(texts) == ["@@##@@", "Z@##@@", "ZG##@@"]


def test_evenly_spread_characters_make_no_series():
    assert infer_patterns(f"{letter}{number:02}" for letter in "ABCDEFGHJKLM" for number in range(100)) == ["@##"]
