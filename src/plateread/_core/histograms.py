"""Histograms of oriented gradients, which OpenCV's main wheel no longer has."""

import math
from functools import cache

import cv2
import numpy as np

from plateread._core.jit import compile_function
from plateread.geometry import Array

DIRECTIONS = 8


def compute_gradient_histograms(images: Array, cell_size: int) -> Array:
    """Compute the mean gradient magnitude by signed direction in square cells, with trilinear interpolation.

    Parameters
    ----------
    images : array, shape (n, height, width)
        Grey images.
    cell_size : int
        The side of a cell in pixels.

    Returns
    -------
    float32 array, shape (n, height // cell_size, width // cell_size, DIRECTIONS)
    """
    values = images.astype(np.float32, copy=False)
    dx, dy = np.zeros((2, *values.shape), np.float32)
    dx[:, :, 1:-1], dy[:, 1:-1] = values[:, :, 2:] - values[:, :, :-2], values[:, 2:] - values[:, :-2]
    magnitudes, angles = cv2.cartToPolar(dx.reshape(len(values), -1), dy.reshape(len(values), -1))
    sums = _accumulate_rows(magnitudes.reshape(values.shape), angles.reshape(values.shape), cell_size)
    return _compute_column_weights(values.shape[2], cell_size) @ sums


@cache
def _compute_column_weights(width: int, cell_size: int) -> Array:
    distances = np.abs((np.arange(width) + 0.5) / cell_size - (np.arange(width // cell_size) + 0.5)[:, None])
    return ((1 - distances).clip(0) / cell_size**2).astype(np.float32)


@compile_function
def _accumulate_rows(magnitudes: Array, angles: Array, cell_size: int) -> Array:
    """Divide each gradient between the two nearest directions, and between the two nearest rows of cells."""
    count, height, width = magnitudes.shape
    sums = np.zeros((count, height // cell_size + 3, width, DIRECTIONS), np.float32)
    for index in range(count):
        for y in range(height):
            position = (y + 0.5) / cell_size + 0.5
            row, lower_weight = int(position), np.float32(position % 1)
            for x in range(width):
                magnitude, angle = magnitudes[index, y, x], angles[index, y, x] * np.float32(DIRECTIONS / 2 / math.pi)
                first = np.uint32(angle)
                second_part = magnitude * (angle - np.float32(first))
                for direction, part in ((first, magnitude - second_part), (np.uint32(first + 1), second_part)):
                    sums[index, row, x, direction % DIRECTIONS] += part - part * lower_weight
                    sums[index, row + 1, x, direction % DIRECTIONS] += part * lower_weight
    return sums[:, 1 : height // cell_size + 1]
