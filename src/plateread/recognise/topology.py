"""The skeleton of a glyph: holes, end points, junctions, acute angles and chain code (Conci et al., section 4.1)."""

from typing import NamedTuple

import cv2
import numpy as np

from plateread.geometry import Array

WIDTH, HEIGHT = 27, 42
"""The size that glyphs are normalised to, in pixels. A border of one pixel is added on each side."""
CELLS = [row + column for row in "TCB" for column in "LMR"]
"""The paper's 3×3 grid: top, centre or bottom, then left, middle or right."""

_MAX_STRETCH = 2.2  # keeps a thin stroke from being stretched into a block
_MIN_BRANCH_LENGTH = 6  # pixels; shorter terminal branches are spurs
_MIN_HOLE_AREA = 6  # pixels
_ANGLE_ARM_LENGTH, _DIRECTION_ARM_LENGTH = 7, 2  # chain code steps
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


class Topology(NamedTuple):
    """The landmarks of a glyph's skeleton. Points are (x, y) in the normalised glyph, with shape (n, 2).

    Attributes
    ----------
    holes : ndarray
        The centroid of each hole.
    ends : ndarray
        The end points of strokes, which the paper calls extremities.
    junctions : ndarray
        The points where three or more strokes meet.
    acute_angles : ndarray
        The points where a stroke turns through an angle under 90 degrees.
    chain, directions : ndarray
        The points along both sides of the skeleton, and the tangent vector at each.
    """

    holes: Array
    ends: Array
    junctions: Array
    acute_angles: Array
    chain: Array
    directions: Array


def extract_topology(mask: Array) -> Topology:
    """Thin a glyph, prune its spurs and find its landmarks.

    Parameters
    ----------
    mask : ndarray of bool, shape (height, width)
        True on the glyph, cropped tightly.

    Returns
    -------
    Topology
        The landmarks.

    Examples
    --------
    >>> letter = np.zeros((40, 24), bool)
    >>> letter[:5] = letter[:, 10:15] = True
    >>> topology = extract_topology(letter)
    >>> sorted(get_cells(topology.ends)), get_cells(topology.junctions)
    (['BM', 'TL', 'TR'], ['TM'])
    """
    from skimage.morphology import skeletonize

    shape, holes = _fill_small_holes(_normalise_mask(mask))
    skeleton = skeletonize(shape, method="lee").astype(np.uint8)
    neighbour_counts = _count_neighbours(skeleton)
    _, branches, statistics, _ = cv2.connectedComponentsWithStats(skeleton * (neighbour_counts <= 2))
    ys, xs = np.nonzero(neighbour_counts == 1)
    is_spur = statistics[branches[ys, xs], cv2.CC_STAT_AREA] < _MIN_BRANCH_LENGTH
    if is_spur.any():
        is_pruned = np.zeros(len(statistics), bool)
        is_pruned[branches[ys, xs][is_spur]] = True
        skeleton = skeletonize(skeleton > is_pruned[branches], method="lee").astype(np.uint8)
        neighbour_counts = _count_neighbours(skeleton)
    junctions = cv2.connectedComponentsWithStats((neighbour_counts > 2).view(np.uint8))[3][1:]
    ends = np.column_stack([xs, ys])[~is_spur]
    return Topology(holes, ends, junctions, *_trace_chain(skeleton, np.vstack([ends, junctions])))


def get_cells(points: Array) -> list[str]:
    """Return the name in `CELLS` of the grid cell that holds each point of a `Topology`."""
    return [CELLS[3 * min(int(3 * y // (HEIGHT + 1)), 2) + min(int(3 * x // (WIDTH + 1)), 2)] for x, y in points]


def _normalise_mask(mask: Array) -> Array:
    width = min(max(round(_MAX_STRETCH * WIDTH * mask.shape[1] / len(mask)), 3), WIDTH)
    smoothed = cv2.GaussianBlur(cv2.resize(mask.astype(np.float32), (width, HEIGHT)), (3, 3), 0)
    shape, left = np.zeros((HEIGHT + 2, WIDTH + 2), bool), (WIDTH - width) // 2 + 1
    shape[1:-1, left : left + width] = smoothed > 0.5
    return shape


def _fill_small_holes(shape: Array) -> tuple[Array, Array]:
    """Return `shape` without holes under `_MIN_HOLE_AREA`, and the centroids of the other holes."""
    _, labels, statistics, centroids = cv2.connectedComponentsWithStats((~shape).view(np.uint8), connectivity=4)
    is_small = statistics[:, cv2.CC_STAT_AREA] < _MIN_HOLE_AREA
    is_hole = ~is_small
    is_hole[[0, labels[0, 0]]] = False
    return shape | is_small[labels], centroids[is_hole]


def _count_neighbours(skeleton: Array) -> Array:
    return (cv2.filter2D(skeleton, -1, _NEIGHBOURHOOD, borderType=cv2.BORDER_CONSTANT) - skeleton) * skeleton


def _trace_chain(skeleton: Array, landmarks: Array) -> tuple[Array, Array, Array]:
    """Follow the chain code. Return the acute angles away from `landmarks`, the points and their tangents."""
    contours, _ = cv2.findContours(skeleton, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 2))
    offsets = np.array([0, -_DIRECTION_ARM_LENGTH, _DIRECTION_ARM_LENGTH, -_ANGLE_ARM_LENGTH, _ANGLE_ARM_LENGTH])
    shifted = [contour[(offsets[:, None] + np.arange(len(contour))) % len(contour), 0] for contour in contours]
    points, previous, following, far_previous, far_following = np.concatenate(shifted, 1).astype(np.float32)
    is_acute = ((far_previous - points) * (far_following - points)).sum(1) > 0
    # The contour also reverses at each end point, and turns between the strokes of each junction.
    is_acute &= (np.abs(points[:, None] - landmarks).max(2) > _ANGLE_ARM_LENGTH / 2).all(1)
    vertices = np.zeros_like(skeleton)
    vertices[tuple(points[is_acute, ::-1].T.astype(int))] = 1
    return cv2.connectedComponentsWithStats(vertices)[3][1:], points, following - previous
