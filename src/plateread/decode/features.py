"""The features from which a `Calibration` predicts whether a read is a plate, and whether its text is correct.

Model files refer to features by name, so a feature's definition never changes: add another one instead.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from plateread._core.probability import compute_log_odds
from plateread.decode.formats import Formats
from plateread.decode.search import Hypothesis
from plateread.decode.words import is_phrase
from plateread.geometry import measure_quad
from plateread.recognise.base import Reading
from plateread.rectify.base import PlateGeometry
from plateread.results import Position, merge_homoglyphs

_TYPICAL_LENGTH, _MAX_SINGLE_KIND_LENGTH, _MAX_LENGTH = 7, 8, 11  # tokens
_MAX_MISSING_LENGTH = 3  # tokens
# In character heights: the limits of ordinary spacing.
_MAX_BLANK, _MAX_TAIL, _MIN_PITCH, _MAX_STACKED_HEIGHT = 0.6, 0.15, 0.4, 0.7
_MIN_CLEAR_HEIGHT, _MIN_LARGE_HEIGHT = 12, 24  # pixels
_MIN_GAP_PITCH, _FULL_GAP = 1.4, 0.6  # median pitches: where a gap starts, and the excess that holds a character
_MAX_SEARCH_LOG_ODDS = 3.0  # beyond it, errors are those that the recogniser cannot see
_MAX_OVERLAY_INSET, _MIN_OVERLAY_IMAGE_HEIGHT = 2.0, 12  # character heights
_MAX_OVERLAY_SLOPE = 0.02


class PlateScores(NamedTuple):
    """The probabilities, before the text is read, that an object is a plate.

    Attributes
    ----------
    rectifier : float
        `Layout.score`.
    locator : float or None
        The confidence of a locator that outlined the whole plate. None for a detector's candidate.
    is_trusted : bool
        Whether the user supplied it as a plate, by `read_crop` or `boxes`.
    verifier : float or None
        The verifier's probability, for a detector's candidate.
    """

    rectifier: float = 1.0
    locator: float | None = None
    is_trusted: bool = False
    verifier: float | None = None

    @property
    def max_probability(self) -> float:
        """The upper bound on the plate probability: legible text alone is no evidence of a plate."""
        return 1.0 if self.is_trusted else max(self.rectifier, self.locator or 0)


def extract_features(
    best: Hypothesis,
    positions: Sequence[Position],
    readings: Sequence[Reading],
    geometry: PlateGeometry,
    scores: PlateScores,
    formats: Formats,
) -> dict[str, float]:
    """Compute the features of the most probable hypothesis `best`."""
    text, length = best.text, len(best.path) - best.path.count("")
    recogniser_complete = min([reading.complete for reading in readings])
    probability = best.probability * min(geometry.complete, recogniser_complete)
    is_listed = formats.is_listed(text)
    # Signs have words, and captions have long numbers. A word on what a locator takes for a plate is a vanity plate.
    is_alphabetic, word_weight = text.replace("0", "O").isalpha(), 1 - (scores.locator or 0)
    max_length = _MAX_SINGLE_KIND_LENGTH if is_alphabetic or merge_homoglyphs(text).isdigit() else _MAX_LENGTH
    other_text = (word_weight if is_listed else 1.0) if length > max_length else word_weight * is_phrase(text)
    if other_text and (formats.match_region(text) or (is_listed and not best.is_latin)):
        other_text = 0.0
    spacing, is_numeric = _measure_spacing(best, positions, geometry), merge_homoglyphs(text).isdigit()
    search_log_odds, log_complete = compute_log_odds(best.probability), math.log(max(recogniser_complete, 1e-3))
    return {
        "bias": 1.0,
        "rectifier_log_odds": compute_log_odds(scores.rectifier, 1e-4),
        "locator_log_odds": 0.0 if scores.locator is None else compute_log_odds(scores.locator),
        "verifier_log_odds": 0.0 if scores.verifier is None else compute_log_odds(scores.verifier),
        "is_located": scores.locator is not None,
        "text_log_odds": compute_log_odds(probability),
        "character_log_odds": compute_log_odds(probability ** (1 / length), 0.02),
        "search_log_odds": search_log_odds,
        "bounded_search_log_odds": min(search_log_odds, _MAX_SEARCH_LOG_ODDS),
        "log_recogniser_complete": log_complete,
        "log_rectifier_complete": math.log(max(geometry.complete, 1e-3)),
        "format_log_odds": min(max(math.log(max(best.prior_odds, 1e-9)), -4), 1),
        "is_unlisted": not is_listed,
        "is_non_latin": not best.is_latin,
        "is_unlisted_non_latin": not (best.is_latin or is_listed),
        "missing_length": min(length - _TYPICAL_LENGTH, 0),
        # Calibration data has too few plates of one to three characters to extrapolate to them.
        "bounded_missing_length": max(min(length - _TYPICAL_LENGTH, 0), -_MAX_MISSING_LENGTH),
        # Grilles and fences are read as a few narrow characters, repeated.
        "distinct_characters": min(len(set(text) - {"I", "1"}), 5),
        "is_alphabetic": word_weight * is_alphabetic,
        "is_other_text": other_text,
        "is_overlay": word_weight * _is_overlay(geometry),
        # Korean, Tunisian and Moroccan plates have a letter or a word between two numbers.
        "blank_between_digits": spacing["wide_blank"] * is_numeric,
        "log_numeric_complete": log_complete * is_numeric,
        **spacing,
        **_measure_gaps(best, positions),
    }


def _is_overlay(geometry: PlateGeometry) -> bool:
    """Test for one small, level row at the image's top or bottom, where cameras draw their captions."""
    corners, image_height = geometry.row_corners[0], geometry.image_shape[0]
    (width, height), (top_left, top_right, bottom_right, bottom_left) = measure_quad(corners), corners[:, 1].tolist()
    return (
        len(geometry.row_corners) == 1
        and image_height > _MIN_OVERLAY_IMAGE_HEIGHT * height
        and min(top_left, image_height - bottom_left) < _MAX_OVERLAY_INSET * height
        and abs(top_right - top_left + bottom_right - bottom_left) / 2 < _MAX_OVERLAY_SLOPE * width
    )


