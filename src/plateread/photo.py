"""The input image, with the derived arrays that stages share."""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from plateread.geometry import Array, Box, Quad, measure_quad, rectangle

# Bilinear sampling starts to alias beyond this many source pixels per output pixel.
_MAX_DOWNSCALE = 1.7


class Photo:
    """One image, with its grey version and a cached pyramid. Stages must not write to its arrays.

    Parameters
    ----------
    pixels : ndarray of uint8
        Grey of shape (height, width), or BGR of shape (height, width, 3).

    Attributes
    ----------
    grey : ndarray of uint8, shape (height, width)
    height, width : int

    Examples
    --------
    >>> Photo(np.zeros((40, 60, 3), np.uint8)).level(1).shape
    (20, 30)
    """

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        self.height, self.width = self.grey.shape
        self._levels = [self.grey]

    @cached_property
    def colour(self) -> Array:
        """The BGR array, converted if the image is grey."""
        return self.pixels if self.pixels.ndim == 3 else cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2BGR)

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width, in pixels."""
        return self.height, self.width

    @cached_property
    def source_pixel_count(self) -> int:
        """The number of pixels in the frame that this is a window of, or else its own."""
        return self.height * self.width

    @property
    def corners(self) -> Quad:
        """The quad of the whole image."""
        return rectangle(0, 0, self.width, self.height)

    @property
    def candidate_limit_scale(self) -> float:
        """The factor on per-megapixel candidate limits. It is sublinear: larger images mostly resolve more detail."""
        return float(max(self.height * self.width / 1e6, 1) ** 0.75)

    def level(self, halvings: int) -> Array:
        """Return the grey image downscaled by ``2 ** halvings``."""
        while len(self._levels) <= halvings:
            last = self._levels[-1]
            height, width = max(last.shape[0] // 2, 1), max(last.shape[1] // 2, 1)
            even = last[: 2 * height, : 2 * width]
            self._levels.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._levels[halvings]

    def reduce_pixels(self, max_side: int) -> Array:
        """Return `pixels`, downscaled if necessary so that no side exceeds `max_side`."""
        return resize_within(self.pixels, max_side)

    def cut(self, quad: Quad, width: int, height: int) -> Array:
        """Resample a parallelogram of the grey image to an upright array.

        Parameters
        ----------
        quad : ndarray, shape (4, 2)
            The third corner is implied by the others.
        width, height : int
            The output size, in pixels.

        Returns
        -------
        ndarray of uint8, shape (height, width)
            Pixels outside the image have its mean value.
        """
        quad_width, quad_height = measure_quad(quad)
        downscale = math.sqrt(quad_width / width * quad_height / height)
        halvings = max(0, math.ceil(math.log2(downscale / _MAX_DOWNSCALE)))
        source = self.level(halvings)
        # OpenCV puts integer coordinates at the pixels' centres.
        (x, y), (right_x, right_y), _, (bottom_x, bottom_y) = quad.tolist()
        scale = 0.5**halvings
        dx_column, dy_column = (right_x - x) * scale / width, (right_y - y) * scale / width
        dx_row, dy_row = (bottom_x - x) * scale / height, (bottom_y - y) * scale / height
        origin_x, origin_y = x * scale + (dx_column + dx_row - 1) / 2, y * scale + (dy_column + dy_row - 1) / 2
        matrix = np.array([[dx_column, dx_row, origin_x], [dy_column, dy_row, origin_y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (width, height), flags=flags, borderValue=(self._border_value,))

    @cached_property
    def _border_value(self) -> float:
        return float(cv2.mean(cv2.resize(self.grey, (32, 16), interpolation=cv2.INTER_NEAREST))[0])


def resize_within(pixels: Array, max_side: int) -> Array:
    """Downscale `pixels` so that no side exceeds `max_side`, or return them if none does."""
    scale = max_side / max(pixels.shape[:2])
    return pixels if scale >= 1 else cv2.resize(pixels, [max(round(side * scale), 1) for side in pixels.shape[1::-1]])


class LazyColourPhoto(Photo):
    """A photo made from `grey`, which calls `load_pixels` only when a stage uses `pixels` or `colour`."""

    def __init__(self, grey: Array, load_pixels: Callable[[], Array]) -> None:
        super().__init__(grey)
        del self.pixels
        self._load_pixels = load_pixels

    @cached_property
    def pixels(self) -> Array:  # type: ignore[override]
        """The grey or BGR array."""
        return self._load_pixels()


def crop_photo(photo: Photo, box: Box) -> Photo:
    """Return the part of `photo` inside `box`. Its colour, which a file may have to decode, is copied on first use."""
    index = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
    return LazyColourPhoto(photo.grey[index].copy(), lambda: photo.pixels[index].copy())
