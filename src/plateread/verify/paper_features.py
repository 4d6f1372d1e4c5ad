"""The eleven features of Lee and Choi's verifier."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread.detect.base import Candidate
from plateread.geometry import Array, Box, clip_box
from plateread.photo import Photo

_GROUP_SIZE = 4  # characters


def extract_paper_features(photo: Photo, candidates: Sequence[Candidate]) -> Array:
    """Compute the paper's features on the four central characters of each group.

    Parameters
    ----------
    photo : Photo
        The image.
    candidates : sequence of Candidate
        Candidates with `characters`. In a group of fewer than four, the missing distances are 0.

    Returns
    -------
    ndarray of float32, shape (len(candidates), 11)
        Three horizontal distances between adjacent characters over the group's width; three vertical distances
        over its height; the mean and standard deviation of the background, then of the characters, in grey
        levels; and 1 for light characters or 0 for dark ones.
    """
    features = np.zeros((len(candidates), 11), np.float32)
    for row, candidate in zip(features, candidates, strict=True):
        assert candidate.characters is not None
        start = max(len(candidate.characters) - _GROUP_SIZE, 0) // 2
        characters = candidate.characters[start : start + _GROUP_SIZE]
        centres, half_sizes = characters[:, :2], characters[:, 2:4] / 2
        left, top = (centres - half_sizes).min(0).tolist()
        right, bottom = (centres + half_sizes).max(0).tolist()
        distances = (centres[1:] - centres[:-1]) / (right - left, bottom - top)
        row[: len(distances)], row[3 : 3 + len(distances)] = distances.T
        box = clip_box(left, top, right, bottom, photo.grey.shape)
        row[6:] = *_measure_intensities(photo, box, bool(candidate.light_text)), bool(candidate.light_text)
    return features


def _measure_intensities(photo: Photo, box: Box, light_text: bool) -> list[float]:
    """Return the mean and standard deviation of the background, then of the characters."""
    pixels = photo.grey[box.y : box.y + box.height, box.x : box.x + box.width]
    _, light = cv2.threshold(pixels, 0, 255, cv2.THRESH_OTSU)
    masks = (~light, light) if light_text else (light, ~light)
    return [statistic.item() for mask in masks for statistic in cv2.meanStdDev(pixels, mask=mask)]
