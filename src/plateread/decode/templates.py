"""An index of fixed-length templates, which matches a text against thousands of them with a few integer operations."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from plateread.decode.countries import load_countries
from plateread.decode.patterns import GAP, ROW_BREAK, expand_pattern
from plateread.decode.scripts import fold_text

_RARE_FORMAT_WEIGHT = 0.1
_DISTRICT_EXPONENT = 0.5  # tempers the lists of district codes, which would otherwise override legible characters
_DISTRICT_PREFIX = re.compile(r"\D{1,3}|\d{1,2}")  # contains any country's district code


class Formatting(NamedTuple):
    """The patterns of one region, the most common first, and the region's relative prior."""

    patterns: Sequence[str]
    rare_patterns: Sequence[str] = ()
    prior: float = 1.0


class IndexedTemplate(NamedTuple):
    """One fixed-length form of a region's pattern.

    Attributes
    ----------
    region : str
    allowed : tuple of str
        The characters allowed at each code point.
    text_probability : float
        The joint probability of the region and each text that matches.
    separators : dict of int to str
        `GAP` or `ROW_BREAK`, by the index of the code point that follows it.
    """

    region: str
    allowed: tuple[str, ...]
    text_probability: float
    separators: dict[int, str]

    @property
    def has_district_list(self) -> bool:
        """Whether a list of district codes applies. A pattern that spells out its code already accounts for it."""
        country = load_countries().get(self.region)
        return bool(country and country.districts) and len(self.allowed[0]) > 1


class _PositionMasks(dict[str, int]):
    """For one code point of the templates of one length: each character's bit mask of the templates that allow it."""

    def __init__(self, allowed_sets: Sequence[str]) -> None:
        self._masks: dict[str, int] = defaultdict(int)
        for bit, allowed in enumerate(allowed_sets):
            self._masks[allowed] |= 1 << bit

    def __missing__(self, char: str) -> int:
        self[char] = sum(mask for allowed, mask in self._masks.items() if char in allowed)
        return self[char]


class TemplateIndex:
    """The mixture over regions of their patterns' texts. Texts are folded, and in left-to-right order."""

    def __init__(self, formattings: Mapping[str, Formatting]) -> None:
        total_prior = sum(formatting.prior for formatting in formattings.values())
        self._templates: dict[int, list[IndexedTemplate]] = defaultdict(list)
        self._position_masks: dict[int, list[_PositionMasks]] = {}
        self._probabilities: dict[tuple[int, int], tuple[float, dict[str, float]]] = {}
        for region, (patterns, rare_patterns, prior) in formattings.items():
            weights = [1 / (rank + 2) for rank in range(len(patterns) + len(rare_patterns))]
            weights[len(patterns) :] = [weight * _RARE_FORMAT_WEIGHT for weight in weights[len(patterns) :]]
            for pattern, weight in zip([*patterns, *rare_patterns], weights, strict=True):
                for template in _iter_templates(region, pattern, weight / sum(weights) * prior / total_prior):
                    self._templates[len(template.allowed)].append(template)

    def compute_probability(self, text: str) -> float:
        """Return the probability of `text` under the mixture, given each country's valid district codes."""
        key = len(text), self._match_text(text)
        if key not in self._probabilities:
            self._probabilities[key] = self._sum_matches(text)
        total, by_country = self._probabilities[key]
        if by_country and (prefix := _DISTRICT_PREFIX.match(text)):
            for code, probability in by_country.items():
                total += probability * _compute_district_weight(code, prefix[0])
        return total

    def has_match(self, text: str) -> bool:
        """Test whether any template matches `text`."""
        return self._match_text(text) != 0

    def iter_matches(self, text: str, before: int = 0, after: int = 0) -> Iterator[IndexedTemplate]:
        """Yield the templates that match `text` with `before` and `after` more characters at its ends, in order."""
        mask = self._match_text(text, before, after)
        while mask:
            yield self._templates[before + len(text) + after][(mask & -mask).bit_length() - 1]
            mask &= mask - 1

    def _sum_matches(self, text: str) -> tuple[float, dict[str, float]]:
        """Sum the probabilities of `text`: over the regions with no district codes, and for each of the others."""
        total, by_country = 0.0, dict[str, float]()
        for template in self.iter_matches(text):
            if template.has_district_list:
                by_country[template.region] = by_country.get(template.region, 0) + template.text_probability
            else:
                total += template.text_probability
        return total, by_country

    def _match_text(self, text: str, before: int = 0, after: int = 0) -> int:
        length = before + len(text) + after
        if length not in self._position_masks:
            columns = zip(*(template.allowed for template in self._templates.get(length, ())), strict=True)
            self._position_masks[length] = list(map(_PositionMasks, columns))
        position_masks = self._position_masks[length]
        mask = -1 if position_masks and text else 0
        for masks, char in zip(position_masks[before:], text, strict=False):
            mask &= masks[char]
        return mask


@lru_cache(maxsize=1 << 15)
def _compute_district_weight(code: str, prefix: str) -> float:
    return float(load_countries()[code].compute_district_ratio(prefix) ** _DISTRICT_EXPONENT)


def _iter_templates(region: str, pattern: str, weight: float) -> Iterator[IndexedTemplate]:
    templates = expand_pattern(pattern)
    for template in templates:
        text_probability = weight / len(templates) / math.prod(map(len, template))
        for items in itertools.product(*map(_split_code_points, template)):
            allowed: list[str] = []
            separators: dict[int, str] = {}
            for item in itertools.chain(*items):
                if item not in (GAP, ROW_BREAK):
                    allowed.append(item)
                elif separators.get(len(allowed)) != ROW_BREAK:
                    separators[len(allowed)] = item
            yield IndexedTemplate(region, tuple(allowed), text_probability, separators)


def _split_code_points(tokens: Sequence[str]) -> list[list[str]]:
    """For each length of token at one position, list the characters allowed at each of its code points."""
    if isinstance(tokens, str):
        return [[fold_text(tokens)]]
    groups = itertools.groupby(sorted(map(fold_text, tokens), key=len), len)
    return [list(map("".join, zip(*words, strict=True))) for _, words in groups]
