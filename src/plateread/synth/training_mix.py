"""The mix of plates that the shipped rectifier and recogniser are trained on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from plateread.decode.countries import load_countries
from plateread.decode.layouts import GroupLayout, PlateLayout
from plateread.decode.patterns import GAP, LETTERS, ROW_BREAK
from plateread.decode.tokens import get_token_class
from plateread.geometry import Array
from plateread.synth import texts
from plateread.synth.country_plates import (
    assemble_country_plate,
    draw_country_plate,
    list_layout_patterns,
    sample_layout,
)
from plateread.synth.plates import assemble_plate, draw_styled_plate, sample_colours
from plateread.synth.sampler import RandomSampler
from plateread.synth.styles import STYLE_SHARES, STYLES, Style
from plateread.synth.training_fonts import (
    ACCENTED_LETTERS,
    UNKNOWN_ALPHABETS,
    list_training_tokens,
    load_training_type_case,
)
from plateread.synth.truth import HIDDEN, PlateTruth
from plateread.synth.type_case import TypeCase
from plateread.synth.typefaces import Typeface, get_stroke_typeface
from plateread.synth.typesetting import Typesetter

__all__ = [
    "draw_accented_plate",
    "draw_generic_plate",
    "draw_training_plate",
    "draw_unknown_plate",
    "list_training_tokens",
    "load_training_type_case",
]

DrawnPlate = tuple[Array, PlateTruth]

# Stacked letters are part of the number, so no style may draw them without a label.
_STYLES = {
    name: replace(style, stacked_decor=False, separators=tuple(kind for kind in style.separators if kind != "stacked"))
    for name, style in STYLES.items()
}
_INDIAN_PATTERNS = (
    *["@@ ## / @@ ####"] * 4,
    *["@@##/@@####", "@@##@@/####", "@@ ## @@ / ####"] * 2,
    *("@@ ## / @ ####", "@@##@/####", "@@ #@ / @{1,2} ####", "@@#@/@@####", "@@ ## / @{1,2} #{2,3}", "@@##@/@####"),
)
# "^" stands for a stack of letters.
_STACKED_PATTERNS = ("#^####", "#^####", "^####", "^#####", "#####^", "####^", "###^###", "^@@###", "^#@##", "##^##@")
_THREE_ROW_PATTERNS = (
    "@@/####/@@",
    "@@/####/@@",
    "@@/###/@@",
    "@{2,3}/##/####",
    "#{2,3}/@{2,3}/#{2,4}",
    "@@##/@@/####",
)


def draw_training_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    """Draw one plate of the training mix.

    Parameters
    ----------
    rng : RandomSampler
    case : TypeCase
        From `load_training_type_case`.

    Returns
    -------
    image : ndarray of uint8, shape (height, width, 3)
        BGR, with one to three rows.
    truth : PlateTruth
        Every token is one of `list_training_tokens()`, or `HIDDEN`.
    """
    draw = texts.choose_weighted(rng, list(_PERCENTAGES), list(_PERCENTAGES.values()))
    image, truth = draw(rng, case)
    return image, _convert_to_classes(truth)


def draw_unknown_plate(rng: RandomSampler, case: TypeCase, alphabet: str | None = None) -> DrawnPlate:
    """Draw a plate with letters that are not training tokens: from `alphabet`, or else from `UNKNOWN_ALPHABETS`."""
    alphabet = alphabet or rng.choose(UNKNOWN_ALPHABETS)
    layout = None
    if rng.sample_bool(0.2):
        country = load_countries()[rng.choose(["cn", "kr", "jp", "ma"])]
        layout = sample_layout(rng, country)
        tokens = texts.sample_tokens(rng, rng.choose(list_layout_patterns(country, layout)))
        indices = [index for index, token in enumerate(tokens) if not token.isascii()][:1]
    else:
        tokens = list(texts.sample_plate_text(rng))
        indices = [index for index, token in enumerate(tokens) if token.isalpha()][:4]
        indices = indices if rng.sample_bool(0.6) else [index for index in indices if rng.sample_bool(0.4)]
    face = case.find_typeface(rng, alphabet, "unknown")
    faces = {}
    for index in indices or [0]:
        tokens[index] = rng.choose(alphabet)
        faces[tokens[index]] = case.select_typeface(rng, tokens[index], face or case.sample_plate_typeface(rng))
    if layout:
        return assemble_country_plate(
            rng, case, layout, Typesetter(rng, case, layout, faces=faces).typeset_rows(tokens)
        )
    style = _sample_style(rng)
    layout = replace(_create_layout(rng, style), letter_width=rng.sample_float(0.55, 0.95))
    return _assemble(rng, case, style, Typesetter(rng, case, layout, faces=faces), tokens)


@cache
def _get_class_set() -> frozenset[str]:
    return frozenset(list_training_tokens())


def _convert_to_classes(truth: PlateTruth) -> PlateTruth:
    rows = []
    for row in truth.rows:
        tokens = tuple(token if token in _get_class_set() else HIDDEN for token in map(get_token_class, row.tokens))
        rows.append(replace(row, text="".join(tokens), tokens=tokens))
    return replace(truth, rows=tuple(rows))


def _sample_style(rng: RandomSampler, names: Sequence[str] = STYLE_SHARES) -> Style:
    return _STYLES[rng.choose(names)]


def _create_layout(rng: RandomSampler, style: Style, groups: Sequence[GroupLayout] = ()) -> PlateLayout:
    """Return a random layout in a generic style, by default with plain groups."""
    if not groups:
        divider = rng.choose(style.separators)
        gap = rng.sample_float(0.6, 1.0) if divider in ("emblem", "seals") else rng.sample_float(0.3, 0.6)
        groups = [GroupLayout(), *[GroupLayout(gap=gap, divider=divider)] * 4]
    return PlateLayout(
        groups,
        two_rows=style.two_rows,
        char_width=rng.sample_float(*style.char_width),
        spacing=rng.sample_float(0.06, 0.17),
        stroke=rng.sample_float(0.1, 0.16),
    )


def _assemble(
    rng: RandomSampler, case: TypeCase, style: Style, typesetter: Typesetter, tokens: Sequence[str]
) -> DrawnPlate:
    colours = sample_colours(rng, rng.sample_bool(style.light_text))
    return assemble_plate(rng, case, style, typesetter.typeset_rows(tokens), *colours)


def _sample_text_face(rng: RandomSampler, case: TypeCase) -> Typeface:
    """Return a typeface of the kind that sign makers use: mostly ordinary, sometimes decorative."""
    return case.find_typeface(
        rng, "H8", rng.choose(["ordinary", "ordinary", "decorative"])
    ) or case.sample_plate_typeface(rng)


def draw_generic_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    """Draw a Latin plate in any format and style, with no unlabelled letters in its rows."""
    return draw_styled_plate(rng, case, _sample_style(rng), texts.sample_plate_text(rng))


def _draw_sign_written_plate(rng: RandomSampler, case: TypeCase, indian: bool) -> DrawnPlate:
    """Draw a plate in any typeface, weight and slant."""
    style = _sample_style(rng, ["long", "long", "two-row"] if indian else STYLE_SHARES)
    if indian:
        style = replace(style, band=0.3, separators=("", "", "", "", "", "stop", "stop", "dash"), light_text=0.08)
        if not style.two_rows:
            style = replace(style, above=(0.2, 0.75), below=(0.15, 0.6))
    text = texts.sample_text(rng, rng.choose(_INDIAN_PATTERNS)) if indian else texts.sample_plate_text(rng)
    if indian and not style.two_rows and GAP not in text:
        text = text.replace(ROW_BREAK, "")
    tokens = list(ROW_BREAK.join(texts.split_rows(rng, text, style.two_rows)))
    divider, gap = rng.choose(style.separators), rng.sample_float(0.2, 0.55)
    group_count = len(text.replace(ROW_BREAK, GAP).split())
    # Sign makers often draw the letters smaller than the final number.
    is_smaller = group_count > 1 and rng.sample_bool(0.25 if style.two_rows else 0.08)
    first_height = rng.sample_float(0.5, 0.85) if is_smaller else 1.0
    row_starts = [index == 0 for row in "".join(tokens).split(ROW_BREAK) for index, _ in enumerate(row.split())]
    groups = [
        GroupLayout(gap, "" if is_start else divider, height=first_height, alignment=1.0) for is_start in row_starts
    ]
    groups[-1] = replace(groups[-1], height=1.0)
    is_plate_face = indian and rng.sample_bool(0.35)
    layout = replace(
        _create_layout(rng, style, groups),
        char_width=rng.sample_float(0.42, 0.82),
        spacing=rng.sample_float(0.04, 0.16),
        stroke=rng.sample_float(0.1, 0.2),
        monospaced=is_plate_face,
    )
    face = case.sample_plate_typeface(rng) if is_plate_face else _sample_text_face(rng, case)
    slant = rng.sample_float(0.1, 0.3) if rng.sample_bool(0.07) else 0.0
    typesetter = Typesetter(rng, case, layout, face, slant=slant, warp=rng.choose([0.5, 0.5, 1.0, 1.9]))
    return _assemble(rng, case, style, typesetter, tokens)


def _draw_vanity_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    words = [texts.sample_word(rng), texts.sample_word(rng), texts.sample_text(rng, "#{1,2}")]
    text = rng.choose([words[0], words[0], GAP.join(words[:2]), words[0][:5] + words[2], words[2] + words[0]])
    return draw_styled_plate(rng, case, _sample_style(rng, ["tall", "tall", "long"]), text[:8].strip())


def _draw_short_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    style = _sample_style(rng, ["long", "long", "tall", "plain"])
    style = replace(style, sides=(0.6, 1.4) if style.header else (1.0, 2.6), side_emblem=0.0, separators=("",))
    pattern = rng.choose(["@", "#", "@#", "@ #", "# @", "@ ##", "@@ #", "## @", "@{2,3}", "#{2,3}", "***"])
    return draw_styled_plate(rng, case, style, texts.sample_text(rng, pattern))


def _draw_three_row_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    style = replace(_STYLES["two-row"], band=0.0, side_emblem=0.0, char_width=(0.45, 0.7), sides=(0.15, 0.6))
    heights = [rng.choose([1.0, 1.0, rng.sample_float(0.8, 1.0)]) for _ in range(3)]
    layout = _create_layout(rng, style, [GroupLayout(height=height) for height in heights])
    tokens = texts.sample_tokens(rng, rng.choose(_THREE_ROW_PATTERNS))
    return _assemble(rng, case, style, Typesetter(rng, case, layout, warp=0.5), tokens)


def _draw_stacked_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    style = replace(_sample_style(rng, ["tall"] * 5 + ["headed", "long"]), side_emblem=0.15)
    count = rng.choose([2, 2, 2, 2, 3])
    before, after = rng.choose(_STACKED_PATTERNS).split("^")
    gap = rng.sample_float(0.07, 0.22)
    stretch = rng.sample_float(0.5, 0.85) * (2 / count) ** 0.6
    stack = GroupLayout(gap, height=rng.choose([1.0, 1.0, 0.93]), stretch=stretch, stacked=True)
    groups = [GroupLayout(), stack, GroupLayout(gap)] if before else [stack, GroupLayout(gap)]
    tokens = texts.sample_tokens(rng, GAP.join([before, rng.choose(["@"] * 9 + ["*"]) * count, after]))
    return _assemble(rng, case, style, Typesetter(rng, case, _create_layout(rng, style, groups), warp=0.4), tokens)


def _draw_small_group_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    """Draw a plate with smaller characters at one end, in no particular country's layout."""
    style = _sample_style(rng, ["long"])
    small = GroupLayout(height=rng.sample_float(0.55, 0.85), alignment=rng.choose([0.0, 0.5, 1.0]))
    gap, divider = rng.sample_float(0.2, 0.5), rng.choose(["", "line", "line", "bar"])
    main_pattern = rng.choose(["@ ###@@", "@@@ ###", "### @@@", "@@ ####", "#### @@", "@ #####"])
    small_pattern = rng.choose(["##", "##", "#{1,3}", "@{1,2}"])
    if rng.sample_bool(0.5):
        pattern, groups = f"{small_pattern} {main_pattern}", [small, GroupLayout(gap, divider), GroupLayout(0.3)]
    else:
        pattern = f"{main_pattern} {small_pattern}"
        groups = [GroupLayout(), GroupLayout(0.3), replace(small, gap=gap, divider=divider)]
    typesetter = Typesetter(rng, case, _create_layout(rng, style, groups), warp=0.5)
    return _assemble(rng, case, style, typesetter, texts.sample_tokens(rng, pattern))


