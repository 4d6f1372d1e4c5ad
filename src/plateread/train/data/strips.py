"""Examples for the recognisers: strips, their classes, and the frames and edges of their characters."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from plateread._core.contrast import level_contrast
from plateread.decode.tokens import get_token_class
from plateread.geometry import (
    Array,
    Quad,
    compute_homography,
    measure_quad,
    rectangle,
    scale_parallelogram,
    transform_points,
)
from plateread.photo import Photo
from plateread.recognise.stacks import STACK_TOKENS, compute_cell_edges, cut_stack
from plateread.recognise.strips import FIRST_CHARACTER, HIDDEN_CLASS, StripShape
from plateread.rectify import windows
from plateread.rectify.base import Row, Strip
from plateread.synth.sampler import RandomSampler
from plateread.synth.truth import HIDDEN, RowTruth
from plateread.synth.views import View
from plateread.train.data.base import Example, GeneratedDataset, ViewStream, augment_view, jitter_quad

MAX_LABEL_LENGTH = 16
_UNIT_SQUARE = rectangle(0, 0, 1, 1)
_CUTS_PER_ROW = 2
_FLIP_PROBABILITY, _MIN_FLIPPED_LENGTH = 0.035, 4
_MIN_STACKED_HEIGHT = 7.5  # pixels; smaller stacked characters are illegible


class StripDataset(GeneratedDataset):
    """Rows cut as the recogniser cuts them, from corners with a rectifier's errors.

    An example has `strips` (1, height, width); `labels` (MAX_LABEL_LENGTH,), zero-padded; `edges`
    (MAX_LABEL_LENGTH, 2), NaN where unknown; and `features` if `extract_features` is given. Tokens outside
    `alphabet` are labelled as hidden.
    """

    def __init__(
        self,
        views: ViewStream,
        alphabet: Sequence[str],
        shape: StripShape,
        seed: int = 0,
        extract_features: Callable[[Array], Array] | None = None,
    ) -> None:
        super().__init__(seed)
        self.views, self.shape, self.extract_features = views, shape, extract_features
        self.classes = {token: FIRST_CHARACTER + index for index, token in enumerate(alphabet)}

    def generate_examples(self, rng: RandomSampler) -> Iterator[Example]:
        for view in self.views(rng):
            view = augment_view(rng, view, 0.05)
            photo = Photo(view.pixels)
            if view.truth is None:
                assert view.hard_negative is not None
                strip = self.shape.cut(Row(photo, view.hard_negative))
                yield self._build_example(rng, strip.pixels, [], np.zeros((0, 2)))
                continue
            for row in view.truth.rows * _CUTS_PER_ROW:
                yield from self._cut_row(rng, photo, view, row)

    def _cut_row(self, rng: RandomSampler, photo: Photo, view: View, row: RowTruth) -> Iterator[Example]:
        assert view.truth
        error_scale = rng.choose([0.5, 0.5, 1.0, 1.0, 1.7])
        corners = jitter_quad(rng, row.visible, 0.13 * error_scale, 0.04 * error_scale, 0.06 * error_scale)
        if rng.sample_bool(0.16):
            # The rectifier sometimes includes an emblem or a band at one end.
            indices, direction = rng.choose([([0, 3], -1), ([1, 2], 1)])
            corners[indices] += (corners[1] - corners[0]) * (direction * rng.sample_float(0.05, 0.25))
        light_text = view.truth.light_text != rng.sample_bool(0.03)
        if len(row.tokens) >= _MIN_FLIPPED_LENGTH and rng.sample_bool(_FLIP_PROBABILITY):
            # Flipped characters resemble other characters, and must not be read as those.
            flipped = corners[rng.choose([*windows.FLIPS[1:], windows.FLIPS[1], windows.FLIPS[3]])]
            strip = self.shape.cut(Row(photo, flipped, light_text))
            yield self._build_example(rng, strip.pixels, [HIDDEN_CLASS], None)
            return
        cut_row = Row(photo, corners, light_text)
        strip = self.shape.cut(cut_row)
        labels, edges = [self._get_class(token) for token in row.tokens], None
        if len(row.characters):
            edges = measure_edges(row.characters, corners, strip)
            is_inside = np.abs(edges.mean(1) - self.shape.width / 2) < self.shape.width / 2 - 1
            labels, edges = list(itertools.compress(labels, is_inside)), edges[is_inside]
            for start, end in reversed(_find_stacks(edges)):
                edges[start] = edges[start:end, 0].min(), edges[start:end, 1].max()
                stacked, size = labels[start:end], end - start
                token = HIDDEN if HIDDEN_CLASS in stacked else STACK_TOKENS.get(size, HIDDEN)
                if token != HIDDEN and measure_quad(corners)[1] / size >= _MIN_STACKED_HEIGHT:
                    yield self._cut_stack(rng, cut_row, strip.along_row(edges[start]), stacked)
                labels[start:end] = [self._get_class(token)]
                edges = np.delete(edges, np.s_[start + 1 : end], 0)
        if HIDDEN_CLASS in labels:
            # The number and the positions of hidden characters cannot be seen.
            labels = [c for i, c in enumerate(labels) if c != HIDDEN_CLASS or labels[i - 1 : i] != [c]]
            edges = None
        yield self._build_example(rng, strip.pixels, labels, edges)

    def _cut_stack(self, rng: RandomSampler, row: Row, span: Array, labels: list[int]) -> Example:
        span = span + rng.generator.normal(0, 0.08, 2) * (span[1] - span[0])
        pixels = cut_stack(self.shape, row, span.tolist(), len(labels))
        return self._build_example(rng, pixels, labels, compute_cell_edges(self.shape, len(labels)))

    def _get_class(self, token: str) -> int:
        return self.classes.get(token) or self.classes.get(get_token_class(token), HIDDEN_CLASS)

    def _build_example(self, rng: RandomSampler, pixels: Array, labels: list[int], edges: Array | None) -> Example:
        pixels, labels = _vary_tones(rng, pixels), labels[:MAX_LABEL_LENGTH]
        example: Example = {
            "strips": level_contrast(pixels)[None].astype(np.float16),
            "labels": np.array(labels + [0] * (MAX_LABEL_LENGTH - len(labels)), np.int64),
            "edges": np.full((MAX_LABEL_LENGTH, 2), np.nan, np.float32),
        }
        if edges is not None:
            example["edges"][:] = 0
            example["edges"][: len(labels)] = edges[:MAX_LABEL_LENGTH]
        if self.extract_features:
            example["features"] = self.extract_features(pixels).astype(np.float16)
        return example


def measure_edges(characters: Array, cut_row: Quad, strip: Strip) -> Array:
    """Return each character's left and right, in the pixels of the `strip` that was cut at `cut_row`."""
    xs = transform_points(characters, compute_homography(scale_parallelogram(cut_row), _UNIT_SQUARE))[..., 0]
    return ((xs[:, :2] + xs[:, :1:-1]) / 2 - 0.5) * strip.text_width + strip.pixels.shape[1] / 2


def _find_stacks(edges: Array) -> list[tuple[int, int]]:
    """Return the start and end index of each run of characters that share their columns."""
    centres, widths = edges.mean(1), edges[:, 1] - edges[:, 0]
    is_apart = np.abs(np.diff(centres)) > 0.35 * np.maximum(widths[1:], widths[:-1])
    bounds = [0, *(np.flatnonzero(is_apart) + 1).tolist(), len(edges)]
    return [(start, end) for start, end in itertools.pairwise(bounds) if end - start > 1]


def _vary_tones(rng: RandomSampler, pixels: Array) -> Array:
    """Vary the gamma and the stroke weight."""
    if rng.sample_bool(0.5):
        table = 255 * np.linspace(0, 1, 256) ** rng.sample_log_uniform(0.55, 1.8)
        pixels = cv2.LUT(pixels, table.astype(np.uint8))
    if rng.sample_bool(0.15):
        changed = rng.choose([cv2.erode, cv2.dilate])(pixels, np.ones(rng.choose([(1, 3), (3, 1), (3, 3)])))
        weight = rng.sample_float(0.2, 0.6)
        pixels = cv2.addWeighted(changed, weight, pixels, 1 - weight, 0)
    return pixels
