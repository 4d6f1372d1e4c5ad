"""Endless streams of views: synthetic plates, real plates, synthetic plates on real vehicles, and hard negatives."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np

from plateread.geometry import (
    Array,
    Quad,
    compute_bounding_box,
    compute_homography,
    measure_quad,
    rectangle,
    scale_parallelogram,
    transform_points,
)
from plateread.synth import camera
from plateread.synth.degradations import degrade_image
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_clutter
from plateread.synth.truth import PlateTruth
from plateread.synth.type_case import TypeCase
from plateread.synth.views import (
    ADVERSE_PROBABILITY,
    FlatPlate,
    View,
    convert_to_grey,
    measure_char_size,
    render_distractor_view,
    render_plate_view,
    sample_char_height,
)
from plateread.train.data.real_photos import RealPhoto, RealPlate, measure_clarity

T = TypeVar("T")
DrawPlate = Callable[[RandomSampler, TypeCase], tuple[Array, PlateTruth]]

_POOL_SIZE = 400
_BACKGROUND_COUNT = 400


def mix_streams(rng: RandomSampler, streams: Sequence[tuple[float, Iterator[T]]]) -> Iterator[T]:
    """Yield from several streams, each in proportion to its weight."""
    weights = np.cumsum([weight for weight, _ in streams])
    while True:
        yield next(streams[int(np.searchsorted(weights, rng.sample_float(0, weights[-1])))][1])


def reuse_items(rng: RandomSampler, create: Callable[[], T], use_count: int) -> Iterator[T]:
    """Yield each new item about `use_count` times, mixed with recent ones, since creating an item is slow."""
    pool: list[T] = []
    for index in itertools.cycle(range(_POOL_SIZE)):
        pool[index : index + 1] = [create()]
        yield pool[index]
        yield from (rng.choose(pool) for _ in range(use_count - 1))


@dataclass(frozen=True)
class Corpus:
    """What training views are made from: typefaces, a function that draws plates, and real photos and crops."""

    case: TypeCase
    draw_plate: DrawPlate
    photos: Sequence[RealPhoto] = ()

    @cached_property
    def scenes(self) -> list[RealPhoto]:
        return [photo for photo in self.photos if not photo.is_crop]

    @cached_property
    def backgrounds(self) -> list[Array]:
        """BGR copies of some scenes, with their plates erased."""
        backgrounds = []
        for photo in self.scenes[:: len(self.scenes) // _BACKGROUND_COUNT + 1]:
            grey = photo.grey.copy()
            for plate in photo.plates:
                erase_region(grey, scale_parallelogram(rectangle(*plate.box), 1.15, 1.3))
            backgrounds.append(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
        return backgrounds

    def select_photos(self, is_latin: bool) -> list[RealPhoto]:
        """Return the photos and crops whose known texts are all ASCII, or else the others."""
        return [
            photo
            for photo in self.photos
            if is_latin == all(plate.truth.text.isascii() for plate in photo.plates if plate.truth)
        ]

    def iter_flat_plates(self, rng: RandomSampler, use_count: int = 5) -> Iterator[FlatPlate]:
        def create() -> FlatPlate:
            image, truth = self.draw_plate(rng, self.case)
            return convert_to_grey(image), truth

        return reuse_items(rng, create, use_count)

    def iter_synthetic_views(
        self, rng: RandomSampler, context_probability: float = 0.55, adverse_probability: float = ADVERSE_PROBABILITY
    ) -> Iterator[View]:
        plates = self.iter_flat_plates(rng)
        for plate in plates:
            neighbour = next(plates) if rng.sample_bool(0.12 * context_probability) else None
            yield render_plate_view(
                rng, self.case, plate, self.backgrounds, context_probability, neighbour, adverse_probability
            )

    def iter_real_views(self, rng: RandomSampler, photos: Sequence[RealPhoto], need_text: bool) -> Iterator[View]:
        """Yield the plates of `photos` whose rows, or with `need_text` whose texts, are known."""
        plates = [(photo, plate.truth) for photo in photos for plate in photo.plates if plate.truth]
        for photo, truth in rng.iter_choices([pair for pair in plates if pair[1].text or not need_text]):
            char_height = measure_quad(truth.rows[-1].corners)[1]
            target_height = sample_char_height(rng) if rng.sample_bool(0.5) else 30
            pixels, matrix = _cut_surroundings(rng, photo, truth.corners, char_height, target_height)
            moved = truth.transform(matrix)
            clarity = measure_clarity(pixels, moved.rows[-1].corners)
            if rng.sample_bool(0.7):
                pixels = degrade_image(rng, pixels, measure_char_size(moved) * (0.4 + 0.5 * clarity), 0.25 * clarity)
            yield View(pixels, moved)

    def iter_mounted_views(self, rng: RandomSampler) -> Iterator[View]:
        """Yield synthetic plates in place of real ones."""
        mounts = [(photo, plate) for photo in self.scenes for plate in photo.plates if plate.truth]
        for flat_plate in self.iter_flat_plates(rng):
            photo, plate = rng.choose(mounts)
            char_height = measure_quad(plate.corners)[0] / 6
            pixels, matrix = _cut_surroundings(rng, photo, plate.corners, char_height, sample_char_height(rng) + 1, 3)
            pixels, truth = replace_plate(rng, pixels, plate, matrix, flat_plate)
            yield View(degrade_image(rng, pixels, measure_char_size(truth), ADVERSE_PROBABILITY), truth)

    def iter_distractor_views(self, rng: RandomSampler) -> Iterator[View]:
        return reuse_items(rng, lambda: render_distractor_view(rng, self.case, self.backgrounds), 4)

    def iter_clutter_views(self, rng: RandomSampler) -> Iterator[View]:
        """Yield rows with no writing in them: drawn clutter, and real photos on their side."""
        drawn = reuse_items(rng, lambda: draw_clutter(rng, self.case, 200, 300), 20)
        while True:
            image = next(drawn) if rng.sample_bool(0.5) else rng.choose(self.backgrounds).swapaxes(0, 1)
            height = rng.sample_int(16, 70)
            width = min(round(height * rng.sample_float(1.5, 4)), image.shape[1])
            y, x = rng.sample_int(0, len(image) - height), rng.sample_int(0, image.shape[1] - width)
            pixels = camera.simulate_camera(rng, image[y : y + height, x : x + width, 1], height / 2, 0.6)
            yield View(pixels, None, rectangle(width / 8, height / 4, 0.75 * width, height / 2))

    def iter_real_negatives(self, rng: RandomSampler) -> Iterator[View]:
        regions = [(photo, quad) for photo in self.scenes for quad in photo.hard_negatives]
        for photo, quad in rng.iter_choices(regions):
            pixels, matrix = _cut_surroundings(rng, photo, quad, measure_quad(quad)[1], rng.sample_float(8, 18), 2)
            yield View(camera.simulate_camera(rng, pixels, 12, 0.6), None, transform_points(quad, matrix))


def erase_region(grey: Array, quad: Quad) -> None:
    """Fill the quad's bounding box, in place, with a blend from the pixels above it to those below."""
    x, y, width, height = compute_bounding_box(quad, grey.shape)
    edges = grey[[max(y - 1, 0), min(y + height, len(grey) - 1)], x : x + width]
    grey[y : y + height, x : x + width] = cv2.resize(cv2.blur(edges, (width // 6 + 1, 1)), (width, height))


def replace_plate(
    rng: RandomSampler, grey: Array, plate: RealPlate, matrix: Array, flat_plate: FlatPlate
) -> tuple[Array, PlateTruth]:
    """Return `grey` with `flat_plate` in the pose and tones of `plate`, which `matrix` maps into it, and its label."""
    image, truth = flat_plate
    corners, grey = transform_points(plate.corners, matrix), grey.copy()
    x, y, width, height = compute_bounding_box(corners, grey.shape)
    darkest, lightest, _, _ = cv2.minMaxLoc(grey[y : y + height, x : x + width])
    gain = min(max(lightest - darkest, 50) / 255 * rng.sample_float(0.8, 1.3), 1)
    erase_region(grey, scale_parallelogram(corners, 1.04, 1.1))
    old_width, old_height = measure_quad(corners)
    # Between the old plate's width and its area, as real plates of other shapes are; assumes an old aspect of 4.
    aspect_ratio = min(image.shape[1] / image.shape[0] / 4, 1.1)
    width_scale = aspect_ratio ** rng.sample_float(0.2, 0.6)
    foreshortening = min(max(4 * old_height / old_width, 0.85), 1.35)
    height_scale = old_width * width_scale * image.shape[0] / image.shape[1] * foreshortening / old_height
    target = scale_parallelogram(corners, width_scale, height_scale)
    placement = compute_homography(rectangle(0, 0, image.shape[1], image.shape[0]), target)
    toned = cv2.convertScaleAbs(image, alpha=gain, beta=min(darkest, 255 * (1 - gain)))
    return camera.project_image(grey, toned, placement), truth.transform(placement)


def _cut_surroundings(
    rng: RandomSampler, photo: RealPhoto, quad: Quad, char_height: float, target_height: float, max_scale: float = 1
) -> tuple[Array, Array]:
    """Return the pixels around `quad`, scaled towards characters of `target_height`, and the matrix into them."""
    margin = rng.generator.uniform((1.5, 1.5), (4.5, 2.5)) * char_height
    outline = np.array([quad.min(0) - margin, quad.max(0) + margin])
    x, y, width, height = compute_bounding_box(outline, photo.grey.shape)
    scale = min(target_height / char_height, max_scale)
    size = max(round(width * scale * rng.sample_log_uniform(0.85, 1.2)), 8), max(round(height * scale), 8)
    pixels = cv2.resize(photo.grey[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    return pixels, np.diag([size[0] / width, size[1] / height, 1]) @ camera.translate_matrix(np.eye(3), -x, -y)
