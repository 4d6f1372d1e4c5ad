"""Run-based connected-component labelling of bit-packed masks.

Branch misprediction would dominate the run time, so the inner loops are almost branch-free. Indices are unsigned
because Numba adds a wraparound check to every signed index.
"""

import numpy as np
from numba import int64, uint64

from plateread._core.jit import compile_function, compile_helper
from plateread.detect.bits import WORD_BITS, count_set_bits, count_trailing_zeros
from plateread.geometry import Array

LEFT, TOP, RIGHT, BOTTOM, AREA, RUN_COUNT = range(6)
"""The columns of a region table. RIGHT and BOTTOM are exclusive."""

_PARENT, _NEW_LABEL = 6, 7
_DISCARDED = 0
"""The label of runs over the maximum length. It is never merged with another label."""
_SPARE_LABELS = 512
_UNROLL_COUNT = 8  # edges
_MAX_COORDINATE = 1 << 30
_ONE, _WORD_BITS = uint64(1), uint64(WORD_BITS)
_PreviousRow = tuple[Array, Array, Array]
"""The preceding row's edge bits, edge ranks and run labels."""


@compile_helper
def _find_edges(words: Array, changes: Array, ranks: Array, edges: Array) -> int:
    """Write the start and end of each run to `edges`, and return the run count.

    `changes` gets a bit for each edge, and `ranks` the number of edges before each of its words.
    """
    count = carry = uint64(0)
    for word in range(uint64(len(words))):
        bits = words[word]
        pending = bits ^ (bits << _ONE | carry)
        carry = bits >> (_WORD_BITS - _ONE)
        changes[word], ranks[word], edge_index = pending, count, count
        count += count_set_bits(pending)
        while pending:
            # Surplus writes cost less than a mispredicted loop exit.
            for _ in range(_UNROLL_COUNT):
                edges[edge_index] = word * _WORD_BITS + count_trailing_zeros(pending)
                pending &= pending - _ONE
                edge_index += _ONE
    edges[count] = len(words) * WORD_BITS
    return (count + _ONE) >> _ONE


@compile_helper
def _count_edges_through(changes: Array, ranks: Array, x: int) -> int:
    word = x // _WORD_BITS
    return ranks[word] + count_set_bits(changes[word] << (_WORD_BITS - _ONE - x % _WORD_BITS))


@compile_helper
def _find_root(table: Array, label: int) -> int:
    while uint64(table[label, _PARENT]) != label:
        table[label, _PARENT] = table[uint64(table[label, _PARENT]), _PARENT]
        label = uint64(table[label, _PARENT])
    return label


@compile_helper
def _extend_region(
    table: Array, label: int, left: int, top: int, right: int, bottom: int, area: int, runs: int
) -> None:
    table[label, LEFT] = min(table[label, LEFT], np.int32(left))
    table[label, TOP] = min(table[label, TOP], np.int32(top))
    table[label, RIGHT] = max(table[label, RIGHT], np.int32(right))
    table[label, BOTTOM] = max(table[label, BOTTOM], np.int32(bottom))
    table[label, AREA] += np.int32(area)
    table[label, RUN_COUNT] += np.int32(runs)


@compile_helper
def _reset_labels(table: Array, first: int, end: int) -> None:
    for label in range(uint64(first), uint64(end)):
        table[label, LEFT] = table[label, TOP] = _MAX_COORDINATE
        table[label, RIGHT] = table[label, BOTTOM] = table[label, AREA] = table[label, RUN_COUNT] = 0
        table[label, _PARENT], table[label, _NEW_LABEL] = label, _DISCARDED


