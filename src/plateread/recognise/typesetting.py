"""Rendering of plate rows as page images for an OCR engine that was trained on print."""

import cv2
import numpy as np

from plateread.geometry import Array
from plateread.rectify.base import Row
from plateread.rectify.ink import extract_ink
from plateread.segment.base import Glyph

_BORDER = 14  # pixels
_TEXT_HEIGHT = 32  # pixels
_PAPER_SIZE = (94, 24)  # pixels
# In character heights.
_WORD_SPACING = 0.6
_MIN_EXTRA_GAP = 0.12
_MIN_WORD_PITCH = 1.2  # multiple of the median distance between glyph centres


def render_glyphs(glyphs: list[Glyph], character_width: float, spacing: float, black_level: float) -> Array:
    """Typeset glyphs in black on white, in the proportions of ordinary print.

    Wide gaps become word spaces. Without them the engine's language model reads digits next to letters as letters.

    Parameters
    ----------
    glyphs : list of Glyph
        At least one glyph of one strip, from left to right.
    character_width, spacing : float
        The typical glyph width and the gap between glyphs, in character heights.
    black_level : float
        The fraction of a glyph's darkness that is rendered black. Higher values give thinner strokes.

    Returns
    -------
    ndarray of uint8, shape (height, width)
        The page.
    """
    strip = glyphs[0].strip
    ink, threshold = extract_ink(strip)
    top = round((len(ink) - strip.text_height) / 2)
    band = ink[max(top - 1, 0) : len(ink) - top + 1].astype(np.float32)
    stretch = character_width * strip.text_height / np.percentile([glyph.mask.shape[1] for glyph in glyphs], 60)
    parts = []
    for glyph, ends_word in zip(glyphs, _find_word_ends(glyphs), strict=True):
        patch = band[:, max(glyph.left - 1, 0) : glyph.right + 1]
        patch = cv2.resize(patch, (max(round(patch.shape[1] * stretch), 1), len(patch)))
        gap = round((spacing + _WORD_SPACING * ends_word) * strip.text_height)
        parts += [_stretch_contrast(patch, threshold, black_level), np.zeros((len(patch), gap))]
    return _create_page(np.hstack(parts))


def render_row(row: Row, stretch: float, black_level: float) -> Array:
    """Render a whole row in black on white, without segmenting it.

    Parameters
    ----------
    row : Row
        The row.
    stretch : float
        The horizontal scale factor.
    black_level : float
        The fraction of the row's darkness that is rendered black.

    Returns
    -------
    ndarray of uint8, shape (height, width)
        The page.
    """
    ink, threshold = extract_ink(row.strip(_TEXT_HEIGHT, 0.3, 0.3))
    band = cv2.resize(ink[8:-8, 6:-6].astype(np.float32), None, fx=stretch, fy=1)
    return _create_page(_stretch_contrast(band, threshold, black_level))


def render_plain_crop(row: Row) -> Array:
    """Apply the pre-processing of Del Castillo Velarde and Velarde: crop to the characters and resize.

    Parameters
    ----------
    row : Row
        The row.

    Returns
    -------
    ndarray of uint8, shape (24, 94)
        The grey, anti-aliased crop.
    """
    return cv2.resize(row.strip(_TEXT_HEIGHT, 0.15, 0.15).pixels, _PAPER_SIZE, interpolation=cv2.INTER_AREA)


def _find_word_ends(glyphs: list[Glyph]) -> list[bool]:
    if len(glyphs) < 2:
        return [False]
    lefts, rights = np.array([(glyph.left, glyph.right) for glyph in glyphs]).T
    pitches, gaps = np.diff(lefts + rights), (lefts[1:] - rights[:-1]) / glyphs[0].strip.text_height
    return [*(pitches > _MIN_WORD_PITCH * np.median(pitches)) & (gaps > np.median(gaps) + _MIN_EXTRA_GAP), False]


def _stretch_contrast(ink: Array, threshold: float, black_level: float) -> Array:
    """Map the half of the ink's range below `black_level` to [0, 1]."""
    return (2 * (ink / max(np.percentile(ink, 90), threshold) - black_level) + 1).clip(0, 1)


def _create_page(darkness: Array) -> Array:
    return np.pad(255 - 255 * darkness, _BORDER, constant_values=255).astype(np.uint8)
