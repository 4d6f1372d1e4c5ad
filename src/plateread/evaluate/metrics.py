"""One reader's metrics: those of Del Castillo Velarde and Velarde (sections III-F and IV-A), and operational ones."""

import itertools
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from plateread.decode.tokens import split_tokens
from plateread.evaluate.characters import (
    Confusion,
    align_characters,
    compute_pareto_tables,
    merge_variants,
)
from plateread.evaluate.detection import DetectionScores
from plateread.evaluate.significance import compute_wilson_interval
from plateread.geometry import Box, compute_iou
from plateread.io.labels import Label

MATCH_IOU = 0.4  # datasets differ in how tightly they draw a plate's box
_RELIABILITY_BIN_COUNT = 10


class Read(NamedTuple):
    """A returned plate. For a location, `text` is empty."""

    text: str
    confidence: float | None = None
    box: Box | None = None


class Miss(NamedTuple):
    """A labelled plate that was not read, or not located if it has no text. `read` is the nearest read, if any."""

    file: str
    label: Label
    read: Read | None
    lost_by: str


def match_reads(labels: Sequence[Label], reads: Sequence[Read]) -> list[Read | None]:
    """Return the read for each label: one with its text, or else the most similar unassigned one at its position."""
    matches = [
        next((read for key in (str, merge_variants) for read in reads if key(read.text) == key(label.text)), None)
        for label in labels
    ]
    unassigned = {index: read for index, read in enumerate(reads) if read not in matches}
    pairs = sorted(
        (Levenshtein.distance(label.text, read.text), label_index, read_index)
        for label_index, label in enumerate(labels)
        for read_index, read in unassigned.items()
        if not (label.box and read.box and compute_iou(label.box, read.box) == 0)
    )
    for _, label_index, read_index in pairs:
        if matches[label_index] is None:
            matches[label_index] = unassigned.pop(read_index, None)
    return matches


