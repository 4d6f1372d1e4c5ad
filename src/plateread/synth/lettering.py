"""Typesetting of a line of text as a mask, and compositing of masks."""

from dataclasses import dataclass

import cv2
import numpy as np

from plateread.decode.patterns import GAP
from plateread.geometry import Array
from plateread.synth.sampler import Colour
from plateread.synth.typefaces import CAP_HEIGHT, OVERHANG, Typeface


@dataclass(frozen=True)
class Line:
    """A typeset line. Lengths are in pixels from the left of the text.

    Attributes
    ----------
    mask : ndarray of uint8
        The ink, with a quarter of `height` above and below the capitals.
    height : float
        Of the capitals.
    spans : ndarray, shape (n, 2)
        The left and right of each glyph.
    gaps : list of (float, float)
        The left and right of each gap.
    padding : int
        Columns of `mask` on each side of the text.
    """

    mask: Array
    height: float
    spans: Array
    gaps: list[tuple[float, float]]
    padding: int = 0

    @property
    def width(self) -> int:
        """Of the text, in pixels."""
        return int(self.mask.shape[1]) - 2 * self.padding

    def paint(self, canvas: Array, left: float, top: float, colour: Colour, opacity: float = 1.0) -> None:
        """Paint with the top of the capitals at `top`."""
        paint_mask(canvas, self.mask, left - self.padding, top - self.height * OVERHANG / CAP_HEIGHT, colour, opacity)


def typeset_line(
    glyphs: list[Array | float], height: float, stretch: float = 1.0, spacing: float = 0.12, cell: float = 0.0
) -> Line:
    """Lay out glyph masks and gaps.

    Parameters
    ----------
    glyphs : list of ndarray or float
        Masks from `Typeface.glyph`, and gap widths in character heights.
    height : float
        Of the capitals, in pixels.
    stretch : float
        Factor on the glyphs' widths.
    spacing : float
        Between glyphs, in character heights.
    cell : float
        Minimum advance of a glyph, in pixels of the masks, for monospaced text.

    Returns
    -------
    Line
    """
    unit = CAP_HEIGHT / stretch
    placed: list[tuple[int, Array]] = []
    gaps, x = [], 0.0
    for glyph in glyphs:
        if isinstance(glyph, float):
            gaps.append((x - spacing * unit, x + glyph * unit))
            x += glyph * unit
            continue
        excess = max(cell - glyph.shape[1], 0) / 2
        left = round(x + excess) if placed else 0
        placed.append((left, glyph))
        x = left + glyph.shape[1] + excess + spacing * unit
    spans = np.array([(left, left + glyph.shape[1]) for left, glyph in placed], np.float32)
    mask = np.zeros((CAP_HEIGHT + 2 * OVERHANG, int(spans.max())), np.uint8)
    for left, glyph in placed:
        mask[:, left : left + glyph.shape[1]] |= glyph
    width = max(round(mask.shape[1] * height / unit), 1)
    scale = width / mask.shape[1]
    if height < CAP_HEIGHT / 2.5:
        mask = cv2.pyrDown(mask)
    mask = cv2.resize(mask, (width, max(round(height * (1 + 2 * OVERHANG / CAP_HEIGHT)), 1)))
    return Line(mask, height, spans * scale, [(a * scale, b * scale) for a, b in gaps])


def typeset_words(face: Typeface, text: str, height: float, stretch: float = 1.0, spacing: float = 0.12) -> Line:
    """Typeset a string. Capitals replace lower case that `face` lacks, and gaps replace other missing characters."""
    glyphs: list[Array | float] = []
    for char in text:
        drawn = next((c for c in (char, char.upper()) if c != GAP and face.has(c)), None)
        glyphs.append(face.glyph(drawn) if drawn else 0.35)
    return typeset_line(glyphs, height, stretch, spacing)


def paint_mask(canvas: Array, mask: Array, left: float, top: float, colour: Colour, opacity: float = 1.0) -> None:
    """Blend a colour into a BGR canvas through a mask, ignoring whatever falls outside."""
    x, y = round(left), round(top)
    mask = mask[max(-y, 0) : max(canvas.shape[0] - y, 0), max(-x, 0) : max(canvas.shape[1] - x, 0)]
    if not mask.size:
        return
    area = canvas[max(y, 0) : max(y, 0) + mask.shape[0], max(x, 0) : max(x, 0) + mask.shape[1]]
    area[:] = blend_images(
        area, create_canvas(mask.shape, colour), mask if opacity == 1 else cv2.convertScaleAbs(mask, alpha=opacity)
    )


def blend_images(under: Array, over: Array, mask: Array) -> Array:
    """Return `over` composited on `under` through a `uint8` mask."""
    weight = mask * np.float32(1 / 255)
    return cv2.blendLinear(over, under, weight, 1 - weight)


def create_canvas(shape: tuple[int, ...], colour: Colour) -> Array:
    """Return a BGR image of one colour, `shape[0]` pixels high and `shape[1]` wide."""
    canvas = np.empty((shape[0], shape[1], 3), np.uint8)
    return cv2.rectangle(canvas, (0, 0), (shape[1], shape[0]), colour, cv2.FILLED)


def fill_box(canvas: Array, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
    """Fill a rectangle in place, including its right and bottom edges."""
    cv2.rectangle(canvas, (round(left), round(top)), (round(right), round(bottom)), colour, cv2.FILLED)


def mix_colours(first: Colour, second: Colour, share_of_second: float) -> Colour:
    """Interpolate linearly between two colours."""
    blue, green, red = (a + (b - a) * share_of_second for a, b in zip(first, second, strict=True))
    return blue, green, red


def compute_brightness(colour: Colour) -> float:
    """Return the luma of a BGR colour, from 0 to 255."""
    return 0.114 * colour[0] + 0.587 * colour[1] + 0.299 * colour[2]
