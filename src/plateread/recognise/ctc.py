"""From a CTC network's frames to one distribution for each character."""

from collections.abc import Iterator

import numpy as np

from plateread.geometry import Array
from plateread.recognise.strips import BLANK

_MIN_PRESENCE = 0.004
"""A frame whose probability of not being blank is lower belongs to no character."""
_MIN_BLANK_PROBABILITY = 1e-7  # keeps the products of odds within float64


def collapse_ctc_frames(frames: Array, edges: Array) -> tuple[Array, Array]:
    """Split the frames into one segment for each character, and sum the CTC paths through each segment.

    Parameters
    ----------
    frames : ndarray of shape (frames, classes)
        Probabilities.
    edges : ndarray of shape (frames, k)
        Measurements of the character at each frame, such as its left and right.

    Returns
    -------
    positions : ndarray of shape (positions, classes)
        Probabilities, in which the blank's stands for no character.
    edges : ndarray of shape (positions, k)
        The mean of each segment's measurements, weighted by presence.
    """
    presences = 1 - frames[:, BLANK]
    (indices,) = (presences >= _MIN_PRESENCE).nonzero()
    frames, presences = frames.take(indices, 0), presences.take(indices)
    # A path's probability, relative to that of the all-blank path, is the product of its frames' odds against blank.
    odds = frames / np.maximum(frames[:, BLANK, None], _MIN_BLANK_PROBABILITY, dtype=np.float64)
    starts = []
    for index, is_start in enumerate(_mark_starts(frames, indices.tolist(), presences.tolist())):
        if is_start:
            starts.append(index)
        else:
            odds[index] *= odds[index - 1] + 1  # now the sum over each class's runs that end at this frame
    totals = np.add.reduceat(odds, starts)
    totals[:, BLANK] = 1
    totals /= np.add.reduce(totals, 1, keepdims=True)
    weights = presences[:, None]
    return totals, np.add.reduceat(edges.take(indices, 0) * weights, starts) / np.add.reduceat(weights, starts)


def _mark_starts(frames: Array, indices: list[int], presences: list[float]) -> Iterator[bool]:
    """Yield whether each frame starts a character. One ends at a blank, a dip in presence, or a change of class.

    `frames` has only those that are not blank, and `indices` has their positions among all.
    """
    top_classes = frames[:, BLANK + 1 :].argmax(1).tolist()
    before_previous = 0.0
    for i, presence in enumerate(presences):
        if not i or indices[i - 1] != indices[i] - 1:
            is_start = True
        else:
            previous = presences[i - 1]
            is_after_dip = previous < min(before_previous, presence, 0.5)
            continuation = frames.item(i, top_classes[i - 1] + BLANK + 1)
            is_start = is_after_dip or (continuation < 0.1 * presence and min(previous, presence) > 0.5)
        before_previous = 0.0 if is_start else presences[i - 1]
        yield is_start
