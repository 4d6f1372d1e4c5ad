"""Tokens, the units that a recogniser outputs, and their conversion to a plate's text.

A token is a character with its combining marks, or a word that plates use as one symbol. Characters that look
identical in two scripts share one recogniser class, and the rest of the plate determines the code point.
"""

import unicodedata
from collections.abc import Iterable, Sequence

_PERSIAN_HOMOGLYPHS = dict(zip("۰۱۲۳۷۸۹ی", "٠١٢٣٧٨٩ى", strict=True))
_CYRILLIC_HOMOGLYPHS = dict(zip("АВЕКМНОРСТУХ", "ABEKMHOPCTYX", strict=True))
_TOKEN_CLASSES = _PERSIAN_HOMOGLYPHS | _CYRILLIC_HOMOGLYPHS
_CODE_POINTS_BY_SCRIPT = {
    "persian": {token_class: token for token, token_class in _PERSIAN_HOMOGLYPHS.items()},
    "cyrillic": {token_class: token for token, token_class in _CYRILLIC_HOMOGLYPHS.items()},
}
_SCRIPTS_BY_UNICODE_NAME = {
    "ARABIC": "arabic",
    "ARABIC-INDIC": "arabic",
    "EXTENDED": "persian",
    "BENGALI": "bengali",
    "CJK": "chinese",
    "CYRILLIC": "cyrillic",
    "DEVANAGARI": "devanagari",
    "HANGUL": "korean",
    "HIRAGANA": "japanese",
    "THAI": "thai",
}


def split_tokens(text: str, words: Iterable[str] = ()) -> list[str]:
    """Split a text into tokens, keeping combining marks with their base character.

    Parameters
    ----------
    text : str
    words : iterable of str
        Tokens of several characters. The longest match is used.

    Returns
    -------
    list of str

    Examples
    --------
    >>> split_tokens("बा२")
    ['बा', '२']
    >>> split_tokens("TAXI12", words=["TAXI"])
    ['TAXI', '1', '2']
    """
    longest_first = sorted(words, key=len, reverse=True)
    tokens: list[str] = []
    index = 0
    while index < len(text):
        token = next((word for word in longest_first if text.startswith(word, index)), text[index])
        index += len(token)
        if tokens and unicodedata.category(token[0]).startswith("M"):
            tokens[-1] += token
        else:
            tokens.append(token)
    return tokens


def get_token_class(token: str) -> str:
    """Return the recogniser class of a token: the token itself, unless another script has the same glyph.

    Examples
    --------
    >>> get_token_class("\\N{CYRILLIC CAPITAL LETTER EN}"), get_token_class("Я")
    ('H', 'Я')
    """
    return _TOKEN_CLASSES.get(token, token)


def get_token_script(token: str) -> str:
    """Return the script of a token's first code point. ASCII digits and unlisted scripts give ``"latin"``.

    Examples
    --------
    >>> get_token_script("무"), get_token_script("7")
    ('korean', 'latin')
    """
    return _SCRIPTS_BY_UNICODE_NAME.get(unicodedata.name(token[0], "?").split()[0], "latin")


def infer_script(tokens: Sequence[str]) -> str:
    """Return the script of a plate, as in `Country.script`.

    Parameters
    ----------
    tokens : sequence of str
        Tokens or recogniser classes, from left to right.

    Examples
    --------
    >>> infer_script("3962YБЯ"), infer_script("KAPL2468")
    ('cyrillic', 'latin')
    """
    scripts = [script for script in map(get_token_script, tokens) if script != "latin"]
    for script in ("persian", "japanese"):
        if script in scripts:
            return script
    if not scripts:
        return "latin"
    # Only Iranian plates have Arabic-script digits to the right of a letter.
    first_letter = next((index for index, token in enumerate(tokens) if token.isalpha()), len(tokens))
    if sum(token.isdigit() and get_token_script(token) == "arabic" for token in tokens[first_letter:]) > 1:
        return "persian"
    return max(scripts, key=scripts.count)


def restore_tokens(token_classes: Sequence[str], script: str | None = None) -> list[str]:
    """Replace recogniser classes by the code points of the plate's script.

    Parameters
    ----------
    token_classes : sequence of str
        From left to right.
    script : str, optional
        By default it is inferred from `token_classes`.

    Returns
    -------
    list of str
        One token for each class, in the same order.

    Examples
    --------
    >>> restore_tokens("YБ") == ["\\N{CYRILLIC CAPITAL LETTER U}", "Б"]
    True
    """
    code_points = _CODE_POINTS_BY_SCRIPT.get(script or infer_script(token_classes), {})
    return [code_points.get(token, token) for token in token_classes]


def get_reading_order(tokens: Sequence[str]) -> list[int]:
    """Return the indices of left-to-right tokens in the order of the plate's text.

    That is left to right, except where Arabic-Indic digits stand to the left of Arabic letters, as in Egypt.
    The letters are then read first, from right to left.

    Examples
    --------
    >>> get_reading_order(["١", "٢", "ب", "ج"])
    [3, 2, 0, 1]
    """
    indices = list(range(len(tokens)))
    digits = [index for index in indices if tokens[index].isdigit()]
    if not any(get_token_script(tokens[index]) == "arabic" for index in digits) or infer_script(tokens) != "arabic":
        return indices
    return indices[: digits[-1] : -1] + indices[: digits[-1] + 1]


def compose_text(token_classes: Sequence[str], script: str | None = None) -> str:
    """Return a plate's text: `restore_tokens` in the order of `get_reading_order`.

    Examples
    --------
    >>> compose_text(["4", "0", "다", "3", "3", "0", "4"])
    '40다3304'
    """
    tokens = restore_tokens(token_classes, script)
    return "".join(tokens[index] for index in get_reading_order(tokens))
