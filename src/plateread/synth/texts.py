"""Random texts for plates and signs."""

import bisect
import itertools
from collections.abc import Sequence

from plateread.decode.countries import load_countries
from plateread.decode.patterns import DIGITS, GAP, LETTERS, ROW_BREAK, expand_pattern
from plateread.decode.tokens import split_tokens
from plateread.decode.words import WORDS
from plateread.synth.sampler import RandomSampler, T

GENERIC_FORMATS = [
    country.formats for country in load_countries().values() if country.generic and country.script == "latin"
]
"""By country, the formats that are drawn when no region is given."""


def sample_text(rng: RandomSampler, pattern: str) -> str:
    """Return a random text in this pattern, with its gaps and row breaks.

    Examples
    --------
    >>> len(sample_text(RandomSampler(0), "@@ ##"))
    5
    """
    return "".join(rng.choose(allowed) for allowed in rng.choose(expand_pattern(pattern)))


def sample_tokens(rng: RandomSampler, pattern: str) -> list[str]:
    """Return random tokens in this pattern, with its gaps and row breaks. Some plates repeat a token many times."""
    repeat_probability = rng.choose([0.0, 0.0, 0.0, 0.0, 0.2, 0.7])
    tokens: list[str] = []
    for allowed in rng.choose(expand_pattern(pattern)):
        repeats = tokens and tokens[-1] in allowed and rng.sample_bool(repeat_probability)
        tokens.append(tokens[-1] if repeats else rng.choose(allowed))
    return tokens


def sample_plate_text(rng: RandomSampler, patterns: Sequence[str] = ()) -> str:
    """Return a random text in one of `patterns`, or by default in any Latin format, real or invented."""
    if patterns:
        return sample_text(rng, rng.choose(patterns))
    if rng.sample_bool(0.5):
        return sample_text(rng, rng.choose_skewed(rng.choose(GENERIC_FORMATS)))
    if rng.sample_bool(0.12):
        return sample_text(rng, rng.choose(["@ #{2,4} @{1,3}", "@ @{1,2} #{2,4}", "#{3,4} @", "# @@@ ###"]))
    if rng.sample_bool(0.12):
        district = rng.choose(["[ÄÖÜ]", "@[ÄÖÜ]", "[ÄÖÜ]@", "@[ÄÖÜ]@", "@@[ÄÖÜ]", "@[AOU]", "[AOUÄÖÜ]{2}"])
        return sample_text(rng, f"{district} / {rng.choose(['@{1,2}', '[AOUÄÖÜ]@', '@[AOUÄÖÜ]'])} #{{1,4}}")
    length = rng.choose([3, 4, 4, 5, 5, 5, 6, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 8, 8, 8, 9, 10])
    # Easily confused letters are oversampled.
    letters = LETTERS + "BDGIMNOQQWVZS"
    kind, switch_probability, text = rng.choose([letters, DIGITS]), rng.choose([0.05, 0.25, 0.3, 0.5]), ""
    for index in range(length):
        switches = rng.sample_bool(switch_probability)
        if switches:
            kind = DIGITS if kind == letters else letters
        if index and rng.sample_bool(0.45 if switches else 0.07):
            text += GAP
        text += text[-1] if text[-1:].strip() and rng.sample_bool(0.06) else rng.choose(kind)
    return text


def split_rows(rng: RandomSampler, text: str, two_rows: bool, words: Sequence[str] = ()) -> list[str]:
    """Split a text into rows if `two_rows`: at its row breaks, or else near the middle but not inside `words`."""
    if two_rows and ROW_BREAK not in text:
        bare = split_tokens(text.replace(GAP, ""), words)
        if len(bare) >= 4:
            split_index = rng.sample_int(max(2, len(bare) // 2 - 1), min((len(bare) + 1) // 2, len(bare) - 2))
            text = "".join([*bare[:split_index], ROW_BREAK, *bare[split_index:]])
    rows = text.split(ROW_BREAK) if two_rows else [text.replace(ROW_BREAK, GAP)]
    return [GAP.join(row.split()) for row in rows if row.strip()]


def sample_word(rng: RandomSampler) -> str:
    """Return a real sign word, or a pronounceable invented one."""
    if rng.sample_bool(0.4):
        return rng.choose_skewed(WORDS)
    syllables = (rng.choose("BCDFGHKLMNNPRRSSTTVW") + rng.choose("AAEEIOOU") for _ in range(rng.sample_int(1, 4)))
    return "".join(syllables) + rng.choose(["", "", "N", "S", "R", "T", "X", "Y"])


def sample_phrase(rng: RandomSampler, max_word_count: int = 3) -> str:
    """Return 1 to `max_word_count` random words, in a random letter case."""
    text = GAP.join(sample_word(rng) for _ in range(rng.sample_int(1, max_word_count)))
    return rng.choose([text, text, text.title(), text.lower()])


def choose_weighted(rng: RandomSampler, options: Sequence[T], weights: Sequence[float]) -> T:
    """Return one of `options`, with probability proportional to its weight."""
    bounds = list(itertools.accumulate(weights))
    return options[bisect.bisect(bounds, rng.sample_float(0, bounds[-1]))]
