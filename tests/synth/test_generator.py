import numpy as np
import pytest
from helpers import OneTypeface, generate_crop

from plateread import Photo, SettingsError
from plateread.decode.countries import load_countries
from plateread.decode.formats import Formats
from plateread.decode.patterns import list_pattern_tokens
from plateread.geometry import compute_overlap
from plateread.synth import Generator, ReturningVehicles, TypeCase
from plateread.synth.augmentations import crop_view_tightly, occlude_view
from plateread.synth.plates import draw_plate
from plateread.synth.sampler import RandomSampler
from plateread.synth.truth import HIDDEN
from plateread.synth.typefaces import StrokeTypeface
from plateread.synth.views import convert_to_grey, render_plate_view


def render_view(rng, case, **options):
    image, truth = draw_plate(rng, case, **options)
    return render_plate_view(rng, case, (convert_to_grey(image), truth))


def test_a_seed_fixes_the_picture():
    first, again, other = (Generator().scene(seed) for seed in (3, 3, 4))
    assert np.array_equal(first.image, again.image) and first.text == again.text != other.text


def test_texts_follow_the_region():
    assert {Formats("gb").match_region(Generator("gb").crop(seed).text) for seed in range(20)} == {"gb"}


@pytest.mark.parametrize("seed", range(5))
def test_each_labelled_box_holds_its_characters_ink(seed):
    drawn = generate_crop("HEH", seed, case=OneTypeface(), char_height=40)
    for quad in drawn.plate.rows[0].characters:
        glyph = Photo(drawn.image).cut(quad, 20, 40)
        assert glyph[4:-4, 1:3].mean() < np.percentile(glyph, 90) - 40  # the stem
        assert compute_overlap(quad, drawn.plate.corners) > 0.99


def test_every_latin_format_can_be_drawn_without_a_font():
    patterns = [
        pattern for country in load_countries().values() if country.script == "latin" for pattern in country.patterns
    ]
    assert [token for token in list_pattern_tokens(patterns) if not StrokeTypeface().has(token)] == []


def test_the_stroke_typeface_draws_every_character_differently():
    face, chars = StrokeTypeface(3), "ABCDEFGHJKLMNPQRSTUVWXYZÄÖÜÅÆØČĆŠŽĐ0123456789"
    assert len({face.glyph(char).tobytes() for char in chars}) == len(chars)


def test_a_character_outside_the_view_is_labelled_hidden():
    rng, case, outside = RandomSampler(0), TypeCase(), []
    for view in (occlude_view(rng, render_view(rng, case)) for _ in range(100)):
        for row in view.truth.rows:
            outside += [
                c
                for c, x in zip(row.text, row.characters[..., 0].mean(1), strict=True)
                if not 0 < x < view.pixels.shape[1]
            ]
    assert set(outside) == {HIDDEN}


def test_a_character_that_no_font_has_is_named(latin_font):
    with pytest.raises(SettingsError, match=r"'京' \(U\+4EAC\)"):
        Generator(case=TypeCase([latin_font])).crop(0, "12京")


def test_the_returning_vehicles_follow_the_papers_protocol():
    stream = ReturningVehicles()
    assert stream.appearances.shape == (1000, 183)
    assert stream.appearances.mean() == pytest.approx(0.25, abs=0.005)
    assert len(set(stream.plates)) == 1000 and set("ÄÖÜ") < set("".join(stream.plates))
    text, picture = next(stream.cycle(0))
    assert (len(text), picture.shape) == (8, (340, 1130, 3))


def test_a_close_crop_keeps_the_middle_of_every_character():
    rng = RandomSampler(4)
    for _ in range(60):
        view = crop_view_tightly(rng, render_view(rng, TypeCase()))
        middles = np.concatenate([row.characters.mean(1) for row in view.truth.rows])
        assert (middles > -1).all() and (middles < np.add(view.pixels.shape[::-1], 1)).all()
