"""Measure a row's tilt, slant and height from projections of its gradients.

Unlike connected components, projections still work when characters are blurred together or touch the frame.
"""

import cv2
import numpy as np

from plateread._core.jit import compile_function
from plateread.geometry import Array, scale_parallelogram
from plateread.rectify.base import Row

TEXT_HEIGHT = 20  # pixels
_TILTS = np.linspace(-0.24, 0.24, 33)  # rise over run
_TILT_STRIDE = 4  # columns that are averaged before the tilt search
_SLANTS = np.linspace(-0.8, 0.8, 33)  # run over rise
_SEARCH_MARGIN = 12  # pixels above and below the row
_STEP_WIDTH = 3  # pixels on each side of the text's top or bottom edge
_SHIFT_PENALTY = 6.0  # mean gradients of the row, per squared character height


def transform_row(
    row: Row, left: float = 0, right: float = 1, top: float = 0, bottom: float = 1, tilt: float = 0, slant: float = 0
) -> Row:
    """Move a row's sides, or shear it about its centre.

    Parameters
    ----------
    row : Row
        The row, whose corners must form a parallelogram.
    left, right, top, bottom : float
        The new sides, in coordinates that run from 0 to 1 across `row`.
    tilt, slant : float
        The vertical and the horizontal shear, as tangents.

    Returns
    -------
    Row
    """
    origin, top_right, _, bottom_left = row.corners
    rise, run = (tilt * row.aspect / 2 if tilt else 0), (slant / row.aspect / 2 if slant else 0)
    points = [
        [left - run, top - rise],
        [right - run, top + rise],
        [right + run, bottom + rise],
        [left + run, bottom - rise],
    ]
    corners = origin + np.array(points, np.float32) @ np.array([top_right - origin, bottom_left - origin])
    return Row(row.photo, corners, row.light_text)


def align_row(row: Row) -> Row:
    """Correct a row's tilt, then its top and bottom, and its slant.

    Parameters
    ----------
    row : Row
        An approximate row. It may cover only some of the characters.

    Returns
    -------
    Row
        A parallelogram over the same characters.
    """
    row = Row(row.photo, scale_parallelogram(row.corners), row.light_text)
    pixels = cv2.resize(
        row.strip(TEXT_HEIGHT, 1, 0.5).pixels, None, fx=1 / _TILT_STRIDE, fy=1, interpolation=cv2.INTER_AREA
    )
    horizontal_edges = cv2.Sobel(cv2.transpose(pixels), cv2.CV_32F, 1, 0)
    row = transform_row(row, tilt=_estimate_shear(horizontal_edges, _TILTS * _TILT_STRIDE) / _TILT_STRIDE)
    vertical_edges = cv2.Sobel(
        row.strip(TEXT_HEIGHT, 0.1, _SEARCH_MARGIN / TEXT_HEIGHT).pixels, cv2.CV_32F, 1, 0, ksize=1
    )
    top, bottom = _find_text_band(vertical_edges)
    slant = _estimate_shear(vertical_edges[top:bottom], _SLANTS) * (bottom - top) / TEXT_HEIGHT
    new_top, new_bottom = (top - _SEARCH_MARGIN) / TEXT_HEIGHT, (bottom - _SEARCH_MARGIN) / TEXT_HEIGHT
    return transform_row(row, top=new_top, bottom=new_bottom, slant=slant)


@compile_function
def _estimate_shear(edges: Array, shears: Array) -> float:
    """Return the horizontal shear under which the signed `edges` accumulate in the fewest columns."""
    height, width = edges.shape
    padding = int(shears[-1] * height / 2) + 2
    sums = np.empty(width + 2 * padding + 1, np.float32)
    best_shear = best_energy = 0.0
    for shear in shears:
        sums[:] = 0
        for y in range(height):
            offset = padding - shear * (y - (height - 1) / 2)
            line, target, fraction = edges[y], sums[int(offset) :], np.float32(offset % 1)
            for x in range(width):
                target[x] += line[x] - line[x] * fraction
            target = target[1:]
            for x in range(width):
                target[x] += line[x] * fraction
        # Smoothing removes the bias towards shears that need no interpolation.
        energy = 0.0
        for x in range(len(sums) - 2):
            energy += (sums[x] + 2 * sums[x + 1] + sums[x + 2]) ** 2
        if energy > best_energy:
            best_shear, best_energy = shear, energy
    return best_shear


def _find_text_band(vertical_edges: Array) -> tuple[int, int]:
    """Return the y of the steepest rise and fall in edge energy near the row's present top and bottom."""
    profile = np.abs(vertical_edges).sum(1)
    profile /= profile[_SEARCH_MARGIN + _STEP_WIDTH : -_SEARCH_MARGIN - _STEP_WIDTH].mean() + 1e-3
    steps = np.correlate(profile, np.repeat([-1, 1], _STEP_WIDTH) / _STEP_WIDTH)
    half = len(steps) // 2 - 2
    penalties = _SHIFT_PENALTY * ((np.arange(half) + _STEP_WIDTH - _SEARCH_MARGIN) / TEXT_HEIGHT) ** 2
    top, bottom = (steps[:half] - penalties).argmax(), (-steps[::-1][:half] - penalties).argmax()
    return int(top) + _STEP_WIDTH, len(profile) - _STEP_WIDTH - int(bottom)