@compile_helper
def _collect_regions(
    table: Array, label_count: int, y: int, labels: Array, height_range: tuple[int, int], regions: Array
) -> tuple[int, int]:
    """Copy closed regions to `regions`, and compact those that reach row `y` to the start of `table`.

    Returns the number of labels in use and the number of regions copied.
    """
    for step in range(_ONE, label_count):
        label = label_count - step  # a parent always has the lower label
        parent, row = uint64(table[label, _PARENT]), table[label]
        if parent != label:
            _extend_region(table, parent, row[LEFT], row[TOP], row[RIGHT], row[BOTTOM], row[AREA], row[RUN_COUNT])
    open_count, count = _ONE, uint64(0)
    for label in range(_ONE, label_count):
        parent = uint64(table[label, _PARENT])
        is_root, is_open = parent == label, table[label, BOTTOM] > y
        table[label, _NEW_LABEL] = open_count
        table[label, _NEW_LABEL] = table[parent, _NEW_LABEL]
        height = table[label, BOTTOM] - table[label, TOP]
        for column in range(6):
            regions[count, column] = table[open_count, column] = table[label, column]
        table[open_count, _PARENT] = open_count
        count += uint64(is_root & ~is_open & (height_range[0] <= height) & (height <= height_range[1]))
        open_count += uint64(is_root & is_open)
    for run in range(len(labels)):
        labels[run] = table[labels[run], _NEW_LABEL]
    _reset_labels(table, open_count, label_count)
    return open_count, count


@compile_helper
def _label_row(
    table: Array, label_count: int, y: int, edges: Array, labels: Array, previous_row: _PreviousRow, max_run_length: int
) -> int:
    """Label each run like the first adjacent run of the preceding row, or anew. Return the label count."""
    changes, ranks, previous_labels = previous_row
    for run in range(uint64(len(labels))):
        start, end = uint64(edges[run + run]), uint64(edges[run + run + _ONE])
        # The adjacent runs of the preceding row are range(first, last).
        first = _count_edges_through(changes, ranks, start) >> _ONE
        last = (_count_edges_through(changes, ranks, end - _ONE) + _ONE) >> _ONE
        is_short = uint64(end - start <= uint64(max_run_length))
        label = uint64(previous_labels[first]) * uint64(first < last)
        is_new = uint64(label == _DISCARDED) & is_short
        label, label_count = label * is_short + label_count * is_new, label_count + is_new
        labels[run] = label
        _extend_region(table, label, start, y, end, y + 1, end - start, 1)
        for touching in range(first + _ONE, last * is_short):
            if previous_labels[touching] != _DISCARDED:
                root, other_root = _find_root(table, label), _find_root(table, uint64(previous_labels[touching]))
                table[max(root, other_root), _PARENT] = min(root, other_root)
    return label_count


@compile_function
def label_regions(masks: Array, max_run_length: int, min_height: int, max_height: int) -> Array:
    """Find the 4-connected regions of each mask.

    Parameters
    ----------
    masks : ndarray of uint64, shape (mask_count, row_count, word_count)
        Bit-packed masks.
    max_run_length : int
        Longer horizontal runs, in pixels, are discarded, which separates characters from a frame.
    min_height, max_height : int
        The inclusive range of region heights to report, in pixels.

    Returns
    -------
    ndarray of int32, shape (region_count, 6)
        The columns LEFT to RUN_COUNT of each region, in mask order.
    """
    _, height, words = masks.shape
    max_run_count, height_range = words * WORD_BITS // 2, (min_height, max_height)
    edges = np.empty(2 * max_run_count + _UNROLL_COUNT + 1, np.uint32)
    # Double buffers: index y & 1 holds row y.
    changes, ranks = np.zeros((2, words), np.uint64), np.zeros((2, words), np.uint64)
    labels = np.zeros((2, max_run_count + 1), np.uint32)
    table = np.empty((2 * max_run_count + _SPARE_LABELS, 8), np.int32)
    _reset_labels(table, 0, len(table))
    # An upper bound: regions of min_height neither overlap nor touch horizontally.
    regions = np.empty((len(masks) * max_run_count * (height // max(min_height, 1) + 1) + 1, 6), np.int32)
    label_count, region_count = _ONE, 0
    for mask in masks:
        for word in range(words):
            changes[1, word] = ranks[1, word] = 0
        for y in range(height):
            current, previous, is_last = y & 1, ~y & 1, y == height - 1
            row_labels = labels[current, : _find_edges(mask[y], changes[current], ranks[current], edges)]
            previous_row = changes[previous], ranks[previous], labels[previous]
            label_count = _label_row(table, label_count, y, edges, row_labels, previous_row, max_run_length)
            if is_last or label_count + max_run_count >= len(table):
                label_count, count = _collect_regions(
                    table, label_count, y + is_last, row_labels, height_range, regions[region_count:]
                )
                region_count += int64(count)
    return regions[:region_count]
