"""Finding a plate's rows with a small convolutional network."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plateread._core.calibration import load_calibration
from plateread._core.onnx_network import OnnxNetwork
from plateread._core.probability import compute_sigmoid
from plateread.detect.base import Candidate
from plateread.geometry import Array, Quad, compute_overlap, measure_quad, scale_parallelogram
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath
from plateread.photo import Photo
from plateread.rectify import windows
from plateread.rectify.base import Layout, Rectifier, Row

KIND, MODEL_FILE = "row finder", "rectifier.onnx"

_FIRST_EXIT_LOGIT, _EXIT_LOGIT = -5.0, -2.2
"""Below these the search stops. The first window can be far too wide, if characters have merged with a frame."""
_OCCLUSION_LOGIT_BIAS = 0.7  # real occlusions are harder to see than drawn ones
_FLIP_LOGIT_BIAS = -1.5  # flipped photos are rarer in use than in training
_MIN_FLIP_PROBABILITY = 0.02
_MIN_TEXT_SHARE = 0.3  # of a window's height; text this tall needs no closer window
_MAX_WHOLE_LOGIT = -3.2  # a row that seems partly hidden is often only cut short
_SAME_PLATE_OVERLAP = 0.7
_CONVERGED_SHIFT = 0.2  # character heights
_MAX_ITERATIONS = 3
_MAX_TWO_ROW_ASPECT, _MIN_ROW_HEIGHT_RATIO = 4.8, 0.75
_PLATE_SCALE = (1.15, 1.5)  # of a row's width and height
_ABSENT_LOGIT = -30.0
_WINDOW_SIZE = np.array([[windows.WIDTH], [windows.HEIGHT]], np.float32)


class _Prediction(NamedTuple):
    """The network's outputs for one window, in the photo's coordinates."""

    plate: Quad
    rows: list[Quad]
    logits: list[float]

    @property
    def char_height(self) -> float:
        return measure_quad(self.rows[-1])[1]

    @property
    def plate_logit(self) -> float:
        return self.logits[windows.IS_PLATE]


class NetworkRectifier(Rectifier):
    """Finds a plate's corners and its one to three rows, and whether they are mirrored or upside down.

    The network is run again on a closer window until the rows stop moving. It also judges the text's polarity,
    whether any of it is hidden, and whether the region is a plate rather than a sign, a caption or a grille.

    Parameters
    ----------
    model : str or os.PathLike, optional
        A rectifier's ONNX file. By default the shipped one.

    Raises
    ------
    ModelError
        If `model` is missing, damaged or not a rectifier.

    Examples
    --------
    >>> from plateread import Photo
    >>> from plateread.synth import Generator
    >>> crop = Generator(style="two-row", severity=0).crop(seed=1, text="AB 12/CD 345")
    >>> len(NetworkRectifier().rectify_crop(Photo(crop.image)).rows)
    2
    """

    def __init__(self, model: ModelPath | None = None) -> None:
        self.model = model
        path = model or MODEL_DIRECTORY / MODEL_FILE
        self._network = OnnxNetwork(path, KIND)
        self.calibration = load_calibration(KIND, path, self._network.metadata)

    def rectify(self, photo: Photo, candidates: Sequence[Candidate]) -> list[Layout | None]:
        """Return a layout for each candidate. Groups of characters on one plate share a layout."""
        layouts: list[Layout | None] = []
        plates: list[Layout] = []
        for candidate in candidates:
            layout = next((plate for plate in plates if _contains_candidate(plate, candidate)), None)
            if layout is None:
                layout = self._find_layout(photo, candidate)
                plates += [layout] if layout.score > 0.5 else []
            layouts.append(layout)
        return layouts

    def rectify_crop(self, photo: Photo) -> Layout:
        """Return the layout of a `photo` that shows little but a plate."""
        return self._find_layout(photo, Candidate(photo.corners, whole_plate=True))

    def _find_layout(self, photo: Photo, candidate: Candidate) -> Layout:
        window = _choose_window(candidate)
        first = prediction = self._predict_layout(photo, window)
        if candidate.whole_plate:
            is_large = first.char_height > _MIN_TEXT_SHARE * measure_quad(window)[1]
            is_whole = first.logits[windows.PARTLY_HIDDEN] < _MAX_WHOLE_LOGIT
            is_final = is_large and is_whole and len(first.rows) == 1 and first.plate_logit > 0
        else:
            is_final = first.plate_logit < _FIRST_EXIT_LOGIT
        for _ in range(0 if is_final else _MAX_ITERATIONS - 1):
            previous = prediction
            prediction = self._predict_layout(photo, windows.compute_plate_window(previous.plate, previous.char_height))
            shift = float(np.abs(prediction.rows[0] - previous.rows[0]).max())
            if shift < _CONVERGED_SHIFT * previous.char_height or prediction.plate_logit < _EXIT_LOGIT:
                break
        return _build_layout(photo, prediction, compute_sigmoid((first.plate_logit + prediction.plate_logit) / 2))

    def _predict_layout(self, photo: Photo, window: Quad) -> _Prediction:
        quads, outputs = self._network.run(windows.cut_window(photo, window))
        quads = quads @ ((window[1::2] - window[0]) / _WINDOW_SIZE) + window[0]
        # A version 1 network has neither the logit of three rows nor those of flips.
        logits = outputs.tolist() + [_ABSENT_LOGIT] * (windows.LOGIT_COUNT - len(outputs))
        _, row_count = max((0, 1), (logits[windows.TWO_ROWS], 2), (logits[windows.THREE_ROWS], 3))
        return _Prediction(quads[windows.PLATE], [quads[slot] for slot in windows.ROW_SLOTS[row_count]], logits)


def _choose_window(candidate: Candidate) -> Array:
    if candidate.source == "locator":
        return windows.compute_plate_window(candidate.corners, windows.estimate_char_height(candidate.corners))
    return (windows.compute_crop_window if candidate.whole_plate else windows.compute_search_window)(candidate.corners)


def _build_layout(photo: Photo, prediction: _Prediction, score: float) -> Layout:
    """Return the layout in its most probable orientation, with the other plausible ones as alternatives."""
    logits = prediction.logits
    light_text, complete = (
        logits[windows.LIGHT_TEXT] > 0,
        compute_sigmoid(-logits[windows.PARTLY_HIDDEN] - _OCCLUSION_LOGIT_BIAS),
    )
    odds = [1.0] + [math.exp(min(logit + _FLIP_LOGIT_BIAS, -_ABSENT_LOGIT)) for logit in logits[windows.FIRST_FLIP :]]
    layouts = []
    for index in sorted(range(len(odds)), key=lambda index: -odds[index]):
        if index == 0 or odds[index] > _MIN_FLIP_PROBABILITY * sum(odds):
            order = windows.FLIPS[index]
            quads = prediction.rows[:: -1 if order[0] >= 2 else 1]
            rows = tuple(Row(photo, quad[order] if index else quad, light_text) for quad in quads)
            layouts.append(Layout(prediction.plate, rows, score, complete))
    first = layouts[0]
    if _may_be_two_plates(first.rows):
        # If one row reads better alone, the reader finds the other as its neighbour.
        last_row = first.rows[-1]
        layouts.append(Layout(scale_parallelogram(last_row.corners, *_PLATE_SCALE), (last_row,), score, complete))
    return replace(first, alternatives=tuple(layouts[1:])) if layouts[1:] else first


def _may_be_two_plates(rows: Sequence[Row]) -> bool:
    """Test for two rows of similar height, both longer than a two-row plate's."""
    if len(rows) != 2 or min(row.aspect for row in rows) < _MAX_TWO_ROW_ASPECT:
        return False
    heights = [measure_quad(row.corners)[1] for row in rows]
    return min(heights) > _MIN_ROW_HEIGHT_RATIO * max(heights)


def _contains_candidate(layout: Layout, candidate: Candidate) -> bool:
    return not candidate.whole_plate and compute_overlap(layout.corners, candidate.corners) > _SAME_PLATE_OVERLAP
