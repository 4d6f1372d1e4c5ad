"""The opaque fill."""

from collections.abc import Iterable

import cv2
import numpy as np

from plateread.geometry import Array, Quad, measure_quad

FILL_VALUE = 128
# In plate heights. A plate's ends are located less precisely than its top and bottom.
_HORIZONTAL_MARGIN, _VERTICAL_MARGIN = 0.6, 0.35
_MIN_MARGIN_PIXELS = 3
_CORNER_SIGNS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def fill_plates(image: Array, quads: Iterable[Quad]) -> Array:
    """Cover each quadrilateral, and a margin around it, with a constant grey.

    The fill does not depend on the covered pixels, so unlike blurring or pixelation it cannot be inverted.

    Parameters
    ----------
    image : ndarray of uint8, of shape (height, width) or (height, width, 3)
        It is not modified.
    quads : iterable of array_like, each of shape (4, 2)
        The plates' corners in pixels, clockwise from top left.

    Returns
    -------
    ndarray
        A copy of `image` with the plates covered.

    Examples
    --------
    >>> covered = fill_plates(np.zeros((100, 200), np.uint8), [[(50, 40), (150, 40), (150, 60), (50, 60)]])
    >>> int(covered[50, 45]), int(covered[50, 20])
    (128, 0)
    """
    covered = image.copy()
    for quad in quads:
        cv2.fillConvexPoly(covered, _add_margin(np.asarray(quad, np.float32)), (FILL_VALUE,) * 3)
    return covered


def _add_margin(quad: Quad) -> Array:
    """Return the convex hull, in integer pixels, of `quad` extended along and across its rows."""
    height = measure_quad(quad)[1]
    dx, dy = (quad[1] - quad[0]) + (quad[2] - quad[3])
    angle = np.arctan2(dy, dx)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    margins = np.maximum(height * np.array([_HORIZONTAL_MARGIN, _VERTICAL_MARGIN]), _MIN_MARGIN_PIXELS)
    points = quad[:, None] + (_CORNER_SIGNS * margins) @ axes
    return cv2.convexHull(points.reshape(-1, 2).round().astype(np.int32))
