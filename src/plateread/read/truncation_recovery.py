"""Recovery of characters beyond a wide gap, which a rectifier may leave out of a row.

The symptom is a text that is a prefix or a suffix of an expected format.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from plateread.decode.formats import Formats
from plateread.geometry import scale_parallelogram
from plateread.recognise.base import Reading
from plateread.rectify.base import Layout
from plateread.results import CLEAR_CONFIDENCE, Plate

_MIN_PRESENCE = 0.1  # the probability that a position has a character
_MAX_MISSING_CHARACTERS = 2
_MAX_OVERHANG = 0.08  # row lengths
_EXTENSION = 2.2  # character heights
_START_CORNERS, _END_CORNERS = [0, 3], [1, 2]


def iter_extended_layouts(layout: Layout, plate: Plate, formats: Formats) -> Iterator[Layout]:
    """Yield `layout` with its row extended at each end where `formats` suggests that `plate` is truncated."""
    if len(layout.rows) > 1 or formats.is_expected(plate.text):
        return
    counts = range(1, _MAX_MISSING_CHARACTERS + 1)
    if any(formats.is_expected(plate.text, before=count) for count in counts):
        yield _extend_row(layout, _START_CORNERS, _END_CORNERS)
    if any(formats.is_expected(plate.text, after=count) for count in counts):
        yield _extend_row(layout, _END_CORNERS, _START_CORNERS)


def is_completion(extended: Plate | None, plate: Plate, formats: Formats) -> bool:
    """Test whether `extended` contains the text of `plate`, has an expected format and is confident enough."""
    if extended is None or plate.text not in extended.text:
        return False
    return formats.is_expected(extended.text) and extended.confidence > min(plate.confidence, CLEAR_CONFIDENCE)


def exceeds_row(readings: Sequence[Reading]) -> bool:
    """Test whether the recogniser of a one-row plate read beyond the row's ends."""
    spans = readings[0].spans
    return len(readings) == 1 and len(spans) > 0 and bool(max(-spans[0, 0], spans[-1, 1] - 1) > _MAX_OVERHANG)


def enclose_characters(layout: Layout, reading: Reading) -> Layout:
    """Extend the outline of `layout` to contain every character of `reading`."""
    row, outline = scale_parallelogram(layout.rows[0].corners), layout.corners.copy()
    spans, axis = reading.spans[reading.probabilities.sum(1) > _MIN_PRESENCE], row[1] - row[0]
    start, end = (
        (outline[side] - row[_START_CORNERS]).mean(0) @ axis / (axis @ axis) for side in (_START_CORNERS, _END_CORNERS)
    )
    outline[_START_CORNERS] += (spans.min(initial=start) - start) * axis
    outline[_END_CORNERS] += (spans.max(initial=end) - end) * axis
    return replace(layout, corners=outline)


def _extend_row(layout: Layout, side: list[int], opposite_side: list[int]) -> Layout:
    (row,) = layout.rows
    corners = row.corners.copy()
    corners[side] += (corners[side] - corners[opposite_side]).mean(0) * (_EXTENSION / row.aspect)
    return replace(layout, rows=(replace(row, corners=corners),))
