"""The stage that converts readings to a `Plate` with calibrated confidences."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from plateread._core.calibration import Calibration
from plateread.decode.features import PlateScores, extract_features
from plateread.decode.formats import Formats, count_kind_switches
from plateread.decode.gaps import find_gaps
from plateread.decode.scripts import convert_to_text, unfold_token
from plateread.decode.search import Hypothesis, Path, extract_positions, search_texts
from plateread.decode.tokens import get_reading_order, infer_script
from plateread.geometry import (
    Box,
    Quad,
    clip_box,
    compute_bounding_box,
    convert_to_points,
    measure_quad,
    scale_parallelogram,
)
from plateread.recognise.base import Reading
from plateread.rectify.base import PlateGeometry
from plateread.results import CLEAR_CONFIDENCE, Alternative, Character, Plate, Position, merge_homoglyphs

MAX_ALTERNATIVES = 5
TRUSTED = PlateScores(is_trusted=True)
_MAX_BORDER_DISTANCE = 0.15  # character heights
_COMPLETE_AT_BORDER = 0.6  # the probability that a plate at the image's border is complete
_RAW_PLATE_CALIBRATION = Calibration({"rectifier_log_odds": 1, "locator_log_odds": 1})
_RAW_TEXT_CALIBRATION = Calibration({"text_log_odds": 1})


class DecodedCharacter(NamedTuple):
    """A chosen token, with its confidence, the index of its row, and its span as in `Position`."""

    char: str
    confidence: float
    row: int
    span: Sequence[float]


@dataclass(frozen=True)
class Decoder:
    """Chooses a text under the formats, and computes its confidences, gaps and boxes. It never sees pixels.

    Attributes
    ----------
    formats : Formats
    plate_calibration, text_calibration : Calibration or None
        The rectifier's and the recogniser's. Without one, the stage's probabilities are used unchanged.

    Examples
    --------
    >>> from plateread.geometry import rectangle
    >>> corners = rectangle(10, 10, 140, 20)
    >>> geometry = PlateGeometry(corners, (corners,), (40, 160))
    >>> Decoder(Formats("de")).decode_plate([Reading.from_text("b-n0 1234")], geometry).text
    'BNO1234'
    """

    formats: Formats
    plate_calibration: Calibration | None = None
    text_calibration: Calibration | None = None

    def decode_plate(
        self, readings: Sequence[Reading], geometry: PlateGeometry, scores: PlateScores = TRUSTED
    ) -> Plate | None:
        """Decode one plate.

        Parameters
        ----------
        readings : sequence of Reading
            One per row of `geometry`.
        geometry : PlateGeometry
        scores : PlateScores, optional
            The evidence that it is a plate. By default it is trusted to be one.

        Returns
        -------
        Plate or None
            None if the most probable text is empty.
        """
        positions = extract_positions(readings)
        hypotheses, features = self._rank_hypotheses(positions, readings, geometry, scores)
        best = hypotheses[0]
        if not best.text:
            return None
        plate_probability = self.predict_plate_probability(features, scores)
        text_probability = self._predict_text_probability(features)
        if _is_at_border(geometry):
            text_probability *= _COMPLETE_AT_BORDER
        # The remaining probability is divided among the alternatives in proportion, and none exceeds the best.
        remainder_scale = (1 - text_probability) / max(1 - best.probability, 1e-6)
        scale = min(remainder_scale, text_probability / max(best.probability, 1e-12)) * plate_probability
        alternatives = [
            Alternative(other.text if other.is_latin else _compose_text(other), other.probability * scale)
            for other in hypotheses[1 : MAX_ALTERNATIVES + 2]
            if other.text
        ]
        confidences = _compute_character_confidences(hypotheses, positions, text_probability)
        tokens = best.path
        if not best.is_latin:
            tokens, confidences, positions = _convert_to_text_order(tokens, confidences, positions)
        characters = [
            DecodedCharacter(token, confidence, position.row, position.span)
            for token, confidence, position in zip(tokens, confidences, positions, strict=True)
            if token
        ]
        return self.assemble_plate(geometry, positions, characters, plate_probability * text_probability, alternatives)

    def extract_features(
        self, readings: Sequence[Reading], geometry: PlateGeometry, scores: PlateScores
    ) -> dict[str, float]:
        """Compute the calibration features for arguments with which `decode_plate` returns a plate."""
        return self._rank_hypotheses(extract_positions(readings), readings, geometry, scores)[1]

    def predict_plate_probability(self, features: dict[str, float], scores: PlateScores) -> float:
        """Return the probability that the object is a plate, whether or not its text is correct."""
        if scores.is_trusted:
            return 1.0
        calibration = _select_calibration(self.plate_calibration, _RAW_PLATE_CALIBRATION)
        return min(calibration.predict_probability(features), scores.max_probability)

    def assemble_plate(
        self,
        geometry: PlateGeometry,
        positions: Sequence[Position],
        characters: Sequence[DecodedCharacter],
        confidence: float,
        alternatives: Sequence[Alternative],
    ) -> Plate:
        """Build a `Plate` from `characters`, which are in the order of its text."""
        boxed_characters: list[Character] = []
        rows = []
        for row, group in itertools.groupby(characters, lambda character: character.row):
            tokens, confidences, _, spans = zip(*group, strict=True)
            boxes = _compute_boxes(geometry.row_corners[row], spans, geometry.image_shape)
            boxed_characters += map(Character, tokens, confidences, boxes)
            rows.append("".join([" " * gap + token for gap, token in zip(_find_text_gaps(spans), tokens, strict=True)]))
        text = "".join([character.char for character in characters])
        return Plate(
            text,
            confidence,
            compute_bounding_box(geometry.corners, geometry.image_shape),
            convert_to_points(geometry.corners),
            tuple(boxed_characters),
            tuple(rows),
            tuple(alternatives[:MAX_ALTERNATIVES]),
            self.formats.match_region(text),
            positions=tuple(positions),
        )

    def _predict_text_probability(self, features: dict[str, float]) -> float:
        return _select_calibration(self.text_calibration, _RAW_TEXT_CALIBRATION).predict_probability(features)

    def _rank_hypotheses(
        self, positions: Sequence[Position], readings: Sequence[Reading], geometry: PlateGeometry, scores: PlateScores
    ) -> tuple[list[Hypothesis], dict[str, float]]:
        """Return the hypotheses and the best one's features. Hints apply unless they would change a clear read."""
        hypotheses, unhinted_formats = search_texts(positions, self.formats), self.formats.without_hints
        if unhinted_formats is not self.formats and len(hypotheses) > 1:
            unhinted = search_texts(positions, unhinted_formats)
            if unhinted[0].text and not _is_permitted_change(unhinted[0].text, hypotheses[0].text, unhinted_formats):
                features = extract_features(unhinted[0], positions, readings, geometry, scores, unhinted_formats)
                if self._predict_text_probability(features) >= CLEAR_CONFIDENCE:
                    return unhinted, features
        if not hypotheses[0].text:
            return hypotheses, {}
        return hypotheses, extract_features(hypotheses[0], positions, readings, geometry, scores, self.formats)


