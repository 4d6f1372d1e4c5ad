"""Classify glyphs by their histograms of oriented gradients."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread._core import perceptron
from plateread._core.calibration import load_calibration
from plateread._core.histograms import compute_gradient_histograms
from plateread.geometry import Array
from plateread.recognise.glyphs import LearntGlyphRecogniser
from plateread.segment.base import Glyph

_CELL_SIZE, _ROW_COUNT, _COLUMN_COUNT = 4, 9, 6  # pixels; cells
_MIN_WIDTH = 0.3  # character heights
_MAX_RELATIVE_MAGNITUDE = 16
_BATCH_SIZE = 1000  # glyphs


def _extract_patch(glyph: Glyph) -> Array:
    """Scale the glyph to the inner cells. The outer cells show whether it is part of something larger."""
    strip, width = glyph.strip, glyph.right - glyph.left
    x_scale = max(width, _MIN_WIDTH * strip.text_height) / ((_COLUMN_COUNT - 2) * _CELL_SIZE)
    y_scale = strip.text_height / ((_ROW_COUNT - 2) * _CELL_SIZE)
    size = _COLUMN_COUNT * _CELL_SIZE, _ROW_COUNT * _CELL_SIZE
    left = (glyph.left + glyph.right - 1 - x_scale * (size[0] - 1)) / 2
    top = (len(strip.pixels) - 1 - y_scale * (size[1] - 1)) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.array([[x_scale, 0, left], [0, y_scale, top]])
    return cv2.warpAffine(strip.pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _extract_features(glyphs: Sequence[Glyph]) -> Array:
    histograms = compute_gradient_histograms(np.array([_extract_patch(glyph) for glyph in glyphs]), _CELL_SIZE)
    contrast = histograms[:, 1:-1, 1:-1].mean((1, 2, 3)) + 0.1
    shapes = np.sqrt(np.minimum(histograms.reshape(len(glyphs), -1) / contrast[:, None], _MAX_RELATIVE_MAGNITUDE))
    widths = np.array([(glyph.right - glyph.left) / glyph.strip.text_height for glyph in glyphs], np.float32)
    return np.column_stack([shapes, widths, np.log(contrast)])


class GradientRecogniser(LearntGlyphRecogniser):
    """An MLP on the gradient histograms of each glyph, with a class for clutter.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`; by default the shipped model.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline.classical(recogniser=GradientRecogniser()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    kind = "gradient"
    rejects_clutter = True
    calibration = load_calibration("gradient")

    def classify(self, glyphs: Sequence[Glyph]) -> Array:
        """Return probabilities (len(glyphs), len(alphabet)). One minus a row's sum is the probability of clutter."""
        return perceptron.predict(self.arrays, _extract_features(glyphs))[:, : len(self.alphabet)]

    def _learn(self, glyphs: Sequence[Glyph], classes: Array) -> dict[str, Array]:
        starts = range(0, len(glyphs), _BATCH_SIZE)
        features = np.concatenate([_extract_features(glyphs[start : start + _BATCH_SIZE]) for start in starts])
        return perceptron.fit(features, classes, (256, 128), 9, penalty=0.01)
