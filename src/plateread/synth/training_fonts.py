"""The tokens and fonts of the training mix."""

import string
from functools import cache
from pathlib import Path

from plateread.decode.countries import load_countries
from plateread.decode.patterns import DIGITS, LETTERS, list_pattern_tokens
from plateread.decode.tokens import get_token_class, get_token_script
from plateread.errors import SettingsError
from plateread.synth.type_case import PICTOGRAMS, TypeCase

ACCENTED_LETTERS = "ÄÖÜÅÆØČĆŠŽĐ"
UNKNOWN_ALPHABETS = (
    "ΔΘΛΞΣΨΩ",
    "ԱԲԳԴԵԶԹԺԽԾԿՃՄՆՊՋՎՔՖ",
    "ሀለሐመሠረሰቀበተኀነአከወዘየደገጠጸፈ",
    "அஆஇஉஎஒகஙசஞணதநமயலவழளறன",
    "అఆఇఈఉఎకఖగఘచజటడణతదనపబమయ",
    "අආඉඋඑඔකගචජටඩණතදනපබමයලව",
    "אבגהטלמעפצקשת",
    "កខគឃងចឆជញដណតថទធនពភមយលសហ",
    "અઇઉકખગઘછજઝણતથધફબભલશહ",
    "ကခဂဃငစဆဇညဋဏတထဒဓနဖဗဘမယလသဟအ",
    "军海空北沈兰济南广成台电农临试超民航货客运车市省东西中华国龙凤",
    "강경광국남대륙문북산울원인전제천충합해공외교영준협정",
    "アウオカキサシスセタチツテナネヌホマミムメモヤル",
)
"""Characters outside the token list that resemble no token. Training labels them as unknown."""
HELD_OUT_ALPHABET = "აბგდევზთკლმნპჟრტუფქღყშჩცძწჭხჯჰ".upper()
"""Georgian capitals, which training never shows."""

_FONT_CATEGORIES = (
    *("ordinary", "decorative", "unknown"),
    *("chinese", "korean", "arabic", "persian", "japanese", "thai", "bengali", "devanagari", "cyrillic"),
)
_PLATE_TYPEFACE_PREFIXES = ("DINish", "GL-Nummernschild")
_PLATE_TYPEFACE_WEIGHT = 3


@cache
def list_training_tokens() -> tuple[str, ...]:
    """Return the recogniser's classes: digits, Latin letters, then the other tokens of every country's formats.

    Examples
    --------
    >>> "".join(list_training_tokens()[:39])
    '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÜ'
    """
    patterns = (pattern for country in load_countries().values() for pattern in country.patterns)
    token_classes = sorted(map(get_token_class, list_pattern_tokens(patterns)))
    return tuple(dict.fromkeys([*DIGITS, *LETTERS, *ACCENTED_LETTERS, *token_classes]))


def list_required_characters(category: str) -> str:
    """Return the characters that the generator may draw with a font of a category, such as "korean" or "plate"."""
    if category == "unknown":
        return "".join(UNKNOWN_ALPHABETS) + HELD_OUT_ALPHABET
    characters = string.printable + ACCENTED_LETTERS + PICTOGRAMS
    for country in load_countries().values():
        small_print = "".join(
            text
            for layout in country.layouts
            for text in (*layout.header, *layout.footer, *(group.label + group.caption for group in layout.groups))
        )
        if country.script == category:
            characters += "".join(list_pattern_tokens(country.patterns))
        characters += "".join(char for char in small_print if get_token_script(char) == category)
    return characters + (
        "\N{ARABIC TATWEEL}\N{ARABIC SHADDA}\N{ZERO WIDTH JOINER}٠" if category in ("arabic", "persian") else ""
    )


def load_training_type_case(font_directory: str | Path, held_out: bool = False) -> TypeCase:
    """Load the output of tools/gather-fonts.

    Parameters
    ----------
    font_directory : str or Path
    held_out : bool
        Use only the fonts that are kept out of training.

    Returns
    -------
    TypeCase

    Raises
    ------
    SettingsError
        If `font_directory` has no plate fonts.
    """
    root = Path(font_directory, "held-out" if held_out else "")

    def list_fonts(category: str) -> list[Path]:
        return sorted((root / category).glob("*.ttf"))

    plate_fonts = list_fonts("plate")
    if not plate_fonts:
        raise SettingsError(f"{root / 'plate'} has no fonts: create font_directory with tools/gather-fonts")
    real_typefaces = [path for path in plate_fonts if path.name.startswith(_PLATE_TYPEFACE_PREFIXES)]
    return TypeCase(
        plate_fonts + real_typefaces * (_PLATE_TYPEFACE_WEIGHT - 1),
        list_fonts("other"),
        stroke_share=0 if held_out else 0.4,
        fonts_by_category={category: list_fonts(category) for category in _FONT_CATEGORIES},
    )
