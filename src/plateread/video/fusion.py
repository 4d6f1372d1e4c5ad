"""Registering and averaging a track's crops, which shows detail that no single frame has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from plateread.geometry import Array, Quad, compute_bounding_box, measure_quad, scale_parallelogram

_PATCH_SCALE = (2.2, 4.0)  # of the plate's width and height: the context that the rectifier needs
_REGISTRATION_SCALE = (1.3, 1.9)  # the part that is aligned: little but the plate, which is planar
FUSED_PLATE_WIDTH = 112  # pixels
_REGISTRATION_SIGMA = 0.6  # frame pixels: suppresses noise and aliasing, which differ between views
_MIN_CORRELATION = 0.8
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
_PSF_SIGMA = 0.33  # frame pixels: the blur of the lens and the sensor
_ITERATION_COUNT = 6
_FROM_HALF_SCALE = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])  # maps pixel indices
_TO_HALF_SCALE = np.linalg.inv(_FROM_HALF_SCALE)


@dataclass(frozen=True, eq=False)
class Patch:
    """A plate and its surroundings.

    Attributes
    ----------
    pixels : ndarray, shape (height, width), uint8
    corners : ndarray, shape (4, 2)
        The plate in `pixels`.
    offset : ndarray, shape (2,)
    scale : float
        Map the coordinates of `pixels` to the frame: `point * scale + offset`.
    """

    pixels: Array
    corners: Quad
    offset: Array
    scale: float = 1.0

    @classmethod
    def from_frame(cls, grey: Array, corners: Quad) -> Self:
        """Copy the plate at `corners` out of the frame `grey`."""
        x, y, width, height = compute_bounding_box(scale_parallelogram(corners, *_PATCH_SCALE), grey.shape)
        offset = np.array([x, y], np.float32)
        return cls(grey[y : y + height, x : x + width].copy(), corners - offset, offset)


def fuse_patches(patches: Sequence[Patch]) -> Patch:
    """Return the enlarged and deconvolved mean of `patches`, each aligned to the first.

    Parameters
    ----------
    patches : sequence of Patch
        Views of one plate, from `Patch.from_frame`. Their corners may be off by a few pixels. A view that
        cannot be aligned is left out.

    Returns
    -------
    Patch
        It covers the same part of the frame as `patches[0]`.
    """
    anchor = patches[0]
    zoom = FUSED_PLATE_WIDTH / measure_quad(anchor.corners)[0]
    size = max(round(anchor.pixels.shape[1] * zoom), 1), max(round(anchor.pixels.shape[0] * zoom), 1)
    corners = anchor.corners * np.float32(zoom)
    half_size = (size[0] + 1) // 2, (size[1] + 1) // 2
    x, y, width, height = compute_bounding_box(scale_parallelogram(corners / 2, *_REGISTRATION_SCALE), half_size[::-1])
    window = np.s_[y : y + height, x : x + width]
    images = [_prepare_pixels(patch, zoom) for patch in patches]
    warps = [_estimate_warp(corners, patch.corners) for patch in patches]
    views = [(images[0], warps[0])]
    total, sigma = _warp_image(*views[0], size), _REGISTRATION_SIGMA * max(zoom / 2, 1)
    for image, warp in zip(images[1:], warps[1:], strict=True):
        # Half the fused resolution is still enough to align to a fraction of a frame pixel.
        reference, moving = (
            cv2.GaussianBlur(_warp_image(pixels, matrix, half_size, cv2.INTER_LINEAR), (0, 0), sigma)
            for pixels, matrix in ((total / len(views), _FROM_HALF_SCALE), (image, warp @ _FROM_HALF_SCALE))
        )
        refined_warp = _refine_warp(reference[window], (x, y), moving)
        if refined_warp is not None:
            views.append((image, warp @ _FROM_HALF_SCALE @ refined_warp @ _TO_HALF_SCALE))
            total += _warp_image(*views[-1], size)
    fused = total / len(views)
    if zoom > 1:
        fused = _deconvolve_mean(fused, views, _PSF_SIGMA * zoom)
    return Patch(fused.clip(0, 255).round().astype(np.uint8), corners, anchor.offset, 1 / zoom)


def _deconvolve_mean(mean: Array, views: Sequence[tuple[Array, Array]], sigma: float) -> Array:
    """Landweber iterations from `mean` towards the image that, blurred by `sigma`, gives every view's pixels."""
    height, width = mean.shape
    counts, sums = np.zeros(mean.shape, np.float32), np.zeros(mean.shape, np.float32)
    for image, warp in views:
        rows, columns = np.arange(image.shape[0])[:, None], np.arange(image.shape[1])
        xs, ys = (
            np.rint(a * columns + (b * rows + c)).astype(np.int32) for a, b, c in np.linalg.inv(warp)[:2].tolist()
        )
        is_inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
        indices = (ys * width + xs)[is_inside]
        counts += np.bincount(indices, minlength=mean.size).reshape(mean.shape)
        sums += np.bincount(indices, image[is_inside], mean.size).reshape(mean.shape)

    def blur_image(image: Array) -> Array:
        return cv2.GaussianBlur(image, (0, 0), sigma)

    step, estimate = 1 / np.maximum(blur_image(counts), counts.mean()), mean.copy()
    for _ in range(_ITERATION_COUNT):
        estimate += step * blur_image(sums - counts * blur_image(estimate))
    return estimate


def _prepare_pixels(patch: Patch, zoom: float) -> Array:
    """Float pixels, low-pass filtered if they are about to be reduced."""
    pixels = patch.pixels.astype(np.float32)
    return cv2.GaussianBlur(pixels, (0, 0), 0.4 / zoom) if zoom < 1 else pixels


def _estimate_warp(fused_corners: Quad, patch_corners: Quad) -> Array:
    """The scaling and translation from fused to patch pixel indices, as a 3×3 matrix."""
    scale = measure_quad(patch_corners)[0] / measure_quad(fused_corners)[0]
    x, y = (patch_corners.mean(0) - 0.5 - scale * (fused_corners.mean(0) - 0.5)).tolist()
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


def _warp_image(image: Array, warp: Array, size: tuple[int, int], interpolation: int = cv2.INTER_CUBIC) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _refine_warp(reference: Array, origin: tuple[int, int], image: Array) -> Array | None:
    """The affine map that aligns `image` to `reference`, whose top left is at `origin`, or None if none does."""
    x, y = cv2.minMaxLoc(cv2.matchTemplate(image, reference, cv2.TM_CCOEFF_NORMED))[3]
    warp = np.array([[1, 0, x], [0, 1, y]], np.float32)
    try:
        correlation, warp = cv2.findTransformECC(reference, image, warp, cv2.MOTION_AFFINE, _ECC_CRITERIA, None, 1)
    except cv2.error:  # it did not converge
        return None
    if correlation < _MIN_CORRELATION:
        return None
    return np.vstack([warp, [0, 0, 1]]) @ np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]])
