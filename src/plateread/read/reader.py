"""The composed stage that rectifies, recognises, decodes and rescores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from plateread.decode.decoder import Decoder
from plateread.decode.features import PlateScores
from plateread.detect.base import Candidate
from plateread.errors import StageError
from plateread.geometry import Array, compute_overlap
from plateread.locate.area import WHOLE_PHOTO, Area
from plateread.locate.base import Locator, convert_to_candidate, convert_to_location
from plateread.locate.observer import NULL_OBSERVER, OUTSIDE_AREA, Observer, Rejection
from plateread.photo import Photo
from plateread.read import truncation_recovery
from plateread.read.chroma import extract_chroma_photo
from plateread.read.interlacing import extract_field_photo
from plateread.read.neighbours import iter_neighbour_locations
from plateread.read.records import PlateRecord, reject_duplicates, select_accepted
from plateread.recognise.base import Reading, Recogniser
from plateread.rectify.base import Layout, PlateGeometry, Rectifier
from plateread.results import Location, Plate
from plateread.stage import call_stage

if TYPE_CHECKING:
    from plateread.memory.base import Rescorer

DEFAULT_MIN_CONFIDENCE = 0.25  # in photos
MIN_IMAGE_SIDE = 8  # pixels
MIN_LOCATOR_PROBABILITY = 0.05
"""A locator's less probable locations are not read."""
FALLBACK_CONFIDENCE = 0.5
"""The locator's next pass runs if no plate has this confidence."""
_CROWDED_PLATE_COUNT = 3  # a photo with this many plates may have more, so every pass runs
_SURE_LOCATION = 0.9
_SAME_ROW_OVERLAP = 0.7
_MAX_EXHAUSTIVE_PIXELS = 4_200_000
"""In a larger photo the fallback passes cost several times the first, so they run only if that located no plate."""
_FALLBACK_VIEWS = (extract_field_photo, extract_chroma_photo)
REORIENTATION_CONFIDENCE = 0.6
"""`Layout.alternatives` are read in turn until one has this confidence."""
_MIN_REORIENTATION_PROBABILITY = 0.3  # of the location


