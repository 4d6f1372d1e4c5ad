"""The locator that returns the user's own boxes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from plateread.detect.base import Candidate, PlateOutlines
from plateread.errors import SettingsError
from plateread.geometry import Quad, compute_overlap, is_clockwise, measure_quad, rectangle
from plateread.locate.base import Locator, convert_to_location
from plateread.photo import Photo
from plateread.results import Location

_MIN_SIDE = 2  # pixels
_MAX_XYXY_OVERLAP = 0.75  # the fraction inside the image below which a valid (x1, y1, x2, y2) is taken for one


class BoxLocator(Locator):
    """Fixed boxes, loose or tight, that are trusted to contain a plate each.

    Parameters
    ----------
    boxes : sequence
        Each is (x, y, width, height) in pixels, four (x, y) corners, or a `Location`.

    Raises
    ------
    SettingsError
        If a box is malformed, or, when it is used, lies outside the photo.

    Examples
    --------
    >>> BoxLocator([(10, 20, 60, 15)]).locate_plates(Photo(np.zeros((50, 80), np.uint8)))[0].box
    Box(x=10, y=20, width=60, height=15)
    """

    def __init__(self, boxes: PlateOutlines | Iterable[Location]) -> None:
        self.boxes = list(boxes)
        self._quads = [_parse_box(box) for box in self.boxes]

    def locate_plates(self, photo: Photo) -> list[Location]:
        """Return the boxes as locations in `photo`, with confidence 1."""
        for box, quad in zip(self.boxes, self._quads, strict=True):
            _validate_position(box, quad, photo)
        return [convert_to_location(Candidate(quad, whole_plate=True, source="box"), photo) for quad in self._quads]


def _parse_box(box: Any) -> Quad:
    try:
        values = np.asarray(box.corners if isinstance(box, Location) else box, np.float32)
    except (TypeError, ValueError):
        values = np.empty(0, np.float32)
    if values.shape not in ((4,), (4, 2)) or not np.isfinite(values).all():
        raise SettingsError(f"boxes must be a list of (x, y, width, height) or of four corners, got the item {box!r}")
    quad = rectangle(*values) if values.ndim == 1 else values
    if min(values[2:] if values.ndim == 1 else measure_quad(quad)) < _MIN_SIDE:
        raise SettingsError(f"the width and height of box {box!r} must be at least {_MIN_SIDE} pixels")
    if not is_clockwise(quad):
        raise SettingsError(f"the corners of box {box!r} must run clockwise from top left")
    return quad


def _validate_position(box: Any, quad: Quad, photo: Photo) -> None:
    overlap, size = compute_overlap(quad, photo.corners), f"{photo.width}×{photo.height}"
    if overlap < _MAX_XYXY_OVERLAP and np.shape(box) == (4,):
        x, y, right, bottom = box
        if x < right <= photo.width and y < bottom <= photo.height:
            raise SettingsError(
                f"box {box!r} exceeds the {size} image: boxes are (x, y, width, height), not (x1, y1, x2, y2)"
            )
    if overlap <= 0:
        raise SettingsError(f"box {box!r} lies outside the {size} image")