def _is_permitted_change(clear_text: str, hinted_text: str, formats: Formats) -> bool:
    """Test whether only homoglyphs differ, and they do not split a run of digits or letters in a listed format."""
    if merge_homoglyphs(clear_text) != merge_homoglyphs(hinted_text):
        return False
    return count_kind_switches(hinted_text) < count_kind_switches(clear_text) + 2 or not formats.is_listed(clear_text)


def _compose_text(hypothesis: Hypothesis) -> str:
    return convert_to_text([token for token in hypothesis.path if token])


def _convert_to_text_order(
    path: Path, confidences: list[float], positions: list[Position]
) -> tuple[Path, list[float], list[Position]]:
    """Put the three parallel sequences in the reading order, and the tokens in the code points, of their script."""
    occupied = [index for index, token in enumerate(path) if token]
    tokens = [path[index] for index in occupied]
    script, token_order = infer_script(tokens), get_reading_order(tokens)
    order = list(range(len(path)))
    if token_order != sorted(token_order):
        last = occupied[token_order[-1]]
        order = order[:last:-1] + order[: last + 1]
    unfolded = [
        position._replace(probabilities={unfold_token(token, script): p for token, p in position.probabilities.items()})
        for position in positions
    ]
    return (
        tuple([unfold_token(path[index], script) for index in order]),
        [confidences[index] for index in order],
        [unfolded[index] for index in order],
    )


