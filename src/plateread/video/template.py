"""Following a plate by its pixels, which is much cheaper than locating and reading it."""

from dataclasses import dataclass

import cv2
import numpy as np

from plateread.geometry import Array, Quad, scale_parallelogram
from plateread.photo import Photo

_WIDTH, _HEIGHT = 64, 16  # pixels of the template
_SEARCH_X, _SEARCH_Y = 24, 16  # template pixels on each side of the expected position
_BLOCK_COUNT = 8  # about one for each character
_MAX_BLOCK_ERROR = 0.3
"""The root mean square difference in any block, in standard deviations of the template, of an unchanged plate."""


@dataclass(frozen=True, eq=False)
class TemplateMatch:
    """Where a template fits best.

    Attributes
    ----------
    corners : ndarray, shape (4, 2)
    correlation : float
        The normalised cross-correlation, from -1 to 1.
    is_unchanged : bool
        Whether every part of the plate looks the same, so that reading it would give the same text.
    """

    corners: Quad
    correlation: float
    is_unchanged: bool


class Template:
    """The appearance of the plate with `corners` in `photo`."""

    def __init__(self, photo: Photo, corners: Quad) -> None:
        self._pixels = _cut_plate(photo, corners)
        self._standardised = _standardise_pixels(self._pixels)

    def find_match(self, photo: Photo, expected_corners: Quad) -> TemplateMatch:
        """Return the best translation of `expected_corners` in `photo`."""
        width, height = _WIDTH + 2 * _SEARCH_X, _HEIGHT + 2 * _SEARCH_Y
        window = scale_parallelogram(expected_corners, width / _WIDTH, height / _HEIGHT)
        scores = cv2.matchTemplate(_smooth_pixels(photo.cut(window, width, height)), self._pixels, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (x, y) = cv2.minMaxLoc(scores)
        shift_x, shift_y = _refine_peak(scores[y], x) - _SEARCH_X, _refine_peak(scores[:, x], y) - _SEARCH_Y
        shift = (window[1] - window[0]) * (shift_x / width) + (window[3] - window[0]) * (shift_y / height)
        corners = expected_corners + shift.astype(np.float32)
        squared_errors = np.square(_standardise_pixels(_cut_plate(photo, corners)) - self._standardised)
        block_error = squared_errors.reshape(_HEIGHT, _BLOCK_COUNT, -1).mean((0, 2)).max() ** 0.5
        return TemplateMatch(corners, correlation, bool(block_error < _MAX_BLOCK_ERROR))


def _cut_plate(photo: Photo, corners: Quad) -> Array:
    return _smooth_pixels(photo.cut(scale_parallelogram(corners), _WIDTH, _HEIGHT))


def _smooth_pixels(pixels: Array) -> Array:
    """Suppress the aliasing that would make a sub-pixel shift look like a change."""
    return cv2.GaussianBlur(pixels, (3, 3), 0)


def _standardise_pixels(pixels: Array) -> Array:
    mean, deviation = (value.item() for value in cv2.meanStdDev(pixels))
    return (pixels.astype(np.float32) - mean) / max(deviation, 1.0)


def _refine_peak(scores: Array, index: int) -> float:
    """The vertex of the parabola through the peak at `index` and its neighbours."""
    if not 0 < index < len(scores) - 1:
        return index
    before, peak, after = scores[index - 1 : index + 2].tolist()
    return index + (after - before) / max(2 * (2 * peak - before - after), 1e-9)
