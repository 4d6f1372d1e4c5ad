"""The pattern language of plate formats, and the lookup of formats by region."""

import difflib
import itertools
import math
import re
import string
from collections.abc import Iterable, Sequence
from functools import cache

from plateread.decode.countries import load_countries, load_country_groups
from plateread.decode.tokens import split_tokens
from plateread.errors import SettingsError

LETTERS, DIGITS = string.ascii_uppercase, string.digits
GAP, ROW_BREAK = " ", "/"

Template = tuple[Sequence[str], ...]
"""One fixed-length form of a pattern. Each position holds `GAP`, `ROW_BREAK` or the allowed tokens: a string if
each is one code point, and otherwise a tuple."""

MAX_TEMPLATE_COUNT = 2000

_WILDCARDS = {"@": LETTERS, "#": DIGITS, "*": LETTERS + DIGITS, "-": GAP}
# The combining marks of Latin, Arabic, the Indic scripts, Thai, Lao, Tibetan, Myanmar and Khmer, which \w excludes.
_MARK = r"(?:(?!\w)[\u0300-\u036f\u064b-\u065f\u0900-\u109f\u1780-\u17ff])"
_CHARACTER = rf"\w{_MARK}*"
_ITEM = re.compile(
    rf"(?:\[({_CHARACTER}(?:{_CHARACTER}|-)*)\]"
    rf"|\(((?:{_CHARACTER})+(?:\|(?:{_CHARACTER})+)*)\)"
    rf"|({_CHARACTER}|[@#*/ -]))"
    r"(?:\{(\d{1,2})(?:,(\d{1,2}))?\})?"
)


@cache
def expand_pattern(pattern: str) -> tuple[Template, ...]:
    """Return every fixed-length form of a pattern.

    Parameters
    ----------
    pattern : str
        In the syntax of docs/regions.md.

    Returns
    -------
    tuple of Template

    Raises
    ------
    SettingsError
        If the syntax is invalid, or there are more than `MAX_TEMPLATE_COUNT` forms.

    Examples
    --------
    >>> [len(template) for template in expand_pattern("@{1,2}#")]
    [2, 3]
    >>> expand_pattern("(品川|横浜)[1-3]")
    ((('品川', '横浜'), '123'),)
    """
    if _ITEM.sub("", pattern) or not pattern.strip(" /-"):
        raise SettingsError(
            f"cannot understand the pattern {pattern!r}: use @ for a letter, # for a digit, * for either, "
            "[ABC] for one of a set and {1,3} to repeat"
        )
    choices = []
    for token_set, words, single, min_count, max_count in _ITEM.findall(pattern.upper()):
        if words:
            tokens = words.split("|")
        else:
            tokens = split_tokens(re.sub(r"(.)-(.)", _expand_range, token_set) or _WILDCARDS.get(single, single))
        counts = range(int(min_count or 1), int(max_count or min_count or 1) + 1)
        if not tokens or not counts:
            raise SettingsError(f"the pattern {pattern!r} has a range that runs backwards")
        allowed = "".join(tokens) if max(map(len, tokens)) == 1 else tuple(tokens)
        choices.append([(allowed,) * count for count in counts])
    if math.prod(map(len, choices)) > MAX_TEMPLATE_COUNT:
        raise SettingsError(f"the pattern {pattern!r} has over {MAX_TEMPLATE_COUNT} forms: narrow its repeats")
    return tuple(sum(parts, ()) for parts in itertools.product(*choices))


def list_pattern_tokens(patterns: Iterable[str]) -> list[str]:
    """Return the distinct tokens that the patterns allow, in order of first occurrence.

    Examples
    --------
    >>> list_pattern_tokens(["[AB] (TAXI)", "[BC]"])
    ['A', 'B', 'TAXI', 'C']
    """
    positions = (allowed for pattern in patterns for allowed in expand_pattern(pattern)[-1])
    return list(dict.fromkeys(token for allowed in positions if allowed not in (GAP, ROW_BREAK) for token in allowed))


def _expand_range(match: re.Match[str]) -> str:
    return "".join(map(chr, range(ord(match[1]), ord(match[2]) + 1)))


def regions() -> dict[str, list[str]]:
    """Return the patterns of every known country, by ISO 3166 code.

    Examples
    --------
    >>> regions()["br"]
    ['@@@ / ####', '@@@ / #@##']
    """
    return {code: list(country.patterns) for code, country in load_countries().items()}


def resolve_regions(region: str | Iterable[str]) -> list[str]:
    """Return the country codes of one or more regions.

    Parameters
    ----------
    region : str or iterable of str
        ISO 3166 codes, English country names or "eu", in any letter case.

    Returns
    -------
    list of str
        Without duplicates.

    Raises
    ------
    SettingsError
        If a region is unknown.

    Examples
    --------
    >>> resolve_regions(["Germany", "AT", "uk"])
    ['de', 'at', 'gb']
    """
    codes_by_name = _index_region_names()
    codes: list[str] = []
    for given in [region] if isinstance(region, str) else region:
        name = " ".join(str(given).lower().replace("_", " ").split())
        if name not in codes_by_name:
            similar = difflib.get_close_matches(name, codes_by_name, n=6, cutoff=0.4) or sorted(load_countries())
            raise SettingsError(
                f"unknown region {given!r}; regions are ISO 3166 codes or English names, such as: "
                f"{', '.join(similar)}. For an unlisted country, pass its formats as patterns (--pattern '@@ ####'), "
                "or add an entry to plateread/decode/countries.toml as docs/regions.md describes"
            )
        codes += codes_by_name[name]
    return list(dict.fromkeys(codes))


@cache
def _index_region_names() -> dict[str, list[str]]:
    countries = load_countries().values()
    return load_country_groups() | {
        name.lower(): [country.code] for country in countries for name in (country.code, country.name, *country.aliases)
    }
