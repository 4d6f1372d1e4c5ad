"""Separate a strip's ink from its background, independently of shadows."""

import cv2
import numpy as np

from plateread._core.quantiles import compute_quantile
from plateread.geometry import Array
from plateread.rectify.base import Strip

_MAX_STROKE_WIDTH = 0.45  # character heights
_MAX_SHADOW_GAIN = 3


def extract_ink(strip: Strip) -> tuple[Array, float]:
    """Compute how much darker each pixel is than the local background, with a black top-hat transform.

    Parameters
    ----------
    strip : Strip
        Dark text on a light background.

    Returns
    -------
    ink : uint8 array
        The darkness in grey levels, with the shape of `strip.pixels`.
    threshold : float
        Otsu's threshold for `ink` within the text's rectangle; at least 1.
    """
    side = round(_MAX_STROKE_WIDTH * strip.text_height) | 1
    background = cv2.morphologyEx(strip.pixels, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    ink = cv2.subtract(background, strip.pixels)
    height, width = ink.shape
    y, x = round((height - strip.text_height) / 2), int((width - strip.text_width) / 2)
    # A shadow scales the ink's darkness by the same factor as the background's brightness.
    lit_level = compute_quantile(background[y : height - y, x : width - x], 0.8)
    ink = cv2.divide(ink, np.maximum(background, max(int(lit_level / _MAX_SHADOW_GAIN), 1)), scale=max(lit_level, 1))
    threshold, _ = cv2.threshold(ink[y : height - y, x : width - x], 0, 255, cv2.THRESH_OTSU)
    return ink, max(threshold, 1.0)
