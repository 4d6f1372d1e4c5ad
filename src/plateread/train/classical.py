"""Builders of the shipped classical models. Each returns a fitted stage, which the caller saves.

All take the same arguments: `data_directory` holds the training sets that docs/models.md lists, `case` holds the
typefaces, and `effort` scales the number of examples. Results are deterministic.
"""

import itertools
import string
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from plateread.detect import ColourMixtureDetector
from plateread.detect.base import BoxedImage
from plateread.evaluate import load_dataset
from plateread.geometry import (
    Array,
    Quad,
    compute_homography,
    compute_overlap,
    measure_quad,
    rectangle,
    scale_parallelogram,
    transform_points,
)
from plateread.io.images import load_image
from plateread.photo import Photo
from plateread.recognise import GradientRecogniser, HuMomentRecogniser, SkeletonRecogniser
from plateread.recognise.glyphs import NOT_A_CHARACTER, deduplicate_glyphs, label_glyphs
from plateread.rectify import Row
from plateread.segment import Glyph, OtsuSegmenter
from plateread.synth import Generator, Scene, TypeCase
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_clutter
from plateread.verify import MlpVerifier

PHOTO_SETS = ("boxes/ro-dashcam", "train/open-images", "train/cn-ccpd", "train/tr-photos")
"""The only sets of whole photos whose licences allow training."""

_COMPOSITE_SIZE = (640, 480)  # pixels
_PLATES_PER_COMPOSITE = 5
_CLUTTER_INTERVAL = 10  # one glyph source image in this many has no plate
_GLYPH_LABELS = {NOT_A_CHARACTER, *string.digits, *string.ascii_uppercase}
_GLYPH_SAMPLE_RATE = 0.45  # a row gives many near duplicates
_MAX_SEGMENTATIONS = 10
"""Twice what the skeleton and moment recognisers select from, for more examples of non-characters."""
_CORNER_NOISE = (0.1, 0.035)  # standard deviations of x and y, in character heights


def build_verifier(data_directory: Path, case: TypeCase, effort: float = 1.0) -> MlpVerifier:
    """Fit the verifier to real photos, rescaled copies, and synthetic plates pasted on real backgrounds."""
    return MlpVerifier().fit(_iter_verifier_examples(data_directory, case, effort))


def build_colour_detector(data_directory: Path, case: TypeCase, effort: float = 1.0) -> ColourMixtureDetector:
    """Fit the colour model to dashcam photos, synthetic scenes and clutter, a third of them converted to grey."""
    generator, sampler = Generator(severity=0.9, case=case), RandomSampler(0)
    scenes = (generator.scene(seed, size=(320, 240)) for seed in range(_scale_count(600, effort)))
    examples: Iterator[tuple[Array, list[Quad]]] = itertools.chain(
        _iter_boxed_photos(data_directory / PHOTO_SETS[0], effort / 3),
        ((scene.image, [scene.plate.corners]) for scene in scenes),
        ((draw_clutter(sampler, case, 200, 300), []) for _ in range(_scale_count(60, effort))),
    )
    return ColourMixtureDetector().fit(
        (image if index % 3 else Photo(image).grey, plates) for index, (image, plates) in enumerate(examples)
    )


def build_skeleton_recogniser(data_directory: Path, case: TypeCase, effort: float = 1.0) -> SkeletonRecogniser:
    """Fit the skeleton recogniser to glyphs of synthetic plates. `data_directory` is not read."""
    return SkeletonRecogniser().fit_glyphs(*_collect_glyphs(case, _scale_count(50_000, effort), _MAX_SEGMENTATIONS))


def build_moment_recogniser(data_directory: Path, case: TypeCase, effort: float = 1.0) -> HuMomentRecogniser:
    """Fit the moment recogniser to glyphs of synthetic plates. `data_directory` is not read."""
    return HuMomentRecogniser().fit_glyphs(*_collect_glyphs(case, _scale_count(50_000, effort), _MAX_SEGMENTATIONS))


def build_gradient_recogniser(data_directory: Path, case: TypeCase, effort: float = 1.0) -> GradientRecogniser:
    """Fit the gradient recogniser to glyphs of synthetic plates. `data_directory` is not read."""
    return GradientRecogniser().fit_glyphs(*_collect_glyphs(case, _scale_count(300_000, effort), None))


def _scale_count(count: int, effort: float) -> int:
    return max(round(count * effort), 1)


def _iter_boxed_photos(directory: Path, fraction: float) -> Iterator[tuple[Array, list[Quad]]]:
    """Yield an evenly spaced `fraction` of a set's photos, each with the corners of its plates."""
    images = list(load_dataset(directory).images.items())
    for index in np.linspace(0, len(images) - 1, _scale_count(len(images), min(fraction, 1))).round().astype(int):
        name, labels = images[index]
        yield load_image(directory / name), [rectangle(*label.box) for label in labels or () if label.box]


def _draw_crop(rng: np.random.Generator, case: TypeCase, char_height: float) -> Scene:
    generator = Generator(severity=rng.uniform(0.2, 1), case=case)
    return generator.crop(int(rng.integers(1 << 31)), char_height=char_height)


