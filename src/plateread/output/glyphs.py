"""Text rendering from a bundled atlas of shaped glyphs, which needs no system font or shaping library."""

import json
import re
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from plateread.geometry import Array
from plateread.output.text import convert_to_visual_order, escape_unprintable

ATLAS_PATH = Path(__file__).with_name("glyphs.png")
GLYPH_HEIGHT, BASELINE, FONT_SIZE = 58, 41, 40  # pixels


def render_text(text: str, height: int) -> Array:
    """Render one line of text, with the tokens of each plate text in the order that they have on the plate.

    The atlas has ASCII and every token in the table of countries. Other characters use OpenCV's font.

    Parameters
    ----------
    text : str
        It must not be empty.
    height : int
        The line height in pixels.

    Returns
    -------
    ndarray of uint8, of shape (height, width)
        The glyph coverage, from 0 to 255.

    Examples
    --------
    >>> render_text("40다3304", 28).shape[0]
    28
    """
    glyphs, token_pattern = _load_atlas()
    tokens = token_pattern.findall(convert_to_visual_order(escape_unprintable(text)))
    line = np.hstack([glyphs[token] if token in glyphs else _render_with_opencv(token) for token in tokens])
    size = (max(round(line.shape[1] * height / GLYPH_HEIGHT), 1), height)
    return cv2.resize(line, size, interpolation=cv2.INTER_AREA if height < GLYPH_HEIGHT else cv2.INTER_CUBIC)


@cache
def _load_atlas() -> tuple[dict[str, Array], re.Pattern[str]]:
    """Return each token's bitmap, and a pattern that matches the longest token. tools/build-glyphs writes the atlas."""
    from PIL import Image

    with Image.open(ATLAS_PATH) as image:
        pixels, widths = np.asarray(image.convert("L")), json.loads(image.info["widths"])
    glyphs = {
        token: pixels[index * GLYPH_HEIGHT : (index + 1) * GLYPH_HEIGHT, :width]
        for index, (token, width) in enumerate(widths.items())
    }
    words = sorted((token for token in glyphs if len(token) > 1), key=len, reverse=True)
    return glyphs, re.compile("|".join([*map(re.escape, words), "."]))


def _render_with_opencv(token: str) -> Array:
    font, scale, thickness = cv2.FONT_HERSHEY_SIMPLEX, FONT_SIZE / 30, 2
    glyph = np.zeros((GLYPH_HEIGHT, cv2.getTextSize(token, font, scale, thickness)[0][0] + 1), np.uint8)
    return cv2.putText(glyph, token, (0, BASELINE), font, scale, (255,), thickness, cv2.LINE_AA)
