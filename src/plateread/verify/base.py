"""The verifier's contract."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from plateread.detect.base import Candidate
from plateread.photo import Photo
from plateread.stage import Stage


class Verifier(Stage, ABC):
    """The stage that scores candidates cheaply, so that few reach the rectifier. Override `verify`.

    Attributes
    ----------
    threshold : float
        Candidates with at least this probability are read.
    second_chance : float
        Candidates with at least this probability are read if the others gave no confident plate.
    supports_cropping : bool
        Whether `verify` may be given only the part of a photo around the region of interest.
    """

    threshold: float = 0.5
    second_chance: float = 0.5
    supports_cropping: bool = False

    @abstractmethod
    def verify(self, photo: Photo, candidates: Sequence[Candidate]) -> Sequence[float]:
        """Score the candidates of a photo.

        Parameters
        ----------
        photo : Photo
        candidates : sequence of Candidate

        Returns
        -------
        sequence of float
            For each candidate, the probability that it lies on a plate.
        """
