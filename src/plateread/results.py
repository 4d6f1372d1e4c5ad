"""The results of reading. They are immutable, and convert to and from plain dictionaries."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from plateread.errors import StageError
from plateread.geometry import Array, Box, Quad, coerce_quad, compute_bounding_box, convert_to_points

Point = tuple[float, float]

CLEAR_CONFIDENCE = 0.9
"""A read at least this confident is clear: no format, known plate or later frame is needed to settle it."""

HOMOGLYPHS = {"O": "0", "0": "O", "I": "1", "1": "I"}
"""Each character that many plate typefaces draw identically to another, and that other character."""
_HOMOGLYPH_DIGITS = str.maketrans({letter: digit for letter, digit in HOMOGLYPHS.items() if digit.isdigit()})


def normalise_text(text: str) -> str:
    """Reduce typed text to the form of `Plate.text`: upper-case letters, digits and combining marks.

    Examples
    --------
    >>> normalise_text("ka-pl 2468")
    'KAPL2468'
    """
    characters = unicodedata.normalize("NFKC", text).upper()
    return "".join(char for char in characters if char.isalnum() or unicodedata.category(char) in ("Mn", "Mc"))


def merge_homoglyphs(text: str) -> str:
    """Replace O with 0 and I with 1, for comparisons that ignore the difference.

    Examples
    --------
    >>> merge_homoglyphs("OI10")
    '0110'
    """
    return text.translate(_HOMOGLYPH_DIGITS)


@dataclass(frozen=True, slots=True)
class Location:
    """The position of a plate, readable or not.

    Attributes
    ----------
    box : Box
        The bounding box, clipped to the image.
    corners : tuple of (x, y)
        Four points, clockwise from top left.
    confidence : float
        The probability that it is a plate.
    """

    box: Box
    corners: tuple[Point, ...]
    confidence: float

    def __post_init__(self) -> None:
        if not 0 <= self.confidence <= 1:
            raise StageError(f"a location's confidence must be in [0, 1], got {self.confidence}")

    @classmethod
    def from_corners(cls, corners: Quad, confidence: float, image_shape: tuple[int, ...]) -> Self:
        """Create a location from its corners.

        Parameters
        ----------
        corners : array_like, shape (4, 2)
        confidence : float
        image_shape : tuple of int
            The shape of the image's array, to which the box is clipped.

        Examples
        --------
        >>> Location.from_corners([(5, 5), (90, 5), (90, 25), (5, 25)], 0.9, (60, 80)).box
        Box(x=5, y=5, width=75, height=20)
        """
        quad = coerce_quad(corners)
        return cls(compute_bounding_box(quad, image_shape), convert_to_points(quad), float(confidence))

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary of JSON types."""
        return {"box": list(self.box), "corners": [list(p) for p in self.corners], "confidence": self.confidence}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        return cls(Box(*data["box"]), tuple((x, y) for x, y in data["corners"]), data["confidence"])


@dataclass(frozen=True, slots=True)
class Character:
    """One character of a plate.

    Attributes
    ----------
    char : str
        One token: usually one code point, but it may be a word or include combining marks.
    confidence : float
        The probability that it is correct, given that the object is a plate.
    box : Box
        In the coordinates of the input image.
    """

    char: str
    confidence: float
    box: Box


class Alternative(NamedTuple):
    """Another text that the plate might have, and its probability."""

    text: str
    confidence: float


class Position(NamedTuple):
    """The recogniser's distribution at one character position, before the formats are applied.

    Attributes
    ----------
    probabilities : dict of str to float
        The plausible tokens. The key "" is the probability that there is no character.
    row : int
        The index of the row.
    span : sequence of float
        Left and right as fractions of the row's length, then optionally top and bottom as fractions of its height.
    """

    probabilities: dict[str, float]
    row: int
    span: Sequence[float]


