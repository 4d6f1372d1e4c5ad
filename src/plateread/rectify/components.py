"""Find a plate's rows without a network, from the connected components and gradients around a candidate."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from plateread._core.calibration import load_calibration
from plateread._core.quantiles import compute_median
from plateread.detect.base import Candidate
from plateread.detect.character_groups import CharacterGroupDetector
from plateread.detect.grouping import STROKES
from plateread.geometry import Array, Quad, compute_overlap, map_unit_points, measure_quad, scale_parallelogram
from plateread.photo import Photo
from plateread.rectify.base import Layout, Rectifier, Row
from plateread.rectify.extent import extend_row
from plateread.rectify.ink import extract_ink
from plateread.rectify.projections import TEXT_HEIGHT, align_row, transform_row

_CROP_HEIGHT = 80  # pixels
_CROP_THRESHOLDS = (0.1, 0.45, 0.8, 1.2)  # local spreads of brightness
_OTSU_FACTORS = (1.0, 0.7, 1.3)
_MIN_COLLINEAR_OVERLAP = 0.1  # of the smaller area
_MIN_ASPECT, _MAX_BAR_ASPECT, _MAX_ASPECT = 0.08, 0.25, 1.3  # width over height of a component
_MIN_FILL, _MAX_FILL = 0.2, 0.85  # of its bounding box
_REALIGN_GROWTH = 1.4  # ratio of a row's length after extension to its length before
_MIN_STROKES = 1.3  # mean ink runs per pixel row; a component with fewer may be a border
# In character heights.
_PLATE_MARGIN_X, _PLATE_MARGIN_Y = 0.5, 0.3
_MAX_STACKED_LENGTH = 4.6
_MIN_ROW_PITCH, _MAX_ROW_PITCH = 0.95, 1.7
_MIN_HEIGHT_ABOVE, _MIN_HEIGHT_BELOW, _MAX_HEIGHT = 0.68, 0.8, 1.45  # a top row is often set smaller
_MAX_MISALIGNMENT = 0.15
_MAX_COLLINEAR_OFFSET, _END_TOLERANCE = 0.25, 0.5

_Plate = list[list[Row]]
"""The hypotheses for one plate's rows, most probable first. They differ in polarity or in their ends."""


class ComponentRectifier(Rectifier):
    """Rectify plates with thresholds, connected components and gradient projections. It has no trained model.

    A group of characters is aligned and followed to both ends of its row, and a short row is checked for a second
    row above or below. Candidates on the same row share one layout.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(rectifier=ComponentRectifier()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    calibration = load_calibration("components")

    def rectify(self, photo: Photo, candidates: Sequence[Candidate]) -> list[Layout | None]:
        """Return one layout for each of the `candidates`, which should be ordered from most to least probable."""
        plates: list[_Plate] = []
        indices = [_assign_to_plate(_find_seed(photo, candidate), photo, plates) for candidate in candidates]
        layouts = [_build_layout(first, tuple(map(_build_layout, others))) for first, *others in plates]
        return [layouts[index] for index in indices]


def _assign_to_plate(group: Candidate, photo: Photo, plates: list[_Plate]) -> int:
    """Return the index in `plates` of the plate that `group` is on, adding the plate or a hypothesis if it is new."""
    seed = Row(photo, group.corners, bool(group.light_text))
    known = [(index, row) for index, plate in enumerate(plates) for rows in plate for row in rows]
    for index, other in known:
        if _is_collinear(seed, other) and _is_covered(seed, other):
            return index
    row = _complete_row(seed, group.characters)
    collinear = [(index, other) for index, other in known if _is_collinear(row, other)]
    for index, other in collinear:
        if _is_covered(row, other):
            return index
    second_row = _find_second_row(row)
    rows = [row, second_row] if second_row else [row]
    if collinear:
        # The gaps between characters can look like a row of the opposite polarity, but rarely like two.
        index = collinear[0][0]
        plates[index].insert(0 if len(rows) > len(plates[index][0]) else len(plates[index]), rows)
        return index
    for index, plate in enumerate(plates):
        if second_row and len(plate[0]) == 1 and _is_collinear(second_row, plate[0][0]):
            plate.insert(0, rows)
            return index
    plates.append([rows])
    return len(plates) - 1


def _project_row(row: Row, reference: Row) -> Array:
    """Return the corners of `row` in coordinates that run from 0 to 1 across `reference`."""
    origin, top_right, _, bottom_left = reference.corners
    return (row.corners - origin) @ cv2.invert(np.array([top_right - origin, bottom_left - origin]))[1]


def _is_collinear(row: Row, other: Row) -> bool:
    """Return whether the rows overlap, and have the same top and bottom lines."""
    if compute_overlap(row.corners, other.corners) < _MIN_COLLINEAR_OVERLAP:
        return False
    ys = _project_row(row, other)[:, 1].tolist()
    return bool(max(abs(ys[0] + ys[1]), abs(ys[2] + ys[3] - 2)) / 2 < _MAX_COLLINEAR_OFFSET)


def _is_covered(row: Row, other: Row) -> bool:
    """Return whether the rows have the same polarity, and `row` lies between the ends of `other`."""
    max_distance = 0.5 + _END_TOLERANCE / other.aspect
    return row.light_text == other.light_text and np.abs(_project_row(row, other)[:, 0] - 0.5).max() < max_distance


def _complete_row(seed: Row, characters: Array | None) -> Row:
    row = align_row(seed)
    may_trim = (True, True) if characters is None else (characters[[0, -1], STROKES] < _MIN_STROKES).tolist()
    extended = extend_row(row, may_trim)
    return extend_row(align_row(extended)) if extended.aspect > _REALIGN_GROWTH * row.aspect else extended


def _build_layout(rows: list[Row], alternatives: tuple[Layout, ...] = ()) -> Layout:
    rows = sorted(rows, key=lambda row: row.corners[:, 1].sum())
    longest = max(rows, key=lambda row: row.aspect)
    pitch = (rows[-1].corners[:, 1].sum() - rows[0].corners[:, 1].sum()) / 4
    x_scale = 1 + 2 * _PLATE_MARGIN_X / longest.aspect
    y_scale = 1 + 2 * _PLATE_MARGIN_Y + pitch / measure_quad(longest.corners)[1]
    corners = scale_parallelogram(longest.corners, x_scale, y_scale)
    corners[:, 1] += pitch / 2 * (1 if longest is rows[0] else -1)
    return Layout(corners, tuple(rows), alternatives=alternatives)


def _find_seed(photo: Photo, candidate: Candidate) -> Candidate:
    """Return the candidate's own characters if it has any, or else the best group of characters around it."""
    if candidate.characters is None:
        area = candidate.corners if candidate.whole_plate else scale_parallelogram(candidate.corners, 1.5, 2.6)
        groups = _detect_groups(photo, area)
        if not groups:
            corners = scale_parallelogram(candidate.corners, 0.85, 0.55) if candidate.whole_plate else candidate.corners
            return Candidate(corners, light_text=_has_light_text(photo, corners))
        candidate = max(groups, key=lambda group: (group.score - 1.5) * measure_quad(group.corners)[1])
    return candidate


