"""The table of countries in `countries.toml`, which the decoder and the generator share."""

import re
import string
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

from plateread.decode.layouts import GroupLayout, PlateLayout

UNLISTED_DISTRICT_PROBABILITY = 0.03
"""Share of a country's plates whose district code is not in its list."""


@dataclass(frozen=True, eq=False)
class Country:
    """A country's plates.

    Attributes
    ----------
    code : str
        ISO 3166, in lower case.
    name : str
        In English.
    vehicles : float
        Registered motor vehicles in millions, as an order-of-magnitude estimate for the prior of `Plate.countries`.
    formats, rare_formats : tuple of str
        Patterns of the tokens from left to right, top row first. The usual pattern is first.
    aliases : tuple of str
        Other accepted names.
    script : str
        "latin", "cyrillic", "arabic", "persian", "chinese", "korean", "japanese", "thai", "bengali" or "devanagari".
    generic : bool
        Whether the generator uses `formats` when no region is given. It never does for a non-Latin script.
    districts : frozenset of str
        Valid district codes without accents, or empty if they are not listed.
    district_regex : str
        Matches the district code at the start of a text.
    layouts : tuple of PlateLayout
        Empty if the generic styles cover the country's plates.
    """

    code: str
    name: str
    vehicles: float
    formats: tuple[str, ...]
    rare_formats: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    script: str = "latin"
    generic: bool = True
    districts: frozenset[str] = frozenset()
    district_regex: str = r"\D+"
    layouts: tuple[PlateLayout, ...] = ()

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """All formats, the usual one first."""
        return self.formats + self.rare_formats

    def compute_district_ratio(self, text: str) -> float:
        """Return the likelihood ratio of the text's district code: in this country, against a uniform code.

        Parameters
        ----------
        text : str
            A plate's text, without gaps.

        Returns
        -------
        float
            Over 1 for a listed code, under 1 for any other, and 1 if the country or the text has no code.

        Examples
        --------
        >>> croatia = load_countries()["hr"]
        >>> croatia.compute_district_ratio("ZG1234AB") > 1 > croatia.compute_district_ratio("QX1234AB")
        True
        """
        match = re.match(self.district_regex, text) if self.districts else None
        if not match:
            return 1.0
        district = _remove_accents(match[0])
        possible_count = (10 if district.isdigit() else 26) ** len(district)
        valid_share = sum(len(code) == len(district) for code in self.districts) / possible_count
        if district in self.districts:
            return float((1 - UNLISTED_DISTRICT_PROBABILITY) / valid_share)
        return float(UNLISTED_DISTRICT_PROBABILITY / (1 - valid_share))


@cache
def load_countries() -> Mapping[str, Country]:
    """Return every known country by its code.

    Examples
    --------
    >>> load_countries()["kr"].script
    'korean'
    """
    table = _load_table()
    return {
        code: _parse_country(code, entry, table["sets"])
        for code, entry in table.items()
        if code not in ("groups", "sets")
    }


def load_country_groups() -> dict[str, list[str]]:
    """Return the country codes of each region that spans several countries.

    Examples
    --------
    >>> "de" in load_country_groups()["eu"]
    True
    """
    return {name: codes.split() for name, codes in _load_table()["groups"].items()}


@cache
def _load_table() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("countries.toml").read_text("utf-8"))


def _parse_country(code: str, entry: dict[str, Any], token_sets: dict[str, str]) -> Country:
    parsed: dict[str, Any] = {
        key: tuple(string.Template(pattern).substitute(token_sets) for pattern in entry.get(key, ()))
        for key in ("formats", "rare_formats")
    }
    parsed["aliases"] = tuple(entry.get("aliases", ()))
    parsed["districts"] = frozenset(_remove_accents(entry.get("districts", "")).split())
    parsed["layouts"] = tuple(
        PlateLayout(**layout | {"groups": [GroupLayout(**group) for group in layout["groups"]]})
        for layout in entry.get("layouts", ())
    )
    return Country(code, **entry | parsed)


def _remove_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))