def _divide(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


@dataclass
class Scores:
    """Accumulates one reader's results on a dataset.

    Attributes
    ----------
    name : str
        The reader's name.
    best_reads : list of (float, bool)
        The confidence of each image's most confident read, and whether it is correct.
    misses : list of Miss
        The missed plates, as the caller attributes them to stages.
    outcomes : dict of str to bool
        Whether each labelled image is correct: no plate is missed, and an image with no plate has no read.
    seconds, locate_seconds : list of float
        The time to read, and to locate plates in, each image.

    Examples
    --------
    >>> scores = Scores("example")
    >>> scores.add_image("a.jpg", [Label("AB120")], [Read("AB12O", 0.9)])
    []
    >>> scores.summary()["accuracy"], scores.summary()["accuracy_merged"]
    (0.0, 1.0)
    """

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    confusion: Confusion = field(default_factory=Counter)
    same_length_confusion: Confusion = field(default_factory=Counter)
    detection: DetectionScores = field(default_factory=lambda: DetectionScores(MATCH_IOU))
    detection_50: DetectionScores = field(default_factory=lambda: DetectionScores(0.5))
    best_reads: list[tuple[float, bool]] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    outcomes: dict[str, bool] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    locate_seconds: list[float] = field(default_factory=list)
    stage_seconds: Counter[str] = field(default_factory=Counter)
    unlabelled_reads: dict[str, list[str]] = field(default_factory=dict)

    def add_image(
        self, file: str, labels: Sequence[Label] | None, reads: Sequence[Read], locations: Sequence[Read] | None = None
    ) -> list[tuple[Label, Read | None]]:
        """Score one image.

        Parameters
        ----------
        file : str
            The image's name.
        labels : sequence of Label or None
            Its plates; None if it is unlabelled.
        reads : sequence of Read or Plate
            The returned plates.
        locations : sequence of Read, optional
            The boxes for the detection metrics. By default, those of `reads`.

        Returns
        -------
        list of (Label, Read or None)
            Each missed plate, with the nearest read.
        """
        self.counts.update(images=1, reads=len(reads))
        if labels is None:
            self.unlabelled_reads[file] = [read.text for read in reads]
            return []
        detections = reads if locations is None else locations
        unlocated = self._add_boxes(labels, detections)
        text_labels = [label for label in labels if label.text]
        if len(text_labels) == len(labels):
            self._add_reads(labels, reads)
        misses = []
        for label, read in zip(text_labels, match_reads(text_labels, reads), strict=True):
            if not self._add_text(label.text, read.text if read else ""):
                misses.append((label, read))
        misses += [(label, None) for label in labels if not label.text and label.box in unlocated]
        self.outcomes[file] = not misses if labels else not detections
        return misses

    def _add_boxes(self, labels: Sequence[Label], detections: Sequence[Read]) -> list[Box]:
        expected = [label.box for label in labels if label.box]
        actual = [(detection.box, detection.confidence) for detection in detections if detection.box]
        if len(expected) < len(labels) or len(actual) < len(detections):
            return []
        self.detection_50.add_image(expected, actual)
        return self.detection.add_image(expected, actual)

    def _add_reads(self, labels: Sequence[Label], reads: Sequence[Read]) -> None:
        expected = {merge_variants(label.text) for label in labels}
        outcomes = [(read.confidence, merge_variants(read.text) in expected) for read in reads]
        self.counts.update(text_images=1, false_reads=sum(not is_correct for _, is_correct in outcomes))
        if rated := [(confidence, is_correct) for confidence, is_correct in outcomes if confidence is not None]:
            self.best_reads.append(max(rated, key=lambda outcome: outcome[0]))

    def _add_text(self, expected_text: str, actual_text: str) -> bool:
        expected, actual = split_tokens(expected_text), split_tokens(actual_text)
        distance, is_same_length = Levenshtein.distance(expected, actual), len(expected) == len(actual)
        is_correct = merge_variants(expected_text) == merge_variants(actual_text)
        self.counts.update(plates=1, distance=distance, strict=expected == actual, merged=is_correct)
        self.counts.update(characters=len(expected), wrong_characters=min(distance, len(expected)))
        self.counts["same_length" if is_same_length else "different_length"] += expected != actual
        pairs = align_characters(expected, actual) if actual else []
        self.confusion.update(pairs)
        if is_same_length:
            self.same_length_confusion.update(pairs)
        return is_correct

    def compute_reliability(self) -> list[dict[str, float]]:
        """Return the count, mean confidence and accuracy of `best_reads` in each of ten non-empty confidence bins."""
        bins: dict[int, list[tuple[float, bool]]] = {}
        for confidence, is_correct in sorted(self.best_reads):
            index = min(int(confidence * _RELIABILITY_BIN_COUNT), _RELIABILITY_BIN_COUNT - 1)
            bins.setdefault(index, []).append((confidence, is_correct))
        return [
            {
                "count": len(reads),
                "confidence": statistics.fmean(confidence for confidence, _ in reads),
                "accuracy": statistics.fmean(is_correct for _, is_correct in reads),
            }
            for reads in bins.values()
        ]

    def find_threshold(self, precision: float) -> dict[str, float | None]:
        """Return the lowest confidence ``threshold`` at which `best_reads` reach `precision`, and their ``share``."""
        threshold, accepted_count, read_count, correct_count = None, 0, 0, 0
        for confidence, tied in itertools.groupby(sorted(self.best_reads, reverse=True), lambda read: read[0]):
            outcomes = [is_correct for _, is_correct in tied]
            read_count, correct_count = read_count + len(outcomes), correct_count + sum(outcomes)
            if correct_count >= precision * read_count:
                threshold, accepted_count = confidence, read_count
        return {"precision": precision, "threshold": threshold, "share": _divide(accepted_count, len(self.best_reads))}

    def summary(self, precision: float = 0.99) -> dict[str, Any]:
        """Return every metric as JSON-serialisable values; one that the labels cannot give is None.

        docs/evaluation.md defines the keys. `precision` is the target for ``accepted_unseen``.
        """
        counts, bins = self.counts, self.compute_reliability()
        return {
            "name": self.name,
            "images": counts["images"],
            "plates": counts["plates"],
            "reads": counts["reads"],
            "boxes": self.detection.label_count,
            "accuracy": _divide(counts["strict"], counts["plates"]),
            "accuracy_interval": compute_wilson_interval(counts["strict"], counts["plates"]),
            "accuracy_merged": _divide(counts["merged"], counts["plates"]),
            "accuracy_merged_interval": compute_wilson_interval(counts["merged"], counts["plates"]),
            "misses_same_length": counts["same_length"],
            "misses_different_length": counts["different_length"],
            "mean_levenshtein": _divide(counts["distance"], counts["plates"]),
            "character_accuracy": _divide(counts["characters"] - counts["wrong_characters"], counts["characters"]),
            "detection_recall": self.detection.recall,
            "detection_precision": self.detection.precision,
            "average_precision": self.detection.compute_average_precision(),
            "average_precision_50": self.detection_50.compute_average_precision(),
            "false_reads_per_image": _divide(counts["false_reads"], counts["text_images"]),
            "calibration_error": _divide(
                sum(row["count"] * abs(row["confidence"] - row["accuracy"]) for row in bins), len(self.best_reads)
            ),
            "accepted_unseen": self.find_threshold(precision),
            "median_ms": 1000 * statistics.median(self.seconds) if self.seconds else None,
            "median_locate_ms": 1000 * statistics.median(self.locate_seconds) if self.locate_seconds else None,
            "stage_ms": {stage: 1000 * total / len(self.seconds) for stage, total in self.stage_seconds.items()},
            "lost_by": dict(Counter(miss.lost_by for miss in self.misses).most_common()),
            "pareto": {
                "same_length": compute_pareto_tables(self.same_length_confusion),
                "all": compute_pareto_tables(self.confusion),
            },
            "confusion": [
                {"truth": expected, "read": actual, "count": count}
                for (expected, actual), count in sorted(self.confusion.items())
            ],
            "reliability": bins,
            "misses": [
                {"file": file, "label": label.text, "box": label.box, "read": read and read.text, "lost_by": lost_by}
                for file, label, read, lost_by in self.misses
            ],
            "unlabelled_reads": self.unlabelled_reads,
        }
