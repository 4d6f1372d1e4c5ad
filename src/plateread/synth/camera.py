"""A camera model: perspective, illumination, blur, noise and compression."""

import math

import cv2
import numpy as np

from plateread.geometry import Array, compute_homography, rectangle
from plateread.synth.decor import generate_smooth_noise
from plateread.synth.lettering import blend_images
from plateread.synth.sampler import RandomSampler


def compute_view_matrix(
    shape: tuple[int, ...], scale: float, yaw: float = 0, pitch: float = 0, roll: float = 0
) -> Array:
    """Return the homography that views a plane from these angles in degrees, centred on the origin."""
    height, width = shape[:2]
    corners = rectangle(0, 0, width, height)
    rotated = np.column_stack([corners - (width / 2, height / 2), np.zeros(4)])
    for axis in ((0, yaw, 0), (pitch, 0, 0), (0, 0, roll)):
        rotated = rotated @ cv2.Rodrigues(np.radians(np.array(axis, float)))[0].T
    distance = 4.0 * max(width, height)
    return compute_homography(corners, scale * rotated[:, :2] * distance / (distance + rotated[:, 2:]))


def sample_view_matrix(rng: RandomSampler, shape: tuple[int, ...], scale: float) -> Array:
    if rng.sample_bool(0.62):
        return compute_view_matrix(shape, scale, rng.sample_normal(12), rng.sample_normal(10), rng.sample_normal(3))
    yaw, pitch = rng.sample_float(-55, 55), rng.sample_float(-35, 35)
    return compute_view_matrix(
        shape, scale, yaw, pitch, rng.sample_float(-28, 28) if rng.sample_bool(0.4) else rng.sample_normal(5)
    )


def translate_matrix(matrix: Array, x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ matrix


def project_image(scene: Array, image: Array, matrix: Array) -> Array:
    """Return `scene` with `image` composited on it through the homography `matrix`."""
    shrink = 1 / math.sqrt(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2])))
    if shrink > 1.25:
        image = cv2.GaussianBlur(image, (0, 0), 0.36 * shrink)
    # OpenCV puts whole coordinates at the pixels' centres.
    matrix = translate_matrix(matrix, -0.5, -0.5) @ translate_matrix(np.eye(3), 0.5, 0.5)
    extent = (scene.shape[1], scene.shape[0])
    mask = cv2.warpPerspective(np.full(image.shape[:2], 255, np.uint8), matrix, extent)
    return blend_images(scene, cv2.warpPerspective(image, matrix, extent, borderMode=cv2.BORDER_REPLICATE), mask)


def simulate_camera(rng: RandomSampler, scene: Array, char_size: float, severity: float = 1.0) -> Array:
    """Add uneven light, blur, noise and compression to a grey or BGR `scene`.

    The damage is scaled so that characters `char_size` pixels high stay mostly legible. A `severity` of 0 changes
    nothing, and the networks train at 1.
    """
    light = scene.astype(np.float32)
    gain = _sample_illumination(rng, scene.shape, severity)
    light *= gain if scene.ndim == 2 else gain[..., None]
    light = _add_blur(rng, light, char_size, severity)
    contrast = 1.0
    if rng.sample_bool(0.15 * severity):
        # Overexposure thins dark strokes and thickens light ones.
        light = np.minimum(light * rng.sample_float(1.1, 1.9), 255)
    if rng.sample_bool(0.45 * severity):
        contrast = rng.sample_log_uniform(0.15, 1.0) * rng.choose([1, 1, 1, 1, 0.5])
        light = light * contrast + rng.sample_float(0, 255 * (1 - contrast)) * rng.sample_float(0, 1)
    noise = rng.generator.standard_normal(scene.shape[:2], np.float32)
    if rng.sample_bool(0.5):
        noise = cv2.GaussianBlur(noise, (0, 0), rng.sample_float(0.5, 1.1)) * 2
    noise *= rng.sample_log_uniform(0.7, 11) * math.sqrt(contrast * min(char_size / 16, 1.3)) * severity * 0.8
    light += noise if scene.ndim == 2 else noise[..., None]
    if rng.sample_bool(0.3 * severity):
        amount = rng.sample_float(0.4, 1.8)
        light = cv2.addWeighted(
            light, 1 + amount, cv2.GaussianBlur(light, (0, 0), rng.sample_float(0.8, 2)), -amount, 0
        )
    pixels = light.clip(0, 255).astype(np.uint8)
    if rng.sample_bool(0.08 * severity) and char_size > 15:
        # Noise reduction and heavy video compression round off corners and leave blotches.
        pixels = cv2.medianBlur(pixels, 3)
    if rng.sample_bool(0.65 * severity):
        min_quality = 25 if char_size > 14 and contrast > 0.3 else 55
        pixels = compress_jpeg(pixels, rng.sample_int(min_quality, 92))
    return pixels


