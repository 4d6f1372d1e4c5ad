"""Detection and removal of the combing that motion causes in interlaced video."""

import cv2

from plateread.geometry import Array

_MIN_COMB_RATIO = 1.15
"""Difference between adjacent lines over that between lines of one field. Progressive pictures stay below 1."""
_SAMPLE_STEP = 4  # pixels along a line


def detect_combing(grey: Array, axis: int) -> bool:
    """Return whether the lines of `grey`, counted along `axis`, alternate between two different pictures."""
    lines = (grey.T if axis else grey)[:, ::_SAMPLE_STEP].copy()
    if len(lines) < 3:
        return False
    between_fields = cv2.norm(lines[:-2], lines[1:-1], cv2.NORM_L2)
    return bool(between_fields > _MIN_COMB_RATIO * cv2.norm(lines[:-2], lines[2:], cv2.NORM_L2))


def interpolate_field(image: Array, axis: int, parity: int = 0) -> Array:
    """Return `image` interpolated from its even (`parity` 0) or odd lines along `axis`."""
    field = image[:, parity::2] if axis else image[parity::2]
    return cv2.resize(field, image.shape[1::-1], interpolation=cv2.INTER_LINEAR) if field.size else image
