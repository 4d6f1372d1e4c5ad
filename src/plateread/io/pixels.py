"""Conversion of arrays and PIL images to 8-bit grey or BGR pixels."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from plateread.errors import ImageError
from plateread.geometry import Array

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 120_000_000
_BAND_PIXELS = 1 << 16
_EXIF_ORIENTATION_TAG = 0x0112
_FLIP_CODES = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # EXIF orientation to the argument of cv2.flip


def check_size(width: int, height: int) -> None:
    """Raise ImageError if `width` × `height` exceeds `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")


def get_orientation(image: "Image") -> int:
    """Return the EXIF orientation of `image`, from 1 to 8. It is 1 if the tag is absent or unreadable."""
    try:
        orientation = int(image.getexif().get(_EXIF_ORIENTATION_TAG, 1))
    except Exception:  # Pillow's metadata parsers raise errors with no common base class
        return 1
    return orientation if 1 <= orientation <= 8 else 1


def apply_orientation(pixels: Array, orientation: int) -> Array:
    """Rotate and mirror `pixels` as the EXIF `orientation` requires."""
    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIP_CODES[orientation]) if orientation in _FLIP_CODES else pixels


def convert_pillow_image(image: "Image") -> Array:
    """Decode `image` to upright `uint8` pixels, grey or BGR."""
    check_size(*image.size)
    try:
        pixels: Array
        image.load()
        if image.mode.startswith("I"):
            pixels = np.asarray(image).clip(0, 65535).astype(np.uint16)
        elif image.mode == "F":
            pixels = np.asarray(image)
        else:
            pixels = _copy_bands(image)
    except Exception as error:  # each decoder has its own exception types
        raise ImageError(f"the image is truncated or damaged ({error})") from error
    return apply_orientation(convert_array(pixels), get_orientation(image))


def _copy_bands(image: "Image") -> Array:
    """Return grey, BGR or BGRA pixels. Converting in bands keeps the intermediate copies in the CPU cache."""
    mode, channel_order = ("RGBA", "BGRA") if image.has_transparency_data else ("RGB", "BGR")
    if image.mode == "L":
        mode = channel_order = "L"
    pixels = np.empty((image.height, image.width, len(channel_order)), np.uint8)
    row_count = _BAND_PIXELS // max(image.width, 1) + 1
    for top in range(0, image.height, row_count):
        band = image.crop((0, top, image.width, min(top + row_count, image.height)))
        raw = (band if band.mode == mode else band.convert(mode)).tobytes("raw", channel_order)
        target = pixels[top : top + row_count]
        target[:] = np.frombuffer(raw, np.uint8).reshape(target.shape)
    return pixels


def convert_array(pixels: Array) -> Array:
    """Validate `pixels` and convert them to contiguous `uint8`, grey or BGR, compositing any alpha on white."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))) or not pixels.size:
        raise ImageError(
            f"an array must have the shape (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        colour, alpha = _convert_to_uint8(pixels[..., :3]), _convert_to_uint8(pixels[..., 3])
        # Some capture tools leave the fourth channel at zero throughout.
        return ~cv2.multiply(~colour, cv2.merge([alpha] * 3), scale=1 / 255) if alpha.any() else colour
    return _convert_to_uint8(pixels)


def _convert_to_uint8(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        # Grey pixels reach the Numba kernels uncopied, and a read-only array would trigger recompilation.
        return np.require(pixels, None, ["C", "W"] if pixels.ndim == 2 else ["C"])
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        # Sensors store 8, 10, 12 or 14 bits in a 16-bit container. The median filter removes hot pixels.
        pixels = np.ascontiguousarray(pixels, np.uint16)
        bit_depth = max(8, (int(cv2.medianBlur(pixels, 3).max()).bit_length() + 1) // 2 * 2)
        return np.minimum(pixels >> (bit_depth - 8), 255).astype(np.uint8)
    if pixels.dtype.kind != "f":
        raise ImageError(f"an array must hold uint8, uint16 or floats in 0..1, not {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise ImageError("the array holds NaN or infinite values")
    if low < -0.5 or high > 1.5:  # resampling overshoots slightly
        raise ImageError(f"floats must lie in 0..1, but these run from {low:g} to {high:g}")
    return (pixels.clip(0, 1) * np.float32(255) + 0.5).astype(np.uint8, order="C")
