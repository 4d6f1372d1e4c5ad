"""A `Photo` that decodes a JPEG file's colour only if a stage requests it."""

import io
from functools import partial

from plateread.geometry import Array
from plateread.io.decoding import decode_pixels, open_image_file
from plateread.io.pixels import convert_pillow_image
from plateread.photo import LazyColourPhoto, resize_within


class JpegPhoto(LazyColourPhoto):
    """A JPEG file, decoded to grey at construction and to colour on first use.

    The grey image is the file's luma channel, so it can differ by rounding from a conversion of the BGR pixels. It is
    always at full scale: entropy decoding takes most of the time at any scale, so decoding twice would cost more than
    a reduced scale saves.

    Parameters
    ----------
    data : bytes
        A grey, YCbCr or RGB JPEG file.

    Raises
    ------
    ImageError
        If the file is truncated or corrupt.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        image = open_image_file(io.BytesIO(data))
        image.draft("L", None)
        super().__init__(convert_pillow_image(image), partial(_decode_colour, data))

    def reduce_pixels(self, max_side: int) -> Array:
        """Return the image with no side over `max_side`, decoded at the smallest scale that has as many pixels."""
        image = open_image_file(io.BytesIO(self._data))
        width, height = (max(side * max_side // max(image.size), 1) for side in image.size)
        image.draft(None, (width, height))
        return resize_within(convert_pillow_image(image), max_side)


def _decode_colour(data: bytes) -> Array:
    file = io.BytesIO(data)
    return decode_pixels(open_image_file(file), file)