@dataclass(frozen=True)
class PlateReader:
    """Converts locations to records of plates. `Pipeline.reader` is the one made of a pipeline's stages.

    Attributes
    ----------
    rectifier : Rectifier
    recogniser : Recogniser
    decoder : Decoder
    rescorer : Rescorer or None

    Examples
    --------
    >>> from plateread import Pipeline
    >>> from plateread.io.images import load_image
    >>> from plateread.read import select_accepted
    >>> pipeline, photo = Pipeline(), Photo(load_image("examples/sample.jpg"))
    >>> record = select_accepted(pipeline.reader.read_locations(photo, pipeline.locator.locate_plates(photo)))[0]
    >>> pipeline.reader.decode_readings(record.readings, record.drop_pixels()).text
    'KAPL2468'
    """

    rectifier: Rectifier
    recogniser: Recogniser
    decoder: Decoder
    rescorer: "Rescorer | None" = None

    def read_photo(
        self,
        photo: Photo,
        locator: Locator,
        *,
        min_confidence: float | None = None,
        area: Area = WHOLE_PHOTO,
        observer: Observer = NULL_OBSERVER,
        run_all_passes: bool = False,
    ) -> list[PlateRecord]:
        """Read a locator's passes until one gives a confident plate. If none does, try one field, and hue.

        Text-like regions next to a located plate are read too.

        Parameters
        ----------
        photo : Photo
        locator : Locator
        min_confidence, area, observer
            As in `read_locations`.
        run_all_passes : bool
            Whether to read the fallback passes even after a confident plate.

        Returns
        -------
        list of PlateRecord
            One per location that was read.

        Raises
        ------
        SettingsError
            If `area` does not fit `photo`.
        """
        area.validate_size(photo)
        records: list[PlateRecord] = []
        if min(photo.height, photo.width) < MIN_IMAGE_SIDE:
            return records
        read = partial(self.read_locations, min_confidence=min_confidence, area=area, observer=observer)
        for locations in locator.iter_passes(photo, area, observer):
            if _has_sure_location(records):
                # A photo that surely contains a plate is not itself one.
                locations = [each for each in locations if convert_to_candidate(each).source != "frame"]
            records = reject_duplicates(records + read(photo, locations)) if records else read(photo, locations)
            if neighbours := _find_neighbours(photo, records, locations):
                records = reject_duplicates(records + read(photo, neighbours))
            is_crowded = sum(record.rejection is None for record in records) >= _CROWDED_PLATE_COUNT
            is_costly = photo.width * photo.height > _MAX_EXHAUSTIVE_PIXELS and _has_sure_location(records)
            if not run_all_passes and (is_costly or (_has_confident_plate(records) and not is_crowded)):
                return records
        for extract_view in _FALLBACK_VIEWS:
            if not _has_confident_plate(records) and (view := extract_view(photo)):
                records = reject_duplicates(records + read(view, next(locator.iter_passes(view, area), [])))
        return records

    def read_crop(
        self, photo: Photo, *, min_confidence: float | None = None, observer: Observer = NULL_OBSERVER
    ) -> list[PlateRecord]:
        """Read a `photo` that is trusted to be one plate. The result has one record, or none for a tiny image."""
        if min(photo.height, photo.width) < MIN_IMAGE_SIDE:
            return []
        location = convert_to_location(Candidate(photo.corners, whole_plate=True, source="crop"), photo)
        read = partial(self.read_locations, min_confidence=min_confidence, observer=observer)
        records = read(photo, [location])
        for extract_view in _FALLBACK_VIEWS:
            if not _has_confident_plate(records) and (view := extract_view(photo)):
                records = [max(records + read(view, [location]), key=lambda record: record.confidence)]
        return records

    def read_locations(
        self,
        photo: Photo,
        locations: Sequence[Location],
        *,
        min_confidence: float | None = None,
        area: Area = WHOLE_PHOTO,
        observer: Observer = NULL_OBSERVER,
    ) -> list[PlateRecord]:
        """Read the plate at each location.

        Parameters
        ----------
        photo : Photo
        locations : sequence of Location
        min_confidence : float, optional
            Less confident plates are rejected. By default 0.25, or 0 for the user's crops and boxes. A value below
            0.25 scales the locator's and the rectifier's thresholds down, so with 0 every location is read.
        area : Area, optional
            Plates centred outside it are rejected.
        observer : Observer, optional

        Returns
        -------
        list of PlateRecord
            One per location, in order.

        Raises
        ------
        StageError
            If a stage violates its contract.
        """
        records = self._rectify_locations(photo, locations, _scale_threshold(MIN_LOCATOR_PROBABILITY, min_confidence))
        observer.record_time("rectify")
        pending: dict[Layout, int] = {}
        for index, record in enumerate(records):
            rejection = record.rejection or self._check_layout(record, _resolve_threshold(record, min_confidence), area)
            if not rejection and record.layout and pending.setdefault(record.layout, index) != index:
                rejection = Rejection("part of a plate already found")
            if rejection:
                records[index] = replace(record, rejection=rejection)
        readings = self._recognise_layouts(list(pending))
        observer.record_time("recognise")
        for (layout, index), layout_readings in zip(pending.items(), readings, strict=True):
            record = self._decode_layout(records[index], layout, layout_readings)
            records[index] = self._refine_record(record, _resolve_threshold(record, min_confidence))
        records = reject_duplicates(records) if len(pending) > 1 else records
        observer.record_time("decode")
        return records

    def decode_readings(self, readings: Sequence[Reading], record: PlateRecord) -> Plate | None:
        """Decode and rescore other readings of a record's plate, such as the mean over a track. No pixels are used.

        Parameters
        ----------
        readings : sequence of Reading
            One per row of `record`.
        record : PlateRecord
            One that has a `geometry`. It also supplies `scores` and `features`.

        Returns
        -------
        Plate or None
        """
        assert record.geometry and record.scores
        return self._decode_plate(readings, record.geometry, record.scores, record.features)

    def _decode_plate(
        self, readings: Sequence[Reading], geometry: PlateGeometry, scores: PlateScores, features: Array | None
    ) -> Plate | None:
        plate = self.decoder.decode_plate(readings, geometry, scores)
        if plate is None or self.rescorer is None:
            return plate
        from plateread.memory.base import Evidence

        assemble = partial(self.decoder.assemble_plate, geometry, plate.positions)
        return self.rescorer.rescore_plate(plate, Evidence(features, assemble))

    def _rectify_locations(
        self, photo: Photo, locations: Sequence[Location], min_probability: float
    ) -> list[PlateRecord]:
        candidates = list(map(convert_to_candidate, locations))
        selected = [each for each in candidates if each.source != "locator" or each.probability >= min_probability]
        rectify = partial(call_stage, self.rectifier.rectify, item_type=Layout | None, count=len(selected))
        layouts = dict(zip(selected, rectify(photo, selected) if selected else (), strict=True))
        records = []
        for location, candidate in zip(locations, candidates, strict=True):
            if candidate in layouts:
                records.append(_create_record(location, candidate, layouts[candidate]))
            else:
                rejection = Rejection("the locator's probability is too low", candidate.probability, min_probability)
                records.append(PlateRecord(location, candidate, rejection=rejection, examined=False))
        return records

    def _check_layout(self, record: PlateRecord, min_confidence: float, area: Area) -> Rejection | None:
        if record.layout is None or record.scores is None:
            return Rejection("the rectifier found no text")
        threshold = _scale_threshold(self.rectifier.threshold, min_confidence)
        if record.scores.max_probability < threshold:
            return Rejection("the rectifier rejected it", record.scores.max_probability, threshold)
        return None if area.contains_centre(record.layout.corners) else OUTSIDE_AREA

    def _recognise_layouts(self, layouts: Sequence[Layout]) -> list[tuple[Reading, ...]]:
        rows = [row for layout in layouts for row in layout.rows]
        readings = call_stage(self.recogniser.recognise, rows, item_type=Reading, count=len(rows)) if rows else []
        for reading in readings:
            if not (maximum := reading.probabilities.max(initial=0)) <= 1.001:
                name = type(self.recogniser).__name__
                raise StageError(f"{name}.recognise: probabilities must be in [0, 1], got {maximum}")
        iterator = iter(readings)
        return [tuple([next(iterator) for _ in layout.rows]) for layout in layouts]

    def _decode_layout(self, record: PlateRecord, layout: Layout, readings: tuple[Reading, ...]) -> PlateRecord:
        if truncation_recovery.exceeds_row(readings):
            layout = truncation_recovery.enclose_characters(layout, readings[0])
        geometry, scores = layout.geometry, _collect_scores(record.candidate, layout)
        features = None if self.rescorer is None else self.rescorer.extract_features(layout)
        plate = self._decode_plate(readings, geometry, scores, features)
        return PlateRecord(record.location, record.candidate, layout, geometry, scores, readings, features, plate)

    def _refine_record(self, record: PlateRecord, min_confidence: float) -> PlateRecord:
        """Try the other orientations and a longer row where they may help, then apply `min_confidence`."""
        assert record.layout
        is_improbable = record.candidate.probability < _scale_threshold(_MIN_REORIENTATION_PROBABILITY, min_confidence)
        for layout in record.layout.alternatives:
            if record.confidence >= REORIENTATION_CONFIDENCE or is_improbable:
                break
            other = self._decode_layout(record, layout, *self._recognise_layouts([layout]))
            record = max(record, other, key=lambda each: each.confidence)
        if record.plate is None:
            return replace(record, rejection=Rejection("no characters were read"))
        if record.confidence >= min_confidence and self.decoder.formats.has_hints:
            record = self._recover_truncation(record)
        if record.confidence >= min_confidence:
            return record
        reason = f"confidence below {min_confidence:g}"
        return replace(record, rejection=Rejection(reason, record.confidence, min_confidence))

    def _recover_truncation(self, record: PlateRecord) -> PlateRecord:
        assert record.layout and record.plate and record.scores
        formats = self.decoder.formats
        for layout in truncation_recovery.iter_extended_layouts(record.layout, record.plate, formats):
            (readings,) = self._recognise_layouts([layout])
            extended = self.decoder.decode_plate(readings, layout.geometry, record.scores)
            if truncation_recovery.is_completion(extended, record.plate, formats):
                return self._decode_layout(
                    record, truncation_recovery.enclose_characters(layout, readings[0]), readings
                )
        return record


