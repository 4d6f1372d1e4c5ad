"""The detector's contract, and the candidates that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from plateread.geometry import Array, Quad, coerce_quad, compute_overlap, measure_quad, rectangle
from plateread.io.images import ImageLike
from plateread.photo import Photo
from plateread.stage import Stage

PlateOutlines = Sequence[Sequence[float] | Quad]
BoxedImage = tuple[ImageLike, PlateOutlines]
"""A training photo, and the boxes (x, y, width, height) or corners of all its plates."""
CandidateSource = Literal["detector", "locator", "box", "crop", "neighbour", "frame"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A region that may contain a plate.

    Attributes
    ----------
    corners : array_like, shape (4, 2)
        Around a row of characters, or around the plate if `whole_plate` is set. They may be approximate, and cover
        only a few of the characters. They are converted to float32.
    score : float
        Higher is more probable. If all of a photo's scores are in [0, 1], the default verifier uses them as
        probabilities for candidates without `characters`; otherwise they are only a ranking.
    characters : ndarray or None
        `CharacterGroupDetector`'s table, one row per character. The first two columns are the centre's x and y.
    light_text : bool or None
        Whether the text is lighter than its background, if known.
    whole_plate : bool
    source : {"detector", "locator", "box", "crop", "neighbour", "frame"}
        Set by the pipeline, for the rectifier: a detector's candidate, a locator's plate, the user's box, the image
        passed to `read_crop`, a region next to a plate, or a whole photo in which nothing else was found.
    probability : float
        Set by the pipeline: the verifier's or the locator's probability. It is 1 for the other sources.

    Raises
    ------
    StageError
        If `corners` is not four finite points.
    """

    corners: Quad
    score: float = 1.0
    characters: Array | None = None
    light_text: bool | None = None
    whole_plate: bool = False
    source: CandidateSource = "detector"
    probability: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "corners", coerce_quad(self.corners))


class Detector(Stage, ABC):
    """The stage that proposes candidates. Override `detect`.

    Attributes
    ----------
    supports_cropping : bool
        Whether `detect` may be given only the part of a photo around the region of interest.
    """

    supports_cropping: bool = False

    @abstractmethod
    def detect(self, photo: Photo) -> list[Candidate]:
        """Find the candidates in a photo.

        Parameters
        ----------
        photo : Photo

        Returns
        -------
        list of Candidate
            Sorted by descending score.
        """


def is_on_plate(candidate: Candidate, plate: Quad) -> bool:
    """Test whether `candidate` lies mostly on the quad `plate` and has a comparable size."""
    (width, height), (plate_width, plate_height) = measure_quad(candidate.corners), measure_quad(plate)
    has_comparable_size = 0.25 < height / plate_height < 2 and 0.25 < width / plate_width < 2
    return has_comparable_size and compute_overlap(candidate.corners, plate) > 0.65


def convert_to_quads(outlines: PlateOutlines) -> list[Quad]:
    """Convert each of `outlines`, a box (x, y, width, height) or four corners, to a quad."""
    return [np.array(outline, np.float32) if np.ndim(outline) == 2 else rectangle(*outline) for outline in outlines]