def draw_accented_plate(rng: RandomSampler, case: TypeCase) -> DrawnPlate:
    """Draw a Latin plate with accented letters, every one of them a training token."""
    # Accents may stand above the row, where no border or holder may hide them.
    style = replace(_sample_style(rng, ["long"] * 5 + ["two-row"]), above=(0.24, 0.36), holder_overlap=0.0)
    # The base letters appear too, so that only the accent separates the classes.
    letter = f"[{ACCENTED_LETTERS[3:] * 2}ČŠŽČŠŽACSZOD{LETTERS}]"
    patterns = (
        f"{letter}{{2}} / #{{3,4}} {letter}{{2}}",
        f"{letter}{{2}} / #{{3,4}} @@",
        f"{letter}{{2,3}} / #{{3,5}}",
    )
    tokens = texts.sample_tokens(rng, rng.choose(patterns))
    # Few fonts have every accent, so the stroke typefaces add variety.
    face: Typeface = get_stroke_typeface(rng.sample_int(0, 99))
    if rng.sample_bool(0.75):
        face = case.find_typeface(rng, "".join(tokens).replace(ROW_BREAK, "") + "H8", "plate") or face
    layout = _create_layout(rng, style, [GroupLayout(), GroupLayout(0.5), GroupLayout(0.45, rng.choose(["", "dash"]))])
    return _assemble(rng, case, style, Typesetter(rng, case, layout, face, warp=0.6), tokens)


