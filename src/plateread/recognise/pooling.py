"""Averaging several readings of one row: from other crops, other recognisers or other frames."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from plateread.geometry import Array
from plateread.recognise.base import Reading

_MAX_MATCH_DISTANCE = 0.5  # character pitches
_MIN_STACK_OFFSET = 0.35  # row heights between the centres of stacked letters
_MATCH_BONUS = 0.05  # makes a substitution score higher than a deletion and an insertion

Centre = tuple[float, float]


def pool_readings(readings: Sequence[Reading], weights: Sequence[float] | None = None) -> Reading:
    """Compute the weighted mean of readings, matching their positions by location in the row.

    Parameters
    ----------
    readings : sequence of Reading
        Their alphabets may differ. One without measured spans is aligned to the others by its tokens.
    weights : sequence of float, optional
        By default equal.

    Returns
    -------
    Reading

    Examples
    --------
    >>> pooled = pool_readings([Reading.from_text("AB"), Reading.from_text("A8")], [3, 1])
    >>> float(pooled.probabilities[1, pooled.alphabet.index("B")])
    0.75
    """
    if len(readings) == 1:
        return readings[0]
    weights = weights or [1.0] * len(readings)
    shares = [weight / sum(weights) for weight in weights]
    readings = _unify_alphabets(readings)
    anchor = max(readings, key=lambda reading: reading.has_measured_spans or -1 / (1 + len(reading.spans)))
    readings = [each if each.has_measured_spans or each is anchor else _align_spans(each, anchor) for each in readings]
    presences = [reading.probabilities.sum(1) for reading in readings]
    max_distance = _MAX_MATCH_DISTANCE / max(max(sum(presence.tolist()) for presence in presences) + 1, 3)
    max_count = sum(map(len, presences))
    probabilities, edges = np.zeros((max_count, len(anchor.alphabet))), np.zeros((max_count, 4))
    centres: list[Centre] = []
    for reading, presence, share in zip(readings, presences, shares, strict=True):
        reading_edges = _stack_edges(reading)
        indices = np.array(_match_positions(reading_edges.tolist(), presence.tolist(), centres, max_distance), int)
        probabilities[indices] += share * reading.probabilities
        edges[indices] += (share * presence)[:, None] * reading_edges
    order = _sort_positions(centres, max_distance)
    probabilities = probabilities[order]
    edges = edges[order] / (probabilities.sum(1, keepdims=True) + 1e-9)
    complete = sum(share * reading.complete for share, reading in zip(shares, readings, strict=True))
    extents = edges[:, 2:] if any(reading.extents is not None for reading in readings) else None
    return Reading(anchor.alphabet, probabilities, edges[:, :2], min(complete, 1), extents, anchor.has_measured_spans)


def _unify_alphabets(readings: Sequence[Reading]) -> Sequence[Reading]:
    if all(reading.alphabet == readings[0].alphabet for reading in readings):
        return readings
    alphabet, columns = _merge_alphabets(tuple([tuple(reading.alphabet) for reading in readings]))
    unified = []
    for reading, indices in zip(readings, columns, strict=True):
        probabilities = np.zeros((len(reading.spans), len(alphabet)))
        probabilities[:, indices] = reading.probabilities
        unified.append(replace(reading, alphabet=alphabet, probabilities=probabilities))
    return unified


@lru_cache(maxsize=64)
def _merge_alphabets(alphabets: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], list[Array]]:
    """Return the union of `alphabets`, and the indices of each one's tokens in it."""
    merged = tuple(dict.fromkeys(itertools.chain(*alphabets)))
    indices = {token: index for index, token in enumerate(merged)}
    return merged, [np.array([indices[token] for token in alphabet], int) for alphabet in alphabets]


def _align_spans(reading: Reading, anchor: Reading) -> Reading:
    """Give each position the span of the anchor's position that Needleman-Wunsch alignment pairs it with."""
    similarity = reading.probabilities @ anchor.probabilities.T + _MATCH_BONUS * anchor.probabilities.sum(1)
    totals = np.zeros((len(reading.spans) + 1, len(anchor.spans) + 1))
    for i, scores in enumerate(similarity):
        totals[i + 1, 1:] = np.maximum.accumulate(np.maximum(totals[i, 1:], totals[i, :-1] + scores))
    pairs, (i, j) = list[tuple[int, int]](), similarity.shape
    while i and j:
        if totals[i, j] == totals[i, j - 1]:
            j -= 1
        elif totals[i, j] == totals[i - 1, j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            pairs.insert(0, (i, j))
    if not pairs:
        return reading
    count, (indices, anchor_indices) = len(reading.spans), np.transpose(pairs)
    matched = _stack_edges(anchor)[anchor_indices]
    # Unmatched positions are interpolated between their neighbours, and extrapolated at the mean pitch.
    edges = np.column_stack([np.interp(range(count), indices, column) for column in matched.T])
    edges[:, :2] += (np.arange(count) - np.arange(count).clip(indices[0], indices[-1]))[:, None] / count
    return replace(reading, spans=edges[:, :2], extents=None if anchor.extents is None else edges[:, 2:])


def _stack_edges(reading: Reading) -> Array:
    """Return (positions, 4): left, right, top, bottom."""
    edges = np.empty((len(reading.spans), 4), reading.spans.dtype)
    edges[:, :2], edges[:, 2:] = reading.spans, (0, 1) if reading.extents is None else reading.extents
    return edges


def _match_positions(
    edges: list[list[float]], presences: list[float], centres: list[Centre], max_distance: float
) -> list[int]:
    """Assign each position the nearest free centre, or append a new one. The most probable positions go first."""
    indices, free = [0] * len(edges), dict(enumerate(centres))
    for i in sorted(range(len(edges)), key=presences.__getitem__, reverse=True):
        left, right, top, bottom = edges[i]
        x, y, indices[i], min_distance = (left + right) / 2, (top + bottom) / 2, len(centres), max_distance
        for index, (other_x, other_y) in free.items():
            if abs(other_x - x) < min_distance and abs(other_y - y) < _MIN_STACK_OFFSET:
                indices[i], min_distance = index, abs(other_x - x)
        if free.pop(indices[i], None) is None:
            centres.append((x, y))
    return indices


def _sort_positions(centres: list[Centre], max_distance: float) -> list[int]:
    """Order from left to right, and stacked letters from top to bottom."""
    order: list[int] = []
    for index in sorted(range(len(centres)), key=centres.__getitem__):
        (x, y), slot = centres[index], len(order)
        while slot and x - centres[order[slot - 1]][0] < max_distance:
            if centres[order[slot - 1]][1] - y < _MIN_STACK_OFFSET / 2:
                break
            slot -= 1
        order.insert(slot, index)
    return order
