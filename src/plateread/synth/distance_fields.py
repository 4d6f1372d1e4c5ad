"""Glyphs as signed distance fields, which can be resized, warped and made bolder or lighter cheaply."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from plateread.geometry import Array

_EDGE_LEVEL = 128
_SOURCE_LEVELS_PER_PIXEL = 8
_OUTPUT_LEVELS_PER_PIXEL = 48
_PADDING_PIXELS = 6


@dataclass(frozen=True)
class GlyphField:
    """One glyph's signed distance field.

    Attributes
    ----------
    field : ndarray of uint8
        The distance to the outline, over `_EDGE_LEVEL` inside the ink, with `_PADDING_PIXELS` around the ink.
    top, width, height : float
        The box of the ink, in row heights from the top of the row.
    stroke_pixels : float
        The mean stroke width, in pixels of `field`.
    """

    field: Array
    top: float
    width: float
    height: float
    stroke_pixels: float

    def compute_stroke_width(self, width: float, height: float) -> float:
        """Return the mean stroke width when the ink is `width` by `height` pixels."""
        return self.stroke_pixels * math.sqrt(math.prod(self._compute_scales(width, height)))

    def resize(self, width: float, height: float, dilation: float = 0.0) -> Array:
        """Return the padded field for ink of `width` by `height` pixels, its outline moved out by `dilation` pixels."""
        scale_x, scale_y = self._compute_scales(width, height)
        size = max(round(self.field.shape[1] * scale_x), 1), max(round(self.field.shape[0] * scale_y), 1)
        resized = cv2.resize(self.field, size)
        gain = math.sqrt(scale_x * scale_y) * _OUTPUT_LEVELS_PER_PIXEL / _SOURCE_LEVELS_PER_PIXEL
        return cv2.addWeighted(
            resized, gain, resized, 0, _EDGE_LEVEL * (1 - gain) + dilation * _OUTPUT_LEVELS_PER_PIXEL
        )

    def _compute_scales(self, width: float, height: float) -> tuple[float, float]:
        rows, columns = self.field.shape
        return width / (columns - 2 * _PADDING_PIXELS), height / (rows - 2 * _PADDING_PIXELS)


def compute_glyph_field(mask: Array, row_top: float, row_height: float) -> GlyphField:
    """Convert a `uint8` glyph mask, in which the row starts at `row_top` and is `row_height` pixels high."""
    ink = (mask > 127).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(ink)
    width, height = max(width, 1), max(height, 1)
    ink = cv2.copyMakeBorder(ink[top : top + height, left : left + width], *[_PADDING_PIXELS] * 4, cv2.BORDER_CONSTANT)
    inside, outside = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (ink, 1 - ink))
    distance = inside - outside + np.float32(0.5) - ink
    field = (distance * _SOURCE_LEVELS_PER_PIXEL + _EDGE_LEVEL).clip(0, 255).astype(np.uint8)
    # The mean distance to the edge of a long stroke is a quarter of its width.
    stroke_pixels = max(4 * cv2.mean(distance, ink)[0], 1.0)
    return GlyphField(field, (top - row_top) / row_height, width / row_height, height / row_height, stroke_pixels)


def threshold_field(field: Array) -> Array:
    """Return the anti-aliased `uint8` mask of a field from `GlyphField.resize`."""
    gain = 255 / _OUTPUT_LEVELS_PER_PIXEL
    return cv2.addWeighted(field, gain, field, 0, _EDGE_LEVEL * (1 - gain))
