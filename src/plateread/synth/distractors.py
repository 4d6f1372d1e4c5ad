"""Hard negatives: signs, badges, captions, pages, grilles and fences."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from plateread.geometry import Array, Quad, rectangle
from plateread.synth import texts
from plateread.synth.decor import Area, Decorator
from plateread.synth.lettering import Line, create_canvas, fill_box, typeset_words
from plateread.synth.plates import CHAR_HEIGHT
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import choose_contrasting_colour, draw_backdrop, draw_bars, draw_texture
from plateread.synth.type_case import TypeCase


def draw_distractor(rng: RandomSampler, case: TypeCase, photos: Sequence[Array] = ()) -> tuple[Array, Quad]:
    """Return a BGR image of a hard negative, and the quad of its most text-like row."""
    height, width = CHAR_HEIGHT * 7, CHAR_HEIGHT * 15
    kind = rng.choose(
        [
            _draw_sign,
            _draw_sign,
            _draw_sign,
            _draw_badge,
            _draw_badge,
            _draw_oval,
            _draw_caption,
            _draw_caption,
            _draw_caption,
            _draw_page,
            draw_bars,
            draw_texture,
        ]
    )
    canvas = draw_backdrop(rng, height // 2, width // 2, photos)
    canvas = cv2.resize(canvas, (width, height))
    return canvas, kind(rng, case, canvas)


def draw_distractor_sprite(rng: RandomSampler, case: TypeCase) -> tuple[Array, Array]:
    """Return a grey sign, lettering or grille with no background, and its mask."""
    key_colour = (255, 0, 255)
    canvas = create_canvas((CHAR_HEIGHT * 9, CHAR_HEIGHT * 15), key_colour)
    rng.choose([*[_draw_sign] * 4, *[_draw_board] * 4, _draw_oval, _draw_caption, draw_bars, _draw_page])(
        rng, case, canvas
    )
    mask = ~cv2.inRange(canvas, key_colour, key_colour)
    x, y, width, height = cv2.boundingRect(mask)
    area = np.s_[y : y + height, x : x + width]
    return cv2.cvtColor(canvas[area], cv2.COLOR_BGR2GRAY), mask[area].copy()


def draw_overlay(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw a camera's on-screen text near an edge of the BGR `canvas`, often in a box, and return the text's quad."""
    height, width = canvas.shape[:2]
    codes = ["@{2,4}#{2,4}", "@{2,3} ##", "0## KM H", "CH##", "@@@ ####"]
    text = generate_caption(rng) if rng.sample_bool(0.4) else texts.sample_text(rng, rng.choose(codes))
    line = typeset_words(
        case.sample_small_print_typeface(rng), text, rng.sample_log_uniform(5, 22), rng.sample_float(0.9, 1.3)
    )
    inset_x, inset_y = (line.height * rng.sample_log_uniform(0.4, limit) for limit in (8, 3))
    x, y = rng.choose([inset_x, width - line.width - inset_x]), rng.choose([inset_y, height - line.height - inset_y])
    ink, ground = rng.choose([((255, 255, 255), (0, 0, 0))] * 4 + [((0, 0, 0), (255, 255, 255))])
    if rng.sample_bool(0.6):
        pad = line.height * rng.sample_float(0.15, 0.6)
        fill_box(canvas, x - pad, y - pad, x + line.width + pad, y + line.height + pad, ground)
    line.paint(canvas, x + 1, y + 1, ground)
    line.paint(canvas, x, y, ink)
    return rectangle(x, y, line.width, line.height)


def generate_caption(rng: RandomSampler) -> str:
    """Return a date, a time or a camera name, as cameras overlay them."""
    stamps = ["20[0-3]#-[01]#-[0-3]#", "[0-3]#-[01]#-20[0-3]#"]
    date = texts.sample_text(rng, rng.choose(stamps)).replace(" ", rng.choose("/-."))
    time = texts.sample_text(rng, "[012]# [0-5]# [0-5]#").replace(" ", ":")
    names = [f"CAM{rng.sample_int(1, 32):02}", f"Camera {rng.sample_int(1, 16):02}", texts.sample_text(rng, "*{6,8}")]
    camera = rng.choose(names)
    return " ".join(rng.choose([[date, time], [camera, date, time], [date, time, camera], [date], [time], [camera]]))


