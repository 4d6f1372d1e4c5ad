"""A segmentation-free classical recogniser: gradient histograms in a sliding window, an MLP, and CTC decoding."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plateread._core import perceptron
from plateread._core.calibration import load_calibration
from plateread._core.contrast import level_contrast
from plateread._core.histograms import DIRECTIONS, compute_gradient_histograms
from plateread.geometry import Array
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath, load_arrays
from plateread.recognise.base import Reading, Recogniser
from plateread.recognise.ctc import collapse_ctc_frames
from plateread.recognise.gradient import GradientRecogniser
from plateread.recognise.pooling import pool_readings
from plateread.recognise.strips import FIRST_CHARACTER, HIDDEN_CLASS, StripShape
from plateread.rectify.base import Row
from plateread.rectify.projections import transform_row
from plateread.results import merge_homoglyphs
from plateread.segment.base import Segmenter

MODEL_KIND, MODEL_FILE = "window", "window.npz"
STRIP_SHAPE = StripShape(144, 32)
CELL_SIZE = 4  # pixels
FRAME_COUNT, _CELL_ROW_COUNT = STRIP_SHAPE.width // CELL_SIZE, STRIP_SHAPE.height // CELL_SIZE
FEATURE_COUNT = _CELL_ROW_COUNT * (DIRECTIONS + 1)
EDGE_UNIT = 8  # pixels per unit of the MLP's edge offsets

# Most rows in a photo are clutter, which is read only once.
_MIN_TEXT_LENGTH, _MIN_TEXT_PROBABILITY = 2, 0.7  # characters; their mean probability
_MAX_ADJUSTMENTS = 2
_MAX_OVERHANG, _EXTENSION, _TRIM_MARGIN = 0.15, 2.0, 0.5  # character heights
_MIN_FILL = 0.75  # of the interval's length
_MAX_CERTAINTY_TO_TRIM, _MAX_CERTAINTY_TO_SEGMENT = 0.9, 0.7
_SECOND_LOOK_MARGINS = ((0.02, 0.05), (0.0, -0.04))  # fractions of the row's length and height
_GLYPH_WEIGHT = 0.65  # relative to the window's


class _Summary(NamedTuple):
    """Whether a reading resembles text, its least certain position's probability, and its characters' extent."""

    is_text: bool
    certainty: float
    left: float
    right: float


def extract_window_features(pixels: Array) -> Array:
    """Compute the fixed features of each column of 4×4-pixel cells in a strip.

    Parameters
    ----------
    pixels : (32, 144) uint8 array
        A row of dark text on a light background, as cut by `StripShape`.

    Returns
    -------
    (72, 36) float32 array
        For each column, the square roots of its eight cells' 8-direction gradient histograms, followed by
        the cells' mean brightness. Both are computed after local contrast normalisation.

    Examples
    --------
    >>> extract_window_features(np.zeros((32, 144), np.uint8)).shape
    (72, 36)
    """
    levelled = level_contrast(pixels)
    histograms = compute_gradient_histograms(levelled[None], CELL_SIZE)[0]
    brightness = cv2.resize(levelled, (FRAME_COUNT, _CELL_ROW_COUNT), interpolation=cv2.INTER_AREA)
    return np.concatenate([np.sqrt(histograms.transpose(0, 2, 1).reshape(-1, FRAME_COUNT)), brightness / 2])


def predict_frames(arrays: Mapping[str, Array], features: Array) -> tuple[Array, Array]:
    """Evaluate the MLP at every position of the window.

    Parameters
    ----------
    arrays : mapping of str to array
        The model, as written by `plateread.train.networks.window.export_window_network`.
    features : (72, 36) float32 array
        The output of `extract_window_features`.

    Returns
    -------
    probabilities : (36, class_count) float32 array
        Each frame's distribution over the blank, the hidden class and the alphabet.
    edges : (36, 2) float32 array
        The left and right edge of the character at each frame, in strip pixels.
    """
    input_size = len(arrays["w0"])
    padding = input_size // FEATURE_COUNT // 2
    padded = np.zeros((FRAME_COUNT + 2 * padding, FEATURE_COUNT), np.float32)
    padded[padding : padding + FRAME_COUNT] = features.T
    windows = sliding_window_view(padded.ravel(), input_size)[::FEATURE_COUNT].copy()
    # The strip's mean features are the same in every window, so they only shift the first layer's bias.
    bias = np.einsum("i,ij", features.mean(1), arrays["context"]) + arrays["b0"]
    outputs = perceptron.compute_logits({**arrays, "b0": bias}, windows)
    centres = (np.arange(FRAME_COUNT, dtype=np.float32)[:, None] + 0.5) * CELL_SIZE
    return perceptron.compute_softmax(outputs[:, :-2]), centres + outputs[:, -2:] * EDGE_UNIT


class WindowRecogniser(Recogniser):
    """Read whole rows with an MLP on a sliding window of gradient histograms, decoded with CTC.

    It has no learned filters and needs no segmentation. A doubtful row is read again at other scales, and if it is
    still doubtful the result is averaged with that of `glyph_recogniser`, whose errors are different. Characters of
    scripts other than Latin lower `Reading.complete`.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `plateread.train.networks.window.export_window_network`; by default the shipped model.
    second_look : float
        A row is doubtful if its least certain character has a lower probability. 0 disables both extra steps.

    Attributes
    ----------
    alphabet : str
    glyph_recogniser : Recogniser
        A `GradientRecogniser`, which `with_segmenter` configures.

    Raises
    ------
    ModelError
        If `model` is missing, damaged or of another kind.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline.classical(recogniser=WindowRecogniser()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    calibration = load_calibration(MODEL_KIND)

    def __init__(self, model: ModelPath | None = None, second_look: float = 0.85) -> None:
        self.model = model
        self.second_look = second_look
        self.glyph_recogniser: Recogniser = GradientRecogniser()
        arrays = load_arrays(model or MODEL_DIRECTORY / MODEL_FILE, MODEL_KIND)
        self.alphabet = str(arrays.pop("alphabet"))
        self._arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        merged = list(merge_homoglyphs(self.alphabet))
        self._homoglyph_matrix = np.equal.outer(merged, list(self.alphabet)).astype(np.float32)

    def with_segmenter(self, segmenter: Segmenter) -> Self:
        """Return a copy that uses `segmenter` on doubtful rows."""
        other = copy.copy(self)
        other.glyph_recogniser = self.glyph_recogniser.with_segmenter(segmenter)
        return other

    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Return one reading for each of the `rows`. Its spans may extend beyond a truncated row's ends."""
        return [self._recognise_row(row) for row in rows]

    def _recognise_row(self, row: Row, left: float = 0.0, right: float = 1.0, may_restart: bool = True) -> Reading:
        reading = self._read_interval(row, left, right)
        summary = self._summarise_reading(reading)
        for _ in range(_MAX_ADJUSTMENTS):
            arguments = left, right, summary, row.aspect
            if not summary.is_text or not (interval := _extend_interval(*arguments) or _trim_interval(*arguments)):
                break
            left, right = interval
            reading = self._read_interval(row, left, right)
            summary = self._summarise_reading(reading)
        if not summary.is_text or summary.certainty >= self.second_look:
            return reading
        readings = [reading]
        for x_margin, y_margin in _SECOND_LOOK_MARGINS:
            readings.append(self._read_interval(row, left - x_margin, right + x_margin, y_margin))
            summary = self._summarise_reading(readings[-1])
            # A wider margin can show a character that the first reading missed.
            if may_restart and summary.is_text and (interval := _extend_interval(left, right, summary, row.aspect)):
                return self._recognise_row(row, *interval, may_restart=False)
            if summary.certainty >= self.second_look:
                break
        reading = pool_readings(readings)
        if self._summarise_reading(reading).certainty >= min(self.second_look, _MAX_CERTAINTY_TO_SEGMENT):
            return reading
        (glyphs,) = self.glyph_recogniser.recognise([transform_row(row, left, right)])
        glyphs = replace(glyphs, spans=left + (right - left) * glyphs.spans)
        pooled = pool_readings([reading, glyphs], [1, _GLYPH_WEIGHT])
        # The glyph recogniser drops unknown characters as clutter, so it has no evidence on completeness.
        return replace(pooled, complete=reading.complete)

    def _read_interval(self, row: Row, left: float, right: float, y_margin: float = 0) -> Reading:
        """Read from `left` to `right`, which like the returned spans are fractions of the row's length."""
        strip = STRIP_SHAPE.cut(transform_row(row, left, right, -y_margin, 1 + y_margin))
        if strip.pixels.min() == strip.pixels.max():
            # The MLP is never trained on a constant strip, and its output there is arbitrary.
            return Reading(self.alphabet, np.zeros((0, len(self.alphabet))), np.zeros((0, 2)))
        probabilities, edges = collapse_ctc_frames(*predict_frames(self._arrays, extract_window_features(strip.pixels)))
        complete = math.prod((1 - probabilities[:, HIDDEN_CLASS]).tolist())
        spans = left + (right - left) * strip.along_row(edges)
        return Reading(self.alphabet, probabilities[:, FIRST_CHARACTER:], spans, complete)

    def _summarise_reading(self, reading: Reading) -> _Summary:
        # No further reading would settle doubt between O and 0, or I and 1.
        merged = reading.probabilities @ self._homoglyph_matrix
        positions = list(zip(merged.max(1).tolist(), merged.sum(1).tolist(), reading.spans.tolist(), strict=True))
        certainty = min([reading.complete, *(max(top, 1 - presence) for top, presence, _ in positions)])
        characters = [(top, span) for top, presence, span in positions if presence > 0.5]
        if len(characters) < _MIN_TEXT_LENGTH:
            return _Summary(False, certainty, 0, 1)
        is_text = sum(top for top, _ in characters) >= _MIN_TEXT_PROBABILITY * len(characters)
        return _Summary(is_text, certainty, characters[0][1][0], characters[-1][1][1])


def _extend_interval(left: float, right: float, summary: _Summary, aspect: float) -> tuple[float, float] | None:
    """Return a longer interval if text was read beyond an end."""
    exceeds_left, exceeds_right = (
        (left - summary.left) * aspect > _MAX_OVERHANG,
        (summary.right - right) * aspect > _MAX_OVERHANG,
    )
    if exceeds_left or exceeds_right:
        extension = _EXTENSION / aspect
        return summary.left - extension if exceeds_left else left, summary.right + extension if exceeds_right else right
    return None


def _trim_interval(left: float, right: float, summary: _Summary, aspect: float) -> tuple[float, float] | None:
    """Return a shorter interval if doubtful text fills little of it."""
    if summary.certainty < _MAX_CERTAINTY_TO_TRIM and 0 < summary.right - summary.left < _MIN_FILL * (right - left):
        return max(left, summary.left - _TRIM_MARGIN / aspect), min(right, summary.right + _TRIM_MARGIN / aspect)
    return None
