"""The rectifier's contract, and the rows of text that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from plateread._core.calibration import Calibration
from plateread.detect.base import Candidate
from plateread.errors import StageError
from plateread.geometry import Array, Quad, coerce_quad, measure_quad, scale_parallelogram
from plateread.photo import Photo
from plateread.stage import Stage, find_wrapped_calibration

Coordinate = TypeVar("Coordinate", float, Array)


@dataclass(frozen=True, eq=False)
class Strip:
    """A row resampled upright, dark on light.

    Attributes
    ----------
    pixels : ndarray of uint8, shape (height, width)
        The text is centred, with a margin on every side.
    text_width, text_height : float
        The size of the text, in the strip's pixels.
    """

    pixels: Array
    text_width: float
    text_height: float

    def along_row(self, x: Coordinate) -> Coordinate:
        """Convert `x` in the strip's pixels to a fraction of the row's length: 0 at its start, 1 at its end."""
        return (x - self.pixels.shape[1] / 2) / self.text_width + 0.5


@dataclass(frozen=True, eq=False)
class Row:
    """One row of text in a photo. Each recogniser resamples it at the size that it needs.

    Attributes
    ----------
    photo : Photo
    corners : array_like, shape (4, 2)
        Tight around the characters, starting at the top left of the text as it is read. They run
        counter-clockwise if the text is mirrored.
    light_text : bool
        Whether the text is lighter than its background.
    """

    photo: Photo
    corners: Quad
    light_text: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "corners", coerce_quad(self.corners))

    @property
    def aspect(self) -> float:
        """The row's length, in character heights."""
        width, height = measure_quad(self.corners)
        return width / height

    def strip(self, text_height: int = 32, side_margin: float = 0.5, top_margin: float = 0.25) -> Strip:
        """Resample the row, preserving its aspect ratio.

        Parameters
        ----------
        text_height : int
            In pixels.
        side_margin, top_margin : float
            In character heights.

        Returns
        -------
        Strip
        """
        text_width = self.aspect * text_height
        width = max(round(text_width + 2 * side_margin * text_height), 1)
        return self.strip_of(width, round(text_height * (1 + 2 * top_margin)), text_width, text_height)

    def strip_of(self, width: int, height: int, text_width: float, text_height: float) -> Strip:
        """Resample the row to `text_width` by `text_height` pixels, centred in a strip of `width` by `height`."""
        frame = scale_parallelogram(self.corners, width / text_width, height / text_height)
        pixels = self.photo.cut(frame, width, height)
        return Strip(~pixels if self.light_text else pixels, text_width, text_height)


class PlateGeometry(NamedTuple):
    """The part of a `Layout` that the decoder needs. It references no pixels.

    Attributes
    ----------
    corners : ndarray, shape (4, 2)
    row_corners : tuple of ndarray, shape (4, 2)
    image_shape : (int, int)
        Height and width.
    complete : float
        As in `Layout`.
    """

    corners: Quad
    row_corners: tuple[Quad, ...]
    image_shape: tuple[int, ...]
    complete: float = 1.0


@dataclass(frozen=True, eq=False)
class Layout:
    """A plate's outline and its rows.

    Attributes
    ----------
    corners : array_like, shape (4, 2)
    rows : tuple of Row
        At least one, top first.
    score : float
        The probability that it is a plate.
    complete : float
        The probability that no character is occluded or outside the photo.
    alternatives : tuple of Layout
        Other orientations of the same plate. They are read only if this one gives a low confidence.

    Raises
    ------
    StageError
        If `rows` is empty, or `score` or `complete` is not a probability.
    """

    corners: Quad
    rows: tuple[Row, ...]
    score: float = 1.0
    complete: float = 1.0
    alternatives: tuple["Layout", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "corners", coerce_quad(self.corners))
        if not self.rows:
            raise StageError("a layout needs at least one row; return None where there is no text")
        if not (0 <= self.score <= 1 and 0 <= self.complete <= 1):
            raise StageError(f"score and complete must be in [0, 1], got {self.score} and {self.complete}")

    @property
    def geometry(self) -> PlateGeometry:
        """The layout without its pixels."""
        row_corners = tuple([row.corners for row in self.rows])
        return PlateGeometry(self.corners, row_corners, self.rows[0].photo.shape, self.complete)


class Rectifier(Stage, ABC):
    """The stage that finds the rows of text in candidates. Override `rectify`.

    Attributes
    ----------
    threshold : float
        In photos, layouts with a lower score are not read. A `min_confidence` below the default scales it down.
    """

    threshold: float = 0.7

    @cached_property
    def calibration(self) -> Calibration | None:
        """The weights of the plate probability. By default those of the rectifiers that this one wraps, if any."""
        return find_wrapped_calibration(self, Rectifier)

    @abstractmethod
    def rectify(self, photo: Photo, candidates: Sequence[Candidate]) -> list[Layout | None]:
        """Find the layout at each candidate.

        Parameters
        ----------
        photo : Photo
        candidates : sequence of Candidate

        Returns
        -------
        list of Layout or None
            One per candidate; None where there is no text. A layout that is returned twice is read once.
        """
