"""The dates of a watch list, as people type them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache

from plateread.io.tables import Cell

_UNLIMITED = {"", "na", "none", "never", "permanent", "unlimited", "indefinite", "always"}
_EXCEL_EPOCH = date(1899, 12, 30)
# A field that the text lacks is taken from the default, so two defaults reveal it.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))


@lru_cache(4096)
def list_interpretations(cell: Cell) -> tuple[date, ...]:
    """List the dates that a cell may denote: none, one, or day first and then month first.

    A cell with a time of day gives a `datetime`.

    Examples
    --------
    >>> list_interpretations("2 March 2031")
    (datetime.date(2031, 3, 2),)
    >>> list_interpretations("02/03/2031")
    (datetime.date(2031, 3, 2), datetime.date(2031, 2, 3))
    """
    from dateutil import parser

    if isinstance(cell, date):
        return (_drop_midnight(cell),)
    text = "".join(str(int(char)) if char.isdecimal() else char for char in cell)
    if re.fullmatch(r"[3-7]\d{4}", text):  # a spreadsheet's day number, from 1982 to 2119
        return (_EXCEL_EPOCH + timedelta(int(text)),)
    results = []
    for is_day_first in (False,) if re.match(r"(19|2\d)\d\d", text) else (True, False):
        try:
            first, second = (parser.parse(text, default=default, dayfirst=is_day_first) for default in _DEFAULTS)
        except (ValueError, OverflowError):
            return ()
        # Years outside this range are typing errors or another calendar's.
        if first.date() != second.date() or not 1971 <= first.year <= 9999:
            return ()
        results.append(_drop_midnight(first))
    return tuple(dict.fromkeys(results))


def _drop_midnight(value: date) -> date:
    """Spreadsheets and databases export a plain date with a time of 00:00."""
    return value.date() if isinstance(value, datetime) and value.time() == datetime.min.time() else value


def infer_day_first(cells: Iterable[Cell]) -> bool | None:
    """Return whether a file's numeric dates have the day first, or None if they do not show one order."""
    orders = set()
    for cell in set(cells):
        if isinstance(cell, str) and (match := re.match(r"(\d\d?)\W+(\d\d?)\W+\d", cell)):
            first, second = map(int, match.groups())
            if max(first, second) > 12:
                orders.add(first > second)
    return orders.pop() if len(orders) == 1 else None


def parse_date(cell: Cell, is_day_first: bool | None) -> date | None:
    """Parse a cell, which may be empty or say "never". Raise `ValueError` if it is invalid or ambiguous."""
    if isinstance(cell, str) and not cell.startswith("#") and re.sub(r"\W", "", cell.lower()) in _UNLIMITED:
        return None
    interpretations = list_interpretations(cell)
    if not interpretations:
        raise ValueError(f"{cell!r} is not a Gregorian date with a day, a month and a year: write it as YYYY-MM-DD")
    if len(interpretations) > 1 and is_day_first is None:
        choices = " or ".join(f"{each:%Y-%m-%d}" for each in interpretations)
        raise ValueError(f"the day and month of {cell!r} are ambiguous: write it as {choices}")
    return interpretations[0 if is_day_first else -1]
