"""Plate formats as a soft prior on texts."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

from plateread.decode.countries import load_countries
from plateread.decode.patterns import DIGITS, LETTERS, resolve_regions
from plateread.decode.scripts import (
    LATIN_REPERTOIRE,
    Repertoire,
    collect_repertoire,
    convert_to_visual,
    list_world_repertoires,
)
from plateread.decode.templates import Formatting, TemplateIndex

CUSTOM = "custom"
_SYMBOL_COUNT, _LENGTH_COUNT = 36, 6  # of the uniform distribution that odds are relative to
_WORLD_SHARE, _TRAINING_SHARE = 0.8, 0.15  # of plates that have a listed format, and a training format
_WORLD_EXPONENT = 0.85  # a recogniser has already learnt part of the world's formats from its training plates
_SWITCH_PROBABILITY = 0.27
"""How often a letter follows a digit, or a digit a letter, on plates of no listed format."""
_LENGTH_SHARES = {1: 0.002, 2: 0.01, 3: 0.02, 4: 0.04, 5: 0.09, 6: 0.28, 7: 0.35, 8: 0.13, 9: 0.05, 10: 0.025}
_ACCENT_ODDS = 0.1  # of a letter outside A to Z on a plate of no listed format
_KINDS = str.maketrans(dict.fromkeys(LETTERS, "A") | dict.fromkeys(DIGITS, "0"))
_KIND_RUNS = re.compile(r"\d+|\D+")

# The odds with which texts in different scripts compete. `compute_odds` does not suit that: a recogniser learns
# the few formats of a non-Latin script, so its probabilities already include them.
_UNFORMATTED_LATIN_ODDS = 0.5
_NON_LATIN_ODDS, _UNFORMATTED_NON_LATIN_ODDS = 0.7, 0.02
_HINT_ODDS = 20.0


class Formats:
    """The prior on a plate's text.

    Parameters
    ----------
    region : str or iterable of str, optional
        An ISO 3166 code, "eu", or a list of them. Other countries' plates remain possible.
    patterns : str or iterable of str
        The user's own formats, in the language of `decode.patterns`.
    training_patterns : sequence of str
        The formats on which the recogniser was trained. They have less weight, and name no region.

    Raises
    ------
    SettingsError
        If a region is unknown or a pattern is malformed.

    Examples
    --------
    >>> formats = Formats("br")
    >>> formats.match_region("ABC1D23"), formats.match_region("AB1CD23")
    ('br', None)
    """

    def __init__(
        self,
        region: str | Iterable[str] | None = None,
        patterns: str | Iterable[str] = (),
        training_patterns: Sequence[str] = (),
    ) -> None:
        self.countries = [] if region is None else resolve_regions(region)
        self.patterns = [patterns] if isinstance(patterns, str) else list(patterns)
        self.training_patterns = tuple(training_patterns)
        local = {CUSTOM: Formatting(self.patterns)} if self.patterns else {}
        local |= {code: _get_formatting(code)._replace(prior=1.0) for code in self.countries}
        self._local = TemplateIndex(local) if local else None
        self._hints: list[tuple[float, TemplateIndex]] = []
        if training_patterns:
            self._hints.append((_TRAINING_SHARE, TemplateIndex({CUSTOM: Formatting(training_patterns)})))
        if self._local:
            # A region with many listed formats has more that are not listed.
            pattern_count = sum(len(formatting.patterns) for formatting in local.values())
            self._hints.append((max(0.95 - 0.032 * pattern_count, 0.12), self._local))

    @property
    def has_hints(self) -> bool:
        """Whether there is a region, a pattern or a training pattern."""
        return bool(self._hints)

    @cached_property
    def without_hints(self) -> "Formats":
        """These formats without the user's region and patterns."""
        return _create_formats((), (), self.training_patterns) if self._local else self

    @cached_property
    def repertoires(self) -> list[Repertoire]:
        """The sets of token kinds that may share a plate. None is a subset of another, except the Latin one."""
        own = [collect_repertoire([pattern]) for pattern in (*self.patterns, *self.training_patterns)]
        known = [each for each in dict.fromkeys([*list_world_repertoires(), *own]) if not each <= LATIN_REPERTOIRE]
        return [LATIN_REPERTOIRE, *(each for each in known if not any(each < other for other in known))]

    def add_training_patterns(self, patterns: Sequence[str]) -> "Formats":
        """Return these formats combined with the `patterns` on which a recogniser was trained."""
        return _create_formats(tuple(self.countries), tuple(self.patterns), tuple(patterns)) if patterns else self

    def compute_odds(self, text: str) -> float:
        """Return how much more probable the folded Latin `text` is on a plate than as a uniformly random string."""
        probability = _WORLD_SHARE * load_world_index().compute_probability(text)
        probability += (1 - _WORLD_SHARE) * compute_unformatted_probability(text)
        text_count = float(_SYMBOL_COUNT) ** len(text) * _LENGTH_COUNT
        odds = (probability * text_count) ** _WORLD_EXPONENT
        for share, index in self._hints:
            odds = share * index.compute_probability(text) * text_count + (1 - share) * odds
        return float(odds)

    def compute_script_odds(self, text: str, is_latin: bool) -> float:
        """Return the odds with which the folded, left-to-right `text` competes with texts in other scripts."""
        if self._local and self._local.has_match(text):
            return _HINT_ODDS
        if self.is_listed(text):
            return 1.0 if is_latin else _NON_LATIN_ODDS
        return _UNFORMATTED_LATIN_ODDS if is_latin else _UNFORMATTED_NON_LATIN_ODDS

    def is_listed(self, text: str) -> bool:
        """Test whether the folded, left-to-right `text` has any country's format, or a given or training one."""
        return load_world_index().has_match(text) or any(index.has_match(text) for _, index in self._hints)

    def is_expected(self, text: str, before: int = 0, after: int = 0) -> bool:
        """Test whether `text`, with `before` and `after` more characters at its ends, has a hinted format."""
        visual = convert_to_visual(text)
        return any(next(index.iter_matches(visual, before, after), None) for _, index in self._hints)

    def match_region(self, text: str) -> str | None:
        """Return the first given country that has the format of `text`, "custom" for a given pattern, or None."""
        template = next(self._local.iter_matches(convert_to_visual(text)), None) if self._local else None
        return template.region if template else None


