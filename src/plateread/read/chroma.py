"""Text that differs from its background in hue but not in luminance, and so vanishes from the grey image."""

import cv2
import numpy as np

from plateread.photo import Photo

_MAX_ANALYSIS_SIDE = 640  # pixels
_WINDOW_SIZE = (48, 12)  # pixels at the analysis scale: a few characters of a small plate
_MIN_CHROMA_GRADIENT = 3.0  # levels per pixel, averaged over a window; one colour boundary gives less
_MIN_CHROMA_TO_LUMA = 1.2  # the ratio of the two mean gradients
_OUTPUT_DEVIATION = 50  # grey levels in the window


def extract_chroma_photo(photo: Photo) -> Photo | None:
    """Convert `photo` to grey along the hue axis of its strongest hue-only texture. Return None if it has none."""
    reduced = photo.reduce_pixels(_MAX_ANALYSIS_SIDE)
    if reduced.ndim == 2 or min(reduced.shape[:2]) < 2:
        return None
    ycrcb = cv2.cvtColor(reduced, cv2.COLOR_BGR2YCrCb)
    differences = cv2.absdiff(ycrcb[:, 1:], ycrcb[:, :-1])
    # Windows overlap by half, and each has the mean horizontal gradient of the three channels.
    steps = [side // 2 for side in _WINDOW_SIZE]
    gradients = cv2.boxFilter(differences, cv2.CV_32F, _WINDOW_SIZE)[:: steps[1], :: steps[0]]
    chroma = np.hypot(gradients[..., 1], gradients[..., 2])
    excess = (chroma - _MIN_CHROMA_TO_LUMA * gradients[..., 0]) * (chroma > _MIN_CHROMA_GRADIENT)
    if excess.max() <= 0:
        return None
    row, column = map(int, np.unravel_index(excess.argmax(), excess.shape))
    window = ycrcb[
        max(row - 1, 0) * steps[1] : (row + 1) * steps[1], max(column - 1, 0) * steps[0] : (column + 1) * steps[0]
    ]
    samples = window[..., 1:].reshape(-1, 2)
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    weights = axes[:, -1] * _OUTPUT_DEVIATION / np.sqrt(max(variances[-1], 1))
    projection = np.array([[0, *weights, 128 - weights @ samples.mean(0)]])
    return Photo(cv2.transform(cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2YCrCb), projection))
