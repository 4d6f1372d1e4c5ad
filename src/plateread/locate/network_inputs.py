"""The inputs and units of the locator's two networks, in training and in use."""

from typing import Any, TypeVar

import cv2
import numpy as np

from plateread.geometry import Array

Values = TypeVar("Values", bound=Any)  # an array or a tensor

CELL_SIZE = 8
"""Pixels of a pyramid level for each prediction of the proposal network."""
BOX_UNIT = 32
MIN_PLATE_SIZE, MAX_PLATE_SIZE = 9, 72
"""The longer side, in pixels of a pyramid level, of the plates that the proposal network learns."""

WINDOW_WIDTH, WINDOW_HEIGHT = 96, 64
WINDOW_PLATE_SIZE = 40
"""The longer side of a proposal in the context network's window, in pixels."""
WINDOW_NOISE_FLOOR = 3.0
"""Grey levels added to a window's standard deviation before dividing by it."""

_CLIPPED_SHARE = 0.002
_MIN_RANGE = 20  # grey levels


def compute_stretch_table(grey: Array) -> Array:
    """Return 256 values in 0..1 that stretch the grey levels of `grey` over the whole range, against fog and night."""
    cumulative = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]))
    low, high = np.searchsorted(cumulative, np.array([_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]) * grey.size).tolist()
    return ((np.arange(256, dtype=np.float32) - low) / max(high - low, _MIN_RANGE)).clip(0, 1)


def encode_brightness(values: Values) -> Values:
    """Map brightness in 0..1 to the proposal network's input. The square root brings out detail in shadows."""
    return values**0.5 * 4 - 2.5
