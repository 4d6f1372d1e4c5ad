"""The verifier's first-stage features: character layout, intensity statistics and row profiles."""

import math
from collections.abc import Sequence

import numpy as np

from plateread._core.jit import compile_function, compile_helper
from plateread.detect.base import Candidate
from plateread.detect.grouping import FILL, HEIGHT, STROKES, VOTES, WIDTH, X, Y
from plateread.geometry import Array
from plateread.photo import Photo

_ROWS, _MARGIN_ROWS, _COLUMNS = 16, 4, 48
# The start index of each feature. Stored verifiers depend on this order.
_STEPS, _OFFSETS, _BACKGROUND, _FOREGROUND, _POLARITY = 0, 3, 6, 8, 10
_SHAPES, _LENGTH, _CLIPPED_LENGTH, _SLOPE, _IS_LONG = 11, 21, 22, 23, 24
_CONTRAST, _FOREGROUND_FRACTION, _SEPARATION, _ASPECT, _SIZE, _PROFILES = range(25, 31)
_FEATURE_COUNT = _PROFILES + 3 * _ROWS
_NO_CHARACTERS = np.empty((0, 7), np.float32)


def extract_features(photo: Photo, candidates: Sequence[Candidate]) -> Array:
    """Compute the first-stage features of each candidate.

    Parameters
    ----------
    photo : Photo
        The image.
    candidates : sequence of Candidate
        At least one candidate. The layout features are 0 for one without `characters`.

    Returns
    -------
    ndarray of float32, shape (len(candidates), 79)
        One row per candidate.
    """
    members = [_NO_CHARACTERS if c.characters is None else c.characters for c in candidates]
    ends = np.cumsum([len(characters) for characters in members])
    corners = np.array([c.corners for c in candidates], np.float32)
    polarity = np.array([0.5 if c.light_text is None else c.light_text for c in candidates], np.float32)
    return _compute_features(photo.grey, corners, polarity, np.concatenate(members, dtype=np.float32), ends)


@compile_helper
def _write_statistics(values: Array, out: Array) -> None:
    """Write the mean, the standard deviation and, if `out` has a third element, the maximum."""
    total = squares = maximum = 0.0
    for value in values:
        total, squares, maximum = total + value, squares + value * value, max(maximum, value)
    out[0] = total / len(values)
    out[1] = math.sqrt(max(squares / len(values) - out[0] ** 2, 0))
    if len(out) > 2:
        out[2] = maximum


@compile_helper
def _write_layout_features(characters: Array, height: float, out: Array, values: Array) -> None:
    """Summarise the distances between characters, so that the features suit any character count."""
    count = len(characters)
    slope = (characters[count - 1, Y] - characters[0, Y]) / (characters[count - 1, X] - characters[0, X])
    for k in range(count - 1):
        values[k] = (characters[k + 1, X] - characters[k, X]) / height
    _write_statistics(values[: count - 1], out[_STEPS:_OFFSETS])
    for k in range(count - 1):
        values[k] = (
            abs(characters[k + 1, Y] - characters[k, Y] - slope * (characters[k + 1, X] - characters[k, X])) / height
        )
    _write_statistics(values[: count - 1], out[_OFFSETS:_BACKGROUND])
    for i, column in enumerate((WIDTH, HEIGHT, FILL, STROKES, VOTES)):
        for k in range(count):
            values[k] = characters[k, column] / (height if i < 2 else 1.0)
        _write_statistics(values[:count], out[_SHAPES + 2 * i : _SHAPES + 2 * i + 2])
    out[_LENGTH] = count
    out[_CLIPPED_LENGTH] = min(count, 5)
    out[_SLOPE] = abs(slope)
    out[_IS_LONG] = count > 9


@compile_helper
def _sample_patch(grey: Array, quad: Array, invert: bool, patch: Array) -> None:
    """Sample the candidate with a margin of half its height above and below, as dark text on light."""
    inner = _ROWS - 2 * _MARGIN_ROWS
    step_x, step_y = (quad[1, 0] - quad[0, 0]) / _COLUMNS, (quad[1, 1] - quad[0, 1]) / _COLUMNS
    for row in range(_ROWS):
        down = (row - _MARGIN_ROWS + 0.5) / inner
        x, y = quad[0, 0] + down * (quad[3, 0] - quad[0, 0]), quad[0, 1] + down * (quad[3, 1] - quad[0, 1])
        for column in range(_COLUMNS):
            at_y = min(max(int(y + (column + 0.5) * step_y), 0), grey.shape[0] - 1)
            at_x = min(max(int(x + (column + 0.5) * step_x), 0), grey.shape[1] - 1)
            patch[row, column] = 255 - grey[at_y, at_x] if invert else grey[at_y, at_x]


@compile_helper
def _write_intensity_features(patch: Array, out: Array, values: Array) -> None:
    text = patch[_MARGIN_ROWS : _ROWS - _MARGIN_ROWS].reshape(-1)
    background, foreground = out[_BACKGROUND:_FOREGROUND], out[_FOREGROUND:_POLARITY]
    _write_statistics(text, background)
    mean, contrast, dark, light = background[0], background[1] + 1, 0, len(values)
    for value in text:
        if value < mean:
            values[dark], dark = value, dark + 1
        else:
            light -= 1
            values[light] = value
    _write_statistics(values[light:], background)
    _write_statistics(values[:dark] if dark else values[light:], foreground)
    background[1], foreground[1] = background[1] / contrast, foreground[1] / contrast
    out[_CONTRAST], out[_FOREGROUND_FRACTION] = math.log(contrast), dark / len(text)
    out[_SEPARATION] = (background[0] - foreground[0]) / contrast
    for row in range(_ROWS):
        intensity = gradient_x = gradient_y = np.float32(0)
        line, above = patch[row], patch[max(row - 1, 0)]
        for column in range(1, _COLUMNS):
            intensity += line[column]
            gradient_x += abs(line[column] - line[column - 1])
            gradient_y += abs(line[column] - above[column])
        out[_PROFILES + 3 * row] = min(max((intensity / (_COLUMNS - 1) - mean) / contrast, -5), 5)
        out[_PROFILES + 3 * row + 1] = min(gradient_x / _COLUMNS / contrast, 4)
        out[_PROFILES + 3 * row + 2] = min(gradient_y / _COLUMNS / contrast, 4)


@compile_function
def _compute_features(grey: Array, corners: Array, polarity: Array, members: Array, ends: Array) -> Array:
    features = np.zeros((len(corners), _FEATURE_COUNT), np.float32)
    patch = np.empty((_ROWS, _COLUMNS), np.float32)
    values = np.empty(_ROWS * _COLUMNS + len(members), np.float32)
    for i in range(len(corners)):
        quad, out = corners[i], features[i]
        width = max(math.hypot(quad[1, 0] - quad[0, 0], quad[1, 1] - quad[0, 1]), 1)
        height = max(math.hypot(quad[3, 0] - quad[0, 0], quad[3, 1] - quad[0, 1]), 1)
        characters = members[ends[i - 1] if i else 0 : ends[i]]
        if len(characters) > 1:
            _write_layout_features(characters, height, out, values)
        _sample_patch(grey, quad, polarity[i] == 1, patch)
        _write_intensity_features(patch, out, values)
        out[_POLARITY] = polarity[i]
        out[_ASPECT] = math.log(width / height)
        out[_SIZE] = math.log(min(height, 24))
    return features