@dataclass(frozen=True, slots=True)
class Plate:
    """A plate that has been read.

    Attributes
    ----------
    text : str
        The characters, row after row, with no spaces or separators.
    confidence : float
        The probability that this is a plate and that the whole text is correct.
    box : Box
    corners : tuple of (x, y)
        Four points, clockwise from top left.
    characters : tuple of Character
        In the order of `text`.
    rows : tuple of str
        One string per row, with a space for each gap: ``("B NO 1234",)``.
    alternatives : tuple of Alternative
        The next most probable texts.
    region : str or None
        The first of the pipeline's countries that has this format, or "custom" for its own patterns.
    changed_from : str or None
        The decoder's text, if the plate memory changed it.
    positions : tuple of Position
        The distributions that a watch list compares with its entries. `to_dict` omits them.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> plate = Pipeline().read("examples/sample.jpg")[0]
    >>> Plate.from_dict(plate.to_dict()).text
    'KAPL2468'
    """

    text: str
    confidence: float
    box: Box
    corners: tuple[Point, ...]
    characters: tuple[Character, ...]
    rows: tuple[str, ...]
    alternatives: tuple[Alternative, ...] = ()
    region: str | None = None
    changed_from: str | None = None
    positions: tuple[Position, ...] = field(default=(), compare=False, repr=False)

    @property
    def countries(self) -> tuple[tuple[str, float], ...]:
        """(ISO 3166 code, probability) pairs, most probable first, from the format, gaps, script and district code.

        They are computed on access, and do not depend on the pipeline's `region`.
        """
        from plateread.decode.origin import estimate_countries

        return estimate_countries(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary of JSON types."""
        return {
            "text": self.text,
            "confidence": self.confidence,
            "box": list(self.box),
            "corners": [list(point) for point in self.corners],
            "characters": [{"char": c.char, "confidence": c.confidence, "box": list(c.box)} for c in self.characters],
            "rows": list(self.rows),
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
            "region": self.region,
            "countries": [list(pair) for pair in self.countries],
            "changed_from": self.changed_from,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        return cls(
            data["text"],
            data["confidence"],
            Box(*data["box"]),
            tuple((x, y) for x, y in data["corners"]),
            tuple(Character(c["char"], c["confidence"], Box(*c["box"])) for c in data["characters"]),
            tuple(data["rows"]),
            tuple(Alternative(**alternative) for alternative in data["alternatives"]),
            data["region"],
            data["changed_from"],
        )

    def _repr_html_(self) -> str:
        from plateread.interop.notebook import render_plate

        return render_plate(self)


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome for one image of a batch.

    Attributes
    ----------
    source : str
        The image's path, or "#0", "#1"... by index for one that was passed in memory.
    plates : tuple of Plate
    error : str or None
        Why the image could not be read.
    size : (int, int)
        Width and height, in pixels.
    seconds : float
        The time spent on the image.
    """

    source: str
    plates: tuple[Plate, ...] = ()
    error: str | None = None
    size: tuple[int, int] = (0, 0)
    seconds: float = field(default=0.0, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary of JSON types."""
        plates = [plate.to_dict() for plate in self.plates]
        return {
            "source": self.source,
            "plates": plates,
            "error": self.error,
            "size": list(self.size),
            "seconds": self.seconds,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        width, height = data["size"]
        plates = tuple(map(Plate.from_dict, data["plates"]))
        return cls(data["source"], plates, data["error"], (width, height), data["seconds"])

    def _repr_html_(self) -> str:
        from plateread.interop.notebook import render_result

        return render_result(self)


@dataclass(frozen=True, slots=True)
class Sighting:
    """One pass of one plate through a video.

    Attributes
    ----------
    plate : Plate
        Decoded from all the frames together. Its boxes are those of the best frame.
    start, end : float
        When it was first and last seen, in seconds from the start of the video.
    frames : int
        The number of frames in which it was read.
    crop : ndarray or None
        The plate's BGR pixels in the best frame. `to_dict` omits it.
    """

    plate: Plate
    start: float
    end: float
    frames: int
    crop: Array | None = field(default=None, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary of JSON types."""
        return {"plate": self.plate.to_dict(), "start": self.start, "end": self.end, "frames": self.frames}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        return cls(Plate.from_dict(data["plate"]), data["start"], data["end"], data["frames"])
