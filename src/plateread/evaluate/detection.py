"""Recall, precision and average precision of boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from plateread.geometry import Box, compute_iou

_RECALL_LEVELS = np.linspace(0, 1, 101)  # as in COCO


@dataclass
class DetectionScores:
    """Accumulates the matches between returned and labelled boxes at one IoU threshold.

    Attributes
    ----------
    min_iou : float
        The smallest intersection over union that counts as a match.
    label_count : int
        The number of labelled boxes.
    outcomes : list of (float or None, bool)
        The confidence of each returned box, and whether it matched a label.

    Examples
    --------
    >>> scores = DetectionScores(0.5)
    >>> scores.add_image([Box(0, 0, 90, 20), Box(0, 50, 90, 20)], [(Box(5, 0, 90, 20), 0.9)])
    [Box(x=0, y=50, width=90, height=20)]
    >>> scores.recall, scores.precision
    (0.5, 1.0)
    """

    min_iou: float
    label_count: int = 0
    outcomes: list[tuple[float | None, bool]] = field(default_factory=list)

    def add_image(self, expected: Sequence[Box], detections: Sequence[tuple[Box, float | None]]) -> list[Box]:
        """Match boxes one to one, by decreasing confidence, and return the labelled boxes that stay unmatched."""
        self.label_count += len(expected)
        unmatched = list(expected)
        for box, confidence in sorted(detections, key=lambda detection: -(detection[1] or 0)):
            iou, nearest = max(((compute_iou(box, other), other) for other in unmatched), default=(0, box))
            if iou >= self.min_iou:
                unmatched.remove(nearest)
            self.outcomes.append((confidence, iou >= self.min_iou))
        return unmatched

    @property
    def match_count(self) -> int:
        """The number of returned boxes that matched a label."""
        return sum(is_match for _, is_match in self.outcomes)

    @property
    def recall(self) -> float | None:
        """The fraction of labelled boxes that were matched; None without labels."""
        return self.match_count / self.label_count if self.label_count else None

    @property
    def precision(self) -> float | None:
        """The fraction of returned boxes that matched; None without labels or without returned boxes."""
        return self.match_count / len(self.outcomes) if self.label_count and self.outcomes else None

    def compute_average_precision(self) -> float | None:
        """Return the mean interpolated precision at 101 recall levels; None without labels or confidences."""
        if not self.label_count or any(confidence is None for confidence, _ in self.outcomes):
            return None
        # Among equal confidences false positives rank first, so that the order of the images has no effect.
        ranked = sorted(self.outcomes, key=lambda outcome: (-(outcome[0] or 0), outcome[1]))
        match_counts = np.cumsum([is_match for _, is_match in ranked])
        precisions = np.append(match_counts / np.arange(1, len(ranked) + 1), 0)
        envelope = np.maximum.accumulate(precisions[::-1])[::-1]
        return float(envelope[np.searchsorted(match_counts / self.label_count, _RECALL_LEVELS)].mean())
