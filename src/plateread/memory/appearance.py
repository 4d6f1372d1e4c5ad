"""A plate's appearance, as fixed features.

They depend on the corners of the text and on no trained weights, so they remain valid after any retraining. Users
have stored them and deleted the images: a change to any constant here requires a new file format version.
"""

import cv2
import numpy as np

from plateread.geometry import Array
from plateread.rectify.base import Layout

_CELL_SIZE = 4  # pixels
_BAND_COUNT, _COLUMN_COUNT, _DIRECTION_COUNT = 3, 32, 8
_WINDOW_COLUMNS = 4  # about one character
APPEARANCE_SHAPE = (_COLUMN_COUNT, _BAND_COUNT * _DIRECTION_COUNT)
SIGNATURE_LENGTH = _COLUMN_COUNT // 4 * _BAND_COUNT * _DIRECTION_COUNT // 2 + _COLUMN_COUNT


def extract_appearance(layout: Layout) -> Array:
    """Compute `uint8` gradient histograms of shape `APPEARANCE_SHAPE` along the text, with the rows concatenated."""
    from plateread._core.histograms import compute_gradient_histograms  # imports Numba

    total_width, height = _COLUMN_COUNT * _CELL_SIZE, 2 * _BAND_COUNT * _CELL_SIZE
    width = total_width // len(layout.rows)
    strips = np.hstack([row.strip_of(width, height, 0.96 * width, 0.86 * height).pixels for row in layout.rows])
    (histograms,) = compute_gradient_histograms(cv2.resize(strips, (total_width, height))[None], _CELL_SIZE)
    columns = (histograms[::2] + histograms[1::2]).transpose(1, 0, 2).reshape(APPEARANCE_SHAPE)
    energy = columns.mean(1, keepdims=True)
    local_energy = cv2.blur(energy, (1, 2 * _WINDOW_COLUMNS + 1)) + 0.2 * energy.mean() + 1e-3
    return (64 * np.sqrt(columns / local_energy)).clip(0, 255).astype(np.uint8)


def _subtract_column_mean(appearances: Array) -> Array:
    """The mean column describes the typeface more than the text."""
    values = appearances.astype(np.float32)
    return values - values.mean(-2, keepdims=True)


def compute_signatures(appearances: Array) -> Array:
    """Reduce appearances to unit vectors of `SIGNATURE_LENGTH`, for nearest-neighbour search."""
    values = _subtract_column_mean(appearances)
    batch_shape = values.shape[:-2]
    coarse = values.reshape(*batch_shape, _COLUMN_COUNT // 4, 4, _BAND_COUNT, 2, _DIRECTION_COUNT // 2).sum((-4, -2))
    vectors = np.concatenate([coarse.reshape(*batch_shape, SIGNATURE_LENGTH - _COLUMN_COUNT), values.sum(-1) / 2], -1)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-6))


def compute_similarity(appearance: Array, prototype: Array) -> tuple[float, float]:
    """Compute the mean and minimum correlation over windows one character wide, each shifted by up to a column."""
    observed = _subtract_column_mean(appearance)
    padded = np.pad(_subtract_column_mean(prototype), ((1, 1), (0, 0)), "edge")
    left, middle, right = padded[:-2], padded[1:-1], padded[2:]
    shifted = np.array([left, (left + middle) / 2, middle, (middle + right) / 2, right])

    def sum_windows(products: Array) -> Array:
        halves = products.sum(-1).reshape(*products.shape[:-2], -1, _WINDOW_COLUMNS // 2).sum(-1)
        return halves[..., 1:] + halves[..., :-1]

    norms = np.sqrt(sum_windows(observed * observed) * sum_windows(shifted * shifted) + 1e-6)
    correlation = (sum_windows(observed * shifted) / norms).max(0)
    return float(correlation.mean()), float(correlation.min())