def compress_jpeg(image: Array, quality: int) -> Array:
    _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def create_motion_kernel(radius: float, angle: float) -> Array:
    """Return a normalised line kernel of length `2 * radius` pixels, at `angle` radians."""
    centre = math.ceil(radius) + 1
    kernel = np.zeros((2 * centre + 1,) * 2, np.uint8)
    step = np.array([math.cos(angle), math.sin(angle)]) * radius
    ends = (np.array([centre - step, centre + step]) * 16).astype(np.int32)
    cv2.polylines(kernel, [ends], False, 255, 1, cv2.LINE_AA, 4)
    return kernel / kernel.sum()


def _sample_illumination(rng: RandomSampler, shape: tuple[int, ...], severity: float) -> Array:
    """Return a gain for each pixel: a smooth field, sometimes with a shadow edge or a highlight."""
    height, width = shape[:2]
    gain = 1 + generate_smooth_noise(rng, shape, 3, 4) * (rng.sample_float(0, 0.35) * severity)
    ys = np.arange(height, dtype=np.float32)[:, None] - height * rng.sample_float(0.3, 0.7)
    xs = np.arange(width, dtype=np.float32) - width * rng.sample_float(0.25, 0.75)
    if rng.sample_bool(0.22 * severity):
        angle = rng.sample_normal(0.15) if rng.sample_bool(0.65) else rng.sample_float(0, 2 * math.pi)
        inside = (0.5 - (ys * math.cos(angle) + xs * math.sin(angle)) / rng.sample_log_uniform(1, 10)).clip(0, 1)
        gain *= 1 - inside * rng.sample_float(0.3, 0.78)
    if rng.sample_bool(0.1 * severity):
        radius = height * rng.sample_float(0.1, 0.4)
        gain *= 1 + rng.sample_float(0.3, 1.3) * np.exp(-((xs / radius) ** 2)) * np.exp(-((ys / radius) ** 2))
    return gain


def _add_blur(rng: RandomSampler, light: Array, char_size: float, severity: float) -> Array:
    max_sigma = (char_size - 4) * severity * rng.choose([0.03, 0.045, 0.06, 0.08, 0.1, 0.135])
    if rng.sample_bool(0.2):
        radius, angle = max_sigma * rng.sample_float(1.0, 1.9), rng.choose([0, 1.57, rng.sample_float(0, 3.14)])
        return cv2.filter2D(light, -1, create_motion_kernel(radius, angle))
    sigma = max_sigma * rng.sample_float(0.5, 1.0)
    if sigma < 0.35:
        return light
    if rng.sample_bool(0.35):
        # A lens blurs light, not grey levels, so bright parts bleed into dark ones.
        return cv2.sqrt(cv2.GaussianBlur(light * light, (0, 0), sigma))
    return cv2.GaussianBlur(light, (0, 0), sigma, sigmaY=sigma * rng.choose([1, 1, 0.6, 1.4]))
