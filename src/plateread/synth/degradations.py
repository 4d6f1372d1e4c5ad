"""Adverse conditions: blur, bad exposure, weather, dirt, fences and interlacing.

Each function takes a grey `uint8` image and the character height in pixels, and returns a new image of the same shape.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from plateread.geometry import Array
from plateread.synth.camera import compress_jpeg, create_motion_kernel, simulate_camera
from plateread.synth.lettering import blend_images
from plateread.synth.sampler import RandomSampler

Degradation = Callable[[RandomSampler, Array, float], Array]

# Below this character height in pixels, low resolution is the only adverse condition that leaves text legible.
_MIN_DEGRADED_HEIGHT = 8.5


def add_motion_blur(rng: RandomSampler, image: Array, char_height: float) -> Array:
    angle = rng.choose([rng.sample_normal(0.15), rng.sample_normal(0.2) + math.pi / 2, rng.sample_float(0, math.pi)])
    return cv2.filter2D(image, -1, create_motion_kernel(char_height * rng.sample_float(0.1, 0.33), angle))


def add_defocus(rng: RandomSampler, image: Array, char_height: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), char_height * rng.sample_float(0.07, 0.16))


def underexpose_image(rng: RandomSampler, image: Array, char_height: float) -> Array:
    gain = rng.sample_log_uniform(0.07, 0.35)
    sigma = gain * float(image.std()) * rng.sample_float(0.25, 0.85) * min(char_height / 14, 1.6)
    noisy = cv2.scaleAdd(rng.generator.standard_normal(image.shape, np.float32), sigma, image * np.float32(gain))
    return (noisy + rng.sample_float(0, 12)).clip(0, 255).astype(np.uint8)


def overexpose_image(rng: RandomSampler, image: Array, char_height: float) -> Array:
    blurred = cv2.GaussianBlur(image, (0, 0), char_height * rng.sample_float(0.025, 0.06))
    gain, darkest = rng.sample_float(1.7, 4), float(np.quantile(blurred[::3, ::3], 0.06))
    # The offset keeps the darkest strokes below saturation.
    return cv2.addWeighted(blurred, gain, blurred, 0, rng.sample_float(40, 215) - gain * darkest)


def add_fog(rng: RandomSampler, image: Array, char_height: float) -> Array:
    contrast = rng.sample_log_uniform(0.05, 0.25)
    noise = rng.generator.standard_normal(image.shape, np.float32) * rng.sample_float(0.3, min(char_height / 9, 2.5))
    return (image * np.float32(contrast) + rng.sample_float(90, 190) + noise).clip(0, 255).astype(np.uint8)


def add_spots(rng: RandomSampler, image: Array, char_height: float) -> Array:
    """Add dark spots (mud) or light ones (snow)."""
    sigma = max(char_height * rng.sample_log_uniform(0.035, 0.13), 0.5)
    field = cv2.GaussianBlur(rng.generator.standard_normal(image.shape, np.float32), (0, 0), sigma)
    opacity = (field / field.std() - rng.sample_float(0.75, 1.7)) * rng.sample_float(1.5, 4)
    mask = (opacity.clip(0, rng.sample_float(0.55, 0.95)) * 255).astype(np.uint8)
    tone = rng.sample_int(15, 100) if rng.sample_bool(0.7) else rng.sample_int(200, 255)
    return blend_images(image, np.full_like(image, tone), mask)


def add_fence(rng: RandomSampler, image: Array, char_height: float) -> Array:
    """Add wire mesh, or parallel bars that are thinner than a character."""
    is_mesh = rng.sample_bool(0.65)
    angle = rng.choose([math.pi / 4, math.pi / 4, 0] if is_mesh else [0, 0, math.pi / 2]) + rng.sample_normal(0.15)
    period = char_height * rng.sample_float(*((0.6, 1.8) if is_mesh else (1.3, 4)))
    half_width = char_height * rng.sample_float(0.012, 0.05 if is_mesh else 0.09)
    ys, xs = np.indices(image.shape, np.float32)
    opacity = np.zeros(image.shape, np.float32)
    for direction in (angle, angle + math.pi / 2)[: 1 + is_mesh]:
        phase = (xs * math.cos(direction) + ys * math.sin(direction)) / period + rng.sample_float(0, 1)
        distance = np.abs(phase - np.rint(phase)) * period
        opacity = np.maximum(opacity, (half_width + 0.5 - distance).clip(0, min(2.5 * half_width, 1)))
    tone = rng.sample_int(10, 90) if rng.sample_bool(0.7) else rng.sample_int(90, 240)
    return blend_images(image, np.full_like(image, tone), (opacity * 255).astype(np.uint8))


def interlace_fields(rng: RandomSampler, image: Array, char_height: float) -> Array:
    """Offset the odd rows against the even ones, as horizontal motion does between two fields."""
    offset = max(round(char_height * rng.sample_float(0.05, 0.22)), 1) * rng.choose([-1, 1])
    first, second = np.roll(image, offset, 1), np.roll(image, -offset, 1)
    if rng.sample_bool(0.5):  # a reduced image has the two fields averaged
        return cv2.addWeighted(first, 0.5, second, 0.5, 0)
    first[1::2] = second[1::2]
    return first


_DEGRADATIONS: list[Degradation] = [
    *[add_motion_blur] * 6,
    *[add_defocus, underexpose_image, overexpose_image, add_spots, add_fence, interlace_fields] * 2,
    underexpose_image,
    add_fog,
]


def degrade_image(rng: RandomSampler, image: Array, char_height: float, adverse_probability: float) -> Array:
    """Apply an ordinary camera's damage or, with `adverse_probability`, one adverse condition."""
    if char_height < _MIN_DEGRADED_HEIGHT:
        return simulate_camera(rng, image, max(char_height, 4), rng.sample_float(0.3, 1))
    if not rng.sample_bool(adverse_probability):
        return simulate_camera(rng, image, char_height, rng.choose([1, 1, 0.6]))
    degraded = rng.choose(_DEGRADATIONS)(rng, simulate_camera(rng, image, char_height, 0.35), char_height)
    return compress_jpeg(degraded, rng.sample_int(60, 92)) if rng.sample_bool(0.6) else degraded
