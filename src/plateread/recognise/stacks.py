"""Stacked half-height characters. A network marks a stack with one token, then reads it laid out side by side."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from plateread.geometry import Array, map_unit_points, rectangle
from plateread.recognise.base import Reading
from plateread.recognise.strips import BLANK, FIRST_CHARACTER, StripShape
from plateread.rectify.base import Row

STACK_TOKENS = {2: "\N{TWO DOT PUNCTUATION}", 3: "\N{TRICOLON}"}
"""The token for a stack of each size."""

_CELL_WIDTH, _CHARACTER_WIDTH = 24, 16  # strip pixels
_CHARACTER_HEIGHT_RATIO = 0.75  # of the strip's height


def cut_stack(shape: StripShape, row: Row, span: Sequence[float], size: int) -> Array:
    """Return a strip with the `size` characters that are stacked at `span` in `row`, one in each cell."""
    cells = []
    for index in range(size):
        corners = map_unit_points(row.corners, rectangle(span[0], index / size, span[1] - span[0], 1 / size))
        text_height = shape.height * _CHARACTER_HEIGHT_RATIO
        cells.append(replace(row, corners=corners).strip_of(_CELL_WIDTH, shape.height, _CHARACTER_WIDTH, text_height))
    pixels = np.hstack([cell.pixels for cell in cells])
    margin = (shape.width - pixels.shape[1]) // 2
    return cv2.copyMakeBorder(pixels, 0, 0, margin, margin, cv2.BORDER_CONSTANT, value=cv2.mean(pixels))


def compute_cell_edges(shape: StripShape, size: int) -> Array:
    """Return the left and right, in pixels, of each character in the result of `cut_stack`."""
    centres = shape.width / 2 + (np.arange(size) - (size - 1) / 2) * _CELL_WIDTH
    return centres[:, None] + (-_CHARACTER_WIDTH / 2, _CHARACTER_WIDTH / 2)


def select_cell_frames(shape: StripShape, frames: Array, size: int) -> Array:
    """Return each cell's token probabilities, given the network's `frames` for the result of `cut_stack`."""
    bounds = np.rint(compute_cell_edges(shape, size) * (len(frames) / shape.width)).astype(int)
    chosen = frames[[start + frames[start:end, BLANK].argmin() for start, end in bounds]]
    return chosen[:, FIRST_CHARACTER:] / np.maximum(1 - chosen[:, BLANK, None], 1e-6)


def replace_position(reading: Reading, index: int, probabilities: Array) -> Reading:
    """Return `reading` with a stack of characters, top first, in place of the position at `index`."""
    size = len(probabilities)
    sources = np.insert(np.arange(len(reading.spans)), index, [index] * (size - 1))
    extents = np.tile([0.0, 1.0], (len(reading.spans), 1)) if reading.extents is None else reading.extents
    merged, extents = reading.probabilities[sources], extents[sources]
    merged[index : index + size] = probabilities
    extents[index : index + size] = (np.arange(size)[:, None] + (0, 1)) / size
    return replace(reading, probabilities=merged, spans=reading.spans[sources], extents=extents)
