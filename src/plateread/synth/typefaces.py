"""Sources of glyph masks: font files, and seeded stroke typefaces that need no file."""

import math
from abc import ABC, abstractmethod
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from plateread.decode.tokens import get_token_script
from plateread.errors import MissingDependencyError, SettingsError
from plateread.geometry import Array
from plateread.synth.distance_fields import GlyphField, compute_glyph_field
from plateread.synth.hangul_shapes import compose_syllable, split_syllable
from plateread.synth.sampler import RandomSampler
from plateread.synth.stroke_shapes import ACCENTED, MODIFIED, SHAPES, TURNED, UMLAUTS

CAP_HEIGHT = 64
OVERHANG = 16
"""Masks reach this many pixels above and below the capitals, for accents and tails."""

_MASK_HEIGHT = CAP_HEIGHT + 2 * OVERHANG
STROKE_VARIANT_COUNT = 4000
_SUBPIXEL_BITS = 4
_FONT_SIZE = 96
_REFERENCE_CHARACTERS = {
    "latin": "H",
    "cyrillic": "HБ",
    "arabic": "ع",
    "thai": "ก",
    "bengali": "ক",
    "devanagari": "क",
    "japanese": "あ",
}
"""By script, the characters whose ink defines the top and bottom of a row. The first that a font has is used."""


class Typeface(ABC):
    """A source of glyphs. Subclasses implement `has` and `_draw`."""

    def __init__(self) -> None:
        self._masks: dict[str, Array] = {}
        self._fields: dict[str, GlyphField] = {}

    def get_field(self, token: str) -> GlyphField:
        """Return the cached distance field of a token, in the typeface's own proportions."""
        if token not in self._fields:
            self._fields[token] = self._compute_field(token)
        return self._fields[token]

    def _compute_field(self, token: str) -> GlyphField:
        return compute_glyph_field(self.glyph(token), OVERHANG, CAP_HEIGHT)

    def glyph(self, char: str) -> Array:
        """Return a token's cached `uint8` mask, cropped left and right.

        Capitals are `CAP_HEIGHT` pixels high, with `OVERHANG` pixels above and below them.

        Examples
        --------
        >>> StrokeTypeface().glyph("A").shape[0]
        96
        """
        if char not in self._masks:
            mask = self._draw(char)
            x, _, width, _ = cv2.boundingRect(mask)
            self._masks[char] = mask[:, x : x + max(width, 1)].copy()
        return self._masks[char]

    @abstractmethod
    def has(self, char: str) -> bool:
        """Return whether the typeface can draw a token."""

    @abstractmethod
    def _draw(self, char: str) -> Array: ...


class FontTypeface(Typeface):
    """A TrueType, OpenType or WOFF file.

    Words and combining marks are shaped correctly only if Pillow finds the FriBiDi library.

    Parameters
    ----------
    path : str or Path

    Raises
    ------
    SettingsError
        If the file is not a font.
    MissingDependencyError
        If fontTools is not installed.
    """

    def __init__(self, path: str | Path) -> None:
        try:
            from fontTools.ttLib import TTFont, TTLibError
        except ImportError as error:
            raise MissingDependencyError("drawing with a font file needs fontTools: pip install fonttools") from error

        super().__init__()
        self.path = Path(path)
        try:
            with TTFont(self.path, fontNumber=0, lazy=True) as file:
                self._code_points = set(file.getBestCmap())
            self._font = ImageFont.truetype(self.path, _FONT_SIZE)
        except (OSError, TTLibError) as error:
            raise SettingsError(f"cannot open the font {path}: {error}") from error

    def has(self, char: str) -> bool:
        return self._code_points.issuperset(map(ord, char.replace("\N{ZERO WIDTH JOINER}", "")))

    def _compute_field(self, token: str) -> GlyphField:
        left, top, right, bottom = map(round, self._font.getbbox(token))
        canvas = Image.new("L", (right - left + 2, bottom - top + 2))
        ImageDraw.Draw(canvas).text((1 - left, 1 - top), token, fill=255, font=self._font)
        script = get_token_script(token)
        references = (
            "٩۹" if script in ("arabic", "persian") and token.isdigit() else _REFERENCE_CHARACTERS.get(script, "")
        )
        _, row_top, _, row_bottom = self._font.getbbox(next(filter(self.has, references), token))
        return compute_glyph_field(np.asarray(canvas), row_top - top + 1, max(row_bottom - row_top, 1))

    def _draw(self, char: str) -> Array:
        # Each glyph fills the row's height, as on plates, unless an accent or a tail lies outside it.
        model = UMLAUTS.get(char, "O" if char == "Q" else "H" if char.islower() else char)
        _, top, _, bottom = self._font.getbbox(model)
        if bottom - top < 40:
            _, top, _, bottom = self._font.getbbox("H")
        scale = CAP_HEIGHT / max(bottom - top, 1)
        canvas_width = _FONT_SIZE * (len(char) + 1)
        canvas = Image.new("L", (canvas_width, round(_MASK_HEIGHT / scale)))
        ImageDraw.Draw(canvas).text((24, OVERHANG / scale - top), char, fill=255, font=self._font)
        return cv2.resize(np.asarray(canvas), (round(canvas_width * scale), _MASK_HEIGHT), interpolation=cv2.INTER_AREA)