def _typeset_text(rng: RandomSampler, case: TypeCase, text: str) -> Line:
    face = case.sample_small_print_typeface(rng)
    return typeset_words(face, text, CHAR_HEIGHT, rng.sample_float(0.85, 1.35), rng.sample_float(0.06, 0.25))


def _compute_centred_origin(canvas: Array, line: Line) -> tuple[float, float]:
    return (canvas.shape[1] - line.width) / 2, (canvas.shape[0] - line.height) / 2


def _draw_sign(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    number = rng.sample_bool(0.25)
    text = f"{rng.sample_int(1, 13)}0" if number else rng.choose([texts.sample_word(rng), texts.sample_phrase(rng, 2)])
    line = _typeset_text(rng, case, text)
    x, y = _compute_centred_origin(canvas, line)
    ground = rng.sample_colour(20, 255, 70)
    ink = choose_contrasting_colour(rng, ground)
    others = [i for i in (-1, 1, 2) if not number and rng.sample_bool(0.35)]
    pitch = CHAR_HEIGHT * rng.sample_float(1.25, 1.9)
    if number or rng.sample_bool(0.4):
        turns = np.linspace(0, 2 * np.pi, 32 if number else rng.choose([4, 8, 8, 32]), endpoint=False)
        turns += np.pi / 8 * (len(turns) == 8)
        reach = line.width / 2 + CHAR_HEIGHT * rng.sample_float(0.15, 0.9)
        outline = np.column_stack([np.cos(turns), np.sin(turns)]) * reach + (x + line.width / 2, y + CHAR_HEIGHT / 2)
    else:
        side, above, below = (CHAR_HEIGHT * rng.sample_log_uniform(low, 3) for low in (0.3, 0.35, 0.5))
        above, below = above - min([0, *others]) * pitch, below + max([0, *others]) * pitch
        outline = rectangle(x - side, y - above, line.width + 2 * side, CHAR_HEIGHT + above + below)
    cv2.fillPoly(canvas, [outline.astype(np.int32)], ground, cv2.LINE_AA)
    rim = rng.choose([ink, ground, (40, 40, 200)])
    cv2.polylines(canvas, [outline.astype(np.int32)], True, rim, rng.sample_int(2, 12 if number else 4), cv2.LINE_AA)
    line.paint(canvas, x, y, ink)
    for i in others:
        other = _typeset_text(rng, case, texts.sample_word(rng))
        other.paint(canvas, _compute_centred_origin(canvas, other)[0], y + i * pitch, ink)
    return rectangle(x, y, line.width, line.height)


def _draw_board(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw a street name or a notice on a board of a plate's shape, often on a post."""
    suffix = rng.choose(["", "", " ST", " Ave", " RD", f" {rng.sample_int(1, 99)}", f" {rng.sample_int(1, 24)}H"])
    line = _typeset_text(rng, case, texts.sample_phrase(rng, 1) + suffix)
    x, y = _compute_centred_origin(canvas, line)
    ground = rng.choose([rng.sample_colour(200, 255, 10), rng.sample_colour(20, 140, 70)])
    ink = choose_contrasting_colour(rng, ground)
    pad_x, pad_y = (CHAR_HEIGHT * rng.sample_log_uniform(0.25, 1.1) for _ in range(2))
    if rng.sample_bool(0.6):
        post_x = x + line.width * rng.choose([0.5, 0.5, 0, 1])
        fill_box(canvas, post_x - 5, y, post_x + 5, canvas.shape[0], rng.sample_colour(20, 200, 5))
    fill_box(canvas, x - pad_x, y - pad_y, x + line.width + pad_x, y + CHAR_HEIGHT + pad_y, rng.choose([ink, ground]))
    fill_box(canvas, x - pad_x + 3, y - pad_y + 3, x + line.width + pad_x - 3, y + CHAR_HEIGHT + pad_y - 3, ground)
    line.paint(canvas, x, y, ink)
    return rectangle(x, y, line.width, line.height)


def _draw_badge(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw a model name or a phone number on bodywork."""
    phone = texts.sample_text(rng, rng.choose(["0### ### ####", "###-###-####", "0# ## ## ## ##", "1-800-###-####"]))
    model = texts.sample_text(rng, rng.choose(["@###", "###@", "@{2,3} ###", "#X#", "@@@", "####"]))
    line = _typeset_text(rng, case, rng.choose([phone, phone.replace(" ", "-"), model, texts.sample_phrase(rng, 2)]))
    x, y = _compute_centred_origin(canvas, line)
    body = rng.sample_colour(10, 250, 40)
    above, below = (CHAR_HEIGHT * rng.sample_log_uniform(0.3, 4) for _ in range(2))
    fill_box(canvas, 0, y - above, canvas.shape[1], y + CHAR_HEIGHT + below, body)
    line.paint(canvas, x + 1, y + 2, (0, 0, 0), rng.sample_float(0, 0.7))
    line.paint(canvas, x, y, choose_contrasting_colour(rng, body))
    return rectangle(x, y, line.width, line.height)


def _draw_oval(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    x, y = canvas.shape[1] / 2, canvas.shape[0] / 2
    across = CHAR_HEIGHT * rng.sample_float(0.9, 1.7)
    draw_oval_sticker(rng, case, canvas, (x - across, y - 0.9 * CHAR_HEIGHT, x + across, y + 0.9 * CHAR_HEIGHT))
    return rectangle(x - 0.8 * across, y - CHAR_HEIGHT / 2, 1.6 * across, CHAR_HEIGHT)


def draw_oval_sticker(rng: RandomSampler, case: TypeCase, canvas: Array, area: Area) -> None:
    ground = rng.choose([rng.sample_colour(200, 255, 8), rng.sample_colour()])
    Decorator(rng, case, canvas, ground, choose_contrasting_colour(rng, ground)).draw_oval(area)


def _draw_caption(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    line = _typeset_text(rng, case, generate_caption(rng) if rng.sample_bool(0.8) else texts.sample_phrase(rng))
    x, y = _compute_centred_origin(canvas, line)
    x += rng.sample_float(-0.5, 0.5) * max(line.width - canvas.shape[1] / 2, 0)
    ink = choose_contrasting_colour(rng, cv2.mean(canvas)[:3])
    if rng.sample_bool(0.4):
        # Cameras use bitmap fonts.
        dots = cv2.resize(line.mask, None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA) > 100
        blocky = cv2.resize(dots * np.uint8(255), line.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        line = replace(line, mask=blocky)
    if rng.sample_bool(0.3):
        fill_box(canvas, x - rng.sample_log_uniform(6, 300), y - 7, canvas.shape[1], y + CHAR_HEIGHT + 7, (0, 0, 0))
        ink = (255, 255, 255)
    line.paint(canvas, x + 2, y + 2, choose_contrasting_colour(rng, ink), rng.choose([0.0, 0.9]))
    line.paint(canvas, x, y, ink)
    return rectangle(x, y, line.width, line.height)


def _draw_page(rng: RandomSampler, case: TypeCase, canvas: Array) -> Quad:
    """Draw running text, as on posters and screens."""
    ground, face = rng.sample_colour(0, 255, 20), case.sample_small_print_typeface(rng)
    ink, pitch = choose_contrasting_colour(rng, ground), CHAR_HEIGHT * rng.sample_float(1.4, 3)
    canvas[:] = create_canvas(canvas.shape, ground)
    x, y = rng.sample_float(-50, 150), (canvas.shape[0] - CHAR_HEIGHT) / 2
    for i in (-2, -1, 1, 2, 0):
        line = typeset_words(face, f"{texts.sample_phrase(rng)} {texts.sample_word(rng).lower()}", CHAR_HEIGHT)
        line.paint(canvas, x, y + i * pitch, ink)
    return rectangle(x, y, line.width, line.height)
