"""Real training photos, with the rows and characters that their labels lack filled in by a model."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from plateread.detect import Candidate, Detector
from plateread.geometry import (
    Array,
    Box,
    Quad,
    compute_bounding_box,
    compute_iou,
    compute_overlap,
    map_unit_points,
    measure_quad,
    rectangle,
    scale_parallelogram,
)
from plateread.photo import Photo
from plateread.recognise import Reading, Recogniser
from plateread.rectify import Layout, Rectifier, Row
from plateread.synth.truth import PlateTruth, RowTruth

_MIN_BOX_IOU = 0.45
_MIN_GEOMETRY_CERTAINTY, _MIN_TEXT_CERTAINTY = 0.1, 0.9
_MIN_TOKEN_COUNT = 4
_MIN_TEXT_HEIGHT = 11  # pixels; a model's text for smaller characters is not trusted
_MAX_LABEL_DISTANCE = 0.45  # edits for each character
_MAX_HARD_NEGATIVES = 12
_CLEAR_CONTRAST = 35  # standard deviation of a clear row, in grey levels
_NO_CHARACTERS = np.zeros((0, 4, 2), np.float32)


@dataclass(frozen=True)
class RealPlate:
    """A labelled box. `truth` is None if the rows are unknown, and has no tokens if only the text is unknown."""

    box: Box
    truth: PlateTruth | None

    @property
    def corners(self) -> Quad:
        return self.truth.corners if self.truth else rectangle(*self.box)


@dataclass(frozen=True)
class RealPhoto:
    """A grey photo or crop, its plates, and the quads of text-like regions that are no plate."""

    grey: Array
    plates: tuple[RealPlate, ...]
    hard_negatives: tuple[Quad, ...] = ()
    is_crop: bool = False


@dataclass(frozen=True)
class Annotator:
    """Completes labels with the rows that `rectifier` finds and the characters that `recogniser` reads."""

    rectifier: Rectifier
    recogniser: Recogniser

    def annotate_crop(self, image: Array, text: str) -> RealPhoto:
        photo = Photo(image)
        plate = self._annotate_plate(photo, Box(0, 0, photo.width, photo.height), text, is_crop=True)
        return RealPhoto(photo.grey, (plate,), is_crop=True)

    def annotate_photo(self, image: Array, labels: Iterable[tuple[Box, str]], detector: Detector) -> RealPhoto:
        """`labels` has a box and a text, which may be empty, for every plate. `detector` finds the hard negatives."""
        photo = Photo(image)
        plates = tuple(self._annotate_plate(photo, box, text, is_crop=False) for box, text in labels)
        areas = [scale_parallelogram(rectangle(*plate.box), 1.3, 1.6) for plate in plates]
        quads = (candidate.corners for candidate in detector.detect(photo))
        negatives = [quad for quad in quads if not any(compute_overlap(quad, area) for area in areas)]
        # Photos with several vehicles often have plates that nobody labelled.
        negatives = [q for q in negatives[:_MAX_HARD_NEGATIVES] if not self._is_plate(photo, Candidate(q))]
        return RealPhoto(photo.grey, plates, tuple(negatives))

    def _is_plate(self, photo: Photo, candidate: Candidate) -> bool:
        (layout,) = self.rectifier.rectify(photo, [candidate])
        return layout is not None and layout.score > 0.5

    def _annotate_plate(self, photo: Photo, box: Box, text: str, is_crop: bool) -> RealPlate:
        outline = rectangle(*box) if is_crop else scale_parallelogram(rectangle(*box), 1.1, 1.2)
        (layout,) = self.rectifier.rectify(photo, [Candidate(outline, whole_plate=True)])
        if layout is None:
            return RealPlate(box, None)
        if not is_crop and compute_iou(compute_bounding_box(layout.corners, photo.grey.shape), box) < _MIN_BOX_IOU:
            return RealPlate(box, None)
        return RealPlate(box, _build_truth(layout, self.recogniser.recognise(layout.rows), text))


def _build_truth(layout: Layout, readings: Sequence[Reading], text: str) -> PlateTruth | None:
    """Return None if the readings are too far from the label `text` or, with no label, too doubtful."""
    rows = [_build_row_truth(row, reading) for row, reading in zip(layout.rows, readings, strict=True)]
    read_tokens = [token for row in rows for token in row.tokens]
    if text:
        is_close = Levenshtein.normalized_distance("".join(read_tokens), text) <= _MAX_LABEL_DISTANCE
        return label_rows(layout, readings, list(text)) if is_close else None
    certainty = float(np.prod([_measure_certainty(reading) for reading in readings]))
    if certainty < _MIN_GEOMETRY_CERTAINTY or len(read_tokens) < _MIN_TOKEN_COUNT:
        return None
    if certainty < _MIN_TEXT_CERTAINTY or measure_quad(rows[-1].corners)[1] < _MIN_TEXT_HEIGHT:
        rows = [RowTruth("", row.corners, _NO_CHARACTERS) for row in rows]
    return PlateTruth(tuple(rows), layout.corners, layout.rows[0].light_text)


def label_rows(layout: Layout, readings: Sequence[Reading], tokens: Sequence[str]) -> PlateTruth:
    """Divide `tokens` among the rows in proportion to what was read.

    A row keeps its characters' quads if its reading has as many characters, and most of them are right.
    """
    read_rows = [_build_row_truth(row, reading) for row, reading in zip(layout.rows, readings, strict=True)]
    counts = np.array([len(row.tokens) + 0.01 for row in read_rows])
    ends = np.rint(np.cumsum(counts) * len(tokens) / counts.sum()).astype(int).tolist()
    rows = []
    for row, (start, end) in zip(read_rows, itertools.pairwise([0, *ends]), strict=True):
        expected = tuple(tokens[start:end])
        match_count = sum(map(operator.eq, row.tokens, expected))
        is_aligned = len(row.tokens) == len(expected) and 2 * match_count > len(expected)
        rows.append(
            RowTruth("".join(expected), row.corners, row.characters if is_aligned else _NO_CHARACTERS, expected)
        )
    return PlateTruth(tuple(rows), layout.corners, layout.rows[0].light_text)


def measure_clarity(pixels: Array, row: Quad) -> float:
    """Return the contrast of a row, from 0 to 1 for a clear one.

    Faint rows must be degraded less: a label on an illegible image teaches a recogniser to invent characters.
    """
    x, y, width, height = compute_bounding_box(row, pixels.shape)
    return min(float(pixels[y : y + height, x : x + width].std()) / _CLEAR_CONTRAST, 1)


def _measure_certainty(reading: Reading) -> float:
    probabilities = reading.probabilities
    return float(np.prod(np.maximum(probabilities.max(1, initial=0), 1 - probabilities.sum(1)))) * reading.complete


def _build_row_truth(row: Row, reading: Reading) -> RowTruth:
    is_present = reading.probabilities.sum(1) > 0.5
    tokens = tuple(reading.alphabet[index] for index in reading.probabilities[is_present].argmax(1))
    if not tokens:
        return RowTruth("", row.corners, _NO_CHARACTERS)
    unit_quads = np.array([rectangle(left, 0, right - left, 1) for left, right in reading.spans[is_present]])
    return RowTruth("".join(tokens), row.corners, map_unit_points(scale_parallelogram(row.corners), unit_quads), tokens)