_create_formats = lru_cache(maxsize=64)(Formats)


@cache
def load_world_index() -> TemplateIndex:
    """Return the index of every known country's formats."""
    return TemplateIndex({code: _get_formatting(code) for code in load_countries()})


def compute_unformatted_probability(text: str) -> float:
    """Return the probability of `text` on a plate of no listed format: six or seven characters, in runs of a kind."""
    return _compute_kinds_probability(text.translate(_KINDS))


def compute_country_prior(code: str) -> float:
    """Return a country's relative prior: the square root of its fleet, so that small countries remain plausible."""
    return math.sqrt(load_countries()[code].vehicles)


def count_kind_switches(text: str) -> int:
    """Count the indices in `text` where a letter and a digit are adjacent."""
    return len(_KIND_RUNS.findall(text)) - 1


def _get_formatting(code: str) -> Formatting:
    country = load_countries()[code]
    return Formatting(country.formats, country.rare_formats, compute_country_prior(code))


@lru_cache(maxsize=4096)
def _compute_kinds_probability(kinds: str) -> float:
    digit_count, switch_count = sum(map(str.isdigit, kinds)), count_kind_switches(kinds)
    runs = 0.5 * _SWITCH_PROBABILITY**switch_count * (1 - _SWITCH_PROBABILITY) ** (len(kinds) - 1 - switch_count)
    symbols = len(DIGITS) ** -digit_count * len(LETTERS) ** (digit_count - len(kinds))
    accents = _ACCENT_ODDS ** sum(not char.isascii() for char in kinds)
    return float(_LENGTH_SHARES.get(len(kinds), 0.001) * runs * symbols * accents)
