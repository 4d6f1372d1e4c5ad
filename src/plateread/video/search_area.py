"""The part of a frame that one search covers."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plateread.geometry import Box, Quad
from plateread.locate import Area
from plateread.photo import Photo, crop_photo
from plateread.video.association import compute_centre


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchArea(Area):
    """The user's area, without the plates that are already known, as seen through a window.

    Attributes
    ----------
    user_area : Area
    window : Box
        The pixels that a locator which supports cropping is given. It is aligned to the tiles, so that its pyramid
        samples the same grid in every frame.
    known_plates : sequence of ndarray, shape (4, 2)
        Locations that are centred on one of these are left out, so they are not read again.
    """

    user_area: Area
    window: Box
    known_plates: Sequence[Quad]

    def contains_centre(self, quad: Quad | Sequence[Sequence[float]]) -> bool:
        """Test whether the centre of `quad` is in the user's area and on no known plate."""
        return self.user_area.contains_centre(quad) and not any(is_centred_on(quad, each) for each in self.known_plates)

    def crop_photo(self, photo: Photo) -> tuple[Photo, tuple[int, int]]:
        """Return the window of `photo`, and the (x, y) of its top-left corner."""
        x, y, width, height = self.window
        if (width, height) == (photo.width, photo.height):
            return photo, (0, 0)
        window = crop_photo(photo, self.window)
        window.source_pixel_count = photo.source_pixel_count  # a small window needs no finer search than its frame
        return window, (x, y)


def is_centred_on(quad: Quad | Sequence[Sequence[float]], plate: Quad) -> bool:
    """Test whether the centre of `quad` is inside `plate`."""
    return bool(cv2.pointPolygonTest(plate, compute_centre(np.asarray(quad)), False) >= 0)
