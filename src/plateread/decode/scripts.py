"""The decoder's handling of scripts: which tokens can share a plate, and their conversion to and from text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from plateread.decode.countries import load_countries
from plateread.decode.patterns import list_pattern_tokens
from plateread.decode.tokens import compose_text, get_token_class, get_token_script, infer_script, restore_tokens

TokenKind = tuple[str, bool]
"""A token's script, and whether it is a digit."""
Repertoire = frozenset[TokenKind]
"""The kinds of token that occur together on one country's plates."""

LATIN_REPERTOIRE: Repertoire = frozenset({("latin", False), ("latin", True)})
# These three digits have distinct glyphs, but their values are the same, and the format determines the script.
_PERSIAN_TO_ARABIC, _ARABIC_TO_PERSIAN = str.maketrans("۴۵۶", "٤٥٦"), str.maketrans("٤٥٦", "۴۵۶")
_LETTERS_THEN_NUMBER = re.compile("([\u0621-\u064a]+)([\u0660-\u0669]+)")


def fold_text(text: str) -> str:
    """Replace each character that several scripts share with the one that stands for them all in the decoder."""
    return text if text.isascii() else "".join(map(get_token_class, text)).translate(_PERSIAN_TO_ARABIC)


def convert_to_visual(text: str) -> str:
    """Convert a plate's `text` to folded characters in left-to-right order: the inverse of `convert_to_text`."""
    match = _LETTERS_THEN_NUMBER.fullmatch(text := fold_text(text))
    return match[2] + match[1][::-1] if match else text


def convert_to_text(tokens: Sequence[str]) -> str:
    """Convert folded `tokens` in left-to-right order to a plate's text, in its own script and reading order."""
    if (text := "".join(tokens)).isascii():
        return text
    script = infer_script(tokens)
    return compose_text([unfold_token(token, script) for token in tokens], script)


def unfold_token(token: str, script: str) -> str:
    """Return the code points of the folded `token` on a plate in `script`."""
    (token,) = restore_tokens([token], script)
    return token.translate(_ARABIC_TO_PERSIAN) if script == "persian" else token


@lru_cache(maxsize=4096)
def get_token_kind(token: str) -> TokenKind:
    """Return the kind of a folded, non-empty `token`."""
    return get_token_script(token), token.isdigit()


def collect_repertoire(patterns: Iterable[str]) -> Repertoire:
    """Return the kinds of token that `patterns` use."""
    return frozenset(get_token_kind(fold_text(token)) for token in list_pattern_tokens(patterns))


@cache
def list_world_repertoires() -> tuple[Repertoire, ...]:
    """Return the distinct repertoires of the known countries' formats."""
    patterns = (pattern for each in load_countries().values() if each.script != "latin" for pattern in each.patterns)
    return tuple(dict.fromkeys(collect_repertoire([pattern]) for pattern in patterns))
