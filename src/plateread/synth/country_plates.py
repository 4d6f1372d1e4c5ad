"""Plates in a country's own layouts."""

from collections.abc import Sequence

from plateread.decode.countries import Country
from plateread.decode.layouts import PlateLayout
from plateread.decode.patterns import GAP, ROW_BREAK, expand_pattern, list_pattern_tokens
from plateread.decode.tokens import split_tokens
from plateread.geometry import Array, rectangle
from plateread.synth import texts
from plateread.synth.decor import Area, Decorator
from plateread.synth.finishing import add_border_and_wear, mount_plate, paint_row
from plateread.synth.lettering import compute_brightness, create_canvas, fill_box, mix_colours
from plateread.synth.sampler import Colour, RandomSampler
from plateread.synth.truth import PlateTruth
from plateread.synth.type_case import TypeCase
from plateread.synth.typesetting import CHAR_HEIGHT, TypesetRow, Typesetter

_COLOURS: dict[str, Colour] = {
    "white": (232, 232, 232),
    "black": (25, 25, 25),
    "blue": (160, 60, 15),
    "azure": (225, 150, 40),
    "yellow": (30, 195, 235),
    "orange": (30, 130, 235),
    "red": (40, 35, 175),
    "green": (55, 95, 20),
}
_PALE_GREEN = (150, 215, 130)
_MIN_CONTRAST = 70  # grey levels
_BAND_WIDTH = 0.55  # character heights


def draw_country_plate(
    rng: RandomSampler, case: TypeCase, country: Country, text: str | None = None, light_text: bool | None = None
) -> tuple[Array, PlateTruth]:
    """Draw a plate in one of `country.layouts`. The parameters and the result are those of `draw_plate`."""
    if text is None:
        layout = sample_layout(rng, country)
        tokens = texts.sample_tokens(rng, rng.choose(list_layout_patterns(country, layout)))
    else:
        tokens = split_tokens(text, [token for token in list_pattern_tokens(country.patterns) if len(token) > 1])
        layout = _match_layout(rng, country, tokens)
    return assemble_country_plate(rng, case, layout, Typesetter(rng, case, layout).typeset_rows(tokens), light_text)


def sample_layout(rng: RandomSampler, country: Country) -> PlateLayout:
    """Return one of the country's layouts, in proportion to their weights."""
    return texts.choose_weighted(rng, country.layouts, [layout.weight for layout in country.layouts])


def list_layout_patterns(country: Country, layout: PlateLayout) -> list[str]:
    """Return the patterns that a layout is used with, repeated in proportion to their frequency."""
    return [country.patterns[index] for index in layout.formats or range(len(country.patterns))]


def _match_layout(rng: RandomSampler, country: Country, tokens: list[str]) -> PlateLayout:
    """Choose among the layouts whose formats fit the tokens; with two rows only if they have a row break."""
    bare = [token for token in tokens if token not in (GAP, ROW_BREAK)]

    def fits_pattern(pattern: str) -> bool:
        forms = ([allowed for allowed in form if allowed not in (GAP, ROW_BREAK)] for form in expand_pattern(pattern))
        return any(len(form) == len(bare) and all(t in a for t, a in zip(bare, form, strict=True)) for form in forms)

    fitting = [layout for layout in country.layouts if any(map(fits_pattern, list_layout_patterns(country, layout)))]
    layouts = [layout for layout in fitting if layout.two_rows == (ROW_BREAK in tokens)] or fitting or country.layouts
    return texts.choose_weighted(rng, layouts, [layout.weight for layout in layouts])


