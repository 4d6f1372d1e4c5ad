"""How a row is shown to a line-reading network, in training and in use."""

from dataclasses import dataclass

from plateread.rectify.base import Row, Strip

BLANK, HIDDEN_CLASS, FIRST_CHARACTER = 0, 1, 2
"""The network's classes: nothing here, a character that cannot be seen, then the alphabet."""

_TEXT_SHARE_ACROSS, _TEXT_SHARE_DOWN = 0.8, 0.69
_MAX_STRETCH = 1.6


@dataclass(frozen=True)
class StripShape:
    """The size of a network's input."""

    width: int = 144
    height: int = 32

    def cut(self, row: Row) -> Strip:
        """Long rows are squeezed to fit and narrow ones widened, which evens out typefaces and side views."""
        text_height = self.height * _TEXT_SHARE_DOWN
        text_width = min(self.width * _TEXT_SHARE_ACROSS, row.aspect * text_height * _MAX_STRETCH)
        return row.strip_of(self.width, self.height, text_width, text_height)
