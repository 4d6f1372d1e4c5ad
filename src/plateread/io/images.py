"""Loading an image from any supported source."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from plateread.errors import ImageError
from plateread.geometry import Array
from plateread.io.decoding import JPEG_FORMATS, decode_pixels, open_image_file, read_whole_file
from plateread.io.jpeg import JpegPhoto
from plateread.io.pixels import MAX_PIXELS, check_size, convert_array, convert_pillow_image
from plateread.io.urls import describe_source
from plateread.photo import Photo

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["MAX_PIXELS", "ImageLike", "check_size", "is_encoded", "load_image", "load_photo", "read_encoded_image"]

ImageLike: TypeAlias = Union[str, os.PathLike[str], bytes, bytearray, memoryview, IO[bytes], Array, "Image", Photo]

# Smaller JPEG files are decoded in full, so that they give exactly the same result as their BGR array.
_MIN_LAZY_JPEG_PIXELS = 500_000


def load_image(image: ImageLike) -> Array:
    """Load an image as 8-bit pixels, with its EXIF orientation applied.

    Parameters
    ----------
    image : path, bytes, binary file object, ndarray, PIL image or Photo
        A seekable file object is read from its start, and is left open.

    Returns
    -------
    ndarray of uint8, of shape (height, width) or (height, width, 3)
        Grey or BGR pixels. This may be `image` itself.

    Raises
    ------
    ImageError
        If `image` is missing, corrupt, larger than `MAX_PIXELS`, or an array of an unsupported shape or dtype.

    Examples
    --------
    >>> load_image("examples/sample.jpg").shape
    (400, 640, 3)
    """
    if isinstance(image, np.ndarray):
        return convert_array(image)
    if isinstance(image, Photo):
        return image.pixels
    if is_encoded(image):
        with _open_binary(image) as file:
            return decode_pixels(open_image_file(file), file)
    from PIL.Image import Image

    if isinstance(image, Image):
        return convert_pillow_image(image)
    raise ImageError(f"an image is a path, bytes, a binary file, a PIL image or an array, not {type(image).__name__}")


def load_photo(image: ImageLike) -> Photo:
    """Load an image as a `Photo`. Of a large JPEG file, the colour is decoded only on first use.

    The parameters and errors are those of `load_image`.

    Examples
    --------
    >>> load_photo("examples/sample.jpg").level(1).shape
    (200, 320)
    """
    if isinstance(image, Photo):
        return image
    if not is_encoded(image):
        return Photo(load_image(image))
    with _open_binary(image) as file:
        header = open_image_file(file)
        is_large = header.width * header.height >= _MIN_LAZY_JPEG_PIXELS
        if is_large and header.format in JPEG_FORMATS and header.mode != "CMYK":
            with suppress(ImageError):  # decode_pixels then repairs or reports the damage
                return JpegPhoto(read_whole_file(file))
        return Photo(decode_pixels(header, file))


def is_encoded(image: object) -> bool:
    """Return whether `image` is a path, bytes or a file object, as opposed to decoded pixels."""
    return isinstance(image, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(image, "read")


def read_encoded_image(image: ImageLike) -> bytes:
    """Return the content of a path, bytes or a file object without decoding it; raise ImageError on failure."""
    with _open_binary(image) as file:
        return read_whole_file(file)


@contextmanager
def _open_binary(image: Any) -> Iterator[IO[bytes]]:
    """Yield a seekable file. Errors become ImageError, prefixed with the path if there is one."""
    is_path = isinstance(image, str | os.PathLike)
    try:
        if is_path:
            with Path(image).open("rb") as file:
                yield file if file.seekable() else io.BytesIO(file.read())
        elif isinstance(image, io.TextIOBase):
            raise ImageError("the file object is in text mode; open it with mode 'rb'")
        else:
            yield io.BytesIO(read_whole_file(image) if hasattr(image, "read") else image)
    except (OSError, ValueError, ImageError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        if not is_path:
            raise ImageError(str(cause)) from error
        name = describe_source(image)
        is_url = name != os.fspath(image)  # the original exception contains its credentials
        raise ImageError(f"{name}: {cause}{'; URLs are not downloaded' * is_url}") from (None if is_url else error)
