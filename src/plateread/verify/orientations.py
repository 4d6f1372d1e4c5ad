"""The verifier's second-stage features: gradient orientation histograms in and around a candidate."""

import math
from collections.abc import Sequence

import numpy as np

from plateread._core.jit import compile_function, compile_helper
from plateread.detect.base import Candidate
from plateread.geometry import Array
from plateread.photo import Photo

_BIN_COUNT = 8  # signed orientations
_CELL_WIDTH, _CELL_HEIGHT = 8, 4  # samples
# In cells. The text occupies four cell rows, and a cell is half a character height wide.
_TEXT_ROWS, _MARGIN_ROWS = 4, 3
_MAX_TEXT_COLUMNS, _MARGIN_COLUMNS = 14, 2
_ROW_COUNT = _TEXT_ROWS + 2 * _MARGIN_ROWS
_MEAN, _DEVIATION, _LEFT_MARGIN, _RIGHT_MARGIN = range(4)


def extract_orientation_features(photo: Photo, candidates: Sequence[Candidate]) -> Array:
    """Compute gradient orientation statistics for ten horizontal bands of each candidate.

    Each band gives the mean and standard deviation of its cells' histograms along the text, and the histograms
    of the left and right margins. Repeated structures such as fences have a low standard deviation.

    Parameters
    ----------
    photo : Photo
        The image.
    candidates : sequence of Candidate
        At least one candidate.

    Returns
    -------
    ndarray of float32, shape (len(candidates), 240)
        One row per candidate, normalised for contrast and polarity.
    """
    corners = np.array([candidate.corners for candidate in candidates], np.float32)
    signs = np.array([-1 if candidate.light_text else 1 for candidate in candidates], np.float32)
    # Buffers are allocated here because each array constructor in compiled code adds to the compile time.
    max_columns = _MAX_TEXT_COLUMNS + 2 * _MARGIN_COLUMNS
    patch = np.empty((_ROW_COUNT * _CELL_HEIGHT + 2, max_columns * _CELL_WIDTH + 2), np.float32)
    cells = np.empty((_ROW_COUNT, max_columns, _BIN_COUNT), np.float32)
    statistics = np.zeros((len(candidates), 4, _ROW_COUNT, _BIN_COUNT), np.float32)
    _compute_statistics(photo.grey, corners, signs, patch, cells, statistics)
    contrast = statistics[:, _MEAN, _MARGIN_ROWS:-_MARGIN_ROWS].mean((1, 2)) + 1
    statistics /= contrast[:, None, None, None]
    margins = (statistics[:, _LEFT_MARGIN:, ::2] + statistics[:, _LEFT_MARGIN:, 1::2]) / 2
    parts = [part.reshape(len(candidates), -1) for part in (statistics[:, :_LEFT_MARGIN], margins)]
    return np.sqrt(np.minimum(np.hstack(parts), 9))


@compile_helper
def _sample_patch(grey: Array, quad: Array, text_columns: int, sign: float, patch: Array) -> None:
    """Sample the candidate and its margins bilinearly, with a border of one sample for the gradients."""
    text_width, text_height = text_columns * _CELL_WIDTH, _TEXT_ROWS * _CELL_HEIGHT
    step_x, step_y = (quad[1, 0] - quad[0, 0]) / text_width, (quad[1, 1] - quad[0, 1]) / text_width
    max_x, max_y = grey.shape[1] - 1.001, grey.shape[0] - 1.001
    for row in range(len(patch)):
        v = (row - _MARGIN_ROWS * _CELL_HEIGHT - 0.5) / text_height
        row_x = quad[0, 0] + v * (quad[3, 0] - quad[0, 0]) - 0.5
        row_y = quad[0, 1] + v * (quad[3, 1] - quad[0, 1]) - 0.5
        for column in range(text_width + 2 * _MARGIN_COLUMNS * _CELL_WIDTH + 2):
            u = column - _MARGIN_COLUMNS * _CELL_WIDTH - 0.5
            x, y = max(min(row_x + u * step_x, max_x), 0.0), max(min(row_y + u * step_y, max_y), 0.0)
            left, top = int(x), int(y)
            right, bottom = min(left + 1, grey.shape[1] - 1), min(top + 1, grey.shape[0] - 1)
            upper = grey[top, left] * (left + 1 - x) + grey[top, right] * (x - left)
            lower = grey[bottom, left] * (left + 1 - x) + grey[bottom, right] * (x - left)
            patch[row, column] = sign * (upper + (lower - upper) * (y - top))


@compile_helper
def _compute_histogram(patch: Array, top: int, left: int, histogram: Array) -> None:
    """Decompose each gradient into its two nearest of eight directions, which needs no trigonometry."""
    for index in range(_BIN_COUNT):
        histogram[index] = 0
    for y in range(top + 1, top + 1 + _CELL_HEIGHT):
        for x in range(left + 1, left + 1 + _CELL_WIDTH):
            dx, dy = patch[y, x + 1] - patch[y, x - 1], patch[y + 1, x] - patch[y - 1, x]
            axis_bin = int(dx < 0) if abs(dx) > abs(dy) else 2 + int(dy < 0)
            histogram[axis_bin] += abs(abs(dx) - abs(dy))
            histogram[4 + int(dx < 0) + 2 * int(dy < 0)] += math.sqrt(2.0) * min(abs(dx), abs(dy))


@compile_function
def _compute_statistics(grey: Array, corners: Array, signs: Array, patch: Array, cells: Array, out: Array) -> None:
    for i in range(len(corners)):
        quad = corners[i]
        width = math.hypot(quad[1, 0] - quad[0, 0], quad[1, 1] - quad[0, 1])
        height = max(math.hypot(quad[3, 0] - quad[0, 0], quad[3, 1] - quad[0, 1]), 1.0)
        text_columns = min(max(int(2 * width / height + 0.5), 2), _MAX_TEXT_COLUMNS)
        text_end = _MARGIN_COLUMNS + text_columns
        _sample_patch(grey, quad, text_columns, signs[i], patch)
        for row in range(_ROW_COUNT):
            for column in range(text_end + _MARGIN_COLUMNS):
                _compute_histogram(patch, row * _CELL_HEIGHT, column * _CELL_WIDTH, cells[row, column])
            for index in range(_BIN_COUNT):
                mean = mean_square = 0.0
                for column in range(_MARGIN_COLUMNS, text_end):
                    mean += cells[row, column, index] / text_columns
                    mean_square += cells[row, column, index] ** 2 / text_columns
                out[i, _MEAN, row, index] = mean
                out[i, _DEVIATION, row, index] = math.sqrt(max(mean_square - mean * mean, 0.0))
                for column in range(_MARGIN_COLUMNS):
                    out[i, _LEFT_MARGIN, row, index] += cells[row, column, index] / _MARGIN_COLUMNS
                    out[i, _RIGHT_MARGIN, row, index] += cells[row, text_end + column, index] / _MARGIN_COLUMNS
