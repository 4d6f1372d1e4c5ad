"""Whole-plate locations and their probabilities, whether or not the text is legible."""

from collections.abc import Iterator

from plateread.decode.decoder import Decoder
from plateread.locate.area import Area
from plateread.locate.base import CandidateLocation, Locator
from plateread.locate.observer import OUTSIDE_AREA
from plateread.photo import Photo
from plateread.read.reader import DEFAULT_MIN_CONFIDENCE, FALLBACK_CONFIDENCE, MIN_IMAGE_SIDE, PlateReader
from plateread.read.records import PlateRecord
from plateread.results import Location

DEFAULT_MIN_PROBABILITY = 0.4
_MIN_RESCUE_PROBABILITY = 0.1
_MIN_BACKGROUND_SCALE = 3  # plate widths


def collect_estimates(
    photo: Photo,
    locator: Locator,
    reader: PlateReader,
    area: Area,
    min_probability: float | None = None,
    run_all_passes: bool = False,
) -> list[Location]:
    """Return every stage's outline of every plate: the located plates, before duplicates are merged."""
    area.validate_size(photo)
    if min(photo.shape) < MIN_IMAGE_SIDE:
        return []
    min_probability = DEFAULT_MIN_PROBABILITY if min_probability is None else min_probability
    min_confidence = DEFAULT_MIN_CONFIDENCE * min_probability  # scales the rectifier's threshold to below it
    estimates: list[Location] = []
    for locations in locator.iter_passes(photo, area):
        # A detector's candidates have a plate's outline and probability only once they have been read.
        is_located = all(not isinstance(location, CandidateLocation) for location in locations)
        if is_located and not run_all_passes and _has_probable_plate(locations):
            estimates += locations
            # Reading can only raise a probability, so it is spent on those that it may lift over the threshold.
            locations = [each for each in locations if _MIN_RESCUE_PROBABILITY <= each.confidence < min_probability]
        for record in reader.read_locations(photo, locations, min_confidence=min_confidence, area=area):
            is_frame = record.candidate.source == "frame"
            found = _iter_estimates(record, reader.decoder)
            estimates += [each for each in found if not (is_frame and _is_background(each, estimates))]
        if not run_all_passes and _has_probable_plate(estimates):
            break
    return [location for location in estimates if location.confidence >= min_probability]


def _has_probable_plate(locations: list[Location]) -> bool:
    return any(location.confidence >= FALLBACK_CONFIDENCE for location in locations)


def _is_background(frame: Location, others: list[Location]) -> bool:
    """Test for an improbable plate in the whole frame, around far smaller probable ones. It would redact everything."""
    widths = [other.box.width for other in others if other.confidence >= FALLBACK_CONFIDENCE]
    is_far_larger = frame.box.width > _MIN_BACKGROUND_SCALE * max(widths, default=frame.box.width)
    return is_far_larger and frame.confidence < FALLBACK_CONFIDENCE


def _iter_estimates(record: PlateRecord, decoder: Decoder) -> Iterator[Location]:
    """Yield the locator's outline, which needs no legible text, and the rectifier's if text was read."""
    if record.candidate.source in ("locator", "box"):
        yield Location(record.location.box, record.location.corners, record.location.confidence)
    if record.plate and record.geometry and record.scores and record.rejection != OUTSIDE_AREA:
        features = decoder.extract_features(record.readings, record.geometry, record.scores)
        probability = decoder.predict_plate_probability(features, record.scores)
        yield Location(record.plate.box, record.plate.corners, probability)
