"""The segmenter's contract: from a row to single characters, for recognisers that classify one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plateread.geometry import Array
from plateread.rectify.base import Row, Strip
from plateread.stage import Stage


@dataclass(frozen=True, eq=False)
class Glyph:
    """A candidate for one character.

    Attributes
    ----------
    strip : Strip
        The grey row that contains it.
    left : int
        Its first column in `strip`.
    mask : bool array, shape (height, width)
        True on its ink, cropped to the ink's bounding box.

    Examples
    --------
    >>> Glyph(Strip(np.zeros((32, 100), np.uint8), 80, 24), 10, np.ones((24, 12), bool)).right
    22
    """

    strip: Strip
    left: int
    mask: Array

    @property
    def right(self) -> int:
        """The column after its last one."""
        return self.left + int(self.mask.shape[1])


def compute_spans(glyphs: Sequence[Glyph]) -> Array:
    """Return the left and right edges of `glyphs` as fractions of their row's length, with shape (n, 2)."""
    return np.array([(glyph.strip.along_row(glyph.left), glyph.strip.along_row(glyph.right)) for glyph in glyphs])


class Segmenter(Stage, ABC):
    """The stage that divides rows into glyphs. Override `segment`."""

    @abstractmethod
    def segment(self, row: Row) -> list[list[Glyph]]:
        """Divide a row into glyphs.

        Parameters
        ----------
        row : Row

        Returns
        -------
        list of list of Glyph
            One or more segmentations, most probable first, each ordered from left to right. A recogniser that
            rejects clutter may combine glyphs from all of them.
        """
