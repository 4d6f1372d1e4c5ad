"""Several detectors combined into one."""

import itertools
from collections.abc import Sequence

from plateread.detect.base import Candidate, Detector
from plateread.photo import Photo


class PooledDetector(Detector):
    """Interleave the candidates of several detectors, whose scores need not be comparable.

    Parameters
    ----------
    detectors : sequence of Detector
        The detectors to run on each photo.

    Examples
    --------
    >>> from plateread.detect import CharacterGroupDetector, MorphologyDetector
    >>> from plateread.io.images import load_image
    >>> detector = PooledDetector([CharacterGroupDetector(), MorphologyDetector()])
    >>> candidates = detector.detect(Photo(load_image("examples/sample.jpg")))
    >>> [candidate.characters is None for candidate in candidates[:2]]
    [False, True]
    """

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.detectors = list(detectors)
        self.supports_cropping = all(detector.supports_cropping for detector in self.detectors)

    def detect(self, photo: Photo) -> list[Candidate]:
        """Return each detector's first candidate, then each detector's second, and so on."""
        ranks = itertools.zip_longest(*(detector.detect(photo) for detector in self.detectors))
        return [candidate for rank in ranks for candidate in rank if candidate is not None]
