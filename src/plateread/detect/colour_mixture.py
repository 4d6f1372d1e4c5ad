"""Plate detection by the mixture of two colours (Conci et al., section 2.2)."""

from collections.abc import Iterable, Iterator
from typing import Self

import cv2
import numpy as np

from plateread._core.trainable import TrainableStage
from plateread.detect.base import BoxedImage, Candidate, Detector, convert_to_quads
from plateread.detect.blobs import compute_text_score, iter_blob_quads, select_candidates
from plateread.errors import SettingsError
from plateread.geometry import Array, measure_quad, scale_parallelogram
from plateread.io.images import load_image
from plateread.io.model_files import ModelPath
from plateread.photo import Photo

# In pixels, at each pyramid level.
_STRIDE = 2
_MIN_LEVEL_SIZE = 23
_DENSITY_WINDOW = (15, 3)
_MIN_HEIGHT, _MAX_HEIGHT = 7, 34
_MIN_GRADIENT = 70
_SEED_LOG_ODDS, _GROWTH_LOG_ODDS = -1.0, -4.0  # log likelihood ratios
_DENSITY_FACTORS = (1.0, 1.5, 2.2, 3.2, 4.5, 6.2)
"""Multiples of `_MIN_GRADIENT`. Growing regions at each separates a plate from bodywork of the same colours."""
_COLOUR_BITS = 4
_COMPONENT_COUNT = 6
_MIN_SAMPLES, _MAX_SAMPLES = 60, 60_000  # per class


class ColourMixtureDetector(TrainableStage, Detector):
    """Grow regions from edge pixels whose neighbourhood clusters into a plate's two colours.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`. The default is the shipped model.
    max_candidates : int
        The maximum number of candidates per photo.

    Raises
    ------
    ModelError
        If `model` is missing, damaged or of another kind.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(detector=ColourMixtureDetector()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    kind = "colour-mixture"
    supports_cropping = True

    def __init__(self, model: ModelPath | None = None, max_candidates: int = 10) -> None:
        self._load_model(model)
        self.max_candidates = max_candidates

    def detect(self, photo: Photo) -> list[Candidate]:
        """Return the grown regions of `photo` by descending score, which lies in [0, 1]."""
        candidates = []
        for scale, colour in _iter_pyramid(photo):
            density = _compute_gradient_density(colour)
            ys, xs = np.nonzero(density > _MIN_GRADIENT)
            log_odds = np.full(density.shape, -np.inf, np.float32)
            modes = _compute_modes(colour, ys, xs)
            log_odds[ys, xs] = self._compute_log_density("plate", modes) - self._compute_log_density("other", modes)
            seeds = (log_odds > _SEED_LOG_ODDS) & self.arrays["plate_colour"][
                _quantise_colours(colour[::_STRIDE, ::_STRIDE])
            ]
            for factor in _DENSITY_FACTORS:
                region = _grow_regions(seeds, (log_odds > _GROWTH_LOG_ODDS) & (density > factor * _MIN_GRADIENT))
                quads = iter_blob_quads(region, scale * _STRIDE, _MIN_HEIGHT / _STRIDE, _MAX_HEIGHT / _STRIDE)
                candidates += [Candidate(quad, compute_text_score(photo, quad)) for quad in quads]
        return select_candidates(candidates, self.max_candidates)

    def _compute_log_density(self, name: str, modes: Array) -> Array:
        return _evaluate_mixture(modes, *(self.arrays[f"{name}_{part}"] for part in ("means", "whitening", "offsets")))

    def fit(self, examples: Iterable[BoxedImage]) -> Self:
        """Replace the model with one fitted to the colours of labelled photos.

        Parameters
        ----------
        examples : iterable of (image, outlines)
            Each photo with the boxes (x, y, width, height) or corners of all its plates.

        Returns
        -------
        ColourMixtureDetector
            This detector.

        Raises
        ------
        SettingsError
            If the photos give fewer than 60 edge pixels on plates, or off plates.
        """
        samples: dict[str, list[Array]] = {"plate": [], "other": []}
        rng = np.random.default_rng(0)
        for image, outlines in examples:
            for name, modes in _iter_labelled_modes(Photo(load_image(image)), convert_to_quads(outlines)):
                samples[name].append(modes[rng.permutation(len(modes))[:200]])
        counts = {name: sum(map(len, batches)) for name, batches in samples.items()}
        if min(counts.values()) < _MIN_SAMPLES:
            raise SettingsError(f"fit requires at least {_MIN_SAMPLES} edge pixels per class in examples, got {counts}")
        plate, other = (rng.permutation(np.concatenate(batches))[:_MAX_SAMPLES] for batches in samples.values())
        self.arrays = {
            f"{name}_{part}": array
            for name, modes in (("plate", plate), ("other", other))
            for part, array in _fit_mixture(modes).items()
        }
        # The paper's three classes of pixel: a plate's darker colour, its lighter one, and neither.
        cube = (np.indices((1 << _COLOUR_BITS,) * 3).reshape(3, -1).T + 0.5) * (256 >> _COLOUR_BITS)
        classes = (plate[:, :3], plate[:, 3:], other.reshape(-1, 3))
        dark, light, neither = (_evaluate_mixture(cube, **_fit_mixture(colours)) for colours in classes)
        self.arrays["plate_colour"] = np.maximum(dark, light) > neither + _GROWTH_LOG_ODDS
        return self


def _iter_pyramid(photo: Photo) -> Iterator[tuple[int, Array]]:
    scale, colour = 1, photo.colour
    while min(colour.shape[:2]) >= _MIN_LEVEL_SIZE:
        yield scale, colour
        scale, colour = 2 * scale, cv2.resize(colour, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _compute_gradient_density(colour: Array) -> Array:
    """Return the smoothed gradient norm. The paper's Prewitt masks weight x three times as much as y."""
    gradient_x = cv2.convertScaleAbs(
        cv2.filter2D(colour, cv2.CV_16S, np.array([[-1, 0, 1]] * 3, np.float32)), alpha=1 / 3
    )
    gradient_y = cv2.convertScaleAbs(
        cv2.filter2D(colour, cv2.CV_16S, np.array([[-1], [0], [1]], np.float32)), alpha=1 / 9
    )
    channels = cv2.blur(cv2.add(gradient_x, gradient_y), _DENSITY_WINDOW)[::_STRIDE, ::_STRIDE].astype(np.float32)
    return 3 * cv2.sqrt(cv2.transform(channels * channels, np.ones((1, 3))))


