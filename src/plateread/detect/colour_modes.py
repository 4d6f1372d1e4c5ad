"""Two-means clustering of the colours in a pixel's neighbourhood (Conci et al., section 2.2.1)."""

from typing import Any

import numpy as np

from plateread._core.jit import compile_function, compile_helper
from plateread.geometry import Array

WINDOW_SIZE = 11
"""The side of the square neighbourhood, in pixels."""
_ITERATION_COUNT = 2
_Bgr = tuple[Any, Any, Any]


@compile_helper
def _sum_half_space(colour: Array, top: int, left: int, normal: _Bgr, limit: float) -> tuple[int, int, int, int]:
    """Return the blue, green and red sums and the count of the window's pixels with ``normal @ pixel > limit``."""
    blue = green = red = count = 0
    for y in range(top, top + WINDOW_SIZE, 2):
        for x in range(left, left + WINDOW_SIZE):
            b, g, r = colour[y, x, 0], colour[y, x, 1], colour[y, x, 2]
            is_above = int(normal[0] * b + normal[1] * g + normal[2] * r > limit)
            blue, green, red, count = blue + b * is_above, green + g * is_above, red + r * is_above, count + is_above
    return blue, green, red, count


@compile_function
def compute_colour_modes(colour: Array, ys: Array, xs: Array) -> Array:
    """Cluster the window around each given pixel into a darker and a lighter colour.

    Parameters
    ----------
    colour : ndarray of uint8, shape (height, width, 3)
        A BGR image, at least `WINDOW_SIZE` pixels on each side.
    ys, xs : ndarray of int, shape (pixel_count,)
        The window centres.

    Returns
    -------
    ndarray of float32, shape (pixel_count, 6)
        The darker mode's BGR values, then the lighter mode's.
    """
    modes, radius, one = np.empty((len(ys), 6), np.float32), WINDOW_SIZE // 2, np.float32(1)
    for i in range(len(ys)):
        top = min(max(ys[i] - radius, 0), colour.shape[0] - WINDOW_SIZE)
        left = min(max(xs[i] - radius, 0), colour.shape[1] - WINDOW_SIZE)
        normal = one, one, one
        total = _sum_half_space(colour, top, left, normal, -one)
        for channel in range(3):
            modes[i, channel] = modes[i, 3 + channel] = total[channel] / total[3]
        for _ in range(_ITERATION_COUNT):
            limit = np.float32(0)  # the plane bisects the two modes
            for channel in range(3):
                limit += normal[channel] * (modes[i, channel] + modes[i, 3 + channel]) * np.float32(0.5)
            light = _sum_half_space(colour, top, left, normal, limit)
            if light[3] in (0, total[3]):
                break
            for channel in range(3):
                modes[i, channel] = (total[channel] - light[channel]) / (total[3] - light[3])
                modes[i, 3 + channel] = light[channel] / light[3]
            normal = modes[i, 3] - modes[i, 0], modes[i, 4] - modes[i, 1], modes[i, 5] - modes[i, 2]
    return modes
