"""Decoration that is not part of a plate's text: bands, emblems, stickers, slogans, pictures and bolts."""

import math

import cv2
import numpy as np

from plateread.decode.patterns import DIGITS, LETTERS
from plateread.decode.tokens import get_token_script
from plateread.geometry import Array
from plateread.synth import texts
from plateread.synth.distance_fields import threshold_field
from plateread.synth.lettering import fill_box, mix_colours, paint_mask, typeset_words
from plateread.synth.sampler import Colour, RandomSampler
from plateread.synth.type_case import TypeCase
from plateread.synth.typefaces import OVERHANG

Area = tuple[float, float, float, float]
"""Left, top, right and bottom."""


def generate_smooth_noise(rng: RandomSampler, shape: tuple[int, ...], rows: int, columns: int) -> Array:
    """Return a float32 field of `shape`, about -1 to 1, interpolated from `rows` by `columns` random values."""
    coarse = rng.generator.random((rows, columns), np.float32) * 2 - 1
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


class Decorator:
    """Draws random decoration on one plate, in place. Areas are in pixels.

    Parameters
    ----------
    rng : RandomSampler
    case : TypeCase
    canvas : ndarray of uint8, shape (height, width, 3)
    ground, ink : Colour
        The BGR colours of the background and the text.
    """

    def __init__(self, rng: RandomSampler, case: TypeCase, canvas: Array, ground: Colour, ink: Colour) -> None:
        self.rng, self.case, self.canvas, self.ground, self.ink = rng, case, canvas, ground, ink

    def sample_tone(self, min_share: float = 0.3, max_share: float = 1.0) -> Colour:
        """Return a tinted colour between `ground` (share 0) and `ink` (share 1)."""
        tinted = mix_colours(self.ink, self.rng.sample_colour(tint=120), 0.25)
        return mix_colours(self.ground, tinted, self.rng.sample_float(min_share, max_share))

    def draw_words(self, text: str, area: Area, colour: Colour, alignment: float = 0.5) -> None:
        """Draw Latin small print as high as `area`, condensed if it is too wide."""
        left, top, right, bottom = area
        if bottom - top < 3 or right - left < 3:
            return
        face, stretch = self.case.sample_small_print_typeface(self.rng), self.rng.sample_float(0.9, 1.5)
        line = typeset_words(face, text, bottom - top, stretch, self.rng.sample_float(0.08, 0.3))
        if line.width > right - left:
            line = typeset_words(face, text, bottom - top, 0.9 * stretch * (right - left) / line.width)
        line.paint(self.canvas, left + (right - left - line.width) * alignment, top, colour)

    def draw_label(self, alternatives: str, area: Area, colour: Colour) -> None:
        """Draw one of the "|"-separated texts in any script, or nothing if no font has it."""
        rng, (left, top, right, bottom) = self.rng, area
        text = rng.choose(alternatives.split("|"))
        if text.isascii():
            self.draw_words(text, area, colour)
        elif bottom - top >= 3 and (face := self.case.find_typeface(rng, text, get_token_script(text))):
            glyph = face.get_field(text)
            width = min((bottom - top) * glyph.width / glyph.height * rng.sample_float(0.9, 1.5), right - left)
            mask = threshold_field(glyph.resize(width, bottom - top, rng.sample_float(-0.1, 0.4)))
            paint_mask(self.canvas, mask, (left + right - mask.shape[1]) / 2, (top + bottom - len(mask)) / 2, colour)

    def sample_code(self, min_length: int, max_length: int, symbols: str = LETTERS) -> str:
        """Return a random string of `symbols`."""
        return "".join(self.rng.choose(symbols) for _ in range(self.rng.sample_int(min_length, max_length)))

    def draw_band(self, area: Area, stars: bool) -> None:
        """Draw the coloured strip at a plate's end, with a ring of stars or a badge above a code."""
        rng, (left, top, right, bottom) = self.rng, area
        width, height = right - left, bottom - top
        blue = mix_colours((170, 70, 10), rng.sample_colour(20, 200), rng.sample_float(0, 0.6))
        plain = rng.sample_bool(0.15)
        fill_box(self.canvas, *area, self.ground if plain else blue)
        mark = self.sample_tone(0.6) if plain else rng.sample_colour(170, 255, 30)
        if stars:
            for turn in range(12):
                x = left + width * (0.5 + 0.3 * math.cos(turn * math.pi / 6))
                y = top + height * 0.3 + width * 0.3 * math.sin(turn * math.pi / 6)
                cv2.circle(self.canvas, (round(x), round(y)), 1, (40, 210, 240), cv2.FILLED)
        else:
            self.draw_emblem((left + 0.15 * width, top + 0.12 * height, right - 0.15 * width, top + 0.48 * height))
        code = self.sample_code(1, 3) if stars else self.sample_code(2, 2, DIGITS)
        self.draw_words(
            code, (left + 1, top + height * rng.sample_float(0.5, 0.66), right - 1, top + height * 0.88), mark
        )

    def draw_emblem(self, area: Area) -> None:
        """Draw a shield, seal, star, map or picture."""
        rng, (left, top, right, bottom) = self.rng, area
        width, height = max(round(right - left), 3), max(round(bottom - top), 3)
        if rng.sample_bool(0.45):
            self._draw_line_art(area, width, height)
            return
        turns = np.linspace(0, 2 * np.pi, rng.choose([10, 14, 24]), endpoint=False)
        reach = rng.choose([np.ones(len(turns)), np.resize([1, 0.45], len(turns))])
        if rng.sample_bool(0.45):
            reach = rng.generator.uniform(rng.sample_float(0.2, 0.8), 1.1, len(turns))
        outline = 0.5 + 0.5 * reach[:, None] * np.column_stack([np.sin(turns), -np.cos(turns)])
        if rng.sample_bool(0.3):
            outline = np.array([[0, 0], [1, 0], [1, 0.65], [0.8, 0.9], [0.5, 1], [0.2, 0.9], [0, 0.65]])
        points = (outline * (width - 1, height - 1)).astype(np.int32)
        mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 255, cv2.LINE_AA)
        paint_mask(self.canvas, mask, left, top, self.sample_tone(0.15))
        if rng.sample_bool(0.75):
            cells = rng.sample_int(3, 8)
            pattern = generate_smooth_noise(rng, mask.shape, cells, cells) > 0
            if rng.sample_bool(0.25):
                pattern = np.add(*(np.indices(mask.shape) * 5 // width)) % 2 == 0
            paint_mask(self.canvas, mask * pattern, left, top, self.sample_tone(0.0))
        if rng.sample_bool(0.3):
            cv2.polylines(self.canvas, [points + np.array([round(left), round(top)])], True, self.sample_tone(), 1)

    def _draw_line_art(self, area: Area, width: int, height: int) -> None:
        """Draw a pictogram, a round seal, a silhouette or a block of tiny print."""
        rng, (left, top, right, bottom), kind = self.rng, area, self.rng.sample_int(0, 5)
        mask, centre = np.zeros((height, width), np.uint8), (width // 2, height // 2)
        if kind == 0:
            lines = rng.sample_int(3, 5)
            for y in np.linspace(top, bottom, lines, endpoint=False):
                self.draw_words(self.sample_code(2, 9), (left, y, right, y + 0.8 * height / lines), self.ink)
        elif kind == 1:
            cv2.ellipse(mask, centre, (centre[0] - 1, centre[1] - 1), 0, 0, 360, 255, rng.sample_int(1, 4), cv2.LINE_AA)
            self.draw_emblem((left + width / 4, top + height / 4, right - width / 4, bottom - height / 4))
        elif kind == 2 or not self.case.pictograms:
            limbs = (rng.generator.random((rng.sample_int(4, 9), 2)) * (width, height)).astype(np.int32)
            cv2.polylines(mask, [limbs], False, 255, rng.sample_int(1, 3), cv2.LINE_AA)
            cv2.ellipse(mask, centre, (width // 3, height // 5), rng.sample_float(0, 180), 0, 360, 255, cv2.FILLED)
        else:
            face, char = rng.choose(self.case.pictograms)
            mask = cv2.resize(face.glyph(char)[OVERHANG:-OVERHANG], (width, height), interpolation=cv2.INTER_AREA)
            mask = ~mask if rng.sample_bool(0.25) else mask
        paint_mask(self.canvas, mask, left, top, self.sample_tone(0.55))

    def draw_seals(self, area: Area) -> None:
        """Draw two round stickers, one above the other."""
        left, top, right, bottom = area
        for share in (0.22, 0.76):
            radius = round(min(right - left, (bottom - top) / 2) * self.rng.sample_float(0.36, 0.5))
            centre = (round((left + right) / 2), round(top + (bottom - top) * share))
            cv2.circle(self.canvas, centre, radius, self.sample_tone(0.05, 0.7), cv2.FILLED, cv2.LINE_AA)
            cv2.circle(self.canvas, centre, radius, self.sample_tone(0.1, 0.8), 1, cv2.LINE_AA)
            cv2.circle(self.canvas, centre, radius // 2, self.sample_tone(0.0), cv2.FILLED, cv2.LINE_AA)

    def draw_stacked_letters(self, area: Area) -> None:
        """Draw two to four unlabelled characters, one above another."""
        left, top, right, bottom = area
        count, digits = self.rng.choose([2, 2, 2, 3, 3, 4]), self.rng.sample_bool(0.2)
        step, inset = (bottom - top) / count, self.rng.sample_float(0.03, 0.14)
        for i in range(count):
            code = self.sample_code(1, 2, DIGITS) if digits else self.sample_code(1, 1)
            self.draw_words(code, (left, top + step * (i + inset), right, top + step * (i + 1 - inset)), self.ink)

    def draw_oval(self, area: Area) -> None:
        """Draw a country sticker or a maker's badge."""
        left, top, right, bottom = area
        x, y, across, down = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
        face, rim = (self.ground, 0, cv2.FILLED), (self.ink, 3, self.rng.sample_int(1, 3))
        for colour, inset, pen in self.rng.choose([[face], [face, rim]]):
            axes = (max(round(across) - inset, 1), max(round(down) - inset, 1))
            cv2.ellipse(self.canvas, (round(x), round(y)), axes, 0, 0, 360, colour, pen, cv2.LINE_AA)
        inner = (x - 0.7 * across, y - 0.55 * down, x + 0.7 * across, y + 0.55 * down)
        if self.rng.sample_bool(0.7):
            self.draw_words(self.sample_code(1, 3, self.rng.choose([LETTERS, LETTERS, DIGITS])), inner, self.ink)
        else:
            self.draw_emblem(inner)

    def draw_sticker(self, area: Area) -> None:
        """Draw a coloured rectangle with a short code."""
        left, top, right, bottom = area
        colour = self.rng.sample_colour(30, 240, 110)
        fill_box(self.canvas, *area, colour)
        inset = (bottom - top) * 0.15
        text = self.sample_code(2, 3, self.rng.choose([LETTERS, DIGITS]))
        self.draw_words(
            text, (left + 1, top + inset, right - 1, bottom - inset), self.rng.choose([(0, 0, 0), (255,) * 3])
        )

    def draw_separator(self, area: Area, kind: str) -> None:
        """Fill a gap in the text with a `GroupLayout.divider` or one of `Style.separators`."""
        rng, (left, top, right, bottom) = self.rng, area
        x, y, height, room = (left + right) / 2, (top + bottom) / 2, bottom - top, (right - left) * 0.4
        if kind == "dash":
            reach, thickness = room * rng.sample_float(0.45, 0.9), height * rng.sample_float(0.04, 0.08)
            fill_box(self.canvas, x - reach, y - thickness, x + reach, y + thickness, self.ink)
        elif kind in ("dot", "stop"):
            radius = min(height * rng.sample_float(0.06, 0.11), room)
            centre = (round(x), round(y if kind == "dot" else bottom - radius))
            cv2.circle(self.canvas, centre, max(round(radius), 1), self.ink, cv2.FILLED, cv2.LINE_AA)
        elif kind == "emblem":
            reach = min(height * rng.sample_float(0.2, 0.6), room * rng.sample_float(1, 2.4))
            y += rng.sample_normal(height * 0.06)
            self.draw_emblem((x - room, y - reach, x + room, y + reach))
        elif kind in ("bar", "line"):
            overshoot = height * (rng.sample_float(-0.05, 0.22) if kind == "bar" else 1)
            half_width = height * rng.sample_float(0.005, 0.05 if kind == "bar" else 0.065)
            colour = mix_colours(self.ground, self.ink, min(rng.sample_float(0.25, 1.6), 1))
            fill_box(self.canvas, x - half_width, top - overshoot, x + half_width, bottom + overshoot, colour)
        elif kind == "seals":
            self.draw_seals((x - room, top, x + room, bottom))
        elif kind == "stacked":
            self.draw_stacked_letters((x - room, top, x + room, bottom))

    def draw_slogan(self, area: Area, date: bool = False) -> None:
        """Draw a line of small print, sometimes on a bar of its own."""
        rng, (left, top, right, bottom) = self.rng, area
        colour = self.ink if date or rng.sample_bool(0.5) else self.sample_tone(0.5)
        if not date and rng.sample_bool(0.25):
            fill_box(self.canvas, 0, top - 2, self.canvas.shape[1], bottom + 2, self.sample_tone(0.4))
            colour = self.ground
        text = texts.sample_text(rng, "[01]# ##") if date else texts.sample_phrase(rng)
        inset = (right - left) * rng.sample_float(0, 0.2)
        alignment = rng.choose([0.5, 0.5, rng.sample_float(0, 1)])
        self.draw_words(text, (left + inset, top, right - inset, bottom), colour, alignment)

    def draw_picture(self) -> None:
        """Draw a background picture of gradients, contours and line art."""
        rng, shape = self.rng, self.canvas.shape
        for _ in range(rng.sample_int(1, 3)):
            field = generate_smooth_noise(rng, shape, rng.sample_int(2, 7), rng.sample_int(2, 12))
            if rng.sample_bool(0.4):
                field += generate_smooth_noise(rng, shape, 14, 30) * 0.5
            sharpness = rng.choose([1.0, 3.0, 20.0])
            cover = 1 - np.abs(field) * 12 if rng.sample_bool(0.2) else (field - rng.sample_float(0, 0.5)) * sharpness
            paint_mask(self.canvas, (cover.clip(0, 1) * 255).astype(np.uint8), 0, 0, self.sample_tone(0.1, 0.45))
        if rng.sample_bool(0.45):
            x, reach = shape[1] * rng.sample_float(0.15, 0.85), shape[0] * rng.sample_float(0.2, 0.45)
            faded = Decorator(rng, self.case, self.canvas, self.ground, mix_colours(self.ground, self.ink, 0.55))
            faded.draw_emblem((x - reach, shape[0] / 2 - reach, x + reach, shape[0] / 2 + reach))

    def draw_bolt(self, x: float, y: float, radius: float) -> None:
        """Draw a bolt head centred at (`x`, `y`)."""
        colour = self.rng.choose([self.sample_tone(0.3), self.rng.sample_colour(tint=10)])
        cv2.circle(self.canvas, (round(x), round(y)), max(round(radius), 1), colour, cv2.FILLED, cv2.LINE_AA)

    def draw_wear(self) -> None:
        """Draw dirt and worn paint."""
        rng, shape = self.rng, self.canvas.shape
        field = generate_smooth_noise(rng, shape, rng.sample_int(3, 22), rng.sample_int(6, 70))
        cover = ((field - rng.sample_float(0.1, 0.7)) * rng.sample_float(1, 4)).clip(0, rng.sample_float(0.3, 0.75))
        paint_mask(
            self.canvas, (cover * 255).astype(np.uint8), 0, 0, rng.choose([self.ground, self.sample_tone(0.3, 0.8)])
        )
