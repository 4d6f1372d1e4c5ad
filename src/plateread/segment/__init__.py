"""Segmenters: from a row to single characters."""

from plateread.segment.base import Glyph, Segmenter
from plateread.segment.otsu import OtsuSegmenter

__all__ = ["Glyph", "OtsuSegmenter", "Segmenter"]
