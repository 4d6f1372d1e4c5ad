"""Assembling one-box-per-character annotations into plate texts."""

import itertools
import statistics
import unicodedata
from typing import NamedTuple

from plateread.geometry import Box
from plateread.io.labels.entries import Label, enclose_points

# In character heights.
_MAX_ROW_OFFSET = 0.55  # between the centres of neighbours in a row
_MAX_GAP_X, _MAX_GAP_Y = 2.0, 0.8  # between neighbours on one plate
_PLATE_MARGIN = 0.25
_MAX_HEIGHT_RATIO = 1.5  # a taller box of an unknown class is not a character


class CharacterBox(NamedTuple):
    """One character's text and box. The text is None if its class has an unknown meaning."""

    text: str | None
    box: Box

    @property
    def centre(self) -> tuple[float, float]:
        return self.box.x + self.box.width / 2, self.box.y + self.box.height / 2


def assemble_labels(plates: list[Label], characters: list[CharacterBox]) -> list[Label]:
    """Give each plate the text of the characters inside it, and group the other characters into further plates.

    A plate that contains a character of unknown meaning keeps only its box. A plate with no box of its own gets
    the bounding box of its characters, with a margin.
    """
    max_height = _MAX_HEIGHT_RATIO * max(character.box.height for character in characters if character.text)
    remaining = [character for character in characters if character.text or character.box.height <= max_height]
    labels = []
    for text, box in plates:
        inside = [character for character in remaining if box and _contains_point(box, *character.centre)]
        remaining = [character for character in remaining if character not in inside]
        labels.append(Label(text or _join_text(inside), box))
    groups = [group for group in _group_neighbours(remaining) if any(character.text for character in group)]
    return labels + [Label(_join_text(group), _estimate_plate_box(group)) for group in groups]


def _contains_point(box: Box, x: float, y: float) -> bool:
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height


def _are_neighbours(first: CharacterBox, second: CharacterBox) -> bool:
    height = max(first.box.height, second.box.height)
    gap_x = abs(first.centre[0] - second.centre[0]) - (first.box.width + second.box.width) / 2
    gap_y = abs(first.centre[1] - second.centre[1]) - (first.box.height + second.box.height) / 2
    return gap_x <= _MAX_GAP_X * height and gap_y <= _MAX_GAP_Y * height


def _group_neighbours(characters: list[CharacterBox]) -> list[list[CharacterBox]]:
    groups: list[list[CharacterBox]] = []
    for character in characters:
        adjacent = [group for group in groups if any(_are_neighbours(character, other) for other in group)]
        groups = [group for group in groups if group not in adjacent] + [[character, *itertools.chain(*adjacent)]]
    return groups


def _estimate_plate_box(characters: list[CharacterBox]) -> Box:
    boxes = [character.box for character in characters]
    margin = _PLATE_MARGIN * statistics.median(box.height for box in boxes)
    xs = [x for box in boxes for x in (max(box.x - margin, 0), box.x + box.width + margin)]
    ys = [y for box in boxes for y in (max(box.y - margin, 0), box.y + box.height + margin)]
    return enclose_points(xs, ys)


def _join_text(characters: list[CharacterBox]) -> str:
    if not all(character.text for character in characters):
        return ""
    rows: list[list[CharacterBox]] = []
    # Comparing each character with its left neighbour, not with a row's mean, follows tilted rows.
    for character in sorted(characters, key=lambda character: character.centre):
        offsets = [
            abs(character.centre[1] - row[-1].centre[1]) / max(character.box.height, row[-1].box.height) for row in rows
        ]
        if offsets and min(offsets) <= _MAX_ROW_OFFSET:
            rows[offsets.index(min(offsets))].append(character)
        else:
            rows.append([character])
    rows.sort(key=lambda row: statistics.fmean(character.centre[1] for character in row))
    return "".join(_order_row([character.text or "" for character in row]) for row in rows)


def _order_row(texts: list[str]) -> str:
    # Arabic letters at the right end, as in Egypt, are read first and from right to left.
    letters = list(itertools.takewhile(lambda text: unicodedata.bidirectional(text[0]) == "AL", reversed(texts)))
    return "".join(letters + texts[: len(texts) - len(letters)])
