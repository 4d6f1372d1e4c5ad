"""Quadrilaterals ("quads"): float32 arrays of four (x, y) points, clockwise from top left.

Coordinates are continuous: the top-left pixel covers (0, 0) to (1, 1).
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from plateread.errors import StageError

Array = NDArray[Any]
Quad = NDArray[Any]
T = TypeVar("T")

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


class Box(NamedTuple):
    """An axis-aligned rectangle, in integer pixels."""

    x: int
    y: int
    width: int
    height: int


def rectangle(x: float, y: float, width: float, height: float) -> Quad:
    """Create the quad of an axis-aligned box.

    Parameters
    ----------
    x, y, width, height : float
        The top-left corner and the size, in pixels.

    Returns
    -------
    ndarray of float32, shape (4, 2)

    Examples
    --------
    >>> rectangle(1, 2, 10, 5).tolist()
    [[1.0, 2.0], [11.0, 2.0], [11.0, 7.0], [1.0, 7.0]]
    """
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], np.float32)


def coerce_quad(corners: Any) -> Quad:
    """Convert `corners` to a float32 array of shape (4, 2), or raise `StageError` if it is not four finite points."""
    try:
        quad = np.asarray(corners, np.float32, order="C")
    except (TypeError, ValueError):
        quad = None
    if quad is None or quad.shape != (4, 2) or not math.isfinite(sum(quad.ravel().tolist())):
        raise StageError(
            f"corners must be four finite (x, y) points, got {corners!r}; "
            "plateread.geometry.rectangle(x, y, width, height) converts a box"
        )
    return quad


def is_clockwise(quad: Quad) -> bool:
    """Test whether the points run clockwise on screen. Those of a mirrored row do not."""
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = quad.tolist()
    return bool((cx - ax) * (dy - by) >= (cy - ay) * (dx - bx))


def convert_to_points(quad: Quad) -> tuple[tuple[float, float], ...]:
    """Convert a quad to the form that results use: clockwise tuples, rounded to 0.1 pixel."""
    a, b, c, d = [(round(10 * x) / 10, round(10 * y) / 10) for x, y in quad.tolist()]
    return (a, b, c, d) if is_clockwise(quad) else (b, a, d, c)


def compute_bounding_box(quad: Quad, shape: tuple[int, ...]) -> Box:
    """Compute the bounding box of `quad`, clipped to an image whose array has this `shape`."""
    xs, ys = quad.T.tolist()
    return clip_box(min(xs), min(ys), max(xs), max(ys), shape)


def clip_box(left: float, top: float, right: float, bottom: float, shape: tuple[int, ...]) -> Box:
    """Round the edges to a box of at least one pixel, inside an image whose array has this `shape`."""
    x, y, end_x, end_y = round(left), round(top), round(right), round(bottom)
    if not (0 <= x < end_x <= shape[1] and 0 <= y < end_y <= shape[0]):
        x, y = min(max(x, 0), shape[1] - 1), min(max(y, 0), shape[0] - 1)
        end_x, end_y = max(min(end_x, shape[1]), x + 1), max(min(end_y, shape[0]), y + 1)
    return Box(x, y, end_x - x, end_y - y)


def measure_quad(quad: Quad) -> tuple[float, float]:
    """Return the mean width and mean height of `quad`, measured along its sides, in pixels."""
    a, b, c, d = quad.tolist()
    width, height = math.dist(a, b) + math.dist(d, c), math.dist(a, d) + math.dist(b, c)
    return max(width / 2, 1e-3), max(height / 2, 1e-3)


def transform_points(points: Array, matrix: Array) -> Array:
    """Apply the 3×3 homography `matrix` to `points` of shape (..., 2)."""
    flat = np.asarray(points, np.float32).reshape(1, -1, 2)
    return cv2.perspectiveTransform(flat, matrix).reshape(np.shape(points))


def compute_homography(source: Quad, target: Quad) -> Array:
    """Compute the 3×3 homography that maps the quad `source` to the quad `target`."""
    return cv2.getPerspectiveTransform(np.asarray(source, np.float32), np.asarray(target, np.float32))


def map_unit_points(quad: Quad, points: Array) -> Array:
    """Map `points` of shape (..., 2) by the homography from the unit square to `quad`."""
    return transform_points(points, compute_homography(_UNIT_SQUARE, quad))


def scale_parallelogram(quad: Quad, widen: float = 1.0, heighten: float = 1.0) -> Quad:
    """Fit a parallelogram to `quad` and scale it about its centre. Unlike a general quad, it cannot self-intersect."""
    w, h = widen / 2, heighten / 2
    near, wide, tall, far = 0.25 + (w + h) / 2, 0.25 + (h - w) / 2, 0.25 + (w - h) / 2, 0.25 - (w + h) / 2
    mix = [[near, wide, far, tall], [wide, near, tall, far], [far, tall, near, wide], [tall, far, wide, near]]
    return np.array(mix, np.float32) @ quad


def compute_overlap(first: Quad, second: Quad) -> float:
    """Compute the intersection area of two convex quads, as a fraction of the smaller one's area."""
    intersection, _ = cv2.intersectConvexConvex(first, second)
    return intersection / max(min(cv2.contourArea(first), cv2.contourArea(second)), 1e-6)


def compute_iou(first: Box, second: Box) -> float:
    """Compute the intersection over union of two boxes."""
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    intersection = max(width, 0) * max(height, 0)
    return intersection / max(first.width * first.height + second.width * second.height - intersection, 1)


def suppress_duplicates(
    items: Iterable[T], is_duplicate: Callable[[T, T], bool], max_count: int | None = None
) -> list[T]:
    """Apply greedy non-maximum suppression.

    Parameters
    ----------
    items : iterable
        Sorted by descending score.
    is_duplicate : callable
        Called with an item and a retained item of higher score.
    max_count : int, optional
        The maximum number of items to retain.

    Returns
    -------
    list
        The retained items, in order.

    Examples
    --------
    >>> suppress_duplicates([10, 11, 20, 9], lambda item, retained: abs(item - retained) < 2)
    [10, 20]
    """
    retained: list[T] = []
    for item in items:
        if len(retained) == max_count:
            break
        if not any(is_duplicate(item, other) for other in retained):
            retained.append(item)
    return retained
