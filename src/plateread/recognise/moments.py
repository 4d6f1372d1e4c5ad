"""Glyph recognition by moments (Conci et al., section 4.2)."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from plateread._core.perceptron import compute_softmax
from plateread.errors import ModelError, SettingsError
from plateread.geometry import Array
from plateread.io.model_files import ModelPath
from plateread.recognise.glyphs import LearntGlyphRecogniser, measure_context
from plateread.segment.base import Glyph

_SIDE = 32  # pixels
_INVARIANT_COUNT = 5
_LEGENDRE_DEGREE = 6
_POLYNOMIALS = np.polynomial.legendre.legvander(np.linspace(-1, 1, _SIDE), _LEGENDRE_DEGREE)
_LOW_ORDERS = np.add(*np.indices((_LEGENDRE_DEGREE + 1,) * 2)) <= _LEGENDRE_DEGREE + 1
_TEMPLATES_PER_CLASS = 24
_CLUTTER_CLASS_COUNT = 12
"""Non-characters vary more than any one character, so they get the templates of this many classes."""
_MIN_SAMPLES_PER_TEMPLATE = 4
_SHRINKAGE = 0.2
_TEMPERATURE = 5.0  # squared whitened distance
_PREFIXES = {"extended": "", "paper": "paper_"}
"""The key prefix of each feature set's arrays. Files from version 0.2 hold only the first."""


def compute_hu_invariants(mask: Array) -> Array:
    """Compute the paper's five moments (equations 5 to 9), which are invariant to position, size and rotation.

    Parameters
    ----------
    mask : ndarray, shape (height, width)
        1 on the shape and 0 elsewhere.

    Returns
    -------
    ndarray of float64, shape (5,)
        Hu's first four invariants and his seventh.

    Examples
    --------
    >>> round(float(compute_hu_invariants(np.ones((60, 60)))[0]), 3)
    0.167
    """
    return cv2.HuMoments(cv2.moments(mask.astype(np.float32))).ravel()[[0, 1, 2, 3, 6]]


class HuMomentRecogniser(LearntGlyphRecogniser):
    """Classify glyphs by the nearest template, with moments whitened by their within-class covariance.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`. The default is the shipped model.
    features : {"extended", "paper"}
        "paper" uses Hu's five invariants alone, which confuse 6 with 9 and M with W. "extended" adds Legendre
        moments, which depend on rotation, and templates of non-characters.

    Raises
    ------
    SettingsError
        If `features` is unknown.
    ModelError
        If `model` is missing, damaged or of another kind, or has no templates for `features`.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(recogniser=HuMomentRecogniser()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    kind = "moments"
    max_segmentations = 5

    def __init__(self, model: ModelPath | None = None, features: Literal["extended", "paper"] = "extended") -> None:
        if features not in _PREFIXES:
            raise SettingsError(f"features must be 'extended' or 'paper', got {features!r}")
        super().__init__(model)
        if features == "paper" and "paper_templates" not in self.arrays:
            raise ModelError(f"{model} has no templates for features='paper'; fit the recogniser again")
        self.features = features

    @property
    def rejects_clutter(self) -> bool:  # type: ignore[override]
        """Whether the model has templates of non-characters."""
        return len(self.arrays[_PREFIXES[self.features] + "templates"]) > len(self.alphabet)

    def classify(self, glyphs: Sequence[Glyph]) -> Array:
        """Return probabilities of shape (len(glyphs), len(alphabet))."""
        whitening, templates = (self.arrays[_PREFIXES[self.features] + key] for key in ("whitening", "templates"))
        # Each model uses a prefix of the feature vector.
        points = _extract_features(glyphs)[:, : len(whitening)] @ whitening
        products = np.tensordot(points, templates, (1, 2))
        distances = (np.square(templates, dtype=float).sum(2) - 2 * products).min(2) + np.square(points).sum(1)[:, None]
        # Differences between classes are less significant when even the nearest template is distant.
        temperatures = _TEMPERATURE * np.maximum(distances.min(1, keepdims=True) / points.shape[1], 0.5)
        return compute_softmax(-distances / temperatures)[:, : len(self.alphabet)]

    def _learn(self, glyphs: Sequence[Glyph], classes: Array) -> dict[str, Array]:
        points = _extract_features(glyphs)
        groups = [np.unique(points[classes == index], axis=0) for index in range(classes.max() + 1)]
        clutter = groups.pop() if len(groups) > len(self.alphabet) else None
        paper_arrays = _fit_templates([group[:, :_INVARIANT_COUNT] for group in groups], None)
        return _fit_templates(groups, clutter) | {
            _PREFIXES["paper"] + key: array for key, array in paper_arrays.items()
        }


def _fit_templates(groups: list[Array], clutter: Array | None) -> dict[str, Array]:
    """Fit the whitening matrix, and cluster each character's samples, then the non-characters, into templates."""
    from sklearn.cluster import KMeans
    from sklearn.covariance import shrunk_covariance

    covariance = shrunk_covariance(np.cov(np.concatenate([group - group.mean(0) for group in groups]).T), _SHRINKAGE)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance + 1e-6 * np.eye(len(covariance))))

    def cluster_samples(samples: Array, class_count: int) -> Array:
        count = min(len(samples) // _MIN_SAMPLES_PER_TEMPLATE + 1, class_count * _TEMPLATES_PER_CLASS)
        centres = KMeans(count, n_init=1, max_iter=30, random_state=0).fit(samples @ whitening).cluster_centers_
        return np.resize(centres, (class_count, _TEMPLATES_PER_CLASS, len(whitening)))

    templates = [cluster_samples(group, 1) for group in groups]
    templates += [] if clutter is None else [cluster_samples(clutter, _CLUTTER_CLASS_COUNT)]
    return {"whitening": whitening, "templates": np.concatenate(templates, dtype=np.float32)}


def _extract_features(glyphs: Sequence[Glyph]) -> Array:
    """Return the invariants, the Legendre moments, the aspect ratio and the context. Stored models fix this order."""
    rows = []
    for glyph in glyphs:
        square = cv2.resize(glyph.mask.astype(np.float32), (_SIDE, _SIDE))
        invariants = compute_hu_invariants(square)
        roots = np.sign(invariants) * np.abs(invariants) ** (1 / np.array([1, 2, 2, 2, 4]))
        legendre = (_POLYNOMIALS.T @ square @ _POLYNOMIALS)[_LOW_ORDERS] / max(square.sum(), 1)
        rows.append(np.concatenate([roots, legendre, measure_context(glyph) / 4]))
    return np.array(rows)
