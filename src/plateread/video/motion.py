"""Finding the parts of a frame that changed."""

import math

import cv2
import numpy as np

from plateread.geometry import Array, Box, Quad, clip_box
from plateread.photo import Photo

TILE_SIZE = 32
"""The side of a tile in pixels. The last row and column of tiles may extend beyond the frame."""

_THUMBNAIL_LEVEL, _HALVING_COUNT = 2, 3  # halvings from the frame to the thumbnail, and from that to the tiles
_MIN_CHANGE = 14  # grey levels of the thumbnail: above sensor noise, and below one changed character
_MAX_REGION_COUNT = 4


class ChangeDetector:
    """Compares each tile of a frame with the last frame in which that tile changed.

    Parameters
    ----------
    shape : (int, int)
        The frames' height and width.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.grid_shape = math.ceil(shape[0] / TILE_SIZE), math.ceil(shape[1] / TILE_SIZE)
        self._thumbnail_size = self.grid_shape[1] << _HALVING_COUNT, self.grid_shape[0] << _HALVING_COUNT
        self._reference: Array | None = None

    def detect_changes(self, grey: Array) -> Array:
        """Return a boolean array of `grid_shape` that is true for the tiles that changed; all do in the first frame."""
        thumbnail = _pad_image(Photo(grey).level(_THUMBNAIL_LEVEL), *self._thumbnail_size)
        if self._reference is None:
            self._reference = thumbnail
            return np.ones(self.grid_shape, bool)
        if cv2.norm(thumbnail, self._reference, cv2.NORM_INF) < _MIN_CHANGE:
            return np.zeros(self.grid_shape, bool)
        tiles = cv2.compare(cv2.absdiff(thumbnail, self._reference), _MIN_CHANGE, cv2.CMP_GE)
        for _ in range(_HALVING_COUNT):
            tiles = cv2.resize(tiles, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        cv2.copyTo(thumbnail, cv2.resize(tiles, self._thumbnail_size, interpolation=cv2.INTER_NEAREST), self._reference)
        return tiles > 0

    def select_tiles(self, corners: Quad) -> tuple[slice, slice]:
        """Return the index of the tiles that the bounding box of `corners` touches."""
        xs, ys = corners.T.tolist()
        return (
            slice(max(int(min(ys) / TILE_SIZE), 0), max(math.ceil(max(ys) / TILE_SIZE), 0)),
            slice(max(int(min(xs) / TILE_SIZE), 0), max(math.ceil(max(xs) / TILE_SIZE), 0)),
        )

    def reduce_mask(self, mask: Array) -> Array:
        """Return the tiles in which a frame-sized `mask` has a non-zero pixel."""
        rows, columns = self.grid_shape
        padded = _pad_image((mask != 0).view(np.uint8), columns * TILE_SIZE, rows * TILE_SIZE)
        return np.asarray(padded.reshape(rows, TILE_SIZE, columns, TILE_SIZE).any((1, 3)))

    def find_regions(self, tiles: Array, margin: int) -> list[Box]:
        """Return a few boxes, in pixels, that cover the true `tiles` and `margin` tiles around them."""
        grown = cv2.dilate(tiles.view(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
        boxes = [
            cv2.boundingRect(contour)
            for contour in cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ]
        if len(boxes) > _MAX_REGION_COUNT:
            boxes = [cv2.boundingRect(grown)]
        edges = [np.multiply((x, y, x + width, y + height), TILE_SIZE).tolist() for x, y, width, height in boxes]
        return [clip_box(left, top, right, bottom, self.shape) for left, top, right, bottom in edges]


def _pad_image(image: Array, width: int, height: int) -> Array:
    return cv2.copyMakeBorder(image, 0, height - image.shape[0], 0, width - image.shape[1], cv2.BORDER_CONSTANT)
