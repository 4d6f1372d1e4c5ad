"""Decoding of image files with Pillow."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import IO, TYPE_CHECKING

import cv2
import numpy as np

from plateread.errors import ImageError
from plateread.geometry import Array
from plateread.io.pixels import (
    MAX_PIXELS,
    apply_orientation,
    check_size,
    convert_array,
    convert_pillow_image,
    get_orientation,
)

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

JPEG_FORMATS = ("JPEG", "MPO")
# Pillow supports more formats, but some of them start external programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_JPEG_END_MARKER = b"\xff\xd9"
# Arbitrary entropy-coded data, repeated after each of the eight restart markers.
_JPEG_FILLER = b"".join(b"\x5a\x33\x96\x0c" * 16 + bytes([0xFF, 0xD0 + index]) for index in range(8))
_WARNING_FILTER_LOCK = threading.Lock()


def open_image_file(file: IO[bytes]) -> "ImageFile":
    """Parse the header of the seekable `file`; raise ImageError if its format is unknown or it is too large."""
    from PIL import Image, UnidentifiedImageError

    file.seek(0)
    signature = file.read(12)
    if not signature:
        raise ImageError("the file is empty")
    formats: tuple[str, ...] = ("AVIF",) if signature[4:] == b"ftypavif" else _FORMATS
    if signature[4:] in _HEIF_BRANDS:
        _register_heif_opener()
        formats = ("HEIF",)
    try:
        with _ignore_size_warning():
            image = Image.open(file, formats=formats)
    except UnidentifiedImageError as error:
        raise ImageError("not an image in a known format, or its header is damaged") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:
        raise ImageError(f"the image is truncated or damaged ({error})") from error
    check_size(*image.size)
    return image


def decode_pixels(image: "ImageFile", file: IO[bytes]) -> Array:
    """Decode `image`, which `open_image_file` opened from `file`, to upright `uint8` pixels, grey or BGR."""
    from PIL import Image

    if _has_16_bit_colour(image):
        # Pillow would keep only the high bytes, which hold 4 bits of 12-bit data.
        pixels = cv2.imdecode(np.frombuffer(read_whole_file(file), np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is not None:  # OpenCV has already applied a TIFF's orientation
            return apply_orientation(convert_array(pixels), 1 if image.format == "TIFF" else get_orientation(image))
    try:
        is_large = image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
        with _ignore_size_warning() if is_large else nullcontext():
            return convert_pillow_image(image)
    except ImageError:
        if image.format in JPEG_FORMATS and (pixels := _decode_unterminated_jpeg(read_whole_file(file))) is not None:
            return pixels
        raise


def read_whole_file(file: IO[bytes]) -> bytes:
    """Read `file` from its start, or from its current position if it is not seekable."""
    with suppress(OSError, AttributeError):
        file.seek(0)
    return file.read()


def _has_16_bit_colour(image: "ImageFile") -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "PPM":  # the decoder's arguments end with the maximum sample value
        return any(isinstance(tile.args, tuple) and tile.args[-1] > 255 for tile in image.tile)
    return image.format in ("PNG", "TIFF") and any(";16" in str(tile.args) for tile in image.tile)


def _decode_unterminated_jpeg(data: bytes) -> Array | None:
    """Decode a JPEG that lacks only its end marker; return None if pixel data is missing too.

    libjpeg skips filler after a complete scan, but decodes it as pixels after a truncated one.
    """
    try:
        pixels, with_filler = (
            convert_pillow_image(open_image_file(io.BytesIO(data + filler + _JPEG_END_MARKER)))
            for filler in (b"", _JPEG_FILLER)
        )
    except ImageError:
        return None
    return pixels if np.array_equal(pixels, with_filler) else None


@contextmanager
def _ignore_size_warning() -> Iterator[None]:
    """Suppress Pillow's warning, whose threshold is below `MAX_PIXELS`. Warning filters are shared by all threads."""
    from PIL import Image

    with _WARNING_FILTER_LOCK, warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        yield


@cache
def _register_heif_opener() -> None:
    try:
        import pi_heif
    except ImportError as error:
        raise ImageError("HEIC images need the heif extra: pip install pi-heif") from error
    pi_heif.register_heif_opener()
