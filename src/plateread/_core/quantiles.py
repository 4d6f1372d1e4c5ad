"""Quantiles of small arrays, without the fixed overhead of `numpy.quantile`."""

import numpy as np
from numpy.typing import ArrayLike


def compute_quantile(values: ArrayLike, fraction: float) -> float:
    """Return the linearly interpolated quantile of the non-empty `values`, for a `fraction` from 0 to 1."""
    ordered = np.sort(values, axis=None, kind="stable")
    index = fraction * (len(ordered) - 1)
    below, above = float(ordered[int(index)]), float(ordered[min(int(index) + 1, len(ordered) - 1)])
    return below + (above - below) * (index % 1)


def compute_median(values: ArrayLike) -> float:
    """Return the median of the non-empty `values`."""
    return compute_quantile(values, 0.5)
