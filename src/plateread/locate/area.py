"""The region of interest: the part of a photo in which plates are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from plateread.errors import SettingsError
from plateread.geometry import Array, Box, Quad, clip_box
from plateread.photo import Photo, crop_photo

_MIN_MARGIN = 96  # pixels
_MARGIN_FRACTION = 0.25  # of the area's shorter side: a plate centred on the boundary extends beyond it
_ALIGNMENT = 32  # pixels; the crop's pyramid then samples the same grid as the photo's


@dataclass(frozen=True, eq=False)
class Area:
    """The intersection of a box and a mask. With neither, it is the whole photo.

    Attributes
    ----------
    roi : (x, y, width, height) or None
    mask : ndarray or None
        Of the photo's size, and non-zero inside the area.

    Examples
    --------
    >>> from plateread.geometry import rectangle
    >>> Area(roi=(0, 0, 100, 100)).contains_centre(rectangle(80, 10, 30, 10))
    True
    """

    roi: Sequence[float] | None = None
    mask: Array | None = None

    def validate_size(self, photo: Photo) -> None:
        """Raise `SettingsError` if `roi` is malformed or outside `photo`, or `mask` has another size."""
        if self.roi is not None:
            if len(self.roi) != 4 or not math.isfinite(sum(self.roi)) or min(self.roi[2:]) <= 0:
                raise SettingsError(f"a region of interest is (x, y, width, height), got {self.roi}")
            x, y, width, height = self.roi
            if x >= photo.width or y >= photo.height or x + width <= 0 or y + height <= 0:
                raise SettingsError(
                    f"the region of interest {self.roi} lies outside the {photo.width}×{photo.height} image"
                )
        if self.mask is not None and self._binary_mask.shape != photo.shape:
            raise SettingsError(f"the mask's shape is {self._binary_mask.shape}, but the image's is {photo.shape}")

    def contains_centre(self, quad: Quad | Sequence[Sequence[float]]) -> bool:
        """Test whether the centre of `quad` is in the area."""
        if self.roi is None and self.mask is None:
            return True
        x, y = np.mean(quad, 0).tolist()
        if self.roi is not None and not (0 <= x - self.roi[0] < self.roi[2] and 0 <= y - self.roi[1] < self.roi[3]):
            return False
        if self.mask is None:
            return True
        height, width = self._binary_mask.shape
        return bool(self._binary_mask[min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)])

    def crop_photo(self, photo: Photo) -> tuple[Photo, tuple[int, int]]:
        """Return the part of `photo` that contains the area and a margin, and the (x, y) of its top-left corner."""
        boxes = [box for box in (self.roi, self._mask_box) if box is not None]
        if not boxes:
            return photo, (0, 0)
        left, top = (max(box[axis] for box in boxes) for axis in (0, 1))
        right, bottom = (min(box[axis] + box[axis + 2] for box in boxes) for axis in (0, 1))
        margin = max(_MIN_MARGIN, _MARGIN_FRACTION * min(right - left, bottom - top))
        left, top = ((edge - margin) // _ALIGNMENT * _ALIGNMENT for edge in (left, top))
        box = clip_box(left, top, right + margin, bottom + margin, photo.shape)
        if (box.height, box.width) == photo.shape:
            return photo, (0, 0)
        return crop_photo(photo, box), (box.x, box.y)

    @cached_property
    def _binary_mask(self) -> Array:
        mask = np.asarray(self.mask)
        return np.asarray(mask.any(2) if mask.ndim == 3 else mask, bool)

    @cached_property
    def _mask_box(self) -> Box | None:
        return None if self.mask is None else Box(*cv2.boundingRect(self._binary_mask.view(np.uint8)))


WHOLE_PHOTO = Area()