def _find_neighbours(photo: Photo, records: Sequence[PlateRecord], locations: Sequence[Location]) -> list[Location]:
    """Return the possible plates next to those that were read at `locations`, unless they are read already."""
    # A detector finds both plates by itself, unless it is the fallback for a locator that has joined them.
    sources = ("locator", "detector") if any(record.candidate.source == "locator" for record in records) else ()
    accepted = select_accepted(records)
    known_rows = [
        row
        for each in accepted
        if each.geometry and each.confidence >= REORIENTATION_CONFIDENCE
        for row in each.geometry.row_corners
    ]
    return [
        neighbour
        for record in accepted
        if record.geometry and record.candidate.source in sources and record.location in locations
        for neighbour in iter_neighbour_locations(photo, record.geometry.row_corners)
        if all(compute_overlap(convert_to_candidate(neighbour).corners, row) < _SAME_ROW_OVERLAP for row in known_rows)
    ]


def _has_sure_location(records: Sequence[PlateRecord]) -> bool:
    return any(record.plate and (record.scores.locator or 0) > _SURE_LOCATION for record in records if record.scores)


def _has_confident_plate(records: Sequence[PlateRecord]) -> bool:
    return any(record.confidence >= FALLBACK_CONFIDENCE and not record.rejection for record in records)


def _scale_threshold(threshold: float, min_confidence: float | None) -> float:
    return threshold if min_confidence is None else threshold * min(min_confidence / DEFAULT_MIN_CONFIDENCE, 1)


def _create_record(location: Location, candidate: Candidate, layout: Layout | None) -> PlateRecord:
    if layout is None:
        return PlateRecord(location, candidate)
    return PlateRecord(location, candidate, layout, layout.geometry, _collect_scores(candidate, layout))


def _collect_scores(candidate: Candidate, layout: Layout) -> PlateScores:
    locator, verifier = (
        candidate.probability if candidate.source == name else None for name in ("locator", "detector")
    )
    return PlateScores(layout.score, locator, candidate.source in ("box", "crop"), verifier)


def _resolve_threshold(record: PlateRecord, min_confidence: float | None) -> float:
    if min_confidence is not None:
        return min_confidence
    return 0.0 if record.scores and record.scores.is_trusted else DEFAULT_MIN_CONFIDENCE
