"""The contract between a pipeline and a collection of known plates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plateread.decode.decoder import DecodedCharacter
from plateread.geometry import Array
from plateread.rectify.base import Layout
from plateread.results import Alternative, Plate


@dataclass(frozen=True, eq=False)
class Evidence:
    """The inputs of a `Rescorer` besides the plate.

    Attributes
    ----------
    features : ndarray or None
        The result of `Rescorer.extract_features`. In video it is from a track's best frame.
    assemble : callable
        Builds a `Plate` at the same location from characters in text order, a confidence and alternatives.
    """

    features: Array | None
    assemble: Callable[[Sequence[DecodedCharacter], float, Sequence[Alternative]], Plate]


class Rescorer(ABC):
    """The stage after decoding: it weighs known plates against an unknown one. Override `rescore_plate`."""

    def extract_features(self, layout: Layout) -> Array | None:
        """Compute what `rescore_plate` needs from the pixels, which a video track does not keep.

        Parameters
        ----------
        layout : Layout
            The rectified plate.

        Returns
        -------
        ndarray or None
            Any features. None by default.
        """
        return None

    @abstractmethod
    def rescore_plate(self, plate: Plate, evidence: Evidence) -> Plate:
        """Update a plate's text and confidence from the known plates.

        Parameters
        ----------
        plate : Plate
            The decoder's result.
        evidence : Evidence
            This stage's features, and the function that builds a replacement.

        Returns
        -------
        Plate
            `plate` itself, or a replacement whose `changed_from` is set if the text differs.
        """
