"""One video frame, converted to luma or to colour only on demand."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from plateread.geometry import Array, Box
from plateread.photo import LazyColourPhoto, Photo
from plateread.video.interlacing import detect_combing, interpolate_field

if TYPE_CHECKING:
    from av import VideoFrame

_ROTATE_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_LUMA_PLANE_FORMATS = {"gray", "nv12", "nv21"} | {
    f"yuv{value_range}{subsampling}p" for value_range in ("", "j") for subsampling in (411, 420, 422, 440, 444)
}


@dataclass(eq=False)
class Frame:
    """A decoded picture and its time.

    Attributes
    ----------
    timestamp : float
        Seconds from the start of the source.
    picture : av.VideoFrame or ndarray or None
        The decoder's output, or `uint8` grey or BGR pixels. None only advances time, while a live source is down.
    rotation : int
        Clockwise degrees, a multiple of 90, that `grey` and `pixels` apply to `picture`.
    wall_time : datetime or None
        When a live source delivered the frame, in UTC.
    is_interlaced : bool
        Whether the picture is two fields, of which `photo` and `cut_crop` use one.
    """

    timestamp: float
    picture: "VideoFrame | Array | None"
    rotation: int = 0
    wall_time: datetime | None = None
    is_interlaced: bool = False

    @cached_property
    def pixels(self) -> Array:
        """The upright picture: (height, width, 3) BGR, or (height, width) if the source gave a grey array."""
        assert self.picture is not None
        pixels = self.picture if isinstance(self.picture, np.ndarray) else self.picture.to_ndarray(format="bgr24")
        return self._rotate_image(pixels)

    @cached_property
    def grey(self) -> Array:
        """The upright luma, (height, width). It may share memory with the decoder, so it must not be modified."""
        picture = self.picture
        assert picture is not None
        if isinstance(picture, np.ndarray):
            grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        elif picture.format.name in _LUMA_PLANE_FORMATS and (plane := picture.planes[0]).line_size > 0:
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
            grey = rows[: picture.height, : picture.width]
        else:
            grey = picture.to_ndarray(format="gray")
        return self._rotate_image(grey)

    @property
    def field_axis(self) -> int:
        """The axis of `grey` along which the two fields of an interlaced picture alternate."""
        return self.rotation // 90 % 2

    @cached_property
    def photo(self) -> LazyColourPhoto:
        """The frame as the stages see it. It is converted to colour only if a stage asks for that."""
        unshared = replace(self)  # a reference to `self` would form a cycle, which keeps frames until a collection
        return LazyColourPhoto(self._remove_combing(self.grey), lambda: unshared._remove_combing(unshared.pixels))

    def cut_crop(self, box: Box) -> Array:
        """Return a BGR copy of the pixels in `box`."""
        crop = self.pixels[box.y : box.y + box.height, box.x : box.x + box.width]
        return Photo(self._remove_combing(crop).copy()).colour

    def list_fields(self) -> list[Array]:
        """Return `pixels`, or each of its two fields at full size if it is interlaced."""
        if not (self.is_interlaced or detect_combing(self.grey, self.field_axis)):
            return [self.pixels]
        return [interpolate_field(self.pixels, self.field_axis, parity) for parity in (0, 1)]

    def _remove_combing(self, image: Array) -> Array:
        return interpolate_field(image, self.field_axis) if self.is_interlaced else image

    def _rotate_image(self, image: Array) -> Array:
        code = _ROTATE_CODES.get(self.rotation % 360)
        return np.require(image if code is None else cv2.rotate(image, code), None, ["C", "W"])