def _iter_verifier_examples(data_directory: Path, case: TypeCase, effort: float) -> Iterator[BoxedImage]:
    rng, sampler = np.random.default_rng(0), RandomSampler(0)
    for name in PHOTO_SETS:
        for image, plates in _iter_boxed_photos(data_directory / name, effort):
            grey = Photo(image).grey
            yield grey, plates
            for _ in range(2):
                yield _augment_photo(rng, grey, plates)
            yield _paste_plates(rng, case, _create_background(rng, grey, plates))
    for _ in range(_scale_count(100, effort)):
        yield draw_clutter(sampler, case, 300, 480), []


def _augment_photo(rng: np.random.Generator, grey: Array, plates: list[Quad]) -> tuple[Array, list[Quad]]:
    """Rescale a photo, change its gamma and sometimes invert it. Square photos in the sets were stretched."""
    height, width = grey.shape
    stretch = rng.uniform(1, 1.7) if height == width else rng.uniform(0.8, 1.15)
    scale = rng.uniform(330, 760) / max(height, width)
    size = round(width * scale * stretch), round(height * scale)
    resized = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    curve = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.35))).astype(np.uint8)
    factors = np.array([size[0] / width, size[1] / height], np.float32)
    return cv2.LUT(resized, ~curve if rng.random() < 0.2 else curve), [plate * factors for plate in plates]


def _create_background(rng: np.random.Generator, grey: Array, plates: list[Quad]) -> Array:
    """Erase a photo's plates, then flip or transpose it, so that it gives new negative examples."""
    background = grey.copy()
    for plate in plates:
        cv2.fillConvexPoly(background, scale_parallelogram(plate, 1.2, 1.4).astype(np.int32), (float(grey.mean()),))
    background = cv2.flip(background.T.copy() if rng.random() < 0.3 else background, int(rng.choice([-1, 0, 1, 1])))
    return cv2.createCLAHE(rng.uniform(0.5, 3)).apply(cv2.resize(background, _COMPOSITE_SIZE))


def _paste_plates(rng: np.random.Generator, case: TypeCase, background: Array) -> tuple[Array, list[Quad]]:
    plates, occupied = [], list[Quad]()
    for _ in range(_PLATES_PER_COMPOSITE):
        crop = _draw_crop(rng, case, 9 * 3 ** rng.random())
        height, width = crop.image.shape[:2]
        x, y = (rng.random(2) * (np.array(_COMPOSITE_SIZE) - (width, height))).astype(int).tolist()
        area = rectangle(x, y, width, height)
        if min(x, y) > 0 and not any(compute_overlap(area, other) for other in occupied):
            background[y : y + height, x : x + width] = Photo(crop.image).grey
            occupied.append(area)
            plates.append(crop.plate.corners + area[0])
    return background, plates


def _collect_glyphs(case: TypeCase, count: int, max_segmentations: int | None) -> tuple[list[Glyph], list[str]]:
    """Return `count` of the segmenter's glyphs and their labels: characters, wrong segmentations and clutter."""
    rng = np.random.default_rng(0)
    sampled = (
        (glyph, label)
        for glyph, label in _iter_labelled_glyphs(rng, case, max_segmentations)
        if label in _GLYPH_LABELS and rng.random() < _GLYPH_SAMPLE_RATE
    )
    pairs = list(itertools.islice(sampled, count))
    return [glyph for glyph, _ in pairs], [label for _, label in pairs]


def _iter_labelled_glyphs(
    rng: np.random.Generator, case: TypeCase, max_segmentations: int | None
) -> Iterator[tuple[Glyph, str]]:
    segmenter, sampler = OtsuSegmenter(), RandomSampler(0)
    for index in itertools.count(1):
        if index % _CLUTTER_INTERVAL == 0:
            row = Row(Photo(draw_clutter(sampler, case, 60, 200)), rectangle(30, 18, 140, 24))
            glyphs = deduplicate_glyphs(segmenter.segment(row)[:max_segmentations])
            yield from ((glyph, NOT_A_CHARACTER) for glyph in glyphs)
            continue
        crop = _draw_crop(rng, case, rng.uniform(12, 34))
        for truth in crop.plate.rows:
            noise = rng.normal(0, _CORNER_NOISE, (4, 2)) * measure_quad(truth.corners)[1]
            corners = scale_parallelogram(truth.corners + noise.astype(np.float32))
            row = Row(Photo(crop.image), corners, crop.plate.light_text)
            glyphs = deduplicate_glyphs(segmenter.segment(row)[:max_segmentations])
            if glyphs:
                strip = glyphs[0].strip
                frame = rectangle((strip.pixels.shape[1] - strip.text_width) / 2, 0, strip.text_width, 1)
                xs = transform_points(truth.characters, compute_homography(corners, frame))[..., 0]
                yield from label_glyphs(glyphs, (xs[:, :2] + xs[:, :1:-1]) / 2, truth.tokens)
