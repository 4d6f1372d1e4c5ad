"""Detection of the gaps between groups of characters."""

import itertools
from collections.abc import Sequence

_MIN_GAP = 0.2  # character pitches beyond the typical spacing


def find_gaps(spans: Sequence[Sequence[float]]) -> list[bool]:
    """Test, for each character of a row, whether a gap precedes it.

    Parameters
    ----------
    spans : sequence of (left, right) or (left, right, top, bottom)
        From left to right. Stacked letters count as one column.

    Returns
    -------
    list of bool

    Examples
    --------
    >>> find_gaps([(0, 1), (1.1, 2.1), (3, 4), (4.1, 5.1)])
    [False, False, True, False]
    """
    gaps = [False] * len(spans)
    indices = [i for i, span in enumerate(spans) if not (i and len(span) > 2 and _is_stacked(spans[i - 1], span))]
    if len(indices) < 3:
        return gaps
    columns = [spans[index] for index in indices]
    blanks = [after[0] - before[1] for before, after in itertools.pairwise(columns)]
    pitches = [(after[0] + after[1] - before[0] - before[1]) / 2 for before, after in itertools.pairwise(columns)]
    width = sorted([span[1] - span[0] for span in columns])[len(columns) // 2]
    typical_blank = sorted(blanks)[len(blanks) // 4]
    typical_pitch = min(max(sorted(pitches)[(len(pitches) - 1) // 3], width), 1.6 * width)
    # A narrow character in a fixed-width cell increases only the blank, and a wide one only the pitch.
    min_blank, min_pitch = typical_blank + _MIN_GAP * typical_pitch, (1 + _MIN_GAP) * typical_pitch
    for index, blank, pitch in zip(indices[1:], blanks, pitches, strict=True):
        gaps[index] = blank > min_blank and pitch > min_pitch
    return gaps


def _is_stacked(upper: Sequence[float], lower: Sequence[float]) -> bool:
    return len(upper) > 2 and lower[0] + lower[1] < 2 * upper[1] and lower[2] + lower[3] > 2 * upper[3]
