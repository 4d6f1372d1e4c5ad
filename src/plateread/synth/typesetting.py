"""Typesetting of rows in any script from a `PlateLayout`, with random glyph distortions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from plateread.decode.layouts import GroupLayout, PlateLayout
from plateread.decode.patterns import GAP, ROW_BREAK
from plateread.decode.tokens import get_token_script, infer_script
from plateread.geometry import Array
from plateread.synth.distance_fields import GlyphField, threshold_field
from plateread.synth.lettering import Line
from plateread.synth.sampler import RandomSampler
from plateread.synth.type_case import TypeCase
from plateread.synth.typefaces import CAP_HEIGHT, OVERHANG, Typeface

CHAR_HEIGHT = 32
"""Of the main characters on a drawn plate, in pixels."""

_PADDING_PIXELS = 6
_MAX_OVERHANG = 0.2  # row heights
_PLAIN_GAP = GroupLayout(gap=0.45)
_BASELINE_SCRIPTS = ("latin", "cyrillic", "thai", "bengali", "devanagari")
# A token of the first script takes the fonts of the second on plates of that script.
_SHARED_SCRIPTS = (("arabic", "persian"), ("chinese", "japanese"))
_WIDE_DIGITS = {"arabic": "٨", "persian": "۸", "bengali": "৬", "devanagari": "४"}
# Dense glyphs need thinner strokes than the digits beside them.
_STROKE_FACTORS = {"chinese": 0.6, "japanese": 0.8, "korean": 0.82, "bengali": 0.8, "devanagari": 0.85, "thai": 0.85}
# Plates show heh in its initial form, and most Tunisian plates have a mark over the last letter.
_DRAWN_FORMS = {"ه": ("ه\N{ZERO WIDTH JOINER}", "ه\N{ARABIC TATWEEL}"), "تونس": ("تونس", "تونس\N{ARABIC SHADDA}")}


@dataclass(frozen=True)
class TypesetRow:
    """A row that is ready to paint. Lengths are in pixels from the top left of its text.

    Attributes
    ----------
    tokens : tuple of str
    line : Line
    dividers : sequence of str
        What stands in each of `line.gaps`.
    extents : sequence of (float, float), optional
        The top and bottom of each token. By default those of the row.
    labels : sequence of (str, (left, top, right, bottom))
        Small print that belongs to the row.
    margins : (float, float)
        Blank space that the layout reserves before and after the text.
    """

    tokens: tuple[str, ...]
    line: Line
    dividers: Sequence[str]
    extents: Sequence[tuple[float, float]] | None = None
    labels: Sequence[tuple[str, tuple[float, float, float, float]]] = ()
    margins: tuple[float, float] = (0.0, 0.0)


@dataclass
class _PlacedGlyph:
    """A glyph's ink, and the box of its label, in character heights."""

    token: str
    glyph: GlyphField
    width: float
    top: float
    height: float
    stroke: float
    extent: tuple[float, float] = (0.0, 1.0)
    centre: float = 0.0


@dataclass
class _RowContent:
    glyphs: list[_PlacedGlyph] = field(default_factory=list)
    gaps: list[tuple[float, float, str]] = field(default_factory=list)
    labels: list[tuple[str, tuple[float, float, float, float]]] = field(default_factory=list)
    width: float = 0.0


