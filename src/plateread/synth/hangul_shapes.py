"""Stroke skeletons of the syllables on Korean plates, in the notation of `stroke_shapes`."""

import re
import unicodedata

from plateread.synth.sampler import RandomSampler

_Box = tuple[float, float, float, float]

_RING = "0,{0}R 10,{0}R 10,10R 0,10R 0,{0}R"
# By Unicode name: the shapes beside a vertical vowel, and the shapes above a horizontal one if they differ.
_CONSONANTS: dict[str, tuple[list[str], ...]] = {
    "KIYEOK": (["0,0 10,0 10,6R 0,10", "0,0 10,0 8,6 0,10"], ["0,0 10,0 10,11", "0,0 10,0 10,6 9,11"]),
    "NIEUN": (["0,0 0,10 11,10", "0,0 0,10 6,10 12,9.4"], ["0,0 0,10 10,10"]),
    "TIKEUT": (["9,0 0,0 0,10 11,10", "10,0 0,0 0,10 6,10 12,9.4"], ["10,0 0,0 0,10 10,10"]),
    "RIEUL": (["0,0 9,0 9,4.8 0,4.8 0,10 11,10"], ["0,0 10,0 10,5 0,5 0,10 10,10"]),
    "MIEUM": (["0,0 10,0 10,10 0,10 0,0"],),
    "PIEUP": (["0,0 0,10 10,10 10,0; 0,4.4 10,4.4"],),
    "SIOS": (["5,0 5,4 0,10; 5,4 10,10", "5,0 0,10; 5,0 10,10", "5.5,0 4.5,5 0,10; 4.5,5 10,10"],),
    "IEUNG": ([_RING.format(0)],),
    "CIEUC": (["0,0 10,0; 5,0 5,4 0,10; 5,4 10,10", "0,0 10,0; 5,0 0,10; 5,0 10,10", "0,0 9,0 0,10; 5,4.5 10,10"],),
    "HIEUH": ([f"{tick}; -0.5,2 10.5,2; {_RING.format(4.3)}" for tick in ("5,-0.5 5,2", "3,-0.6 7,-0.6")],),
}
_VOWELS = ("A", "AE", "EO", "O", "U")


def split_syllable(syllable: str) -> tuple[str, str] | None:
    """Return the names of a syllable's consonant and vowel, or None if it has no skeleton.

    Examples
    --------
    >>> split_syllable("무")
    ('MIEUM', 'U')
    """
    names = [unicodedata.name(jamo, "?").split()[-1] for jamo in unicodedata.normalize("NFD", syllable)]
    return (names[0], names[1]) if len(names) == 2 and names[0] in _CONSONANTS and names[1] in _VOWELS else None


def compose_syllable(rng: RandomSampler, consonant: str, vowel: str) -> str:
    """Return a syllable's skeleton, with random proportions."""
    is_tall = consonant in ("RIEUL", "HIEUH")
    tick_y, stem_x = rng.sample_float(3.8, 5.2), rng.sample_float(4.5, 5.2)
    top, bottom = rng.sample_float(0.3, 1.2), rng.sample_float(7.8, 9.6)
    inset = rng.sample_float(0.4, 1.2) + (consonant in ("IEUNG", "HIEUH"))
    if vowel in ("A", "AE"):
        bar_x = rng.sample_float(7.2, 8.2) - (vowel == "AE")
        box = (0.0, top, bar_x - rng.sample_float(2.6, 3.4), bottom)
        strokes = f"{bar_x},0 {bar_x},10; {bar_x},{tick_y} 10,{tick_y}" + ("; 10,0 10,10" if vowel == "AE" else "")
    elif vowel == "EO":
        right = rng.sample_float(4.6, 6.2)
        tick_x = right + (
            rng.sample_float(-1.0, 1.0) if consonant in ("NIEUN", "TIKEUT") else rng.choose([0, 0, 1, 1.8])
        )
        box, strokes = (0.0, top, right, bottom), f"10,0 10,10; {tick_x},{tick_y} 10,{tick_y}"
    elif vowel == "O":
        bottom = rng.sample_float(5.0, 6.6) + is_tall
        stem_top = bottom + {"KIYEOK": -1.5, "SIOS": 0.8, "CIEUC": 0.8}.get(consonant, 0.0)
        stem_x -= 0.8 * (consonant == "KIYEOK")
        box, strokes = (inset, 0.0, 10 - inset, bottom), f"0,10 10,10; {stem_x},{stem_top} {stem_x},10"
    else:
        bar_y = rng.sample_float(5.6, 6.8) + 0.9 * is_tall
        bottom = bar_y - rng.sample_float(*((0.4, 1.8) if consonant == "KIYEOK" else (1.9, 2.5)))
        box, strokes = (inset, 0.0, 10 - inset, bottom), f"0,{bar_y} 10,{bar_y}; {stem_x},{bar_y} {stem_x},10"
    shape = rng.choose(_CONSONANTS[consonant][-1 if vowel in ("O", "U") else 0])
    return f"{_fit_shape(shape, box)}; {strokes}"


def _fit_shape(shape: str, box: _Box) -> str:
    """Map a skeleton from the whole grid to a (left, top, right, bottom) part of it."""
    left, top, right, bottom = box

    def map_point(match: re.Match[str]) -> str:
        return f"{left + float(match[1]) * (right - left) / 10},{top + float(match[2]) * (bottom - top) / 10}"

    return re.sub(r"(-?[\d.]+),(-?[\d.]+)", map_point, shape)
