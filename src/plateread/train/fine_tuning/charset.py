"""The tokens and formats that a recogniser is trained on, and the fonts to draw them with."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from plateread.decode.patterns import DIGITS, LETTERS, list_pattern_tokens
from plateread.decode.tokens import split_tokens
from plateread.errors import SettingsError
from plateread.synth.sampler import RandomSampler
from plateread.synth.type_case import TypeCase
from plateread.synth.typefaces import Typeface

_CLASSES = str.maketrans(dict.fromkeys(LETTERS, "@") | dict.fromkeys(DIGITS, "#"))
_RUN = re.compile("@+|#+")
_MIN_FORMAT_SHARE, _MIN_FORMAT_COUNT = 0.02, 2
"""A format is inferred from labels if at least this share of the plates have it, and this many."""
_MIN_SERIES_COUNT, _MIN_SERIES_RATIO = 3, 3
"""A series needs this many plates, and this many times as many as random characters would give."""


def infer_patterns(texts: Iterable[str]) -> list[str]:
    """Return the arrangements of letters and digits, and the series, that recur in `texts`, commonest first."""
    plates = set(texts)
    counts = Counter(text.translate(_CLASSES) for text in plates)
    for (pattern, rarity), count in Counter(series for text in plates for series in _iter_series(text)).items():
        if count >= _MIN_SERIES_COUNT and count > _MIN_SERIES_RATIO * counts[pattern.translate(_CLASSES)] / rarity:
            counts[pattern] = count
    min_count = max(_MIN_FORMAT_SHARE * len(plates), _MIN_FORMAT_COUNT)
    return sorted((pattern for pattern in counts if counts[pattern] >= min_count), key=lambda p: (-counts[p], p))


def _iter_series(text: str) -> Iterator[tuple[str, int]]:
    """Yield the text's arrangement with the start of one run literal, and the number of such literals.

    A whole run is often a town's code or a fleet's. Its start alone keeps the neighbouring codes likely too.
    """
    classes = text.translate(_CLASSES)
    for run in _RUN.finditer(classes):
        start, choices = run.start(), len(LETTERS if "@" in run[0] else DIGITS)
        for end in range(start + 1, run.end() + 1):
            yield classes[:start] + text[start:end] + classes[end:], choices ** (end - start)


def cover_alphabet(patterns: list[str], alphabet: str) -> list[str]:
    """Return `patterns`, plus variants in which tokens of `alphabet` that they lack replace the letters."""
    if set(split_tokens(alphabet)) <= set(list_pattern_tokens(patterns)):
        return patterns
    any_token = f"[{alphabet}]"
    swapped = [p.replace("@", any_token).replace("*", any_token) for p in patterns if "@" in p or "*" in p]
    return [*patterns, *(swapped or [f"{any_token}{{1,3}} #{{3,4}}", f"##{any_token} ####", f"{any_token}{{5,7}}"])]


def create_type_case(fonts: Sequence[str | Path], patterns: list[str]) -> TypeCase:
    """Return a `TypeCase` of `fonts`. Raise SettingsError if none of them has some token of `patterns`."""
    required = list_pattern_tokens(patterns) or list(DIGITS + LETTERS)
    case = TypeCase(fonts, stroke_share=0)
    faces: Sequence[Typeface] = case.plate_faces or [case.sample_plate_typeface(RandomSampler(0))]
    if missing := [f"{char} (U+{ord(char[0]):04X})" for char in required if not any(face.has(char) for face in faces)]:
        names = ", ".join(map(str, fonts)) or "the built-in typeface"
        raise SettingsError(f"{names} cannot draw {', '.join(missing[:20])}: add a font that can")
    return case
