from dataclasses import replace

import pytest
from helpers import OneTypeface, generate_crop, get_true_row

from plateread import Pipeline
from plateread.rectify import Layout, Rectifier

SEEDS = range(10)


class TruncatingRectifier(Rectifier):
    """Returns a row that covers only the characters in `included`."""

    def __init__(self, sample, included):
        quads = sample.plate.rows[0].characters[included]
        self.row = replace(get_true_row(sample), corners=quads[[0, -1, -1, 0], range(4)])

    def rectify(self, photo, candidates):
        return [Layout(self.row.corners, (self.row,))] * len(candidates)


def read_crops(text, included=slice(None), **options):
    for seed in SEEDS:
        sample = generate_crop(text, seed, case=OneTypeface())
        yield Pipeline(rectifier=TruncatingRectifier(sample, included), **options).read_crop(sample.image)


@pytest.mark.parametrize(
    ("text", "included", "formats"),
    [("ZG 763 VE", slice(2, None), {"region": "hr"}), ("KAT 48 XE", slice(-2), {"patterns": "@@@ ## @@"})],
)
def test_hinted_formats_recover_characters_that_the_rectifier_omitted(text, included, formats):
    expected = text.replace(" ", "")
    assert sum(plate.text == expected for plate in read_crops(text, included)) <= 2
    recovered = [plate for plate in read_crops(text, included, **formats) if plate.text == expected]
    assert len(recovered) >= 8
    for plate in recovered:
        left, _, width, _ = plate.box
        assert all(left <= c.box.x + c.box.width / 2 <= left + width for c in plate.characters)


def test_a_foreign_plate_that_matches_the_suffix_of_a_format_gains_no_characters():
    plates = list(read_crops("4827 KRS", region="id"))
    assert [(plate.text[:5], len(plate.text)) for plate in plates] == [("4827K", 7)] * len(SEEDS)
