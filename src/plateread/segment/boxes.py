"""Compiled loops that find and filter the bounding boxes of glyphs in a levelled strip.

A table of boxes has the columns left, right, top, bottom and key. The key selects the box's pixels: it is a group's
label for `find_component_boxes`, and an ink threshold for `find_valley_boxes`.
"""

import numpy as np

from plateread._core.jit import compile_function
from plateread.geometry import Array

TEXT_HEIGHT, MARGIN = 32, 10  # pixels
LEFT, RIGHT, TOP, BOTTOM, KEY = range(5)
_MIN_HEIGHT, _MIN_WIDTH = 0.77 * TEXT_HEIGHT, 0.07 * TEXT_HEIGHT
_MIN_VALLEY_DISTANCE, _MAX_VALLEY_DISTANCE = 0.2 * TEXT_HEIGHT, 1.1 * TEXT_HEIGHT
_MIN_FRAGMENT_AREA, _MIN_FRAGMENT_HEIGHT = 0.4 * TEXT_HEIGHT, 0.15 * TEXT_HEIGHT
_ROW_END_TOLERANCE = 0.25 * TEXT_HEIGHT
_BORDER_OVERHANG = 5  # pixels
_MIN_JOIN_OVERLAP = 0.6  # of the narrower fragment's width
_MIN_SPLIT_WIDTH, _PITCH = 1.8, 1.1  # median glyph widths
_VALLEY_THRESHOLD = 0.45  # of the maximum ink between two valleys
_MIN_DARKNESS = 0.55  # of the glyphs' median darkness


@compile_function
def _compute_median(values: Array) -> float:
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


@compile_function
def _fit_box(image: Array, left: int, right: int, minimum: int, maximum: int, box: Array) -> None:
    """Write to `box` the bounds of the pixels in columns `left` to `right` with values from `minimum` to `maximum`."""
    x0, x1, y0, y1 = right, left, len(image), 0
    for y in range(len(image)):
        for x in range(left, right):
            if minimum <= image[y, x] <= maximum:
                x0, x1, y0, y1 = min(x0, x), max(x1, x + 1), min(y0, y), y + 1
    box[LEFT], box[RIGHT], box[TOP], box[BOTTOM], box[KEY] = x0, x1, y0, y1, minimum


@compile_function
def find_component_boxes(labels: Array, statistics: Array, order: Array, profile: Array) -> Array:
    """Join vertically stacked fragments, and split touching characters at minima of the ink `profile`.

    `labels` and `statistics` are OpenCV's, and `order` sorts the latter by x. `labels` is overwritten with the groups.
    """
    groups, group_of, count = np.zeros((len(order), 5), np.int64), np.full(len(statistics), -1), 0
    for label in order:
        x, width, height, area = statistics[label, 0], statistics[label, 2], statistics[label, 3], statistics[label, 4]
        if label == 0 or area < _MIN_FRAGMENT_AREA or height < _MIN_FRAGMENT_HEIGHT:
            continue
        left, right = groups[count - 1, LEFT], groups[count - 1, RIGHT]
        if count == 0 or min(right, x + width) - x <= _MIN_JOIN_OVERLAP * min(width, right - left):
            groups[count, LEFT], count = x, count + 1
        groups[count - 1, RIGHT] = max(groups[count - 1, RIGHT], x + width)
        group_of[label] = count - 1
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            labels[y, x] = group_of[labels[y, x]]

    widths, width_count = np.empty(count), 0
    for index in range(count):
        box = groups[index]
        _fit_box(labels, box[LEFT], box[RIGHT], index, index, box)
        if box[BOTTOM] - box[TOP] >= _MIN_HEIGHT and 0.25 < (box[RIGHT] - box[LEFT]) / TEXT_HEIGHT < 0.85:
            widths[width_count], width_count = box[RIGHT] - box[LEFT], width_count + 1
    median_width = _compute_median(widths[:width_count]) if width_count else TEXT_HEIGHT / 2

    boxes, box_count = np.empty((count + labels.shape[1], 5), np.int64), 0
    for index in range(count):
        left, right = groups[index, LEFT], groups[index, RIGHT]
        width, start = right - left, left
        part_count = 1 if width < _MIN_SPLIT_WIDTH * median_width else max(round(width / (_PITCH * median_width)), 2)
        for part in range(1, part_count + 1):
            end = _find_split(profile, left, right, part / part_count, median_width) if part < part_count else right
            box = boxes[box_count]
            _fit_box(labels, start, end, index, index, box)
            box_count += box[BOTTOM] - box[TOP] >= _MIN_HEIGHT and box[RIGHT] - box[LEFT] >= _MIN_WIDTH
            start = max(start, end)
    return boxes[:box_count]