def _compute_modes(colour: Array, ys: Array, xs: Array) -> Array:
    from plateread.detect.colour_modes import compute_colour_modes  # imports Numba

    return compute_colour_modes(colour, ys * _STRIDE, xs * _STRIDE)


def _quantise_colours(colour: Array) -> Array:
    coarse = (colour >> (8 - _COLOUR_BITS)).astype(np.uint16)
    return (coarse[..., 0] << 2 * _COLOUR_BITS) | (coarse[..., 1] << _COLOUR_BITS) | coarse[..., 2]


def _grow_regions(seeds: Array, allowed: Array) -> Array:
    """Return the 4-connected regions of `allowed`, after an opening, that contain a seed."""
    opened = cv2.morphologyEx(allowed.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 5), np.uint8))
    count, labels = cv2.connectedComponents(opened, connectivity=4)
    seeded = np.zeros(count, np.uint8)
    seeded[labels[seeds]] = 1
    seeded[0] = 0
    return seeded.take(labels)


def _iter_labelled_modes(photo: Photo, plates: list[Array]) -> Iterator[tuple[str, Array]]:
    for scale, colour in _iter_pyramid(photo):
        edges = _compute_gradient_density(colour) > _MIN_GRADIENT
        label_map = np.zeros(edges.shape, np.uint8)
        for plate in plates:
            cv2.fillConvexPoly(
                label_map, (scale_parallelogram(plate, 1.1, 1.4) / (scale * _STRIDE)).astype(np.int32), (1,)
            )
            if _MIN_HEIGHT < measure_quad(plate)[1] / scale < 2 * _MAX_HEIGHT:
                cv2.fillConvexPoly(
                    label_map, (scale_parallelogram(plate, 0.8, 0.4) / (scale * _STRIDE)).astype(np.int32), (2,)
                )
        for name, value in (("plate", 2), ("other", 0)):
            ys, xs = np.nonzero(edges & (label_map == value))
            yield name, _compute_modes(colour, ys, xs)


def _fit_mixture(samples: Array) -> dict[str, Array]:
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(_COMPONENT_COUNT, reg_covar=16, random_state=0).fit(samples.astype(float))
    whitening = mixture.precisions_cholesky_
    offsets = np.log(mixture.weights_) + np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(1)
    return {
        "means": mixture.means_.astype(np.float32),
        "whitening": whitening.astype(np.float32),
        "offsets": offsets.astype(np.float32),
    }


def _evaluate_mixture(samples: Array, means: Array, whitening: Array, offsets: Array) -> Array:
    """Return the log density of the most likely Gaussian (the paper's equation 3), up to a constant."""
    columns = samples.T
    squares = [np.square(w.T @ columns - (mean @ w)[:, None]).sum(0) for mean, w in zip(means, whitening, strict=True)]
    return (offsets[:, None] - 0.5 * np.array(squares)).max(0)
