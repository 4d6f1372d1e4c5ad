"""Backgrounds with no writing: bodywork, grilles, foliage and clutter."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread.geometry import Array, Quad, rectangle
from plateread.synth.decor import Decorator, generate_smooth_noise
from plateread.synth.lettering import compute_brightness, create_canvas, fill_box, mix_colours
from plateread.synth.plates import CHAR_HEIGHT
from plateread.synth.sampler import Colour, RandomSampler
from plateread.synth.type_case import TypeCase


def draw_backdrop(rng: RandomSampler, height: int, width: int, photos: Sequence[Array] = ()) -> Array:
    """Return a BGR patch of bodywork or clutter, or a piece of one of the photos, which must show no plate."""
    if photos and rng.sample_bool(0.35):
        photo = rng.choose(photos)
        zoom = min(rng.sample_log_uniform(0.4, 2), photo.shape[0] / height, photo.shape[1] / width)
        rows, columns = max(int(height * zoom), 1), max(int(width * zoom), 1)
        row, column = rng.sample_int(0, photo.shape[0] - rows), rng.sample_int(0, photo.shape[1] - columns)
        return cv2.resize(photo[row : row + rows, column : column + columns], (width, height))
    body = rng.sample_colour(5, 240, 30)
    canvas = create_canvas((height, width), body)
    tilt = rng.sample_normal(0.08) * width
    for _ in range(rng.sample_int(1, 9)):
        colour = mix_colours(body, rng.sample_colour(tint=20), rng.sample_float(0.2, 1))
        x, y = rng.sample_float(-0.3, 1) * width, rng.sample_float(-0.2, 1) * height
        across, down = rng.sample_log_uniform(0.05, 1.3) * width, rng.sample_log_uniform(0.02, 0.6) * height
        kind = rng.sample_int(0, 5)
        if kind == 0:
            axes = (round(across / 4), round(down / 2))
            cv2.ellipse(canvas, (round(x), round(y)), axes, 0, 0, 360, colour, rng.choose([-1, -1, 2]), cv2.LINE_AA)
        elif kind == 1:
            fill_box(canvas, x, y, x + across, y + down, colour)
        elif kind == 2:
            pitch = rng.sample_float(0.05, 0.25) * height + 2
            for left in np.arange(x, x + across, pitch):
                fill_box(canvas, left, y, left + pitch * 0.4, y + down, colour)
        else:
            ends = (0, round(y)), (width, round(y + tilt))
            cv2.line(canvas, *ends, colour, max(round(down / 2), 1), cv2.LINE_AA)
    return canvas


def choose_contrasting_colour(rng: RandomSampler, colour: Colour) -> Colour:
    return rng.sample_colour(190, 255, 25) if compute_brightness(colour) < 125 else rng.sample_colour(0, 60, 25)


def draw_bars(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw a grille, a fence, or rows of windows or keys."""
    ground = rng.sample_colour(tint=20)
    ink, pitch = choose_contrasting_colour(rng, ground), CHAR_HEIGHT * rng.sample_float(0.3, 1.1)
    count, lean, duty_cycle = rng.sample_int(4, 22), rng.sample_normal(4), rng.sample_float(0.15, 0.75)
    x, y = (canvas.shape[1] - count * pitch) / 2, (canvas.shape[0] - CHAR_HEIGHT) / 2
    rounded, outlined, uneven = rng.sample_bool(0.3), rng.sample_bool(0.25), rng.choose([0, 0, 1, 3])
    for top in [y + i * CHAR_HEIGHT * 1.35 for i in (-2, -1, 0, 1, 2) if i == 0 or rng.sample_bool(0.35)]:
        fill_box(canvas, x - 8, top - 6, x + count * pitch + 4, top + CHAR_HEIGHT + 6, ground)
        for i in range(count):
            left = x + i * pitch + rng.sample_normal(uneven)
            bar = rectangle(left, top, pitch * duty_cycle, CHAR_HEIGHT + rng.sample_normal(uneven))
            bar[:2, 0] += lean
            if rounded:
                neighbours = np.stack([np.roll(bar, 1, 0), np.roll(bar, -1, 0)], 1)
                bar = (0.75 * bar[:, None] + 0.25 * neighbours).reshape(8, 2)
            if outlined:
                cv2.polylines(canvas, [bar.astype(np.int32)], True, ink, 3, cv2.LINE_AA)
            else:
                cv2.fillPoly(canvas, [bar.astype(np.int32)], ink, cv2.LINE_AA)
    return rectangle(x, y, count * pitch, CHAR_HEIGHT)


def draw_texture(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw foliage, gravel and dappled shade."""
    if rng.sample_bool(0.7):
        field = generate_smooth_noise(rng, canvas.shape, rng.sample_int(5, 16), rng.sample_int(20, 70))
        grey = (128 + field * rng.sample_log_uniform(60, 600)).clip(0, 255).astype(np.uint8)
        canvas[:] = cv2.addWeighted(canvas, 0.4, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 0.6, 0)
    return rectangle(CHAR_HEIGHT * 5, CHAR_HEIGHT * 3, CHAR_HEIGHT * 5, CHAR_HEIGHT)


def draw_clutter(rng: RandomSampler, case: TypeCase, height: int, width: int) -> Array:
    """Return a BGR image of random shapes, bars and textures at all scales, with no writing in it."""
    canvas = draw_backdrop(rng, height, width)
    decor = Decorator(rng, case, canvas, rng.sample_colour(), rng.sample_colour())
    for _ in range(rng.sample_int(30, 160)):
        x, y, colour = rng.sample_float(0, width), rng.sample_float(0, height), rng.sample_colour(tint=20)
        across, down, kind = rng.sample_log_uniform(2, 70), rng.sample_log_uniform(6, 90), rng.sample_int(0, 7)
        lean, thickness = rng.choose([0, rng.sample_normal(8), rng.sample_float(0, 180)]), rng.choose([-1, -1, 1, 2, 3])
        step = (across + rng.sample_log_uniform(2, 20), rng.choose([0, rng.sample_normal(2)]))
        for i in range(rng.choose([1, 1, 1, 2, rng.sample_int(3, 8)])):
            shape = ((x + i * step[0], y + i * step[1]), (across, down * rng.sample_float(0.9, 1.1)), lean)
            if kind < 3:
                cv2.drawContours(canvas, [cv2.boxPoints(shape).astype(np.int32)], 0, colour, thickness, cv2.LINE_AA)
            elif kind < 5:
                cv2.ellipse(canvas, shape, colour, thickness, cv2.LINE_AA)
            elif kind == 5:
                branch = np.cumsum(rng.generator.normal(0, down / 3, (6, 2)), 0) + shape[0]
                cv2.polylines(canvas, [branch.astype(np.int32)], False, colour, max(thickness, 1), cv2.LINE_AA)
            elif not i:
                patch = canvas[int(y) : int(y + 2 * down), int(x) : int(x + 3 * across + 9)]
                if kind == 6 and patch.size:
                    grain = generate_smooth_noise(rng, patch.shape, rng.sample_int(3, 30), rng.sample_int(3, 40))
                    patch[:] = (patch + grain[..., None] * rng.sample_float(20, 120)).clip(0, 255)
                else:
                    decor.draw_emblem((x, y, x + down * rng.sample_float(0.6, 1.5), y + down))
    if rng.sample_bool(0.3):
        rng.choose([draw_bars, draw_texture])(rng, case, canvas)
    return canvas
