"""Plate detection by mathematical morphology (Conci et al., section 2.1)."""

from collections.abc import Iterator

import cv2
import numpy as np

from plateread.detect.base import Candidate, Detector
from plateread.detect.blobs import compute_text_score, iter_blob_quads, select_candidates
from plateread.geometry import Array
from plateread.photo import Photo

# In pixels, at each pyramid level.
_STROKE_WIDTH, _MAX_GAP = 7, 11
_MIN_HEIGHT, _MAX_HEIGHT, _MIN_WIDTH = 7, 30, 15
_OTSU_FACTORS = (0.7, 1.4, 2.4)
"""Multiples of Otsu's threshold, which is global while a plate may be in sunlight or in shade."""


class MorphologyDetector(Detector):
    """Detect text bands by top-hat and bottom-hat, Otsu's threshold, closing, openings and dilation.

    Parameters
    ----------
    max_candidates : int
        The maximum number of candidates per photo.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(detector=MorphologyDetector()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    supports_cropping = True

    def __init__(self, max_candidates: int = 10) -> None:
        self.max_candidates = max_candidates

    def detect(self, photo: Photo) -> list[Candidate]:
        """Return the text bands in `photo` by descending score, which lies in [0, 1]."""
        candidates, level = [], 0
        while min(photo.height, photo.width) >> level > 2 * _MIN_HEIGHT:
            for operation, light_text in ((cv2.MORPH_BLACKHAT, False), (cv2.MORPH_TOPHAT, True)):
                strokes = cv2.morphologyEx(photo.level(level), operation, _create_kernel(_STROKE_WIDTH, 1))
                candidates += [
                    Candidate(quad, compute_text_score(photo, quad), light_text=light_text)
                    for mask in _iter_band_masks(strokes)
                    for quad in iter_blob_quads(mask, 1 << level, _MIN_HEIGHT, _MAX_HEIGHT)
                ]
            level += 1
        return select_candidates(candidates, self.max_candidates)


def _create_kernel(width: int, height: int) -> Array:
    return np.ones((height, width), np.uint8)


def _iter_band_masks(strokes: Array) -> Iterator[Array]:
    otsu_threshold, _ = cv2.threshold(strokes, 0, 255, cv2.THRESH_OTSU)
    for factor in _OTSU_FACTORS:
        _, mask = cv2.threshold(strokes, otsu_threshold * factor, 255, cv2.THRESH_BINARY)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _create_kernel(_MAX_GAP, 1))
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _create_kernel(1, _MIN_HEIGHT))
        mask = cv2.subtract(mask, cv2.morphologyEx(mask, cv2.MORPH_OPEN, _create_kernel(1, _MAX_HEIGHT + 1)))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _create_kernel(_MAX_GAP, 1))
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _create_kernel(_MIN_WIDTH, 3))
        yield cv2.dilate(mask, _create_kernel(3, 1))
