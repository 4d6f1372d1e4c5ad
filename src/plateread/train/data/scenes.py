"""Examples for the locator: square scenes with plates on real and drawn vehicles, and with hard negatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from plateread.geometry import Array, Quad, compute_overlap, rectangle, scale_parallelogram, transform_points
from plateread.locate.network_inputs import compute_stretch_table
from plateread.synth import camera
from plateread.synth.degradations import degrade_image
from plateread.synth.distractors import draw_distractor_sprite, draw_overlay
from plateread.synth.lettering import blend_images
from plateread.synth.sampler import RandomSampler
from plateread.synth.scenes import draw_vehicle
from plateread.synth.surroundings import draw_backdrop, draw_clutter
from plateread.synth.views import FlatPlate, convert_to_grey, sample_neighbour_matrix
from plateread.train.data.base import Example, GeneratedDataset
from plateread.train.data.sources import Corpus, erase_region, replace_plate, reuse_items

SCENE_SIZE = 320
"""The proposal network sees a scene at half this size, and the context network at this size."""
MAX_PLATE_COUNT = 8
_CHAR_HEIGHT_RATIO = 0.15  # of a plate's width


@dataclass
class _Scene:
    """A scene under construction. Each plate is its corners, and whether they are exact or only an upright box."""

    grey: Array
    plates: list[tuple[Quad, bool]] = field(default_factory=list)
    is_real: bool = False


class SceneDataset(GeneratedDataset):
    """Scenes for `LocationLoss`.

    An example has `scenes` (1, SCENE_SIZE, SCENE_SIZE) `uint8`; `corners` (MAX_PLATE_COUNT, 4, 2); `is_present` and
    `is_exact` (MAX_PLATE_COUNT,); and `is_real`, true if the scene may hold plates that nobody labelled.
    """

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(seed)
        self.corpus = corpus

    def generate_examples(self, rng: RandomSampler) -> Iterator[Example]:
        composer = _Composer(rng, self.corpus)
        while True:
            scene = composer.compose_scene()
            plates = scene.plates[:MAX_PLATE_COUNT]
            corners, is_exact = np.zeros((MAX_PLATE_COUNT, 4, 2), np.float32), np.zeros(MAX_PLATE_COUNT, bool)
            for index, (quad, has_corners) in enumerate(plates):
                corners[index], is_exact[index] = _order_corners(quad), has_corners
            yield {
                "scenes": scene.grey[None],
                "corners": corners,
                "is_present": np.arange(MAX_PLATE_COUNT) < len(plates),
                "is_exact": is_exact,
                "is_real": np.array(scene.is_real),
            }


class _Composer:
    def __init__(self, rng: RandomSampler, corpus: Corpus) -> None:
        self.rng, self.corpus = rng, corpus
        self.flat_plates = corpus.iter_flat_plates(rng, 8)
        self.sprites = reuse_items(rng, lambda: draw_distractor_sprite(rng, corpus.case), 6)
        self.clutter = reuse_items(rng, lambda: convert_to_grey(draw_clutter(rng, corpus.case, 360, 360)), 12)
        self.vehicles = reuse_items(rng, self._draw_vehicle, 4)

    def compose_scene(self) -> _Scene:
        rng = self.rng
        # A scene drawn at half size and enlarged stands for a small photo that is searched at its own resolution.
        size = SCENE_SIZE // rng.choose([1, 1, 2])
        plate_size = rng.sample_log_uniform(*rng.choose([(18, 150)] * 6 + [(36, 110)] * 5 + [(150, 420)]))
        plate_size *= size / SCENE_SIZE
        create = rng.choose([*[self._sample_photo] * 14, *[self._mount_plate] * 3, *[self._sample_background] * 3])
        scene = create(size, plate_size)
        for _ in range(rng.choose([0, 0, 1, 2] if scene.plates else [0, 1, 2, 3])):
            self._add_sprite(scene)
        char_height = min(plate_size * _CHAR_HEIGHT_RATIO * 1.3, 24)
        if rng.sample_bool(0.65):
            scene.grey = degrade_image(rng, scene.grey, char_height, 0.3)
        if rng.sample_bool(0.25):
            canvas = cv2.cvtColor(scene.grey, cv2.COLOR_GRAY2BGR)
            overlay = draw_overlay(rng, self.corpus.case, canvas)
            if not any(compute_overlap(overlay, quad) for quad, _ in scene.plates):
                scene.grey = convert_to_grey(canvas)
        return self._finish_scene(scene)

    def _sample_pose(self, size: int, centre: Array, scale: float) -> Array:
        """Return an affine matrix that puts the point `centre` somewhere in the scene."""
        rng = self.rng
        angle = math.radians(rng.sample_float(-48, 48) if rng.sample_bool(0.14) else rng.sample_normal(5))
        stretch = rng.sample_log_uniform(*rng.choose([(0.8, 1.25), (0.8, 1.25), (0.6, 1.6)]))
        cos, sin = math.cos(angle), math.sin(angle)
        linear = scale * np.array([[cos, -sin], [sin, cos]]) @ [[1, rng.sample_normal(0.06)], [0, stretch]]
        if rng.sample_bool(0.2):
            linear = np.array([[1, 0], [rng.sample_normal(0.25), 1]]) @ linear  # a side view from above
        position = rng.generator.uniform(0.12, 0.88, 2) * size
        return np.vstack([np.column_stack([linear, position - linear @ centre]), [0, 0, 1]])

    def _sample_photo(self, size: int, plate_size: float) -> _Scene:
        """Cut a scene from a real photo, and replace or erase some of its plates."""
        rng, photo = self.rng, self.rng.choose(self.corpus.scenes)
        anchor = rng.choose(photo.plates).box if photo.plates else (0, 0, 80, 20)
        centre, scale = rectangle(*anchor).mean(0), min(plate_size / max(anchor[2:]), 2.5)
        if rng.sample_bool(0.25):
            centre = rng.generator.random(2) * photo.grey.shape[::-1]
            scale = rng.sample_log_uniform(0.4, 1.6) * size / SCENE_SIZE
        matrix = self._sample_pose(size, centre, scale)
        scene = _Scene(_warp_image(photo.grey, matrix, size), is_real=True)
        outline = transform_points(rectangle(0, 0, *photo.grey.shape[::-1]), matrix)
        if cv2.contourArea(outline) < size**2 and rng.sample_bool(0.85):
            mask = cv2.fillConvexPoly(np.zeros_like(scene.grey), outline.astype(np.int32), (255,))
            scene.grey = cv2.copyTo(scene.grey, mask, self._sample_background(size, plate_size).grey)
        for plate in photo.plates:
            corners = transform_points(plate.corners, matrix)
            if (corners.max(0) < 0).any() or (corners.min(0) > size).any():
                continue
            choice = rng.sample_float(0, 1) if np.ptp(corners, axis=0).min() > 3 else 1
            if choice < 0.05:
                erase_region(scene.grey, scale_parallelogram(corners, 1.1, 1.2))
            elif choice < 0.5:
                scene.grey, truth = replace_plate(rng, scene.grey, plate, matrix, next(self.flat_plates))
                scene.plates.append((truth.corners, True))
                self._add_neighbour(scene)
            else:
                scene.plates.append((corners, plate.truth is not None))
        return scene

    def _sample_background(self, size: int, plate_size: float) -> _Scene:
        """Return a scene with no plate: clutter, flat shapes, or a real photo on its side."""
        rng, kind = self.rng, self.rng.sample_int(0, 3)
        if kind == 0:
            return _Scene(convert_to_grey(draw_backdrop(rng, size, size)))
        if kind == 1:
            image = next(self.clutter)
        else:
            image = convert_to_grey(rng.choose(self.corpus.backgrounds))
            image = cv2.transpose(image) if kind == 2 else image[: len(image) // 2]
        centre = rng.generator.uniform(0.25, 0.75, 2) * image.shape[::-1]
        matrix = self._sample_pose(size, centre, rng.sample_log_uniform(0.6, 2) * size / SCENE_SIZE)
        return _Scene(_warp_image(image, matrix, size, cv2.BORDER_REFLECT), is_real=kind == 3)

    def _draw_vehicle(self) -> FlatPlate:
        image, truth = next(self.flat_plates)
        vehicle, left, top = draw_vehicle(self.rng, self.corpus.case, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        return convert_to_grey(vehicle), truth.transform(camera.translate_matrix(np.eye(3), left, top))

    def _mount_plate(self, size: int, plate_size: float) -> _Scene:
        """Put a drawn vehicle, or a bare plate that could not be a sign, on a background."""
        rng, scene = self.rng, self._sample_background(size, plate_size)
        image, truth = next(self.flat_plates)
        if rng.sample_bool(0.5) or truth.text.isalpha() or len(truth.text) < 5:
            image, truth = next(self.vehicles)
        matrix = camera.sample_view_matrix(rng, image.shape, plate_size / float(np.ptp(truth.corners, axis=0).max()))
        offset = rng.generator.uniform(0.2, 0.8, 2) * size - transform_points(truth.corners, matrix).mean(0)
        matrix = camera.translate_matrix(matrix, *offset)
        scene.grey = camera.project_image(scene.grey, image, matrix)
        scene.plates.append((transform_points(truth.corners, matrix), True))
        self._add_neighbour(scene)
        return scene

    def _add_neighbour(self, scene: _Scene) -> None:
        """Sometimes mount a second plate next to the last one."""
        if not self.rng.sample_bool(0.09):
            return
        (image, truth), corners = next(self.flat_plates), scale_parallelogram(scene.plates[-1][0])
        width, height = (max(round(math.dist(corners[0], corners[index])), 1) for index in (1, 3))
        to_scene = cv2.getPerspectiveTransform(rectangle(0, 0, width, height), corners)
        matrix = to_scene @ sample_neighbour_matrix(self.rng, np.empty((height, width)), image)
        scene.grey = camera.project_image(scene.grey, image, matrix)
        scene.plates.append((transform_points(truth.corners, matrix), True))

    def _add_sprite(self, scene: _Scene) -> None:
        (image, mask), size = next(self.sprites), len(scene.grey)
        scale = self.rng.sample_log_uniform(0.13, 1.3) * size / SCENE_SIZE
        matrix = self._sample_pose(size, np.array(image.shape[::-1]) / 2, scale)
        outline = transform_points(rectangle(0, 0, *image.shape[::-1]), matrix)
        # A word on a board where a vehicle's plate could be is a vanity plate.
        if not any(compute_overlap(outline, scale_parallelogram(quad, 2, 3)) for quad, _ in scene.plates):
            alpha = _warp_image(mask, matrix, size, fill=0)
            scene.grey = blend_images(scene.grey, _warp_image(image, matrix, size, cv2.BORDER_REPLICATE), alpha)

    def _finish_scene(self, scene: _Scene) -> _Scene:
        """Enlarge to the full size, and vary the orientation, the polarity, the range and the photo's extent."""
        rng, grey = self.rng, cv2.resize(scene.grey, (SCENE_SIZE, SCENE_SIZE))
        plates = [(quad * (SCENE_SIZE / len(scene.grey)), is_exact) for quad, is_exact in scene.plates]
        # A close-up, outside which the locator sees a flat grey.
        if plates and np.ptp(plates[0][0], axis=0).max() > 50 and rng.sample_bool(0.12):
            quad = plates[0][0]
            margins = rng.generator.uniform(0, rng.choose([0.05, 0.3, 1]), (2, 2)) * np.ptp(quad, axis=0)
            left, top, right, bottom = np.r_[quad.min(0) - margins[0], quad.max(0) + margins[1]].clip(0).astype(int)
            if (inside := grey[top:bottom, left:right]).size:
                grey = np.full_like(grey, inside.mean())
                grey[top:bottom, left:right] = inside
                plates = [p for p in plates if compute_overlap(p[0], rectangle(left, top, *inside.shape[::-1])) > 0.4]
        elif rng.sample_bool(0.05 if plates else 0.25):
            # Otherwise anything on a flat grey, such as a whole photo on a coarse level, would pass for a close-up.
            grey, matrix = _shrink_image(rng, grey)
            plates = [(transform_points(quad, matrix), is_exact) for quad, is_exact in plates]
        if rng.sample_bool(0.06):
            grey, plates = cv2.flip(grey, -1), [(SCENE_SIZE - quad, is_exact) for quad, is_exact in plates]
        if rng.sample_bool(0.04):
            grey = ~grey
        # In use the stretch follows the whole photo, whose range is wider than a scene's.
        table = compute_stretch_table(grey)
        low, high = (rng.sample_float(0, 0.3), rng.sample_float(0.6, 1)) if rng.sample_bool(0.3) else (0, 1)
        table = (low + (high - low) * table) ** rng.sample_log_uniform(0.7, 1.5)
        return _Scene(cv2.LUT(grey, (table * 255).astype(np.uint8)), plates, scene.is_real)


