"""Confidence intervals, and the paired comparison of two readers."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

_Z_95 = statistics.NormalDist().inv_cdf(0.975)


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float] | None:
    """Return Wilson's 95% interval for a proportion, or None if `trial_count` is 0.

    Examples
    --------
    >>> [round(bound, 3) for bound in compute_wilson_interval(81, 263)]
    [0.255, 0.366]
    """
    if not trial_count:
        return None
    centre, scale = success_count + _Z_95**2 / 2, trial_count + _Z_95**2
    radius = _Z_95 * math.sqrt(success_count * (trial_count - success_count) / trial_count + _Z_95**2 / 4)
    return max((centre - radius) / scale, 0), min((centre + radius) / scale, 1)


def compute_mcnemar_p_value(fixed_count: int, broken_count: int) -> float:
    """Return the two-sided p-value of McNemar's exact test, from the two counts of discordant pairs.

    Examples
    --------
    >>> compute_mcnemar_p_value(6, 0)
    0.03125
    """
    from scipy.special import bdtr

    if fixed_count == broken_count:
        return 1.0
    return min(2 * float(bdtr(min(fixed_count, broken_count), fixed_count + broken_count, 0.5)), 1.0)


def compare_outcomes(baseline: Mapping[str, bool], other: Mapping[str, bool]) -> dict[str, Any]:
    """Compare two readers on the images that both scored.

    Parameters
    ----------
    baseline, other : mapping of str to bool
        Whether the reader got each image right.

    Returns
    -------
    dict
        ``fixed`` and ``broken``, the images that only `other` or only `baseline` got right, and ``p_value``.
    """
    changed = [file for file, is_correct in baseline.items() if other.get(file, is_correct) != is_correct]
    fixed, broken = [file for file in changed if other[file]], [file for file in changed if baseline[file]]
    return {"fixed": fixed, "broken": broken, "p_value": compute_mcnemar_p_value(len(fixed), len(broken))}
