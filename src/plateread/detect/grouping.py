"""Selection of character regions across thresholds, and their grouping into rows (Lee and Choi, section 2)."""

import math

import numpy as np
from numba import int64

from plateread._core.jit import compile_function, compile_helper
from plateread.detect.labelling import AREA, BOTTOM, LEFT, RIGHT, RUN_COUNT, TOP
from plateread.geometry import Array

X, Y, WIDTH, HEIGHT, FILL, STROKES, VOTES = range(7)
"""The columns of a character table. X and Y are the centre, FILL is the compactness, STROKES is the mean run count
per pixel row, and VOTES is the number of thresholds that gave the region."""
FIRST, COUNT, SCORE, CORNERS = range(4)
"""The columns of a group table. The eight columns from CORNERS hold the x and y of each corner."""

# Lengths are in character heights.
_MAX_WIDTH = 1.5
_MIN_FILL = 0.2
_MAX_MATCH_OFFSET, _MAX_MATCH_SIZE_CHANGE = 0.2, 0.22
_MAX_HEIGHT_CHANGE = 0.27
_MAX_GAP, _MAX_OVERLAP = 1.5, 0.3
_MAX_SLOPE, _MAX_STEP, _MAX_RISE = 0.6, 0.12, 0.8
_MAX_DRIFT = 0.24
_MAX_CHAIN_LENGTH = 14
_CELL_SIZE = 16  # pixels


@compile_helper
def _get_cell_index(position: float, cells: int) -> int:
    return min(max(int(position / _CELL_SIZE), 0), cells - 1)


@compile_helper
def _build_grid_index(characters: Array, index: Array, ordered: Array) -> None:
    """Counting-sort by grid cell, in column-major order. A cell's characters start at `index[column, row]`."""
    columns, rows = index.shape[0], index.shape[1] - 1
    for i in range(len(characters)):
        index[_get_cell_index(characters[i, X], columns), _get_cell_index(characters[i, Y], rows)] += 1
    total = 0
    for column in range(columns):
        for row in range(rows + 1):
            total += index[column, row]
            index[column, row] = total
    for i in range(len(characters)):
        column, row = _get_cell_index(characters[i, X], columns), _get_cell_index(characters[i, Y], rows)
        index[column, row] -= 1
        for value in range(characters.shape[1]):
            ordered[index[column, row], value] = characters[i, value]


@compile_function
def select_characters(regions: Array, height: int, width: int) -> tuple[Array, Array]:
    """Merge the regions that several thresholds gave at one position into one character.

    The larger region is retained unless the one inside it is more compact, which indicates that the larger one
    had merged with a frame or a bolt.

    Parameters
    ----------
    regions : ndarray of int32, shape (region_count, 6)
        The output of `label_regions`, lowest threshold first.
    height, width : int
        The size of the masks, in pixels.

    Returns
    -------
    characters : ndarray of float32, shape (character_count, 7)
        The character table, sorted by grid column.
    index : ndarray of uint32, shape (grid_columns, grid_rows + 1)
        The index of each grid cell's first character.
    """
    rows, columns = height // _CELL_SIZE + 1, width // _CELL_SIZE + 1
    heads = np.empty((rows, columns), np.int32)
    for row in range(rows):
        for column in range(columns):
            heads[row, column] = -1
    characters, next_in_cell, count = np.empty((len(regions), 7), np.float32), np.empty(len(regions), np.int32), 0
    for i in range(len(regions)):
        region_width, region_height = regions[i, RIGHT] - regions[i, LEFT], regions[i, BOTTOM] - regions[i, TOP]
        fill = regions[i, AREA] / (region_width * region_height)
        if region_width > _MAX_WIDTH * region_height or fill < _MIN_FILL:
            continue
        x = regions[i, LEFT] + region_width / 2
        y = regions[i, TOP] + region_height / 2
        radius = _MAX_MATCH_OFFSET * region_height
        slot = -1
        for row in range(_get_cell_index(y - radius, rows), _get_cell_index(y + radius, rows) + 1):
            for column in range(_get_cell_index(x - radius, columns), _get_cell_index(x + radius, columns) + 1):
                j = heads[row, column]
                while j >= 0 and slot < 0:
                    offset = max(abs(characters[j, X] - x) * 1.5, abs(characters[j, Y] - y))
                    change = max(abs(characters[j, HEIGHT] - region_height), abs(characters[j, WIDTH] - region_width))
                    if offset <= radius and change <= _MAX_MATCH_SIZE_CHANGE * region_height:
                        slot = j
                    j = next_in_cell[j]
        if slot < 0:
            slot, count = count, count + 1
            row, column = _get_cell_index(y, rows), _get_cell_index(x, columns)
            next_in_cell[slot], heads[row, column] = heads[row, column], slot
            characters[slot, FILL], characters[slot, VOTES] = 0, 0
        characters[slot, VOTES] += 1
        if fill > characters[slot, FILL]:
            characters[slot, X] = x
            characters[slot, Y] = y
            characters[slot, WIDTH] = region_width
            characters[slot, HEIGHT] = region_height
            characters[slot, FILL], characters[slot, STROKES] = fill, regions[i, RUN_COUNT] / region_height
    index, ordered = np.zeros((columns, rows + 1), np.uint32), np.empty((count, 7), np.float32)
    _build_grid_index(characters[:count], index, ordered)
    return ordered, index