def _shrink_image(rng: RandomSampler, grey: Array) -> tuple[Array, Array]:
    """Return `grey` reduced onto a flat background of the same size, and the matrix into that."""
    width = rng.sample_int(len(grey) // 6, len(grey) // 2)
    height = round(width * rng.sample_log_uniform(0.45, 1.3))
    x, y = (rng.sample_int(0, len(grey) - extent) for extent in (width, height))
    canvas = np.full_like(grey, grey.mean())
    canvas[y : y + height, x : x + width] = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    return canvas, camera.translate_matrix(np.diag([width / len(grey), height / len(grey), 1]), x, y)


def _warp_image(image: Array, matrix: Array, size: int, border: int = cv2.BORDER_CONSTANT, fill: float = 110) -> Array:
    """Warp with an affine matrix, halving `image` first for as long as sampling would alias."""
    while abs(np.linalg.det(matrix[:2, :2])) < 0.4 and min(image.shape) > 4:
        even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
        image, matrix = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), matrix * (2, 2, 1)
    matrix = camera.translate_matrix(matrix, -0.5, -0.5) @ camera.translate_matrix(np.eye(3), 0.5, 0.5)
    return cv2.warpAffine(image, matrix[:2], (size, size), borderMode=border, borderValue=(fill,))


def _order_corners(quad: Quad) -> Quad:
    """Return the corners clockwise from the top left as they appear, for a plate that may be upside down."""
    return quad if quad[1, 0] >= quad[0, 0] else np.roll(quad, 2, 0)
