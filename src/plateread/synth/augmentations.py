"""Augmentations of views: occlusion, tight cropping, blemishes and bending."""

from dataclasses import replace

import cv2
import numpy as np

from plateread.geometry import Array, measure_quad
from plateread.synth import camera
from plateread.synth.decor import generate_smooth_noise
from plateread.synth.lettering import blend_images
from plateread.synth.sampler import RandomSampler
from plateread.synth.truth import HIDDEN, PlateTruth
from plateread.synth.views import View

_MIN_SIDE = 8  # pixels


def occlude_view(rng: RandomSampler, view: View) -> View:
    """Put the image edge, a post or another vehicle close to the text or over part of it."""
    assert view.truth
    xs, char_height = _get_text_points(view.truth)[:, 0], _measure_char_height(view.truth)
    height, width = view.pixels.shape
    if rng.sample_bool(0.12):
        left = rng.sample_float(xs.min(), xs.max() - char_height)
        right = left + char_height * rng.sample_float(0.5, 1.5)
    else:
        at_start = rng.sample_bool(0.5)
        edge = round(_sample_occluder_edge(rng, view.truth, at_start))
        reach = char_height * rng.sample_float(1.3, 3) if rng.sample_bool(0.3) else 3 * width
        left, right = (edge - reach, edge) if at_start else (edge, edge + reach)
        if reach > width and rng.sample_bool(0.3):
            hidden = replace(view, truth=_mark_hidden(view.truth, left, right))
            return _crop_view(hidden, *((right, 0, width, height) if at_start else (0, 0, left, height)))
    cover = _draw_occluder_mask(rng, view, left, right)
    return View(
        blend_images(view.pixels, _draw_occluder_texture(rng, view.pixels), cover),
        _mark_hidden(view.truth, left, right),
    )


def crop_view_tightly(rng: RandomSampler, view: View) -> View:
    """Crop so tightly that some characters lose an edge, though all stay legible."""
    assert view.truth
    text, char_height = _get_text_points(view.truth), _measure_char_height(view.truth)
    max_inset = np.array([0.1, 0.26])  # character heights, at the ends and along the row
    max_margin = rng.choose([0.3, 0.3, 1.0])
    near, far = (rng.generator.uniform(-max_inset, max_margin) * char_height for _ in range(2))
    return _crop_view(view, *(text.min(0) - near), *(text.max(0) + far))


def add_blemish(rng: RandomSampler, view: View) -> View:
    """Put glare, dirt or a bolt over a small part of the text."""
    assert view.truth
    row, char_height = rng.choose(view.truth.rows).corners, _measure_char_height(view.truth)
    x, y = row[0] + (row[1] - row[0]) * rng.sample_float(0, 1) + (row[3] - row[0]) * rng.sample_float(0, 1)
    opaque = rng.sample_bool(0.5)
    across, down = (char_height * rng.sample_float(*((0.08, 0.22) if opaque else (0.25, 0.9))) for _ in range(2))
    ys, xs = (np.arange(extent, dtype=np.float32) for extent in view.pixels.shape)
    spot = np.outer(np.exp(-(((ys - y) / down) ** 2)), np.exp(-(((xs - x) / across) ** 2)))
    cover = np.minimum(spot * 1.6, 1) * (255 if opaque else rng.sample_float(120, 215))
    tone = rng.choose([view.pixels.max(), view.pixels.max(), view.pixels.min()])
    return replace(view, pixels=blend_images(view.pixels, np.full_like(view.pixels, tone), cover.astype(np.uint8)))