@compile_helper
def _find_right_neighbour(characters: Array, index: Array, i: int) -> int:
    """Return the index of the lowest-cost character to the right of character `i`, or -1."""
    x, y, region_width, region_height = characters[i, X], characters[i, Y], characters[i, WIDTH], characters[i, HEIGHT]
    columns, rows, inverse_height = index.shape[0], index.shape[1] - 1, 1 / region_height
    top = _get_cell_index(y - _MAX_RISE * region_height, rows)
    bottom = _get_cell_index(y + _MAX_RISE * region_height, rows) + 1
    best, min_cost = -1, math.inf
    for column in range(
        _get_cell_index(x, columns), _get_cell_index(x + (_MAX_GAP + 0.7) * region_height, columns) + 1
    ):
        for j in range(index[column, top], index[column, bottom]):
            dx, dy = (characters[j, X] - x) * inverse_height, abs(characters[j, Y] - y) * inverse_height
            gap = dx - (characters[j, WIDTH] + region_width) * inverse_height / 2
            change = abs(characters[j, HEIGHT] - region_height) / max(characters[j, HEIGHT], region_height)
            # Conditions joined with & compile without branches, which would be mispredicted.
            is_adjacent = (dx > 0.2) & (gap > -min(_MAX_OVERLAP, 0.5 * dx)) & (gap < _MAX_GAP)
            is_similar = (change < _MAX_HEIGHT_CHANGE) & (dy < min(_MAX_STEP + _MAX_SLOPE * dx, _MAX_RISE))
            cost = dx + 3 * change + 1.5 * dy - 0.08 * characters[j, VOTES]
            if is_adjacent & is_similar & (cost < min_cost):
                best, min_cost = int64(j), cost
    return best


@compile_helper
def _fit_group(members: Array, group: Array) -> None:
    """Fit a line through a chain, and write its score and corners."""
    count = len(members)
    mean_x = mean_y = mean_height = 0.0
    for k in range(count):
        mean_x += members[k, X] / count
        mean_y += members[k, Y] / count
        mean_height += members[k, HEIGHT] / count
    variance = covariance = 0.0
    for k in range(count):
        variance += (members[k, X] - mean_x) ** 2
        covariance += (members[k, X] - mean_x) * (members[k, Y] - mean_y)
    slope, score = covariance / variance, 0.0
    for k in range(count):
        residual = abs(members[k, Y] - mean_y - slope * (members[k, X] - mean_x))
        error = (2 * residual + abs(members[k, HEIGHT] - mean_height)) / mean_height
        # Characters persist over several thresholds and have several runs per row; bars and noise do not.
        score += math.sqrt(members[k, VOTES]) * min(members[k, STROKES] - 0.6, 1.0) * max(1 - 3 * error, 0.1)
    group[SCORE] = score * min(8 / count, 1)
    left = members[0, X] - members[0, WIDTH] / 2
    right = members[count - 1, X] + members[count - 1, WIDTH] / 2
    half_height = mean_height / 2 / math.sqrt(1 + slope * slope)
    for corner in range(4):
        x = right if 0 < corner < 3 else left
        offset_y = half_height if corner > 1 else -half_height
        group[CORNERS + 2 * corner] = x - slope * offset_y
        group[CORNERS + 2 * corner + 1] = mean_y + slope * (x - mean_x) + offset_y


