"""Flat, sharp and evenly lit plates with exact labels."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread.decode.countries import load_countries
from plateread.decode.patterns import GAP, list_pattern_tokens, resolve_regions
from plateread.decode.tokens import split_tokens
from plateread.geometry import Array, rectangle
from plateread.synth import texts
from plateread.synth.country_plates import draw_country_plate
from plateread.synth.decor import Area, Decorator
from plateread.synth.finishing import add_border_and_wear, mount_plate, paint_row
from plateread.synth.lettering import compute_brightness, create_canvas, typeset_line
from plateread.synth.sampler import Colour, RandomSampler
from plateread.synth.styles import STYLE_SHARES, STYLES, Range, Style
from plateread.synth.truth import PlateTruth
from plateread.synth.type_case import TypeCase
from plateread.synth.typefaces import CAP_HEIGHT, OVERHANG
from plateread.synth.typesetting import CHAR_HEIGHT, TypesetRow

__all__ = ["CHAR_HEIGHT", "assemble_plate", "draw_plate", "draw_styled_plate", "sample_colours"]

_GAP_WIDTHS = {"": (0.15, 0.75), "dash": (0.2, 0.5), "dot": (0.15, 0.45), "stop": (0.1, 0.25)}
_WIDE_GAP = (0.35, 0.9)


def draw_plate(
    rng: RandomSampler,
    case: TypeCase,
    text: str | None = None,
    style: str | None = None,
    patterns: Sequence[str] = (),
    light_text: bool | None = None,
    country: str | Sequence[str] | None = None,
) -> tuple[Array, PlateTruth]:
    """Draw a plate in its holder. Every omitted parameter is chosen at random.

    Parameters
    ----------
    rng : RandomSampler
    case : TypeCase
    text : str, optional
        From left to right, with spaces for gaps and "/" for row breaks.
    style : str, optional
        A key of `STYLES`. It replaces the country's own layouts.
    patterns : sequence of str
        Formats of the random text. By default the country's usual ones, or else any Latin format.
    light_text : bool, optional
        Whether the text is lighter than its background.
    country : str or sequence of str, optional
        An ISO 3166 code or English name, or several to choose from.

    Returns
    -------
    image : ndarray of uint8, shape (height, width, 3)
        BGR, with main characters `CHAR_HEIGHT` pixels high.
    truth : PlateTruth

    Raises
    ------
    SettingsError
        If `country` is unknown, or no font of `case` has a character of the text.

    Examples
    --------
    >>> image, truth = draw_plate(RandomSampler(0), TypeCase(), "01 A 234 BC", country="Uzbekistan")
    >>> truth.text
    '01A234BC'
    """
    if country is not None:
        entry = load_countries()[rng.choose(resolve_regions(country))]
        if entry.layouts and style is None:
            text = text or (texts.sample_plate_text(rng, patterns) if patterns else None)
            return draw_country_plate(rng, case, entry, text, light_text)
        patterns = patterns or entry.formats[:2]
    chosen_style = STYLES[style or rng.choose(STYLE_SHARES)]
    words = [token for token in list_pattern_tokens(patterns) if len(token) > 1]
    return draw_styled_plate(rng, case, chosen_style, text or texts.sample_plate_text(rng, patterns), light_text, words)


def draw_styled_plate(
    rng: RandomSampler,
    case: TypeCase,
    style: Style,
    text: str,
    light_text: bool | None = None,
    words: Sequence[str] = (),
) -> tuple[Array, PlateTruth]:
    """Draw `text` in a generic style, as `draw_plate` does. Each of `words` is one token."""
    rows = [split_tokens(row, words) for row in texts.split_rows(rng, text, style.two_rows, words)]
    colours = sample_colours(rng, rng.sample_bool(style.light_text) if light_text is None else light_text)
    return assemble_plate(rng, case, style, _typeset_rows(rng, case, rows, style), *colours)


def assemble_plate(
    rng: RandomSampler, case: TypeCase, style: Style, rows: Sequence[TypesetRow], ground: Colour, ink: Colour
) -> tuple[Array, PlateTruth]:
    """Put typeset rows on a plate of a generic style, and return it as `draw_plate` does."""

    def sample_length(span: Range) -> float:
        return CHAR_HEIGHT * rng.sample_float(*span)

    lines = [row.line for row in rows]
    band = sample_length((0.4, 0.65)) if rng.sample_bool(style.band) else 0.0
    end_band = band if rng.sample_bool(0.25) else 0.0
    before, after = _sample_ornaments(rng, style.side_emblem), _sample_ornaments(rng, style.side_emblem * 0.6)
    is_short = len(rows) == 1 and len(rows[0].tokens) + len(rows[0].dividers) < 6
    side = sample_length(style.sides) + (sample_length((0, 1.2)) if is_short else 0)
    text_width = max(line.width for line in lines)
    left = band + side + sum(room for _, room in before)
    width = round(left + text_width + sum(room for _, room in after) + side + end_band)
    tops = [sample_length(style.above)]
    for line in lines[:-1]:
        tops.append(tops[-1] + line.height + sample_length((0.12, 0.42)))
    bottom = tops[-1] + lines[-1].height
    height = round(bottom + sample_length(style.below))

    decor = Decorator(rng, case, create_canvas((height, width), ground), ground, ink)
    if rng.sample_bool(style.picture):
        decor.draw_picture()
    _draw_small_print(decor, style, (band + 4, tops[0], width - end_band - 4, bottom))
    if band:
        decor.draw_band((0, 0, band, height if len(lines) == 1 else height / 2), stars=True)
    if end_band:
        decor.draw_band((width - end_band, 0, width, height), stars=False)
    for ornaments, edge, outwards in ((before, left, -1), (after, left + text_width, 1)):
        for stacked, room in ornaments:
            start, end = sorted((edge + outwards * sample_length((0.04, 0.14)), edge + outwards * room))
            edge += outwards * room
            if not stacked:
                decor.draw_emblem(
                    (start, tops[0] + sample_length((-0.2, 0.25)), end, bottom - sample_length((-0.2, 0.25)))
                )
            elif style.stacked_decor:
                decor.draw_stacked_letters((start, tops[0], end, tops[0] + lines[0].height))

    truths = []
    for row, top in zip(rows, tops, strict=True):
        x = round(left + (text_width - row.line.width) * rng.choose([0.5, 0.5, 0.5, 0.5, 0.0, 1.0]))
        truths.append(paint_row(decor, row, x, top))
    truth = PlateTruth(
        tuple(truths), rectangle(0, 0, width, height), compute_brightness(ink) > compute_brightness(ground)
    )
    if not style.fitted:
        return decor.canvas, truth
    add_border_and_wear(decor, tops[0], bottom)
    return mount_plate(decor, truth, style.holder_overlap)


def _sample_ornaments(rng: RandomSampler, probability: float) -> list[tuple[bool, float]]:
    """What stands at one end of the text, from the inside out: whether it is stacked letters, and its room."""
    kinds = rng.choose([[False], [False], [True], [True], [True, False]]) if rng.sample_bool(probability) else []
    return [(stacked, CHAR_HEIGHT * rng.sample_float(*((0.3, 0.6) if stacked else (0.5, 1.3)))) for stacked in kinds]


def sample_colours(rng: RandomSampler, light_text: bool) -> tuple[Colour, Colour]:
    """Return random BGR colours for the background and the text."""
    pale = rng.choose([rng.sample_colour(200, 255, 8)] * 4 + [(30, 200, 240), rng.sample_colour(150, 230, 45)])
    dark = rng.choose([rng.sample_colour(5, 50, 8)] * 3 + [(130, 50, 20), (40, 30, 170), rng.sample_colour(30, 100)])
    if compute_brightness(pale) - compute_brightness(dark) < 70:
        dark = (25, 25, 25)
    return (dark, pale) if light_text else (pale, dark)


def _typeset_rows(rng: RandomSampler, case: TypeCase, rows: list[list[str]], style: Style) -> list[TypesetRow]:
    face = case.sample_plate_typeface(rng)
    digit_face = case.sample_plate_typeface(rng) if rng.sample_bool(0.12) else face
    typical = case.select_typeface(rng, "H", face).glyph("H").shape[1]
    stretch = rng.sample_float(*style.char_width) * CAP_HEIGHT / typical
    spacing = rng.sample_float(0.05, 0.17) if rng.sample_bool(0.9) else rng.sample_float(0.02, 0.32)
    monospaced = rng.sample_bool(0.65)
    squeezed = rng.sample_bool(0.7)
    small_letters, small_ending = rng.sample_bool(0.04), rng.sample_bool(0.03)
    typeset_rows: list[TypesetRow] = []
    for row in rows:
        glyphs: list[Array | float] = []
        kinds = []
        last_gap = max((index for index, token in enumerate(row) if token == GAP), default=-1)
        for index, char in enumerate(row):
            if char == GAP:
                kinds.append(rng.choose(style.separators))
                wide = rng.sample_bool(0.7 if style.date_row else 0.04)
                glyphs.append(rng.sample_float(*((0.5, 1.45) if wide else _GAP_WIDTHS.get(kinds[-1], _WIDE_GAP))))
                continue
            glyph = case.select_typeface(rng, char, digit_face if char.isdigit() else face).glyph(char)
            if (squeezed or not char.isascii()) and len(char) <= 2 and glyph.shape[1] > 1.15 * typical:
                glyph = cv2.resize(glyph, (round(1.1 * typical), glyph.shape[0]))
            if small_ending and index > last_gap > len(row) - 5 > 0:
                glyph = _shrink_glyph(glyph, at_top=True)
            elif small_letters and char.isalpha():
                glyph = _shrink_glyph(glyph, at_top=False)
            glyphs.append(glyph)
        smaller = len(rows) == 2 and not typeset_rows and rng.sample_bool(0.25)
        height = CHAR_HEIGHT * (rng.sample_float(0.65, 0.95) if smaller else 1)
        line = typeset_line(glyphs, height, stretch, spacing, typical * monospaced)
        typeset_rows.append(TypesetRow(tuple(token for token in row if token != GAP), line, kinds))
    return typeset_rows


def _shrink_glyph(glyph: Array, at_top: bool, share: float = 0.77) -> Array:
    small = cv2.resize(glyph, None, fx=0.9, fy=share, interpolation=cv2.INTER_AREA)
    top = round((1 - share) * (OVERHANG if at_top else OVERHANG + CAP_HEIGHT))
    return np.pad(small, ((top, glyph.shape[0] - small.shape[0] - top), (0, 0)))


def _draw_small_print(decor: Decorator, style: Style, text_area: Area) -> None:
    rng, (left, top, right, bottom), height = decor.rng, text_area, decor.canvas.shape[0]
    dated = rng.sample_bool(style.date_row)
    for start, end, has_text in (
        (2.0, top - rng.sample_float(0, 3), rng.sample_bool(style.header)),
        (bottom + rng.sample_float(0, 3), height - 2.0, dated or rng.sample_bool(style.footer)),
    ):
        size = min((end - start) * rng.sample_float(0.5, 0.95), CHAR_HEIGHT * 0.52)
        y = rng.sample_float(start, end - size)
        if has_text:
            decor.draw_slogan((left, y, right, y + size), date=dated)
        for x in (left, right - 20):
            if rng.sample_bool(style.stickers / 2):
                decor.draw_sticker((x, start, x + rng.sample_float(15, 23), end))
