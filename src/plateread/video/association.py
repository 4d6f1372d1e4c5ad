"""Matching plates between frames by position."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from plateread.geometry import Array, Quad, measure_quad

# The distance from the predicted position within which a plate can match, in plate widths.
_BASE_RADIUS, _MAX_RADIUS = 0.7, 3.0
# In plate widths a second. 50 km/h is about 27.
_VELOCITY_ERROR, _MAX_INITIAL_SPEED = 8.0, 30.0
_MAX_SIZE_RATIO = 2.2
_MAX_PREDICTION_SECONDS = 0.5
_VELOCITY_SMOOTHING_SECONDS = 0.06


def compute_centre(quad: Quad) -> tuple[float, float]:
    """Return the mean of the corners of `quad`."""
    xs, ys = quad.T.tolist()
    return sum(xs) / 4, sum(ys) / 4


def measure_distance(first: Quad, second: Quad) -> float:
    """Return the distance between the centres of two plates, in widths of the wider one."""
    return math.dist(compute_centre(first), compute_centre(second)) / max(
        measure_quad(first)[0], measure_quad(second)[0]
    )


class Trajectory:
    """A constant-velocity model of one plate.

    Attributes
    ----------
    timestamp : float
        Seconds at the last update.
    corners : ndarray, shape (4, 2)
        The plate at `timestamp`, in pixels.
    velocity : ndarray, shape (2,), or None
        Pixels a second. None until the first update.
    """

    def __init__(self, timestamp: float, corners: Quad) -> None:
        self.timestamp, self.corners = timestamp, corners
        self.velocity: Array | None = None

    def predict_corners(self, timestamp: float) -> Quad:
        """Return the expected corners at `timestamp`."""
        if self.velocity is None:
            return self.corners
        return self.corners + self.velocity * np.float32(min(timestamp - self.timestamp, _MAX_PREDICTION_SECONDS))

    def update_position(self, timestamp: float, corners: Quad) -> None:
        """Record that the plate has `corners` at `timestamp`."""
        elapsed = max(timestamp - self.timestamp, 1e-3)
        velocity = (corners - self.corners).sum(0) / np.float32(4 * elapsed)
        if self.velocity is not None:
            velocity += (self.velocity - velocity) * np.float32(math.exp(-elapsed / _VELOCITY_SMOOTHING_SECONDS))
        self.timestamp, self.corners, self.velocity = timestamp, corners, velocity

    def compute_cost(self, timestamp: float, corners: Quad) -> float:
        """Return 0 for `corners` at the predicted position, and 1 or more where this plate cannot be."""
        narrower, wider = sorted((measure_quad(corners)[0], measure_quad(self.corners)[0]))
        if wider >= _MAX_SIZE_RATIO * narrower:
            return 1.0
        speed_error = _MAX_INITIAL_SPEED if self.velocity is None else _VELOCITY_ERROR
        radius = min(_BASE_RADIUS + speed_error * (timestamp - self.timestamp), _MAX_RADIUS)
        expected = (self.predict_corners(timestamp), self.corners)
        centre = compute_centre(corners)
        return min(math.dist(centre, compute_centre(each)) for each in expected) / wider / radius


def assign_pairs(costs: list[list[float]]) -> dict[int, int]:
    """Return the one-to-one matching of lowest total cost, as `{column: row}`, without costs of 1 or more.

    Examples
    --------
    >>> assign_pairs([[0.1, 0.2, 1.0], [0.3, 1.0, 1.0]])
    {1: 0, 0: 1}
    """
    if not costs or not costs[0]:
        return {}
    rows, columns = linear_sum_assignment(np.minimum(costs, 1.0))
    return {column: row for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if costs[row][column] < 1}