@compile_helper
def _measure_chain(characters: Array, right: Array, start: int) -> int:
    """Count the consecutive collinear neighbours from `start`."""
    count, last, i = 1, start, right[start]
    while i >= 0 and count < _MAX_CHAIN_LENGTH:
        if count >= 2:
            slope = (characters[last, Y] - characters[start, Y]) / (characters[last, X] - characters[start, X])
            expected = characters[last, Y] + slope * (characters[i, X] - characters[last, X])
            if abs(characters[i, Y] - expected) > _MAX_DRIFT * characters[i, HEIGHT]:
                break
        count, last, i = count + 1, i, right[i]
    return count


@compile_function
def chain_characters(characters: Array, index: Array, min_length: int, scale: int) -> tuple[Array, Array]:
    """Link horizontally adjacent, collinear characters into groups.

    Parameters
    ----------
    characters, index : ndarray
        The output of `select_characters`.
    min_length : int
        The minimum number of characters in a group.
    scale : int
        The factor applied to the returned positions and sizes.

    Returns
    -------
    groups : ndarray of float32, shape (group_count, 11)
        The group table. FIRST and COUNT select rows of `members`.
    members : ndarray of float32, shape (member_count, 7)
        Each group's characters, from left to right.
    """
    right, is_consumed = np.empty(len(characters), np.int64), np.zeros(len(characters), np.bool_)
    for i in range(len(characters)):
        right[i] = _find_right_neighbour(characters, index, i)
    groups = np.empty((len(characters), CORNERS + 8), np.float32)
    members = np.empty((len(characters) * _MAX_CHAIN_LENGTH, 7), np.float32)
    group_count = member_count = 0
    # Characters are sorted by column, so each chain is visited at its first character.
    for start in range(len(characters)):
        count, i = 0 if is_consumed[start] else _measure_chain(characters, right, start), start
        if count < min_length:
            continue
        for position in range(count):
            for value in range(7):
                members[member_count + position, value] = characters[i, value] * (scale if value <= HEIGHT else 1)
            is_consumed[i] |= position < count - 2  # the last two may start a chain that bends
            i = right[i]
        groups[group_count, FIRST], groups[group_count, COUNT] = member_count, count
        _fit_group(members[member_count : member_count + count], groups[group_count])
        group_count, member_count = group_count + 1, member_count + count
    return groups[:group_count], members[:member_count]


@compile_helper
def _get_top_edge(groups: Array, i: int) -> tuple[float, float, float, float, float]:
    """Return the x and y of both ends of group `i`'s top edge, and its height."""
    left_y = groups[i, CORNERS + 1]
    return groups[i, CORNERS], left_y, groups[i, CORNERS + 2], groups[i, CORNERS + 3], groups[i, CORNERS + 7] - left_y


@compile_helper
def _is_duplicate(groups: Array, i: int, earlier: int) -> bool:
    """Test whether group `i` mostly overlaps group `earlier` and has a similar height."""
    left, left_y, right, right_y, height = _get_top_edge(groups, i)
    start, start_y, end, end_y, other_height = _get_top_edge(groups, earlier)
    overlap = min(right, end) - max(left, start)
    if overlap <= 0.7 * (right - left) or abs(height - other_height) >= 0.25 * other_height:
        return False
    fraction = ((left + right) / 2 - start) / (end - start)
    other_middle = start_y + fraction * (end_y - start_y) + other_height / 2
    return abs((left_y + right_y + height) / 2 - other_middle) < 0.3 * other_height


@compile_function
def suppress_duplicate_groups(groups: Array, light: Array, order: Array, max_count: int) -> Array:
    """Apply non-maximum suppression to a group table, which can have thousands of rows, within each polarity.

    Parameters
    ----------
    groups : ndarray of float32, shape (group_count, 11)
        The group table.
    light : ndarray of bool, shape (group_count,)
        Each group's polarity.
    order : ndarray of int, shape (group_count,)
        Row indices by descending score.
    max_count : int
        The maximum number of groups to return.

    Returns
    -------
    ndarray of int64
        The row indices of the retained groups, in `order`.
    """
    kept, count = np.empty(max_count, np.int64), 0
    for i in order:
        if count == max_count:
            break
        for earlier in kept[:count]:
            if light[i] == light[earlier] and _is_duplicate(groups, i, earlier):
                break
        else:
            kept[count], count = i, count + 1
    return kept[:count]