def assemble_country_plate(
    rng: RandomSampler, case: TypeCase, layout: PlateLayout, rows: list[TypesetRow], light_text: bool | None = None
) -> tuple[Array, PlateTruth]:
    """Put typeset rows on a plate of this layout, and return it as `draw_plate` does."""

    def sample_length(length: float) -> float:
        return CHAR_HEIGHT * (length * rng.sample_float(0.85, 1.15) + rng.sample_float(-0.05, 0.08))

    ground, ink = _sample_colours(rng, layout, light_text)
    band, side = sample_length(_BAND_WIDTH) if layout.band else 0.0, sample_length(layout.sides) + 1
    row_widths = [row.line.width + sum(row.margins) for row in rows]
    left = side + (band if layout.band == "left" else 0)
    width = round(max(row_widths) + 2 * side + band)
    tops = [sample_length(layout.above)]
    for row in rows[:-1]:
        tops.append(tops[-1] + row.line.height + sample_length(layout.row_gap))
    bottom = tops[-1] + rows[-1].line.height
    height = round(bottom + sample_length(layout.below))

    decor = Decorator(rng, case, create_canvas((height, width), ground), ground, ink)
    truths = tuple(
        paint_row(decor, row, round(left + (max(row_widths) - row_width) / 2 + row.margins[0]), top)
        for row, row_width, top in zip(rows, row_widths, tops, strict=True)
    )
    right = left + max(row_widths)
    if layout.header:
        _draw_header(decor, layout, (left, 0, right, tops[0] - sample_length(0.3 if layout.header_colours else 0.15)))
    _draw_columns(decor, layout.footer, (left, bottom + sample_length(0.25), right, height - 4.0), ink)
    if band:
        decor.draw_band(
            (0, 0, band, height) if layout.band == "left" else (width - band, 0, width, height), stars=False
        )
    if layout.side_bolts and rng.sample_bool(0.85):
        inset, radius = side * rng.sample_float(0.35, 0.6), rng.sample_float(2.5, 5.5)
        decor.draw_bolt(inset, height / 2, radius)
        decor.draw_bolt(width - inset, height / 2, radius)
    add_border_and_wear(decor, tops[0], bottom)
    is_light = compute_brightness(ink) > compute_brightness(ground)
    return mount_plate(
        decor, PlateTruth(truths, rectangle(0, 0, width, height), is_light), 0.1 if layout.header else 0.5
    )


def _sample_colours(rng: RandomSampler, layout: PlateLayout, light_text: bool | None) -> tuple[Colour, Colour]:
    """Return the background and text colours."""
    ink_name, ground_name = rng.choose(layout.colours).split(" on ")
    ground = _PALE_GREEN if (ink_name, ground_name) == ("black", "green") else _COLOURS[ground_name]
    ground, ink = _vary_colour(rng, ground), _vary_colour(rng, _COLOURS[ink_name])
    contrast = compute_brightness(ink) - compute_brightness(ground)
    if abs(contrast) < _MIN_CONTRAST:
        ink = _COLOURS["white" if contrast > 0 else "black"]
    return (ground, ink) if light_text in (None, contrast > 0) else (ink, ground)


def _vary_colour(rng: RandomSampler, colour: Colour) -> Colour:
    return mix_colours(colour, rng.sample_colour(), rng.sample_float(0, 0.2))


def _draw_header(decor: Decorator, layout: PlateLayout, area: Area) -> None:
    rng, (left, top, right, bottom) = decor.rng, area
    width, colour = decor.canvas.shape[1], decor.ink
    if layout.header_colours:
        background = _vary_colour(rng, _COLOURS[rng.choose(layout.header_colours)])
        background = mix_colours(background, decor.ground, max(rng.sample_float(-1.5, 0.8), 0))
        fill_box(decor.canvas, 0, top, width, bottom, background)
        colour = mix_colours(background, decor.ink, rng.sample_float(0.35, 1))
    if rng.sample_bool(0.6):
        fill_box(decor.canvas, 0, bottom, width, bottom + rng.sample_int(0, 1), colour)
    margin = (bottom - top) * (rng.sample_float(0.14, 0.28) if layout.header_colours else 0.14)
    _draw_columns(decor, layout.header, (left, top + margin, right, bottom - margin), colour)


def _draw_columns(decor: Decorator, columns: Sequence[str], area: Area, colour: Colour) -> None:
    left, top, right, bottom = area
    for index, text in enumerate(columns):
        column_width = (right - left) / len(columns)
        start, inset = left + index * column_width, column_width * decor.rng.sample_float(0.08, 0.2)
        decor.draw_label(text, (start + inset, top, start + column_width - inset, bottom), colour)
