"""Lee and Choi's DC notch filter, which subtracts the local mean, and binarisation at several thresholds.

`threshold_by_deviation` keeps its local statistics per square cell and processes one row of cells at a time, so
its working set fits the CPU cache at any image size.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import float32, int16, int32, uint8, uint16, uint32

from plateread._core.jit import compile_function, compile_helper
from plateread.detect.bits import WORD_BITS, pack_greater
from plateread.geometry import Array
from plateread.photo import Photo

_CELL_SIZE = 4  # pixels
# In cells. The windows are short and horizontal, so that a small plate is not compared with the bodywork.
_MEAN_RADIUS, _DEVIATION_RADIUS, _GRADIENT_RADIUS = 1, 2, 3
_PADDING = 3
_RING_SIZE = 4
# In grey levels.
_NOISE_FLOOR = 2.0
_MIN_GRADIENT = 2.5  # between horizontal neighbours, on average

_MIN_GRADIENT_RATIO = 0.85
"""Horizontal gradient over vertical gradient: high for text, low for road, gravel and bodywork."""
_DEVIATION, _GRADIENT_X, _GRADIENT_Y = range(3)
_DISABLED_LIMIT = 255


def threshold_by_deviation(photo: Photo, level: int, thresholds: Sequence[float]) -> Array:
    """Binarise a pyramid level at multiples of the local mean absolute deviation.

    Areas with weak horizontal gradients stay 0, so they cost nothing to label.

    Parameters
    ----------
    photo : Photo
        The image.
    level : int
        The pyramid level; 0 is full resolution.
    thresholds : sequence of float
        Ascending distances from the local mean, in local deviations.

    Returns
    -------
    ndarray of uint64, shape (2, len(thresholds), row_count, word_count)
        Bit-packed masks of the darker pixels, then of the lighter pixels.
    """
    coarse = photo.level(level + 2)
    height, width = (extent * _CELL_SIZE for extent in coarse.shape)
    masks = np.zeros((2, len(thresholds), height, -(-width // WORD_BITS)), np.uint64)
    _threshold_image(photo.level(level), coarse, np.array(thresholds, np.float32), masks)
    return masks


def threshold_by_percentile(photo: Photo, level: int, percentiles: Sequence[float], window_size: int) -> Array:
    """Binarise a pyramid level at percentiles of the notch-filtered image's histogram, as the paper does.

    Parameters
    ----------
    photo : Photo
        The image.
    level : int
        The pyramid level; 0 is full resolution.
    percentiles : sequence of float
        Ascending percentiles. At 90, the masks hold the darkest and the lightest 10% of the pixels.
    window_size : int
        The side of the notch filter's square window, in pixels.

    Returns
    -------
    ndarray of uint64, shape (2, len(percentiles), row_count, word_count)
        Bit-packed masks of the darker pixels, then of the lighter pixels.
    """
    grey = photo.level(level)
    filtered = grey - cv2.boxFilter(grey, cv2.CV_32F, (window_size, window_size))
    limits = np.percentile(filtered, [[100 - percentile for percentile in percentiles], percentiles])
    dark_limits, light_limits = limits.astype(np.float32)[..., None, None]
    masks = np.stack([filtered < dark_limits, filtered > light_limits])
    masks = np.pad(masks, [(0, 0)] * 3 + [(0, -grey.shape[1] % WORD_BITS)])
    return np.packbits(masks, axis=3, bitorder="little").view(np.uint64)


@compile_helper
def _reflect_padding(cells: Array) -> None:
    first, last = _PADDING, len(cells) - 1 - _PADDING
    for index in range(1, _PADDING + 1):
        cells[first - index], cells[last + index] = cells[min(first + index, last)], cells[max(last - index, first)]


@compile_helper
def _sum_window(cells: Array, column: int, radius: int) -> int:
    total = uint32(0)
    for offset in range(_PADDING - radius, _PADDING + radius + 1):
        total = uint32(total + cells[uint32(column + offset)])
    return total


@compile_helper
def _compute_local_mean(coarse: Array, cells: Array, smoothed: Array, means: Array) -> None:
    """Average one row of cells horizontally and interpolate it to one value per pixel."""
    for column in range(len(coarse)):
        cells[column + _PADDING] = coarse[column]
    _reflect_padding(cells)
    for column in range(len(coarse)):
        smoothed[column + _PADDING] = _sum_window(cells, column, _MEAN_RADIUS)
    _reflect_padding(smoothed)
    scale = float32(1 / (2 * _CELL_SIZE * (2 * _MEAN_RADIUS + 1)))
    for column in range(len(coarse)):
        for x in range(_CELL_SIZE):
            adjacent = smoothed[column + _PADDING + (1 if 2 * x >= _CELL_SIZE else -1)]
            weight = abs(2 * x + 1 - _CELL_SIZE)
            interpolated = uint16(smoothed[column + _PADDING] * (2 * _CELL_SIZE - weight) + adjacent * weight)
            means[column * _CELL_SIZE + x] = int32(float32(interpolated) * scale + float32(0.5))


@compile_helper
def _subtract_mean(grey: Array, means: Array, y: int, darker: Array, lighter: Array) -> None:
    """Write each pixel's distance below and above the mean, which is interpolated between two rows of cells."""
    row, weight = y // _CELL_SIZE, uint16(abs(2 * (y % _CELL_SIZE) + 1 - _CELL_SIZE))
    adjacent_row = min(max(row + (1 if 2 * (y % _CELL_SIZE) >= _CELL_SIZE else -1), 0), len(grey) // _CELL_SIZE - 1)
    line = grey[y]
    row_means = means[row % _RING_SIZE]
    adjacent = means[adjacent_row % _RING_SIZE]
    row_weight = uint16(2 * _CELL_SIZE - weight)
    for x in range(len(row_means)):
        mean = uint8(
            uint16(row_means[x] * row_weight + adjacent[x] * weight + uint16(_CELL_SIZE)) // uint16(2 * _CELL_SIZE)
        )
        higher = max(line[x], mean)
        darker[x], lighter[x] = higher - line[x], higher - mean


@compile_helper
def _measure_cells(grey: Array, row: int, differences: Array, column_sums: Array, cells: Array) -> None:
    """Sum the absolute deviation and the horizontal and vertical gradients over each cell of a row."""
    deviation = column_sums[_DEVIATION]
    gradient_x = column_sums[_GRADIENT_X]
    gradient_y = column_sums[_GRADIENT_Y]
    total = column_sums[-1]
    for x in range(len(total)):
        deviation[x] = gradient_x[x] = gradient_y[x] = total[x] = 0
    for line in range(_CELL_SIZE):
        y = row * _CELL_SIZE + line
        current, above, darker, lighter = grey[y], grey[max(y - 1, 0)], differences[line, 0], differences[line, 1]
        for x in range(len(total)):
            deviation[x] += uint8(darker[x] | lighter[x])
            gradient_y[x] += uint8(max(current[x], above[x]) - min(current[x], above[x]))
            total[x] += current[x]
    # Columns are summed before differencing, so that noise cancels and vertical strokes accumulate.
    for x in range(len(total) - 1):
        gradient_x[x] = abs(int16(total[x + 1] - total[x]))
    for statistic in range(len(cells)):
        values, sums = column_sums[statistic], cells[statistic]
        for column in range(len(total) // _CELL_SIZE):
            x = column * _CELL_SIZE
            sums[column + _PADDING] = values[x] + values[x + 1] + values[x + 2] + values[x + 3]
        _reflect_padding(sums)


@compile_helper
def _mark_active_cells(cells: Array, deviation: Array, active: Array) -> None:
    """Sum the deviation over its window, and mark the cells with enough horizontal gradient as active."""
    deviations, gradients_x, gradients_y = cells[_DEVIATION], cells[_GRADIENT_X], cells[_GRADIENT_Y]
    min_gradient_sum = float32(_MIN_GRADIENT * _CELL_SIZE**2 * (2 * _GRADIENT_RADIUS + 1))
    for column in range(len(deviation)):
        deviation[column] = _sum_window(deviations, column, _DEVIATION_RADIUS)
    for column in range(len(deviation)):
        gradient_x = _sum_window(gradients_x, column, _GRADIENT_RADIUS)
        gradient_y = _sum_window(gradients_y, column, _GRADIENT_RADIUS)
        active[column + _PADDING] = float32(int32(gradient_x)) > max(
            min_gradient_sum, float32(int32(gradient_y)) * float32(_MIN_GRADIENT_RATIO)
        )


@compile_helper
def _set_limits(deviations: Array, active: Array, rows: tuple[int, int, int], thresholds: Array, limits: Array) -> bool:
    """Convert thresholds to per-pixel grey levels next to active cells. Return whether any cell is enabled."""
    active_above, active_current, active_below = active[rows[0]], active[rows[1]], active[rows[2]]
    scale, any_active = float32(1 / ((2 * _DEVIATION_RADIUS + 1) * _CELL_SIZE**2)), False
    for index in range(len(thresholds)):
        threshold, packed = thresholds[index], limits[index]
        for column in range(len(deviations)):
            neighbours = _sum_window(active_above, column, 1) | _sum_window(active_current, column, 1)
            is_active = uint32(neighbours | _sum_window(active_below, column, 1)) != 0
            deviation = float32(int32(deviations[column])) * scale + float32(_NOISE_FLOOR)
            limit = int32(min(max(threshold * deviation, float32(0)), float32(_DISABLED_LIMIT)))
            packed[column] = uint32(limit if is_active else _DISABLED_LIMIT) * uint32(0x01010101)  # one byte per pixel
            any_active |= is_active
    return any_active


@compile_helper
def _apply_limits(differences: Array, limits: Array, row: int, masks: Array) -> None:
    for line in range(_CELL_SIZE):
        for polarity in range(2):
            for index in range(len(limits)):
                pack_greater(
                    differences[line, polarity], limits[index], masks[polarity, index, row * _CELL_SIZE + line]
                )


@compile_function
def _threshold_image(grey: Array, coarse: Array, thresholds: Array, masks: Array) -> None:
    rows, columns = coarse.shape
    width, padded_width, padded_columns = columns * _CELL_SIZE, masks.shape[3] * WORD_BITS, columns + 2 * _PADDING
    cells, column_sums = np.empty((3, padded_columns), uint16), np.empty((4, width), uint16)
    limits = np.zeros((len(thresholds), padded_width // _CELL_SIZE), uint32)
    limit_bytes = limits.view(uint8)
    # Ring buffers of the most recent rows of cells.
    means = np.empty((_RING_SIZE, width), uint8)
    differences = np.zeros((_RING_SIZE, _CELL_SIZE, 2, padded_width), uint8)
    deviations, active = np.empty((_RING_SIZE, columns), uint16), np.zeros((_RING_SIZE, padded_columns), uint8)
    # Each pass runs one row behind the pass that it depends on.
    for row in range(-2, rows):
        if row + 2 < rows:
            _compute_local_mean(coarse[row + 2], cells[0], cells[1], means[(row + 2) % _RING_SIZE])
        if 0 <= row + 1 < rows:
            slot = (row + 1) % _RING_SIZE
            for line in range(_CELL_SIZE):
                darker, lighter = differences[slot, line, 0], differences[slot, line, 1]
                _subtract_mean(grey, means, (row + 1) * _CELL_SIZE + line, darker, lighter)
            _measure_cells(grey, row + 1, differences[slot], column_sums, cells)
            _mark_active_cells(cells, deviations[slot], active[slot])
        ring_indices = max(row - 1, 0) % _RING_SIZE, row % _RING_SIZE, min(row + 1, rows - 1) % _RING_SIZE
        if row >= 0 and _set_limits(deviations[row % _RING_SIZE], active, ring_indices, thresholds, limits):
            _apply_limits(differences[row % _RING_SIZE], limit_bytes, row, masks)
