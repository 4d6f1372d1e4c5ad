"""Lookup keys for plates as people type them: in any script's digits, and in either direction."""

import re
import unicodedata
from functools import cache, lru_cache

from plateread.decode.countries import load_countries
from plateread.decode.patterns import GAP, ROW_BREAK, Template, expand_pattern
from plateread.decode.tokens import get_reading_order, get_token_class
from plateread.results import merge_homoglyphs, normalise_text

# Greek letters that look Latin, and Arabic letters whose code point depends on the keyboard.
_LETTER_VARIANTS = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧІ", "ABEZHIKMNOPTYXI", strict=True)) | dict(
    zip("أإآيکھ", "اااىكه", strict=True)
)
_TATWEEL = "\N{ARABIC TATWEEL}"
_SPELT_ALEF = "الف"
_COUNTRY_WORDS = re.compile("ا[یي]ران|مصر|المغرب")
_ARABIC_LETTER = re.compile("[\u0621-\u064a\u066e-\u06d3]")


@lru_cache(4096)
def _fold_character(char: str) -> str:
    if char.isdecimal():
        return str(unicodedata.decimal(char))
    return "" if char == _TATWEEL else merge_homoglyphs(get_token_class(_LETTER_VARIANTS.get(char, char)))


def compute_key(text: str) -> str:
    """Map a normalised text or token to its key: ASCII digits, and one code point for letters that look alike.

    Examples
    --------
    >>> compute_key("KO۱۲٣") == compute_key("K0123")
    True
    """
    if text.isascii():
        return merge_homoglyphs(text)
    return "".join(map(_fold_character, text.replace(_SPELT_ALEF, _SPELT_ALEF[0])))


def compute_typed_keys(typed: str) -> tuple[str, ...]:
    """Compute the keys of a plate as typed, with any letter case and separators. The first has the typed order.

    Text editors display the groups of an Arabic-script plate from right to left, so people often type them in
    reverse. The reverse order is a second key if it fits a country's formats and the typed order does not.

    Examples
    --------
    >>> compute_typed_keys("ka-pl 2468")
    ('KAPL2468',)
    >>> compute_key("157تونس8796") in compute_typed_keys("8796 تونس 157")
    True
    """
    if typed.isascii() or not _ARABIC_LETTER.search(typed := unicodedata.normalize("NFKC", typed)):
        return (compute_key(normalise_text(typed)),)
    parts = re.findall(r"\d+|\D+", _COUNTRY_WORDS.sub(" ", typed))
    groups = [group for part in parts if (group := compute_key(normalise_text(part)))]
    key = "".join(groups)
    runs = re.findall(r"\d+|\D+", key)
    # With only a number and letters, spaces within the number separate no groups.
    reversed_key = "".join(reversed(runs if len(runs) == 2 else groups))
    is_reversed = any(regex.fullmatch(reversed_key) and not regex.fullmatch(key) for regex in _compile_formats())
    return (key, reversed_key) if is_reversed else (key,)


@cache
def _compile_formats() -> list[re.Pattern[str]]:
    """Compile the formats of each country that uses Arabic script, as keys in text order."""
    return [
        re.compile("|".join(_format_template(each) for pattern in country.patterns for each in expand_pattern(pattern)))
        for country in load_countries().values()
        if country.script in ("arabic", "persian")
    ]


def _format_template(template: Template) -> str:
    positions = [tokens for tokens in template if tokens not in (GAP, ROW_BREAK)]
    order = get_reading_order([tokens[0] for tokens in positions])
    return "".join(f"(?:{'|'.join(map(compute_key, positions[index]))})" for index in order)