class StrokeTypeface(Typeface):
    """Latin capitals and digits drawn as strokes, with no font file.

    Parameters
    ----------
    seed : int
        Determines the width, weight, corners, serifs and letter shapes.

    Examples
    --------
    >>> StrokeTypeface(3).has("Ä"), StrokeTypeface(3).has("a")
    (True, False)
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        rng = RandomSampler([seed, 71])
        self._width = CAP_HEIGHT * rng.sample_float(0.42, 0.66)
        self._stroke_width = min(CAP_HEIGHT * rng.sample_float(0.075, 0.175), self._width * 0.28)
        self._radius = self._width * rng.choose([0.16, 0.22, 0.3, 0.38, 0.45, 0.55])
        waist = rng.sample_float(4.5, 5.1)
        self._middles = {char: complex(5 + rng.sample_normal(0.3), waist + rng.sample_normal(0.35)) for char in SHAPES}
        self._serif = self._stroke_width * rng.sample_float(0.9, 1.6) if rng.sample_bool(0.1) else 0.0
        self._chamfered = rng.sample_bool(0.07)
        self._square_ends = rng.sample_bool(0.65)
        self._widening = dict.fromkeys("MW", rng.sample_float(1.0, 1.25)) | {"O": rng.sample_float(1.0, 1.12)}
        self._shapes = {char: rng.choose_skewed(shapes) for char, shapes in SHAPES.items()}

    def has(self, char: str) -> bool:
        return any(char in table for table in (SHAPES, TURNED, UMLAUTS, ACCENTED, MODIFIED))

    def _draw(self, char: str) -> Array:
        if char in TURNED:
            return self.glyph(TURNED[char])[::-1, ::-1].copy()
        if char in UMLAUTS:
            return self._add_diaeresis(self.glyph(UMLAUTS[char]))
        mask = np.zeros((_MASK_HEIGHT, 96), np.uint8)
        if char in ACCENTED:
            base, shape = ACCENTED[char]
            letter, top = self.glyph(base)[OVERHANG:-OVERHANG], OVERHANG + round(CAP_HEIGHT * 0.13 + self._stroke_width)
            width = letter.shape[1]
            left = 16 - round(self._stroke_width / 2)
            mask[top:-OVERHANG, left : left + width] = cv2.resize(letter, (width, OVERHANG + CAP_HEIGHT - top))
        else:
            shape = MODIFIED.get(char) or self._shapes[char]
        for stroke in shape.split(";"):
            middle = self._middles.get(char, 5 + 5j)
            self._draw_stroke(mask, stroke.split(), self._width * self._widening.get(char, 1.0), middle)
        if char != "Q":
            mask[:OVERHANG] = mask[OVERHANG + CAP_HEIGHT :] = 0
        return mask

    def _draw_stroke(self, mask: Array, tokens: list[str], width: float, middle: complex) -> None:
        closed = tokens[0] == tokens[-1]
        tokens = tokens[:-1] if closed else tokens
        points = [self._map_point(token.rstrip("rR"), width, middle) for token in tokens]
        radii = [self._radius * {"r": 1.0, "R": 1.6}.get(token[-1], 0.0) for token in tokens]
        path: list[complex] = []
        for i, point in enumerate(points):
            sides = [j % len(points) for j in (i - 1, i + 1) if closed or 0 <= j < len(points)]
            arms = [points[j] - point for j in sides]
            if radii[i]:
                # Two rounded corners share the segment between them.
                room = [abs(arm) / (2 if radii[j] else 1) for arm, j in zip(arms, sides, strict=True)]
                start, end = (arm / abs(arm) * min(radii[i], r) for arm, r in zip(arms, room, strict=True))
                turns = [0, math.pi / 2] if self._chamfered else [k * math.pi / 12 for k in range(7)]
                path += [point + start * (1 - math.sin(t)) + end * (1 - math.cos(t)) for t in turns]
                continue
            path.append(point)
            if self._square_ends:
                self._square_off(mask, point, arms)
            if self._serif and len(arms) == 1:
                self._add_serif(mask, point, arms[0])
        cv2.polylines(
            mask, [_convert_to_fixed_point(path)], closed, 255, round(self._stroke_width), cv2.LINE_AA, _SUBPIXEL_BITS
        )

    def _square_off(self, mask: Array, point: complex, arms: list[complex]) -> None:
        upright = [arm for arm in arms if min(abs(arm.real), abs(arm.imag)) < 0.5]
        if upright or len(arms) == 1:
            along = (upright or arms)[0]
            half = along / abs(along) * self._stroke_width / 2
            square = [point + half * corner for corner in (1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j)]
            cv2.fillConvexPoly(mask, _convert_to_fixed_point(square), 255, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _add_serif(self, mask: Array, end: complex, arm: complex) -> None:
        """Draw a thin stroke across a free end: vertical on a horizontal stroke, otherwise horizontal."""
        level = abs(arm.imag) < 0.5
        if level or abs(end.imag - _MASK_HEIGHT / 2) > CAP_HEIGHT / 2 - self._stroke_width:
            reach = self._serif * (1j if level else 0.8)
            line = _convert_to_fixed_point([end - reach, end + reach])
            cv2.polylines(mask, [line], False, 255, round(0.55 * self._stroke_width), cv2.LINE_AA, _SUBPIXEL_BITS)

    def _map_point(self, token: str, width: float, middle: complex) -> complex:
        x, y = map(float, token.split(","))
        x += (middle.real - 5) * max(1 - abs(x - 5) / 5, 0)
        y += (middle.imag - 5) * max(1 - abs(y - 5) / 5, 0)
        inset = self._stroke_width / 2
        return complex(
            16 + x / 10 * (width - self._stroke_width),
            OVERHANG + inset + y / 10 * (CAP_HEIGHT - self._stroke_width - 1),
        )

    def _add_diaeresis(self, letter: Array) -> Array:
        """Shrink the letter so that the dots fit inside the row, as on plates."""
        room, width = round(self._stroke_width * 1.35), letter.shape[1]
        mask = np.zeros_like(letter)
        mask[OVERHANG + room : -OVERHANG] = cv2.resize(letter[OVERHANG:-OVERHANG], (width, CAP_HEIGHT - room))
        dot = round(self._stroke_width * 0.9)
        for left in (width // 10, width - width // 10 - dot):
            mask[OVERHANG : OVERHANG + dot, left : left + dot] = 255
        return mask


class HangulStrokeTypeface(StrokeTypeface):
    """The syllables of Korean plates, in strokes of even width as on the plates."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._seed = seed
        rng = RandomSampler([seed, 72])
        self._width, self._stroke_width = CAP_HEIGHT * 0.8, CAP_HEIGHT * rng.sample_float(0.095, 0.135)
        self._radius, self._serif, self._chamfered = CAP_HEIGHT * 0.2, 0.0, False

    def has(self, char: str) -> bool:
        return split_syllable(char) is not None

    def _draw(self, char: str) -> Array:
        mask = np.zeros((_MASK_HEIGHT, 96), np.uint8)
        if jamo := split_syllable(char):
            for stroke in compose_syllable(RandomSampler([self._seed, ord(char)]), *jamo).split(";"):
                self._draw_stroke(mask, stroke.split(), self._width, 5 + 5j)
        return mask


@cache
def get_hangul_typeface(seed: int) -> HangulStrokeTypeface:
    """Return a shared `HangulStrokeTypeface`."""
    return HangulStrokeTypeface(seed)


def _convert_to_fixed_point(points: list[complex]) -> Array:
    return (np.array([(p.real, p.imag) for p in points]) * 2**_SUBPIXEL_BITS).astype(np.int32)


@lru_cache(maxsize=STROKE_VARIANT_COUNT)
def get_stroke_typeface(seed: int) -> StrokeTypeface:
    """Return a shared `StrokeTypeface`, so that its glyphs are drawn once."""
    return StrokeTypeface(seed)
