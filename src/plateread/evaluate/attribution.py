"""Attributing a missed plate to the stage that lost it."""

from rapidfuzz.distance import Levenshtein

from plateread.detect.base import Candidate, is_on_plate
from plateread.evaluate.characters import merge_variants
from plateread.explain.explanation import Explanation
from plateread.geometry import rectangle
from plateread.io.labels import Label

_MAX_MISREAD_DISTANCE = 0.5  # edits per character; a more distant read is of something else


def attribute_miss(explanation: Explanation, label: Label, is_crop: bool = False) -> str:
    """Return the name of the stage that lost a labelled plate.

    Without a labelled box, the stages before the recogniser are indistinguishable, and the result is "not found".
    """
    if not label.text:
        return "locator"
    expected, records = merge_variants(label.text), explanation.attempts
    plates = [record.plate for record in records if record.plate]
    texts = [merge_variants(plate.text) for plate in plates]
    if expected in texts:
        return "confidence threshold"
    if any(merge_variants(other.text) == expected for plate in plates for other in plate.alternatives):
        return "decoder"
    if is_crop or any(Levenshtein.normalized_distance(text, expected) <= _MAX_MISREAD_DISTANCE for text in texts):
        return "recogniser"
    if label.box is None:
        return "not found"
    corners = rectangle(*label.box)
    rows = [record.layout.rows[0] for record in records if record.readings and record.layout]
    if any(is_on_plate(Candidate(row.corners), corners) for row in rows):
        return "recogniser"
    hits = [
        record for record in records if record.candidate.source != "frame" and is_on_plate(record.candidate, corners)
    ]
    if any(record.examined for record in hits):
        return "rectifier"
    if any(record.candidate.source == "detector" for record in hits):
        return "verifier"
    return "locator" if "locate" in explanation.seconds else "detector"
