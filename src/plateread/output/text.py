"""Escaping, aligning and ordering text for terminals, spreadsheets and pictures."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable

_FORMULA_PREFIXES = ("=", "+", "-", "@", "'")
# Control characters, line separators, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_UNSAFE_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LEFT_TO_RIGHT_MARK = "\u200e"
_ARABIC_LETTER = "[\u0621-\u064a\u067e-\u06d3]"
_ARABIC_WORD = re.compile(f"{_ARABIC_LETTER}+")
# Only Egyptian texts, whose letters precede their digits, are not already in the order of the plate.
_RIGHT_TO_LEFT_TEXT = re.compile(
    rf"(?<!\d)(?<!\d )(?<!{_ARABIC_LETTER})((?:{_ARABIC_LETTER} ?)+)([\u0660-\u0669]+(?: [\u0660-\u0669]+)*)"
)


def escape_unprintable(text: str) -> str:
    r"""Replace characters that could control a terminal or break a line with Python escape sequences.

    Examples
    --------
    >>> print(escape_unprintable("a\nb\x1b.jpg"))
    a\nb\x1b.jpg
    """
    return _UNSAFE_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_cell(text: str) -> str:
    """Escape `text` for a CSV cell: a leading apostrophe stops a spreadsheet from evaluating it as a formula.

    Examples
    --------
    >>> escape_cell("=1+1")
    "'=1+1"
    """
    text = escape_unprintable(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_PREFIXES) else text


def format_csv_line(values: Iterable[object]) -> str:
    r"""Format one CSV row. Strings are escaped and always quoted, so a semicolon cannot start a cell in any locale.

    Examples
    --------
    >>> format_csv_line(["a;b.jpg", 0.5])
    '"a;b.jpg",0.5\n'
    """
    line = io.StringIO()
    cells = [escape_cell(value) if isinstance(value, str) else value for value in values]
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(cells)
    return line.getvalue()


def measure_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies.

    Examples
    --------
    >>> measure_display_width("40다3304")
    8
    """
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def pad_cell(text: str, width: int) -> str:
    """Pad `text` to `width` terminal columns, with at least one space.

    Right-to-left text is enclosed in left-to-right marks, so that it does not reorder the neighbouring cells.

    Examples
    --------
    >>> pad_cell("40다3304", 10)
    '40다3304  '
    """
    if any(unicodedata.bidirectional(char) in ("R", "AL", "AN") for char in text):
        text = _LEFT_TO_RIGHT_MARK + text + _LEFT_TO_RIGHT_MARK
    return text + " " * max(width - measure_display_width(text), 1)


def insert_direction_marks(plate_text: str) -> str:
    """Add the invisible marks that make a bidirectional display show `plate_text` in the order of the plate."""
    if _RIGHT_TO_LEFT_TEXT.match(plate_text):
        return plate_text
    return _ARABIC_WORD.sub(lambda match: match[0] + _LEFT_TO_RIGHT_MARK, plate_text)


def convert_to_visual_order(text: str) -> str:
    """Reorder the plate texts in `text` so that their tokens run from left to right as on the plate.

    Examples
    --------
    >>> list(convert_to_visual_order("".join(["ب", "ج", "١", "٢"]))) == ["١", "٢", "ج", "ب"]
    True
    """
    return _RIGHT_TO_LEFT_TEXT.sub(lambda match: match[2] + match[1][::-1], text)
