"""The set of typefaces that a generator draws with, and the choice among them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from plateread.decode.tokens import get_token_script
from plateread.errors import SettingsError
from plateread.synth.hangul_shapes import split_syllable
from plateread.synth.sampler import RandomSampler
from plateread.synth.typefaces import (
    STROKE_VARIANT_COUNT,
    FontTypeface,
    Typeface,
    get_hangul_typeface,
    get_stroke_typeface,
)

PICTOGRAMS = "♿♿♿♿♿♞♘⚓⚕⚖⚘⚙⚛⚜☀☂☃☘☠☢☣☤☪☮☯☸☺♔♛♠♣♥♨♻✈✌✠✪✯✵✺✿❀❂❄❉❦☎⚑⚒"
_HANGUL_VARIANT_COUNT = 100


class TypeCase:
    """The typefaces that a generator draws with.

    Parameters
    ----------
    plate_fonts : sequence of str or Path
        Font files for the plate's text. A file listed twice is used twice as often.
    other_fonts : sequence of str or Path
        Font files for slogans, signs and pictograms.
    stroke_share : float
        The probability that a plate uses a stroke typeface instead of a font file.
    fonts_by_category : mapping of str to sequence of str or Path, optional
        Font files by `Country.script`, which are preferred for that script's tokens.

    Examples
    --------
    >>> TypeCase().sample_plate_typeface(RandomSampler(0)).has("A")
    True
    """

    def __init__(
        self,
        plate_fonts: Sequence[str | Path] = (),
        other_fonts: Sequence[str | Path] = (),
        stroke_share: float = 0.45,
        fonts_by_category: Mapping[str, Sequence[str | Path]] | None = None,
    ) -> None:
        opened = {path: FontTypeface(path) for path in {*plate_fonts, *other_fonts}}
        self.plate_faces = [opened[path] for path in plate_fonts]
        self._other_faces = [opened[path] for path in other_fonts]
        self._stroke_share = stroke_share
        self._faces_by_category = {
            category: [FontTypeface(path) for path in paths] for category, paths in (fonts_by_category or {}).items()
        }
        self.pictograms = [(face, char) for face in self._other_faces for char in PICTOGRAMS if face.has(char)]

    def sample_plate_typeface(self, rng: RandomSampler) -> Typeface:
        """Return a random typeface for a plate's text."""
        if not self.plate_faces or rng.sample_bool(self._stroke_share):
            return get_stroke_typeface(rng.sample_int(0, STROKE_VARIANT_COUNT - 1))
        return rng.choose(self.plate_faces)

    def sample_small_print_typeface(self, rng: RandomSampler) -> Typeface:
        """Return a random typeface for Latin small print."""
        face = (
            rng.choose(self._other_faces)
            if self._other_faces and rng.sample_bool(0.7)
            else self.sample_plate_typeface(rng)
        )
        return face if face.has("H") and face.has("0") else get_stroke_typeface(0)

    def find_typeface(self, rng: RandomSampler, text: str, category: str) -> Typeface | None:
        """Return a random typeface that has all of `text`, from `category` if possible, or None if there is none."""
        by_category, fallback = self._faces_by_category, None
        if category == "korean" and split_syllable(text):
            fallback = get_hangul_typeface(rng.sample_int(0, _HANGUL_VARIANT_COUNT - 1))
            if rng.sample_bool(self._stroke_share):
                return fallback
        for faces in (by_category.get(category, ()), self.plate_faces, self._other_faces, *by_category.values()):
            if candidates := [face for face in faces if face.has(text)]:
                return rng.choose(candidates)
        return fallback

    def select_typeface(self, rng: RandomSampler, char: str, preferred: Typeface) -> Typeface:
        """Return `preferred` if it has the token `char`, or else a typeface that does. Raise SettingsError if none."""
        if preferred.has(char):
            return preferred
        if candidates := [face for face in (*self.plate_faces, get_stroke_typeface(0)) if face.has(char)]:
            return rng.choose(candidates)
        if face := self.find_typeface(rng, char, get_token_script(char)):
            return face
        code_points = " ".join(f"U+{ord(part):04X}" for part in char)
        raise SettingsError(
            f"no font has the character {char!r} ({code_points}): pass a font file that has it (--font)"
        )
