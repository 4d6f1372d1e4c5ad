"""A second plate next to a first, as on a trailer. A locator often takes the two for one."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from plateread.detect.base import Candidate
from plateread.geometry import Quad, scale_parallelogram
from plateread.locate.base import convert_to_location
from plateread.photo import Photo
from plateread.results import Location

_TEXT_WIDTH, _TEXT_HEIGHT = 48, 8  # pixels of the first plate's text, after resampling
# The offsets, in those pixels, at which a second text may lie.
_COLUMN_OFFSETS, _ROW_OFFSETS = np.arange(54, 78), np.arange(11, 23)
_DIRECTIONS = [
    *(np.outer(_ROW_OFFSETS, (0, sign)) for sign in (-1, 1)),
    *(np.outer(_COLUMN_OFFSETS, (sign, 0)) for sign in (-1, 1)),
]
_WIDTH, _HEIGHT = 204, 54  # pixels
_MIN_EDGE_RATIO = 0.6  # of a region's vertical edges to the first text's


def iter_neighbour_locations(photo: Photo, row_corners: Sequence[Quad]) -> Iterator[Location]:
    """Yield the regions next to a plate's rows that have their size, and about as many vertical edges."""
    text = scale_parallelogram(np.concatenate([row_corners[0][:2], row_corners[-1][2:]]))
    pixels = photo.cut(scale_parallelogram(text, _WIDTH / _TEXT_WIDTH, _HEIGHT / _TEXT_HEIGHT), _WIDTH, _HEIGHT)
    edges = cv2.blur(cv2.absdiff(pixels[:, 1:], pixels[:, :-1]), (_TEXT_WIDTH, _TEXT_HEIGHT))
    for offsets in _DIRECTIONS:
        strengths = edges[_HEIGHT // 2 + offsets[:, 1], _WIDTH // 2 + offsets[:, 0]]
        if strengths.max() > _MIN_EDGE_RATIO * edges[_HEIGHT // 2, _WIDTH // 2]:
            shift = offsets[strengths.argmax()] / (_TEXT_WIDTH, _TEXT_HEIGHT) @ (text[1::2] - text[0])
            corners = scale_parallelogram(text + shift, 1.15, 1.4)
            yield convert_to_location(Candidate(corners, whole_plate=True, source="neighbour"), photo)
