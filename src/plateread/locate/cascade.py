"""The locator made of a detector and a verifier."""

import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from plateread import detect, verify
from plateread.detect.base import Candidate, Detector
from plateread.errors import StageError
from plateread.locate.area import WHOLE_PHOTO, Area
from plateread.locate.base import Locator, convert_to_location
from plateread.locate.observer import NULL_OBSERVER, OUTSIDE_AREA, Observer, Rejection
from plateread.photo import Photo
from plateread.results import Location
from plateread.stage import call_stage, validate_stage
from plateread.verify.base import Verifier

# Per megapixel; see `Photo.candidate_limit_scale`.
MAX_CANDIDATES, MAX_FALLBACK_CANDIDATES = 16, 5
UNLIMITED_PROBABILITY = 0.5
"""Candidates with at least this probability are read even beyond `MAX_CANDIDATES`."""


class CascadeLocator(Locator):
    """A detector's candidates, filtered by a verifier.

    A location may cover only some of a plate's characters, and its confidence is the verifier's probability. The
    fallback pass has the candidates above the verifier's `second_chance`, and the whole photo.

    Parameters
    ----------
    detector : Detector or sequence of Detector, optional
        By default `CharacterGroupDetector`. The candidates of several are pooled.
    verifier : Verifier, optional
        By default `MlpVerifier`.

    Examples
    --------
    >>> from plateread.io.images import load_image
    >>> CascadeLocator().locate_plates(Photo(load_image("examples/sample.jpg")))[0].confidence > 0.9
    True
    """

    def __init__(self, detector: Detector | Sequence[Detector] | None = None, verifier: Verifier | None = None) -> None:
        if isinstance(detector, list | tuple) and detector:
            detector = detect.PooledDetector([validate_stage(member, Detector) for member in detector])
        if detector is not None:
            self.detector = validate_stage(detector, Detector)
        if verifier is not None:
            self.verifier = validate_stage(verifier, Verifier)

    @cached_property
    def detector(self) -> Detector:
        """The detector. The default one is created on first use, since it loads Numba."""
        return detect.CharacterGroupDetector()

    @cached_property
    def verifier(self) -> Verifier:
        """The verifier. The default one is created on first use."""
        return verify.MlpVerifier()

    def locate_plates(self, photo: Photo) -> list[Location]:
        """Return the candidates in `photo` that pass the verifier."""
        return next(self.iter_passes(photo))

    def iter_passes(
        self, photo: Photo, area: Area = WHOLE_PHOTO, observer: Observer = NULL_OBSERVER
    ) -> Iterator[list[Location]]:
        """Yield the candidates that pass the verifier, then the fallback pass."""
        can_crop = self.detector.supports_cropping and self.verifier.supports_cropping
        window, offset = area.crop_photo(photo) if can_crop else (photo, (0, 0))
        candidates = call_stage(self.detector.detect, window, item_type=Candidate)
        observer.record_time("detect")
        probabilities = self._verify_candidates(window, candidates)
        if offset != (0, 0):
            candidates = [_translate_candidate(candidate, offset) for candidate in candidates]

        def create_location(index: int) -> Location:
            return convert_to_location(replace(candidates[index], probability=probabilities[index]), photo)

        order = sorted(range(len(candidates)), key=lambda index: -probabilities[index])
        inside = [index for index in order if area.contains_centre(candidates[index].corners)]
        selected = self._select_candidates(inside, probabilities, photo.candidate_limit_scale)
        remaining = inside[len(selected) :]
        observer.record_time("verify")
        observer.record_rejections((create_location(index), OUTSIDE_AREA) for index in order if index not in inside)
        observer.record_rejections((create_location(i), self._explain_rejection(probabilities[i])) for i in remaining)
        yield list(map(create_location, selected))

        fallback = [index for index in remaining if probabilities[index] >= self.verifier.second_chance]
        fallback = fallback[: math.ceil(MAX_FALLBACK_CANDIDATES * photo.candidate_limit_scale)]
        # The photo may itself be a plate that is too large or too blurred for the detector.
        frame = convert_to_location(Candidate(photo.corners, whole_plate=True, source="frame"), photo)
        yield [*map(create_location, fallback), frame]

    def _verify_candidates(self, photo: Photo, candidates: list[Candidate]) -> list[float]:
        scores = call_stage(self.verifier.verify, photo, candidates, item_type=object, count=len(candidates))
        for score in scores:
            if not isinstance(score, float | numbers.Real | np.bool_) or not 0 <= score <= 1:
                raise StageError(f"{type(self.verifier).__name__}.verify: scores must be in [0, 1], got {score!r}")
        return list(map(float, scores))

    def _select_candidates(self, indices: list[int], probabilities: list[float], limit_scale: float) -> list[int]:
        passed = [index for index in indices if probabilities[index] >= self.verifier.threshold]
        probable_count = sum(probabilities[index] >= UNLIMITED_PROBABILITY for index in passed)
        return passed[: max(math.ceil(MAX_CANDIDATES * limit_scale), probable_count)]

    def _explain_rejection(self, probability: float) -> Rejection:
        if probability >= self.verifier.threshold:
            return Rejection("over the candidate limit")
        return Rejection("the verifier rejected it", probability, self.verifier.threshold)


def _translate_candidate(candidate: Candidate, offset: tuple[int, int]) -> Candidate:
    characters = candidate.characters
    if characters is not None:
        characters = characters.copy()
        characters[:, :2] += offset
    return replace(candidate, corners=candidate.corners + offset, characters=characters)