def _draw_plate_of(rng: RandomSampler, case: TypeCase, code: str) -> DrawnPlate:
    return draw_country_plate(rng, case, load_countries()[code])


_COUNTRY_PERCENTAGES = {
    **{"uz": 1.5, "ru": 0.8, "kz": 0.4, "dz": 0.3, "ae": 0.4},
    **{"cn": 5.0, "kr": 9.0, "ir": 7.0, "eg": 6.0, "ma": 3.2, "tn": 3.2},
    **{"jp": 2.4, "th": 1.2, "bd": 1.2, "np": 0.9, "mn": 1.0, "sa": 0.3},
}
_PERCENTAGES: dict[Callable[[RandomSampler, TypeCase], DrawnPlate], float] = {
    draw_generic_plate: 40.0,
    partial(_draw_sign_written_plate, indian=True): 6.5,
    partial(_draw_sign_written_plate, indian=False): 3.0,
    _draw_stacked_plate: 4.0,
    _draw_vanity_plate: 2.0,
    _draw_short_plate: 1.8,
    _draw_three_row_plate: 1.6,
    _draw_small_group_plate: 1.0,
    draw_accented_plate: 1.7,
    draw_unknown_plate: 2.0,
    **{partial(_draw_plate_of, code=code): percentage for code, percentage in _COUNTRY_PERCENTAGES.items()},
}
