"""Conversion of a mask of plate-like pixels to ranked candidates: the geometric checks of Conci et al."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from plateread.detect.base import Candidate
from plateread.geometry import Array, Quad, compute_overlap, measure_quad, scale_parallelogram, suppress_duplicates
from plateread.photo import Photo

_MIN_ASPECT, _MAX_ASPECT = 1.2, 12
_MIN_FILL = 0.45  # fraction of the oriented box
_MAX_TILT = math.radians(35)
_TYPICAL_ASPECT, _TYPICAL_COHERENCE = 4.1, 0.85
_HALF_SCORE_RESPONSE = 100.0
"""The text response that maps to a score of 0.5. At this value 99% of detected plates score over 0.15."""
_DUPLICATE_OVERLAP = 0.6  # fraction of the smaller candidate
_MAX_BLOBS = 150  # per mask


def iter_blob_quads(mask: Array, scale: float, min_height: float, max_height: float) -> Iterator[Quad]:
    """Yield the oriented boxes of the regions that are shaped like a row of text.

    Parameters
    ----------
    mask : ndarray of uint8, shape (height, width)
        Non-zero on plate-like pixels.
    scale : float
        Photo pixels per mask pixel.
    min_height, max_height : float
        The range of box heights, in mask pixels.

    Yields
    ------
    ndarray of float32, shape (4, 2)
        Corners in photo pixels.
    """
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    large = [(area, contour) for contour in contours if (area := cv2.contourArea(contour)) > min_height**2]
    for area, contour in sorted(large, key=lambda pair: -pair[0])[:_MAX_BLOBS]:
        moments = cv2.moments(contour)
        tilt = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
        mean_moment = (moments["mu20"] + moments["mu02"]) / 2
        anisotropy = math.hypot(moments["mu11"], (moments["mu20"] - moments["mu02"]) / 2)
        # The rectangle with equal second moments is less sensitive to spurs than a bounding box.
        width, height = (math.sqrt(12 * max(mean_moment + sign * anisotropy, 0) / area) + 1 for sign in (1, -1))
        has_row_size = min_height <= height <= max_height and _MIN_ASPECT < width / height < _MAX_ASPECT
        if has_row_size and abs(tilt) < _MAX_TILT and area > _MIN_FILL * (width - 1) * (height - 1):
            direction = np.array([math.cos(tilt), math.sin(tilt)])
            right, down = direction * width / 2, direction[::-1] * (-1, 1) * height / 2
            centre = np.array([moments["m10"], moments["m01"]]) / area + 0.5
            corners = centre + np.array([-right - down, right - down, right + down, down - right])
            yield (scale * corners).astype(np.float32)


def compute_text_score(photo: Photo, quad: Quad) -> float:
    """Score a region by its resemblance to a band of uniform vertical strokes with smooth margins.

    Parameters
    ----------
    photo : Photo
        The image.
    quad : ndarray of float32, shape (4, 2)
        The region's corners, in pixels.

    Returns
    -------
    float
        A score in [0, 1).
    """
    width, height = measure_quad(quad)
    patch = photo.cut(scale_parallelogram(quad, 1, 2), min(max(round(16 * width / height), 16), 128), 32)
    gradient = cv2.Sobel(patch, cv2.CV_32F, 1, 0, ksize=1)
    magnitude = np.abs(gradient)
    row_means = magnitude.mean(1)
    inside = float(row_means[10:22].mean()) + 1
    outside = (float(row_means[2:8].min()) + float(row_means[24:30].min())) / 2
    # A stroke's gradient keeps its sign over several rows; that of a texture such as gravel does not.
    coherence = float(np.abs(gradient[10:22].mean(0)).mean()) / inside
    column_means = magnitude[10:22].mean(0)
    uniformity = float(column_means.mean() ** 2 / ((column_means**2).mean() + 1e-6))
    penalty = 2 * math.log(width / height / _TYPICAL_ASPECT) ** 2 + 18 * (coherence - _TYPICAL_COHERENCE) ** 2
    response = max(1 - outside / inside, 0) ** 2 * inside * uniformity**2 * min(height, 30) ** 1.5 * math.exp(-penalty)
    return response / (response + _HALF_SCORE_RESPONSE)


def select_candidates(candidates: Iterable[Candidate], max_count: int) -> list[Candidate]:
    """Apply non-maximum suppression among candidates of similar area.

    Parameters
    ----------
    candidates : iterable of Candidate
        Candidates in any order.
    max_count : int
        The maximum number to return.

    Returns
    -------
    list of Candidate
        The retained candidates by descending score.
    """
    return suppress_duplicates(sorted(candidates, key=lambda candidate: -candidate.score), _is_duplicate, max_count)


def _is_duplicate(candidate: Candidate, kept: Candidate) -> bool:
    has_similar_area = 0.6 < cv2.contourArea(kept.corners) / cv2.contourArea(candidate.corners) < 4
    return has_similar_area and compute_overlap(candidate.corners, kept.corners) >= _DUPLICATE_OVERLAP