@compile_function
def _find_split(profile: Array, left: int, right: int, fraction: float, median_width: float) -> int:
    """Return the column with little ink that is near `fraction` of the way from `left` to `right`."""
    best, min_cost, max_ink = left, np.inf, max(profile[left:right].max(), 1)
    for x in range(left, right):
        cost = profile[x] / max_ink + 3 * ((x - left - fraction * (right - left)) / median_width) ** 2
        if cost < min_cost:
            best, min_cost = x, cost
    return best


@compile_function
def find_valley_boxes(ink: Array, valleys: Array, has_ink: Array) -> Array:
    """Return a box for each character-wide interval between two `valleys`, for rows that no threshold separates."""
    boxes, count = np.empty((len(valleys) * int(_MAX_VALLEY_DISTANCE), 5), np.int64), 0
    peaks = np.zeros(ink.shape[1], np.int64)
    for y in range(ink.shape[0]):
        for x in range(ink.shape[1]):
            peaks[x] = max(peaks[x], ink[y, x])
    for index, left in enumerate(valleys):
        for right in valleys[index + 1 :]:
            if _MIN_VALLEY_DISTANCE < right - left < _MAX_VALLEY_DISTANCE and has_ink[left:right].any():
                box = boxes[count]
                _fit_box(ink, left, right, int(_VALLEY_THRESHOLD * peaks[left:right].max()) + 1, 255, box)
                count += box[BOTTOM] - box[TOP] >= _MIN_HEIGHT
    return boxes[:count]


@compile_function
def select_characters(boxes: Array, ink: Array, is_dark: Array, text_width: float) -> tuple[Array, float]:
    """Drop boxes beyond the row's ends, emblems, stacked letters, country bands and the frame's sides.

    Returns the indices of the other boxes, and a score that is high for many full-height boxes of equal width.
    """
    indices, darkness, count = np.empty(len(boxes), np.int64), np.empty(len(boxes)), 0
    peaks = np.empty(TEXT_HEIGHT - 6)
    for index in range(len(boxes)):
        left, right = boxes[index, LEFT], boxes[index, RIGHT]
        if abs(left + right - ink.shape[1]) / 2 < text_width / 2 + _ROW_END_TOLERANCE:
            # A character has dark ink at every height. Stickers and stacked letters have a pale middle.
            for y in range(len(peaks)):
                peaks[y] = ink[y + 3, left:right].max()
            indices[count], darkness[count], count = index, np.sort(peaks)[2], count + 1
    if count == 0:
        return indices[:0], 0.0
    min_darkness, first, last = _MIN_DARKNESS * _compute_median(darkness[:count]), 0, 0
    for index in range(count):
        indices[last] = indices[index]
        last += darkness[index] > min_darkness
    while first < last and _is_border(is_dark, boxes[indices[first]]):
        first += 1
    while first < last and _is_border(is_dark, boxes[indices[last - 1]]):
        last -= 1
    indices, widths, score = indices[first:last], darkness[first:last], 0.0
    for position in range(len(indices)):
        widths[position] = boxes[indices[position], RIGHT] - boxes[indices[position], LEFT]
    for position in range(len(indices)):
        index = indices[position]
        deviation = min(abs(widths[position] / _compute_median(widths) - 1), 0.6)
        score += round(10 - 17 * deviation - 20 * (1 - (boxes[index, BOTTOM] - boxes[index, TOP]) / TEXT_HEIGHT))
    return indices, score


@compile_function
def _is_border(is_dark: Array, box: Array) -> bool:
    """Return whether `box` is a solid band, or a bar that continues above and below the text."""
    columns, overhangs = is_dark[:, box[LEFT] : box[RIGHT]], True
    for y in range(_BORDER_OVERHANG):
        overhangs &= columns[MARGIN - 1 - y].any() and columns[MARGIN + TEXT_HEIGHT + y].any()
    width = columns.shape[1] / TEXT_HEIGHT
    fill = columns[MARGIN : MARGIN + TEXT_HEIGHT].sum() / (columns.shape[1] * TEXT_HEIGHT)
    return bool((overhangs and (width < 0.28 or fill > 0.75)) or (width > 0.33 and fill > 0.93))