def _measure_spacing(best: Hypothesis, positions: Sequence[Position], geometry: PlateGeometry) -> dict[str, float]:
    """Measure the signs of a dropped or an invented character. Lengths are in character heights."""
    sizes = [measure_quad(corners) for corners in geometry.row_corners]
    max_blank, min_pitch, max_skipped, min_presence = 0.0, _MIN_PITCH, 0.0, 1.0
    row_ends, previous_centre = [0.0] * len(sizes), -math.inf
    for token, (probabilities, row, span) in zip(best.path, positions, strict=True):
        presence = 1 - probabilities.get("", 0)
        if not token:
            max_skipped = max(max_skipped, presence)
            continue
        aspect, centre = sizes[row][0] / sizes[row][1], (span[0] + span[1]) / 2
        if (blank := (span[0] - row_ends[row]) * aspect) > max_blank:
            max_blank = blank
        is_stacked = len(span) > 2 and span[3] - span[2] < _MAX_STACKED_HEIGHT
        if row_ends[row] and not is_stacked and (pitch := (centre - previous_centre) * aspect) < min_pitch:
            min_pitch = pitch
        if presence < min_presence:
            min_presence = presence
        row_ends[row], previous_centre = span[1], centre
    max_tail = max([(1 - end) * width / height for end, (width, height) in zip(row_ends, sizes, strict=True)])
    max_height = max([height for _, height in sizes])
    return {
        "wide_blank": min(max(max_blank - _MAX_BLANK, 0), 1),
        "uncovered_end": min(max(max_tail - _MAX_TAIL, 0), 1),
        "crowding": min(1 - min_pitch / _MIN_PITCH, 1),
        "skipped_presence": math.sqrt(max(max_skipped, 0)),
        "chosen_absence": math.sqrt(1 - min_presence),
        "low_resolution": max(math.log(_MIN_CLEAR_HEIGHT / max_height), 0),
        "moderate_resolution": max(math.log(_MIN_LARGE_HEIGHT / max_height), 0),
    }


def _measure_gaps(best: Hypothesis, positions: Sequence[Position]) -> dict[str, float]:
    """Measure the gaps that could hide a character: one inside a number, and any beyond a plate's usual one."""
    characters = [(token, position) for token, position in zip(best.path, positions, strict=True) if token]
    pairs = [
        (right.span[0] + right.span[1] - left.span[0] - left.span[1], merge_homoglyphs(first + second).isdigit())
        for (first, left), (second, right) in itertools.pairwise(characters)
        if left.row == right.row == positions[-1].row
    ]
    median_pitch = max(sorted(pairs)[(len(pairs) - 1) // 2][0], 1e-3) if pairs else 1.0
    gaps = [
        (min(excess, _FULL_GAP), is_numeric)
        for pitch, is_numeric in pairs
        if (excess := pitch / median_pitch - _MIN_GAP_PITCH) > 0
    ]
    return {
        "gap_between_digits": max([gap for gap, is_numeric in gaps if is_numeric], default=0.0),
        "extra_gaps": max(sum([gap for gap, _ in gaps]) - _FULL_GAP, 0),
    }