class Typesetter:
    """Sets the rows of one plate, with one random choice of typefaces and proportions.

    Parameters
    ----------
    rng : RandomSampler
    case : TypeCase
    layout : PlateLayout
    latin_face : Typeface, optional
        By default a plate typeface from `case`.
    faces : mapping of str to Typeface, optional
        Typefaces for particular tokens.
    slant : float
        The horizontal shear of the glyphs.
    warp : float
        The largest elastic displacement, in pixels.
    """

    def __init__(
        self,
        rng: RandomSampler,
        case: TypeCase,
        layout: PlateLayout,
        latin_face: Typeface | None = None,
        faces: Mapping[str, Typeface] | None = None,
        slant: float = 0.0,
        warp: float = 1.3,
    ) -> None:
        self._rng, self._case, self._slant = rng, case, slant
        self._layout = replace(
            layout,
            spacing=layout.spacing * rng.sample_float(0.6, 1.4),
            stroke=layout.stroke * rng.sample_log_uniform(0.72, 1.3),
            letter_height=layout.letter_height * (1 if layout.letter_height == 1 else rng.sample_float(0.87, 1.1)),
            letter_width=layout.letter_width * rng.sample_float(0.88, 1.12),
            monospaced=rng.sample_bool(0.8 if layout.monospaced else 0.25),
        )
        self._width_scale = rng.sample_log_uniform(0.86, 1.16)
        self._warp = warp * rng.choose([0.0, 0.5, 1.0, 1.0])
        self._size_exponent = rng.sample_float(0.3, 0.9)
        self._accents_inside = rng.sample_bool(0.5)
        self._script = "latin"
        self._faces = dict(faces or {})
        self._preferred_faces: dict[tuple[str, bool], Typeface] = {
            ("latin", False): latin_face or case.sample_plate_typeface(rng)
        }
        self._separate_digit_face = rng.sample_bool(0.4)

    def typeset_rows(self, tokens: Sequence[str]) -> list[TypesetRow]:
        """Set tokens, among which `GAP` separates groups and `ROW_BREAK` rows if the layout has several."""
        self._script = infer_script(tokens)
        rows: list[list[list[str]]] = [[[]]]
        for token in tokens:
            if token == ROW_BREAK and self._layout.two_rows:
                rows.append([[]])
            elif token in (GAP, ROW_BREAK):
                rows[-1].append([])
            else:
                rows[-1][-1].append(token)
        group_layouts = iter(self._layout.groups)
        grouped = [[(group, next(group_layouts, _PLAIN_GAP)) for group in row if group] for row in rows]
        return [self._typeset_row(row) for row in grouped if row]

    def _typeset_row(self, groups: list[tuple[list[str], GroupLayout]]) -> TypesetRow:
        row_height = max(group.height for _, group in groups)
        content = _RowContent()
        for tokens, group in groups:
            if content.glyphs or group.divider:
                self._add_gap(content, group, row_height)
            self._add_group(content, tokens, group, row_height)
        return self._render_row(content, row_height)

    def _add_gap(self, content: _RowContent, group: GroupLayout, row_height: float) -> None:
        start = content.width
        content.width += group.gap * self._rng.sample_float(0.7, 1.35) * self._width_scale
        if group.divider == "text":
            inset = 0.2 * (content.width - start) if content.glyphs else 0.0
            top = 0.2 * row_height if content.glyphs else 0.0
            content.labels.append((group.label, (start + inset, top, content.width - inset - 0.1, row_height - top)))
        content.gaps.append((start, content.width, group.divider))

    def _add_group(self, content: _RowContent, tokens: list[str], group: GroupLayout, row_height: float) -> None:
        rng, layout = self._rng, self._layout
        height = group.height * (rng.sample_float(0.9, 1.1) if group.height < row_height else 1)
        top = (row_height - height) * group.alignment
        width_scale = self._width_scale * group.stretch * height
        glyphs = [self._size_glyph(token) for token in tokens]
        min_advance = layout.char_width if layout.monospaced else 0.45 * layout.char_width
        advances = [max(glyph.width, min_advance) * width_scale for glyph in glyphs]
        spacing = (layout.spacing if group.spacing is None else group.spacing * rng.sample_float(0.6, 1.3)) * height
        text_width = max(advances) if group.stacked else sum(advances) + spacing * (len(glyphs) - 1)
        cell = group.cell * self._width_scale
        squeeze = min(1.05 * cell / text_width, 1.0) if cell else 1.0
        cell = max(cell, text_width * squeeze)
        x = content.width + (cell - text_width * squeeze) / 2
        glyph_height = height / len(glyphs) * rng.sample_float(0.8, 0.93) if group.stacked else height
        for index, (glyph, advance) in enumerate(zip(glyphs, advances, strict=True)):
            glyph_top = top + (height - glyph_height) * index / max(len(glyphs) - 1, 1)
            glyph.width *= width_scale * squeeze
            glyph.top, glyph.height = glyph_top + glyph.top * glyph_height, glyph.height * glyph_height
            glyph.extent = (glyph_top + glyph.extent[0] * glyph_height, glyph_top + glyph.extent[1] * glyph_height)
            glyph.stroke *= glyph_height**0.6
            glyph.centre = x + (text_width if group.stacked else advance) * squeeze / 2
            if not group.stacked:
                if index and group.inner_divider:
                    content.gaps.append((x - spacing * squeeze, x, group.inner_divider))
                x += (advance + spacing) * squeeze
        if group.caption:
            caption_top = top - 0.44 if group.alignment > 0.5 else top + height + 0.08
            area = (content.width + 0.05, caption_top, content.width + cell - 0.05, caption_top + 0.3)
            content.labels.append((group.caption, area))
        content.glyphs += glyphs
        content.width += cell

    def _size_glyph(self, token: str) -> _PlacedGlyph:
        """Choose a token's size and vertical position in a group of height 1."""
        rng, layout = self._rng, self._layout
        drawn, face = self._select_form(token)
        glyph, script = face.get_field(drawn), get_token_script(token)
        alphabetic = token < "\u0250" or script == "cyrillic"
        stroke = (
            layout.stroke * _STROKE_FACTORS.get(script, 1.0) * (rng.sample_float(0.5, 0.9) if len(token) > 2 else 1.0)
        )
        if token.isdigit() or alphabetic:
            wide = next(filter(face.has, _WIDE_DIGITS.get(script, "8" if token.isdigit() else "HБ")), drawn)
            relative_width = glyph.width / face.get_field(wide).width
            width = layout.char_width * min(relative_width, 1.15 if layout.monospaced else 1.45)
        if token.isdigit():
            if token in "٠۰":
                size = rng.sample_float(0.24, 0.42)
                return _PlacedGlyph(token, glyph, size, rng.sample_float(0.45, 0.65) - size / 2, size, size)
            height = rng.sample_float(0.62, 0.9) if token == "٥" else 1.0
            return _PlacedGlyph(token, glyph, width, (1 - height) / 2, height, stroke)
        size = layout.letter_height
        top = (1 - size) * layout.letter_alignment
        if alphabetic or (script in _BASELINE_SCRIPTS and script != "latin"):
            ink_top, ink_bottom = (
                max(glyph.top, -_MAX_OVERHANG / size),
                min(glyph.top + glyph.height, 1 + _MAX_OVERHANG / size),
            )
            if script == "latin" and not token.isascii() and self._accents_inside:
                ink_top, ink_bottom = 0.0, 1.0
            if alphabetic:
                extent, width = (top, top + size), width * size**0.3
            else:
                extent, width = (0.0, 1.0), min(glyph.width * size * rng.sample_float(0.75, 1.0), layout.letter_width)
            return _PlacedGlyph(
                token, glyph, width, top + ink_top * size, (ink_bottom - ink_top) * size, stroke, extent
            )
        if layout.fill_letters:
            width, height = layout.letter_width * rng.sample_float(0.88, 1.05), size * rng.sample_float(0.9, 1.03)
        else:
            height = size * min(glyph.height, 1.0) ** self._size_exponent * rng.sample_float(0.9, 1.05)
            width = min(glyph.width / glyph.height * height * rng.sample_float(0.75, 1.15), layout.letter_width)
        top = (1 - height) * rng.sample_float(0.3, 0.8) + rng.sample_float(-0.03, 0.03)
        return _PlacedGlyph(token, glyph, width, top, height, stroke)

    def _select_form(self, token: str) -> tuple[str, Typeface]:
        """Return the string that represents a token on this plate, and a typeface that has it."""
        rng, case = self._rng, self._case
        if token in self._faces:
            return token, self._faces[token]
        script = get_token_script(token)
        category = self._script if (script, self._script) in _SHARED_SCRIPTS else script
        key = (category, category != "latin" and token.isdigit() and self._separate_digit_face)
        symbol = self._layout.symbols.get(token, token)
        drawn = rng.choose(_DRAWN_FORMS.get(symbol, (symbol,)))
        face = self._preferred_faces.get(key)
        if face is None or not face.has(drawn):
            face = case.find_typeface(rng, drawn, category if symbol == token else get_token_script(symbol))
        if face is None:
            return token, case.select_typeface(rng, token, self._preferred_faces["latin", False])
        if symbol == token:
            self._preferred_faces.setdefault(key, face)
        return drawn, face

    def _render_row(self, content: _RowContent, row_height: float) -> TypesetRow:
        glyphs = content.glyphs
        spans = np.array([(glyph.centre - glyph.width / 2, glyph.centre + glyph.width / 2) for glyph in glyphs])
        start, end = float(spans.min()), float(spans.max())
        height = row_height * CHAR_HEIGHT
        overhang = height * OVERHANG / CAP_HEIGHT
        shape = round(height + 2 * overhang), max(round((end - start) * CHAR_HEIGHT), 1) + 2 * _PADDING_PIXELS
        row_field = np.zeros(shape, np.uint8)
        for glyph in glyphs:
            centre_x = (glyph.centre - start) * CHAR_HEIGHT + _PADDING_PIXELS
            _paste_centred(
                row_field, _resize_glyph(glyph), centre_x, overhang + (glyph.top + glyph.height / 2) * CHAR_HEIGHT
            )
        gaps = [((left - start) * CHAR_HEIGHT, (right - start) * CHAR_HEIGHT) for left, right, _ in content.gaps]
        mask = threshold_field(self._distort_field(row_field))
        return TypesetRow(
            tuple(glyph.token for glyph in glyphs),
            Line(mask, height, ((spans - start) * CHAR_HEIGHT).astype(np.float32), gaps, _PADDING_PIXELS),
            [divider for _, _, divider in content.gaps],
            [(glyph.extent[0] * CHAR_HEIGHT, glyph.extent[1] * CHAR_HEIGHT) for glyph in glyphs],
            [
                (
                    text,
                    (
                        (left - start) * CHAR_HEIGHT,
                        top * CHAR_HEIGHT,
                        (right - start) * CHAR_HEIGHT,
                        bottom * CHAR_HEIGHT,
                    ),
                )
                for text, (left, top, right, bottom) in content.labels
            ],
            (start * CHAR_HEIGHT, (content.width - end) * CHAR_HEIGHT),
        )

    def _distort_field(self, row_field: Array) -> Array:
        """Apply the elastic warp and the slant."""
        if not self._warp and not self._slant:
            return row_field
        height, width = row_field.shape
        coarse = self._rng.generator.uniform(-self._warp, self._warp, (2, 4, width // 14 + 2)).astype(np.float32)
        map_x, map_y = (cv2.resize(plane, (width, height), interpolation=cv2.INTER_CUBIC) for plane in coarse)
        y = np.arange(height, dtype=np.float32)[:, None]
        map_x += np.arange(width, dtype=np.float32) + self._slant * (y - height / 2)
        return cv2.remap(row_field, map_x, map_y + y, cv2.INTER_LINEAR)


def _resize_glyph(placed: _PlacedGlyph) -> Array:
    """Return a glyph's field at its size, with its strokes moved towards the layout's width."""
    width, height = placed.width * CHAR_HEIGHT, placed.height * CHAR_HEIGHT
    stroke = placed.glyph.compute_stroke_width(width, height)
    # Erosion is limited so that hairlines survive, and dilation so that counters stay open.
    dilation = min(max(0.4 * (placed.stroke * CHAR_HEIGHT - stroke), -0.13 * stroke), 0.9)
    return placed.glyph.resize(max(width - 2 * dilation, 1), max(height - 2 * dilation, 1), dilation)


def _paste_centred(canvas: Array, patch: Array, centre_x: float, centre_y: float) -> None:
    x, y = round(centre_x - patch.shape[1] / 2), round(centre_y - patch.shape[0] / 2)
    patch = patch[max(-y, 0) : canvas.shape[0] - y, max(-x, 0) : canvas.shape[1] - x]
    area = canvas[max(y, 0) : max(y, 0) + patch.shape[0], max(x, 0) : max(x, 0) + patch.shape[1]]
    np.maximum(area, patch, out=area)
