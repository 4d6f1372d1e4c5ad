"""Views: small grey images of one plate or one hard negative, from which training examples are cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plateread.geometry import Array, Quad, measure_quad, transform_points
from plateread.synth import camera
from plateread.synth.decor import Decorator
from plateread.synth.degradations import degrade_image
from plateread.synth.distractors import draw_distractor, draw_oval_sticker
from plateread.synth.plates import CHAR_HEIGHT
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_backdrop
from plateread.synth.truth import PlateTruth
from plateread.synth.type_case import TypeCase

FlatPlate = tuple[Array, PlateTruth]
"""A frontal, undamaged grey image of a plate, and its label."""

ADVERSE_PROBABILITY = 0.25
_MIN_SIDE = 8  # pixels


@dataclass(frozen=True)
class View:
    """A grey image with either a plate's label or the quad of a text-like region that is no plate."""

    pixels: Array
    truth: PlateTruth | None
    hard_negative: Quad | None = None


def convert_to_grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def sample_char_height(rng: RandomSampler) -> float:
    """Return a character height in pixels; about one in seven is under 9."""
    return rng.sample_float(*rng.choose([(4.6, 9), (9, 20), (9, 20), (10, 20), (9, 34), (9, 34), (14, 34)]))


def measure_char_size(truth: PlateTruth) -> float:
    """Return the character height in pixels, or less if the characters are squeezed or one row is smaller."""
    sizes = [(measure_quad(row.corners), max(len(row.tokens), 1)) for row in truth.rows]
    return min(min(height, 1.9 * width / count) for (width, height), count in sizes)


def render_plate_view(
    rng: RandomSampler,
    case: TypeCase,
    plate: FlatPlate,
    backgrounds: Sequence[Array] = (),
    context_probability: float = 0.55,
    neighbour: FlatPlate | None = None,
    adverse_probability: float = ADVERSE_PROBABILITY,
) -> View:
    """Photograph a plate, as a tight crop or, with `context_probability`, with its surroundings.

    `neighbour` is a second plate to mount next to it, as on a trailer.
    """
    image, flat_truth = plate
    char_height = sample_char_height(rng)
    matrix = _sample_pose(rng, image.shape, char_height)
    truth = flat_truth.transform(matrix)
    low, high = truth.corners.min(0), truth.corners.max(0)
    if rng.sample_bool(context_probability):
        margins = rng.generator.uniform((1.5, 1.0), (4.5, 2.0), (2, 2)) * char_height
        low, high = low - margins[0], high + margins[1]
    else:
        text = np.concatenate([row.corners for row in truth.rows])
        margins = rng.generator.uniform(-0.35, rng.choose([0.15, 0.15, 0.5, 1.2]), (2, 2)) * char_height
        low = np.minimum(low - margins[0], text.min(0) - 1)
        high = np.maximum(high + margins[1], text.max(0) + 1)
    width, height = np.maximum(np.ceil(high - low), _MIN_SIDE).astype(int)
    matrix = camera.translate_matrix(matrix, -low[0], -low[1])
    truth = flat_truth.transform(matrix)
    backdrop = draw_backdrop(rng, height, width, backgrounds)
    if rng.sample_bool(0.08):
        _add_sticker(rng, case, backdrop, truth.corners, char_height)
    scene = convert_to_grey(backdrop)
    if neighbour:
        scene = camera.project_image(scene, neighbour[0], matrix @ sample_neighbour_matrix(rng, image, neighbour[0]))
    scene = camera.project_image(scene, image, matrix)
    return View(degrade_image(rng, scene, measure_char_size(truth), adverse_probability), truth)


def sample_neighbour_matrix(rng: RandomSampler, plate: Array, neighbour: Array) -> Array:
    """Return the transform that puts the image `neighbour` above, below or beside the image `plate`."""
    (height, width), gap = plate.shape[:2], plate.shape[0] * rng.sample_float(0.04, 0.35)
    scale = min(width / neighbour.shape[1], 1.5 * height / neighbour.shape[0]) * rng.sample_float(0.85, 1.1)
    other_height, other_width = scale * neighbour.shape[0], scale * neighbour.shape[1]
    x, y = (width - other_width) / 2, (height - other_height) / 2
    offsets = [(x, height + gap), (x, -gap - other_height)] * 2 + [(width + gap, y), (-gap - other_width, y)]
    return camera.translate_matrix(np.diag([scale, scale, 1.0]), *rng.choose(offsets))


def render_distractor_view(rng: RandomSampler, case: TypeCase, backgrounds: Sequence[Array] = ()) -> View:
    """Photograph a sign, a caption, a grille or another hard negative."""
    image, text_quad = draw_distractor(rng, case, backgrounds)
    char_height = rng.sample_log_uniform(7, 22)
    scale = char_height / CHAR_HEIGHT
    height, width = round(char_height * 6), round(char_height * 14)
    matrix = camera.compute_view_matrix(image.shape, scale)
    if rng.sample_bool(0.6):
        matrix = camera.sample_view_matrix(rng, image.shape, scale)
    matrix = camera.translate_matrix(matrix, width / 2, height / 2)
    grey = convert_to_grey(image)
    scene = camera.project_image(cv2.resize(grey[:CHAR_HEIGHT], (width, height)), grey, matrix)
    text_quad = transform_points(text_quad, matrix)
    if rng.sample_bool(0.3):
        # Captions lie at the image's edge.
        margin = round(char_height * rng.sample_log_uniform(0.55, 1.8))
        top, bottom = rng.choose([(height // 2 - margin, height), (0, height // 2 + margin)])
        scene, text_quad = scene[top:bottom], text_quad - np.array([0, top], np.float32)
    if rng.sample_bool(0.3):
        return View(camera.simulate_camera(rng, scene, char_height, 0.3), None, text_quad)
    return View(degrade_image(rng, scene, char_height, ADVERSE_PROBABILITY), None, text_quad)


def _sample_pose(rng: RandomSampler, shape: tuple[int, ...], char_height: float) -> Array:
    scale = char_height / CHAR_HEIGHT
    if char_height < 8:  # small characters survive little foreshortening
        return camera.compute_view_matrix(shape, scale, *(rng.sample_normal(sigma) for sigma in (12, 8, 4)))
    if rng.sample_bool(0.04):
        angles = rng.sample_normal(15), rng.sample_normal(12), rng.sample_float(-48, 48)
        return camera.compute_view_matrix(shape, scale, *angles)
    stretch = rng.sample_log_uniform(0.65, 1.6) if rng.sample_bool(0.12) else 1.0
    return np.diag([stretch, 1, 1]) @ camera.sample_view_matrix(rng, shape, scale)


def _add_sticker(rng: RandomSampler, case: TypeCase, canvas: Array, plate: Quad, char_height: float) -> None:
    """Draw a sticker or a badge beside the plate, about in line with its text."""
    direction = rng.choose([-1, 1])
    end = plate[[1, 2] if direction > 0 else [0, 3]].mean(0)
    x, y = end + np.array([direction * rng.sample_float(0.1, 0.8), rng.sample_normal(0.3)]) * char_height
    left, right = sorted((x, x + direction * char_height * rng.sample_float(1.3, 2.8)))
    radius = char_height * rng.sample_float(0.55, 0.95)
    if rng.sample_bool(0.6):
        draw_oval_sticker(rng, case, canvas, (left, y - radius, right, y + radius))
    else:
        decor = Decorator(rng, case, canvas, rng.sample_colour(), rng.sample_colour())
        decor.draw_words(decor.sample_code(2, 5), (left, y - radius / 2, right, y + radius / 2), decor.ink)
