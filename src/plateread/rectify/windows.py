"""The windows that the rectifier's network sees, and the layout of its outputs, in training and in use."""

from plateread._core.contrast import level_contrast
from plateread.geometry import Array, Quad, measure_quad, scale_parallelogram
from plateread.photo import Photo

WIDTH, HEIGHT = 128, 48

QUAD_COUNT, PLATE = 7, 0
ROW_SLOTS = {1: (1,), 2: (2, 3), 3: (4, 5, 6)}
"""The indices of the rows' quads, top first, for each row count."""
LOGIT_COUNT = 8
IS_PLATE, TWO_ROWS, LIGHT_TEXT, PARTLY_HIDDEN, THREE_ROWS, FIRST_FLIP = range(6)
"""Indices of the logits. Those of row counts and of flips are relative to one upright row."""
FLIPS = ([0, 1, 2, 3], [1, 0, 3, 2], [3, 2, 1, 0], [2, 3, 0, 1])
"""The corner order of a quad that is upright, mirrored, flipped vertically, and rotated by 180°."""

# In character heights. A few characters at one end of one row must bring the whole plate into view.
_SEARCH_WIDTH, _SEARCH_MARGIN, _SEARCH_HEIGHT = 10.5, 2.0, 4.4
_CLOSE_SIDE_MARGIN, _CLOSE_TOP_MARGIN = 0.5, 0.85


def compute_search_window(characters: Quad) -> Quad:
    """Return the window for a group of characters that may be any part of a plate."""
    width, height = measure_quad(characters)
    window_width = max(_SEARCH_WIDTH * height, width + 2 * _SEARCH_MARGIN * height)
    return scale_parallelogram(characters, window_width / width, _SEARCH_HEIGHT)


def compute_crop_window(crop: Quad) -> Quad:
    """Return the window for an image that shows little but a plate."""
    return scale_parallelogram(crop, 1.06, 1.1)


def compute_plate_window(plate: Quad, char_height: float) -> Quad:
    """Return the window for a plate whose corners are roughly known."""
    width, height = measure_quad(plate)
    return scale_parallelogram(
        plate, 1.25 + 2 * _CLOSE_SIDE_MARGIN * char_height / width, 1 + 2 * _CLOSE_TOP_MARGIN * char_height / height
    )


def estimate_char_height(plate: Quad) -> float:
    """Return a typical character height for a plate with these corners, before its rows are known."""
    width, height = measure_quad(plate)
    return min(0.6 * height, 0.22 * width)


def cut_window(photo: Photo, window: Quad) -> Array:
    """Return the network's input for a window."""
    return level_contrast(photo.cut(window, WIDTH, HEIGHT))
