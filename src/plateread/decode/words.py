"""Words that are common on signs and badges, and rare on plates."""

import re
from functools import cache
from importlib import resources

from plateread.results import merge_homoglyphs

WORDS = resources.files(__package__).joinpath("words.txt").read_text("utf-8").split()


@cache
def _compile_phrase_pattern() -> re.Pattern[str]:
    return re.compile(f"[2-9]?({merge_homoglyphs('|'.join(WORDS))})+|CAMERA[0-9]+")


def is_phrase(text: str) -> bool:
    """Test whether `text` consists of `WORDS`, optionally after one digit, or is a camera's caption."""
    return (
        sum(map(str.isdigit, text)) <= len(text) / 2
        and _compile_phrase_pattern().fullmatch(merge_homoglyphs(text)) is not None
    )
