"""Examples for the rectifier: windows like those that it is given in use, and what lies in them."""

import math
from collections.abc import Iterator

import numpy as np

from plateread.geometry import (
    Quad,
    compute_bounding_box,
    compute_homography,
    measure_quad,
    rectangle,
    scale_parallelogram,
    transform_points,
)
from plateread.photo import Photo
from plateread.rectify import windows
from plateread.synth.sampler import RandomSampler
from plateread.synth.truth import HIDDEN, PlateTruth
from plateread.synth.views import View
from plateread.train.data.base import Example, GeneratedDataset, ViewStream, augment_view, jitter_quad

UNKNOWN = -1
_WINDOW = rectangle(0, 0, windows.WIDTH, windows.HEIGHT)
_FLIP_CHOICES = [0] * 20 + [1, 1, 2, 3, 3]
_PLATE_QUAD_WEIGHT = 0.35
_WINDOWS_PER_VIEW = 2


class WindowDataset(GeneratedDataset):
    """Windows around located plates, crops, users' boxes and groups of characters.

    An example has `windows` (1, height, width); `quads` (quads, 4, 2) and `quad_weights` (quads,); and `classes`:
    is a plate, light text, partly hidden, row count less one, and flip index, each `UNKNOWN` where it does not apply.
    """

    def __init__(self, views: ViewStream, seed: int = 0) -> None:
        super().__init__(seed)
        self.views = views

    def generate_examples(self, rng: RandomSampler) -> Iterator[Example]:
        for view in self.views(rng):
            view = augment_view(rng, view, 0.18)
            for _ in range(_WINDOWS_PER_VIEW):
                yield _build_example(rng, view)


def _build_example(rng: RandomSampler, view: View) -> Example:
    is_inverted, flip_index = rng.sample_bool(0.15), rng.choose(_FLIP_CHOICES)
    photo, flip = Photo(~view.pixels if is_inverted else view.pixels), windows.FLIPS[flip_index]
    window = scale_parallelogram(_sample_window(rng, photo, view))[flip]
    quads, weights = np.zeros((windows.QUAD_COUNT, 4, 2), np.float32), np.zeros(windows.QUAD_COUNT, np.float32)
    classes = [0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN]
    if truth := view.truth:
        # Quads are labelled as they appear in the window, whichever way the text runs.
        rows = [row.visible for row in truth.rows][:: -1 if flip[0] >= 2 else 1]
        slots = list(windows.ROW_SLOTS[len(rows)])
        outlines = np.array([truth.corners, *rows])[:, flip]
        quads[[windows.PLATE, *slots]] = transform_points(outlines, compute_homography(window, _WINDOW))
        weights[slots], weights[windows.PLATE] = len(slots) ** -0.5, _PLATE_QUAD_WEIGHT
        classes = [1, truth.light_text != is_inverted, HIDDEN in truth.text, len(rows) - 1, flip_index]
    pixels = windows.cut_window(photo, window)[None].astype(np.float16)
    return {"windows": pixels, "quads": quads, "quad_weights": weights, "classes": np.array(classes, np.int64)}


def _sample_window(rng: RandomSampler, photo: Photo, view: View) -> Quad:
    truth, choice = view.truth, rng.sample_float(0, 1)
    row = rng.choose(truth.rows).visible if truth else view.hard_negative
    assert row is not None
    width, height = measure_quad(row)
    if choice < 0.5:
        # On a long line of other text, an earlier stage settles on a plate's length of it.
        width_scale = min(1 + height / width, rng.sample_float(4.5, 9) * height / width)
        plate = truth.corners if truth else scale_parallelogram(row, width_scale, rng.sample_float(1.3, 2.1))
        error_scale = rng.choose([0.5, 1.0, 2.0])
        plate = jitter_quad(rng, plate, 0.12 * error_scale, 0.05 * error_scale, 0.05 * error_scale)
        return windows.compute_plate_window(plate, windows.estimate_char_height(plate) if choice < 0.3 else height)
    if truth and choice < 0.82:
        return windows.compute_crop_window(_sample_crop(rng, photo, truth))
    if not truth and choice < 0.6:
        return windows.compute_crop_window(photo.corners)
    share = min(rng.choose([1.0, rng.sample_float(0.3, 1), rng.sample_float(0.5, 1)]), 7 * height / width)
    share = min(max(share, 1 - 4 * height / width if truth else 0, height / width), 1)
    start = rng.choose([0, 1 - share, rng.sample_float(0, 1 - share)])
    return windows.compute_search_window(_simulate_detection(rng, row, start, start + share))


def _sample_crop(rng: RandomSampler, photo: Photo, truth: PlateTruth) -> Quad:
    """Return the whole view or, if that has much context, a detector's upright box around the plate."""
    char_height = measure_quad(truth.rows[-1].corners)[1]
    if photo.height < measure_quad(truth.corners)[1] + 3.2 * char_height and rng.sample_bool(0.85):
        return photo.corners
    margins = rng.generator.uniform(-0.1, rng.choose([0.3, 1.0, 2.0]), (2, 2)) * char_height
    outline = np.array([truth.corners.min(0) - margins[0], truth.corners.max(0) + margins[1]])
    return rectangle(*compute_bounding_box(outline, photo.grey.shape))


def _simulate_detection(rng: RandomSampler, row: Quad, start: float, end: float) -> Quad:
    """Return part of a row as the character groups report it: square ends, and a rough tilt and height."""
    top, bottom = row[1] - row[0], row[2] - row[3]
    left, right = ((row[0] + top * position + row[3] + bottom * position) / 2 for position in (start, end))
    angle = math.atan2(*(right - left)[::-1])
    down = np.array([-math.sin(angle), math.cos(angle)]) * measure_quad(row)[1] * rng.sample_log_uniform(0.8, 1.35) / 2
    return jitter_quad(
        rng, np.array([left - down, right - down, right + down, left + down], np.float32), 0.2, 0.07, 0.02
    )
