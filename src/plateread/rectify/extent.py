"""Follow a row of characters to both of its ends."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread._core.jit import compile_function
from plateread.geometry import Array
from plateread.rectify.base import Row
from plateread.rectify.ink import extract_ink
from plateread.rectify.projections import TEXT_HEIGHT, transform_row

_SEARCH_DISTANCE = 6.0  # character heights beyond each end
_MIN_BACKGROUND = 0.6  # of the range from the text's grey level to the background's
# In pixels, at a character height of TEXT_HEIGHT.
_MARGIN = 5
_BORDER_OVERHANG = 4
_MAX_GAP, _MAX_GAP_AT_BORDER = 36, 16
_MAX_DARK_WIDTH = 5
_MIN_INK_HEIGHT, _MIN_INK_WIDTH, _MIN_INK_WIDTH_AT_BORDER = 12, 2, 6
_INSET = 20


def extend_row(row: Row, may_trim: Sequence[bool] = (False, False)) -> Row:
    """Move a row's ends to the outermost characters that stand on the same background.

    Parameters
    ----------
    row : Row
        A row from `align_row`. Its ends may stop short of the text's, or include the plate's border.
    may_trim : pair of bool
        Whether the left and the right end may move inwards, because it may be a border rather than a character.

    Returns
    -------
    Row
    """
    strip = row.strip(TEXT_HEIGHT, _SEARCH_DISTANCE, _MARGIN / TEXT_HEIGHT)
    ink, threshold = extract_ink(strip)
    width = ink.shape[1]
    start = int((width - strip.text_width) / 2)
    mask = (ink > threshold).view(np.uint8)
    band = strip.pixels[_MARGIN + 1 : -_MARGIN - 1]
    background = cv2.dilate(band.max(0, keepdims=True), np.ones((1, 7), np.uint8))[0]
    text_levels = np.sort(band[:, start:-start].min(0))
    background_level = float(np.sort(background[start:-start])[len(text_levels) // 2])
    tolerance = (1 - _MIN_BACKGROUND) * max(background_level - text_levels[len(text_levels) // 4], 3)
    overhang = mask[_MARGIN - _BORDER_OVERHANG : _BORDER_OVERHANG - _MARGIN]
    is_border = cv2.dilate(overhang, np.ones((1, 3), np.uint8)).all(0)
    inner = mask[_MARGIN + 2 : -_MARGIN - 2].T
    left, right = (max(width - start - _INSET * trim, width // 2) for trim in may_trim)
    right = _find_row_end(inner.copy(), background, is_border, right, tolerance)
    left = width - _find_row_end(inner[::-1].copy(), background[::-1].copy(), is_border[::-1].copy(), left, tolerance)
    if right - left < TEXT_HEIGHT / 2:
        return row
    return transform_row(row, strip.along_row(left), strip.along_row(right))


@compile_function
def _find_row_end(columns: Array, background: Array, is_border: Array, origin: int, tolerance: float) -> int:
    """Scan the ink mask's `columns` rightwards from `origin`, and return the right edge of the last character."""
    min_background = np.sort(background[origin - TEXT_HEIGHT : origin + 1])[TEXT_HEIGHT // 2] - tolerance
    end, run_width, dark_width, is_past_border = origin, 0, 0, False
    covered = np.zeros(columns.shape[1], np.uint8)
    for x in range(origin, len(columns)):
        dark_width = dark_width + 1 if background[x] < min_background else 0
        is_outside = dark_width > 0 or is_border[x]
        if not is_outside and columns[x].any():
            run_width += 1
            covered |= columns[x]
            continue
        # A bolt can make a character look like the border, so only the evidence required beyond one is stricter.
        min_width = _MIN_INK_WIDTH_AT_BORDER if is_outside or is_past_border else _MIN_INK_WIDTH
        min_height = len(covered) - 1 if is_past_border else _MIN_INK_HEIGHT
        if run_width >= min_width and (covered.sum() >= min_height or x - run_width == origin):
            end, is_past_border = x, False
        run_width, covered[:] = 0, 0
        is_past_border |= is_border[x]
        if dark_width > _MAX_DARK_WIDTH or x - end > (_MAX_GAP_AT_BORDER if is_past_border else _MAX_GAP):
            break
    return end