def _has_light_text(photo: Photo, corners: Quad) -> bool:
    """Text covers less area than its background, so it shifts the mean away from the median."""
    pixels = photo.cut(corners, 64, 16)
    return bool(compute_median(pixels) < pixels.mean())


def _detect_groups(photo: Photo, area: Quad) -> list[Candidate]:
    width, height = measure_quad(area)
    size = min(max(round(_CROP_HEIGHT * width / height), 16), 8 * _CROP_HEIGHT), _CROP_HEIGHT
    groups = CharacterGroupDetector(_CROP_THRESHOLDS, min_characters=2).detect(Photo(photo.cut(area, *size)))
    return [replace(group, corners=map_unit_points(area, group.corners / size)) for group in groups]


def _find_second_row(row: Row) -> Row | None:
    """Return the largest aligned set of character-sized components directly above or below `row`."""
    if row.aspect > _MAX_STACKED_LENGTH:
        return None
    strip = row.strip(TEXT_HEIGHT, 0.7, 1.9)
    ink, threshold = extract_ink(strip)
    height, width = ink.shape
    groups = []
    for factor in _OTSU_FACTORS:
        statistics = cv2.connectedComponentsWithStats((ink > threshold * factor).view(np.uint8))[2][1:]
        boxes = [
            (x, x + w, (y - height / 2) / TEXT_HEIGHT + 0.5, (y + h - height / 2) / TEXT_HEIGHT + 0.5)
            for x, y, w, h, area in statistics.tolist()
            if _MIN_HEIGHT_ABOVE < h / TEXT_HEIGHT < _MAX_HEIGHT
            and _MIN_ASPECT < w / h < _MAX_ASPECT
            and _MIN_FILL < area / (w * h) < (_MAX_FILL if w / h > _MAX_BAR_ASPECT else 2)
            if 0 < x < width - w
        ]
        groups += [
            [box for box in boxes if max(abs(box[2] - top), abs(box[3] - bottom)) < _MAX_MISALIGNMENT]
            for _, _, top, bottom in boxes
            if _MIN_ROW_PITCH < abs(top + bottom - 1) / 2 < _MAX_ROW_PITCH
            and (top < 0 or bottom - top > _MIN_HEIGHT_BELOW)
        ]
    # A bar may be an I or the plate's border, so a row needs at least one wider component.
    groups = [group for group in groups if any(box[1] - box[0] > _MAX_BAR_ASPECT * TEXT_HEIGHT for box in group)]
    members = max(groups, key=len, default=[])
    if len(members) < 2:
        return None
    lefts, rights, tops, bottoms = zip(*members, strict=True)
    left, right = strip.along_row(min(lefts)), strip.along_row(max(rights))
    return extend_row(transform_row(row, left, right, compute_median(tops), compute_median(bottoms)))
