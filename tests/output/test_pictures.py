import numpy as np
import pytest

from plateread.decode.patterns import list_pattern_tokens, regions
from plateread.output.glyphs import GLYPH_HEIGHT, _load_atlas, render_text
from plateread.output.pictures import GREEN, draw_label


def test_the_atlas_has_a_distinct_glyph_for_every_token():
    tokens = list_pattern_tokens(pattern for patterns in regions().values() for pattern in patterns)
    glyphs, _ = _load_atlas()
    assert [token for token in tokens if token not in glyphs] == [], "run tools/build-glyphs"
    assert all(glyphs[token].max() == 255 for token in tokens)
    # Only homoglyphs, such as Persian and Arabic-Indic digits, may coincide.
    assert len({glyphs[token].tobytes() for token in tokens}) > 0.9 * len(tokens)


def test_an_egyptian_text_is_drawn_in_the_order_of_the_plate():
    expected = np.hstack([render_text(token, GLYPH_HEIGHT) for token in ["١", "٢", "ج", "ب"]])
    assert np.array_equal(render_text("".join(["ب", "ج", "١", "٢"]), GLYPH_HEIGHT), expected)


@pytest.mark.parametrize(("shape", "left", "bottom"), [((80, 300), -50, -50), ((80, 300), 900, 900), ((5, 9), 2, 2)])
def test_a_label_is_moved_inside_the_picture(shape, left, bottom):
    picture = np.full((*shape, 3), 255, np.uint8)
    draw_label(picture, "40다3304 א", left, bottom, GREEN)
    height, width = render_text(" 40다3304 א ", 22).shape
    assert (picture != 255).any(axis=2).sum() == min(height, shape[0]) * min(width, shape[1])
