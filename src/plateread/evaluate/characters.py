"""Character-level comparison of texts in any script."""

import itertools
import unicodedata
from collections import Counter
from typing import Any

from rapidfuzz.distance import Levenshtein

from plateread.decode.tokens import get_token_class
from plateread.results import merge_homoglyphs

GAP = "∅"
"""Stands for a deleted or inserted character in a confusion matrix."""
Confusion = Counter[tuple[str, str]]


def merge_variants(text: str) -> str:
    """Merge what labels use interchangeably: O and 0, I and 1, every script's digits, and identical glyphs.

    Examples
    --------
    >>> merge_variants("OI۴٤")
    '0144'
    """
    return merge_homoglyphs("".join(str(unicodedata.decimal(char, get_token_class(char))) for char in text))


def align_characters(expected: list[str], actual: list[str]) -> list[tuple[str, str]]:
    """Pair characters by position if the lengths are equal, and otherwise by a minimal edit script with `GAP`."""
    if len(expected) == len(actual):
        return list(zip(expected, actual, strict=True))
    return [
        pair
        for _, start, end, actual_start, actual_end in Levenshtein.opcodes(expected, actual).as_list()
        for pair in itertools.zip_longest(expected[start:end], actual[actual_start:actual_end], fillvalue=GAP)
    ]


def compute_pareto_tables(confusion: Confusion) -> dict[str, list[dict[str, Any]]]:
    """Rank the false-positive and the false-negative characters by count, with their shares of the errors."""
    false_positives, false_negatives = Counter[str](), Counter[str]()
    for (expected, actual), count in confusion.items():
        if expected != actual:
            false_positives[actual] += count
            false_negatives[expected] += count
    del false_positives[GAP], false_negatives[GAP]
    return {"false_positives": _rank_counts(false_positives), "false_negatives": _rank_counts(false_negatives)}


def _rank_counts(counts: Counter[str]) -> list[dict[str, Any]]:
    ranked, total = sorted(counts.items(), key=lambda item: (-item[1], item[0])), counts.total()
    return [
        {"char": char, "count": count, "share": count / total, "cumulative": cumulative / total}
        for (char, count), cumulative in zip(ranked, itertools.accumulate(count for _, count in ranked), strict=True)
    ]