def _find_text_gaps(spans: Sequence[Sequence[float]]) -> list[bool]:
    """Apply `find_gaps` to spans in text order, in which a jump along the row is a gap too."""
    if spans[0][0] <= spans[-1][0]:
        return find_gaps(spans)
    order = sorted(range(len(spans)), key=lambda index: spans[index][0])
    gaps, ranks = find_gaps([spans[index] for index in order]), [order.index(index) for index in range(len(spans))]
    return [False] + [abs(a - b) > 1 or gaps[max(a, b)] for a, b in itertools.pairwise(ranks)]


def _select_calibration(calibration: Calibration | None, default: Calibration) -> Calibration:
    return calibration if calibration and calibration.weights else default


def _is_at_border(geometry: PlateGeometry) -> bool:
    """Test whether the plate touches a side of a much wider image, beyond which it may continue."""
    xs, image_width = geometry.corners[:, 0].tolist(), geometry.image_shape[1]
    if max(xs) - min(xs) > 0.6 * image_width:
        return False
    return min(min(xs), image_width - max(xs)) < _MAX_BORDER_DISTANCE * measure_quad(geometry.row_corners[0])[1]


def _compute_character_confidences(
    hypotheses: list[Hypothesis], positions: Sequence[Position], text_probability: float
) -> list[float]:
    """Compute each position's marginal probability, scaled to agree with the calibrated `text_probability`."""
    best, total = hypotheses[0], sum([h.probability for h in hypotheses]) + 1e-300
    marginals = [1.0] * len(best.path)
    for other in hypotheses[1:]:
        for index in itertools.compress(itertools.count(), map(str.__ne__, other.path, best.path)):
            marginals[index] -= other.probability / total
    # The probability outside the beam is attributed to the positions in proportion to their uncertainty.
    uncertainties = [
        max(1.001 - position.probabilities[token], 0.001) if token else 0
        for position, token in zip(positions, best.path, strict=True)
    ]
    coverage, total_uncertainty = min(total, 1), sum(uncertainties)
    exponent = math.log(max(text_probability, 1e-12)) / min(math.log(max(best.probability, 1e-12)), -1e-3)
    return [
        max((abs(marginal) * coverage ** (uncertainty / total_uncertainty)) ** exponent, text_probability)
        for marginal, uncertainty in zip(marginals, uncertainties, strict=True)
    ]


def _compute_boxes(row_corners: Quad, spans: Sequence[Sequence[float]], image_shape: tuple[int, ...]) -> list[Box]:
    (x, y), (end_x, end_y), _, (bottom_x, bottom_y) = scale_parallelogram(row_corners).tolist()
    length_x, length_y, height_x, height_y = end_x - x, end_y - y, bottom_x - x, bottom_y - y
    # For each axis of the image, the end of a span and of an extent at which the coordinate is lowest.
    span_x, span_y, extent_x, extent_y = length_x < 0, length_y < 0, height_x < 0, height_y < 0
    boxes = []
    for span in spans:
        extent = span[2:] or (0.0, 1.0)
        left = x + span[span_x] * length_x + extent[extent_x] * height_x
        top = y + span[span_y] * length_y + extent[extent_y] * height_y
        right = x + span[not span_x] * length_x + extent[not extent_x] * height_x
        bottom = y + span[not span_y] * length_y + extent[not extent_y] * height_y
        boxes.append(clip_box(left, top, right, bottom, image_shape))
    return boxes