def bend_view(rng: RandomSampler, view: View) -> View:
    """Bend the plate along the curve of a bumper."""
    assert view.truth
    xs, (height, width) = _get_text_points(view.truth)[:, 0], view.pixels.shape
    sag = rng.sample_float(-0.3, 0.3) * min(_measure_char_height(view.truth), float(np.ptp(xs)) / 5)

    def compute_offset(x: Array) -> Array:
        """About zero on average over the text, so that the label's straight edges still fit best."""
        return sag * (np.minimum(((x - xs.mean()) / (np.ptp(xs) / 2)) ** 2, 2) - 0.4)

    rows, columns = np.indices((height, width), np.float32)
    sources = (rows - compute_offset(columns[0])).astype(np.float32)
    pixels = cv2.remap(view.pixels, columns, sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return replace(view, pixels=pixels)


def _get_text_points(truth: PlateTruth) -> Array:
    return np.concatenate([row.corners for row in truth.rows])


def _measure_char_height(truth: PlateTruth) -> float:
    return measure_quad(truth.rows[-1].corners)[1]


def _sample_occluder_edge(rng: RandomSampler, truth: PlateTruth, at_start: bool) -> float:
    """Return an x that is often between two characters, where no fragment reveals the occlusion."""
    characters, char_height = truth.rows[-1].characters[:: 1 if at_start else -1], _measure_char_height(truth)
    inwards, sides = (1, [1, 2]) if at_start else (-1, [0, 3])
    if len(characters) > 3 and rng.sample_bool(0.55):
        last_hidden = characters[rng.choose([0, 0, 0, 1, 1, 2])]
        return float(last_hidden[sides, 0].mean()) + inwards * char_height * rng.sample_float(-0.06, 0.14)
    xs = _get_text_points(truth)[:, 0]
    depth = rng.sample_float(-1.4 * char_height, 0.45 * float(np.ptp(xs)))
    return float(xs.min() + depth if at_start else xs.max() - depth)


def _draw_occluder_mask(rng: RandomSampler, view: View, left: float, right: float) -> Array:
    """Return a mask over these columns: from top to bottom of the view, or little taller than the text."""
    assert view.truth
    ys, char_height = _get_text_points(view.truth)[:, 1], _measure_char_height(view.truth)
    top, bottom = (
        end + outwards * char_height * (rng.sample_float(0, 0.8) if rng.sample_bool(0.3) else 4)
        for end, outwards in ((ys.min(), -1), (ys.max(), 1))
    )
    lean, bulge = rng.sample_normal(rng.choose([0.01, 0.01, 0.15])), rng.choose([0, 0, 0, rng.sample_float(0, 0.5)])
    levels = np.linspace(top, bottom, 12)
    offsets = levels - ys.mean()
    inset = np.minimum(bulge * offsets**2 / char_height, min((right - left) / 2, 3 * char_height))
    sides = [np.column_stack([x + lean * offsets, levels]) for x in (left + inset, right - inset)]
    outline = np.concatenate([sides[0], sides[1][::-1]]).round().astype(np.int32)
    cover = cv2.fillPoly(np.zeros_like(view.pixels), [outline], (255,), cv2.LINE_AA)
    return cv2.GaussianBlur(cover, (0, 0), rng.sample_log_uniform(0.2, 1.5))


def _draw_occluder_texture(rng: RandomSampler, pixels: Array) -> Array:
    """Return a surface of any tone, flat or shaded, and often with sensor noise."""
    darkest, lightest = float(pixels.min()), float(pixels.max())
    tone = (
        rng.sample_float(0, 255) if rng.sample_bool(0.3) else rng.sample_float(0.5 * darkest, min(1.1 * lightest, 255))
    )
    shading = rng.choose([0, 0, 0.03, 0.1, 0.25]) * (lightest - darkest)
    surface = tone + generate_smooth_noise(rng, pixels.shape, rng.sample_int(2, 12), rng.sample_int(2, 20)) * shading
    surface += rng.generator.standard_normal(pixels.shape, np.float32) * rng.choose([0, 0, 1, 3])
    return np.asarray(surface.clip(0, 255), np.uint8)


def _crop_view(view: View, left: float, top: float, right: float, bottom: float) -> View:
    assert view.truth
    x, y = max(round(left), 0), max(round(top), 0)
    pixels = view.pixels[y : max(round(bottom), y + _MIN_SIDE), x : max(round(right), x + _MIN_SIDE)]
    if min(pixels.shape) < _MIN_SIDE:
        return view
    return View(pixels.copy(), view.truth.transform(camera.translate_matrix(np.eye(3), -x, -y)))


def _mark_hidden(truth: PlateTruth, left: float, right: float) -> PlateTruth:
    """Mark the characters centred in a range of x as hidden, and end the plate where it is lost from sight."""
    rows = []
    for row in truth.rows:
        hidden = [left <= x <= right for x in row.characters[:, :, 0].mean(1)]
        tokens = tuple(HIDDEN if is_hidden else token for token, is_hidden in zip(row.tokens, hidden, strict=True))
        rows.append(replace(row, text="".join(tokens), tokens=tokens))
    corners = truth.corners.copy()
    for end, other_end, edge in (([0, 3], [1, 2], right), ([1, 2], [0, 3], left)):
        x, other_x = corners[end, 0].mean(), corners[other_end, 0].mean()
        if left < x < right and not left < other_x < right:
            corners[end] += (corners[other_end] - corners[end]) * ((edge - x) / (other_x - x))
    return replace(truth, rows=tuple(rows), corners=corners)
