"""Degradations of real photos, which give a calibration enough incorrect reads to learn from.

Each takes a `uint8` image, a plate that was read in it and a random generator, and returns a new image.
"""

from collections.abc import Callable

import cv2
import numpy as np

from plateread.geometry import Array
from plateread.results import Plate

Degradation = Callable[[Array, Plate, np.random.Generator], Array]


def reduce_resolution(image: Array, plate: Plate, rng: np.random.Generator) -> Array:
    """Downscale until the characters are 5 to 10 pixels high."""
    scale = min(rng.uniform(5, 10) / _measure_character_height(plate), 1)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def add_blur(image: Array, plate: Plate, rng: np.random.Generator) -> Array:
    """Average over a rectangle: a long one stands for motion, and a square one for defocus."""
    lengths = rng.permutation([rng.uniform(0.15, 0.55), rng.uniform(0, 0.25)]) * _measure_character_height(plate)
    return cv2.blur(image, [max(round(length), 1) for length in lengths])


def change_exposure(image: Array, plate: Plate, rng: np.random.Generator) -> Array:
    """Under- or overexpose, with sensor noise."""
    noise = rng.standard_normal(image.shape[:2], np.float32) * rng.uniform(3, 12)
    gain = rng.choice([rng.uniform(0.1, 0.3), rng.uniform(2, 3.5)])
    return (image.T * np.float32(gain) + noise.T).T.clip(0, 255).astype(np.uint8, order="C")


def occlude_character(image: Array, plate: Plate, rng: np.random.Generator) -> Array:
    """Cover half to all of one character with a flat patch."""
    x, y, width, height = plate.characters[rng.integers(len(plate.characters))].box
    occluded = image.copy()
    occluded[y + round(max(rng.uniform(-0.5, 0.5), 0) * height) : y + height + 1, x : x + width] = rng.integers(256)
    return occluded


DEGRADATIONS: tuple[Degradation, ...] = (reduce_resolution, add_blur, change_exposure, occlude_character)


def _measure_character_height(plate: Plate) -> float:
    return float(np.median([character.box.height for character in plate.characters]))
