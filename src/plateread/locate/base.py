"""The locator's contract, and the conversion between its locations and the rectifier's candidates."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from plateread.detect.base import Candidate
from plateread.geometry import compute_bounding_box, compute_overlap, convert_to_points, suppress_duplicates
from plateread.locate.area import WHOLE_PHOTO, Area
from plateread.locate.observer import NULL_OBSERVER, OUTSIDE_AREA, Observer
from plateread.photo import Photo
from plateread.results import Location
from plateread.stage import Stage, call_stage

_MIN_DUPLICATE_OVERLAP = 0.5  # of the smaller location's area


class Locator(Stage, ABC):
    """The stage that finds plates. Override `locate_plates`.

    Attributes
    ----------
    supports_cropping : bool
        Whether `locate_plates` may be given only the part of a photo around the region of interest.
    """

    supports_cropping: bool = False

    @abstractmethod
    def locate_plates(self, photo: Photo) -> list[Location]:
        """Find the plates in a photo.

        Parameters
        ----------
        photo : Photo

        Returns
        -------
        list of Location
            Sorted by descending confidence. The pipeline reads those with a confidence of at least 0.05.
        """

    def iter_passes(
        self, photo: Photo, area: Area = WHOLE_PHOTO, observer: Observer = NULL_OBSERVER
    ) -> Iterator[list[Location]]:
        """Yield the locations in an area, then any fallback locations.

        The pipeline requests another pass only if it has no confident plate yet, so an unused fallback costs nothing.

        Parameters
        ----------
        photo : Photo
        area : Area, optional
        observer : Observer, optional

        Yields
        ------
        list of Location
            By default one pass: the results of `locate_plates` that are centred in `area`.
        """
        window, offset = area.crop_photo(photo) if self.supports_cropping else (photo, (0, 0))
        locations = call_stage(self.locate_plates, window, item_type=Location)
        if window is not photo:
            shape = photo.shape
            locations = [
                Location.from_corners(np.add(each.corners, offset), each.confidence, shape) for each in locations
            ]
        inside = [location for location in locations if area.contains_centre(location.corners)]
        observer.record_time("locate")
        observer.record_rejections((location, OUTSIDE_AREA) for location in locations if location not in inside)
        yield inside


@dataclass(frozen=True, slots=True)
class CandidateLocation(Location):
    """A location that retains the candidate from which it was made, with its polarity, characters and source."""

    candidate: Candidate = field(compare=False, repr=False)


def convert_to_location(candidate: Candidate, photo: Photo) -> Location:
    """Wrap `candidate` as a location in `photo`, with its probability as the confidence."""
    box = compute_bounding_box(candidate.corners, photo.shape)
    return CandidateLocation(box, convert_to_points(candidate.corners), candidate.probability, candidate)


def convert_to_candidate(location: Location) -> Candidate:
    """Convert `location` to the rectifier's input."""
    if isinstance(location, CandidateLocation):
        return location.candidate
    corners, confidence = np.asarray(location.corners), location.confidence
    return Candidate(corners, confidence, whole_plate=True, source="locator", probability=confidence)


def merge_locations(locations: Iterable[Location]) -> list[Location]:
    """Sort `locations` by descending confidence, and drop those that overlap a more confident one."""
    return suppress_duplicates(sorted(locations, key=lambda location: -location.confidence), _is_duplicate)


def _is_duplicate(first: Location, second: Location) -> bool:
    quads = np.array([first.corners, second.corners], np.float32)
    return compute_overlap(*quads) > _MIN_DUPLICATE_OVERLAP
