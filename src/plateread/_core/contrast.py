"""Local contrast normalisation, which removes shade and exposure from the networks' inputs."""

import cv2

from plateread.geometry import Array

_WINDOW_SIZE = (25, 25)  # pixels
_NOISE_FLOOR = 1.5  # grey levels


def level_contrast(pixels: Array) -> Array:
    """Subtract the local mean of `uint8` pixels, and divide by the local mean absolute deviation.

    Windows are reflected at the edges. The result is `float32`.
    """
    detail = pixels - cv2.boxFilter(pixels, cv2.CV_32F, _WINDOW_SIZE)
    deviation = cv2.blur(abs(detail), _WINDOW_SIZE)
    deviation += _NOISE_FLOOR
    detail /= deviation
    return detail
