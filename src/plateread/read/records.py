"""The immutable record of what the stages made of one location."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from plateread.decode.features import PlateScores
from plateread.detect.base import Candidate
from plateread.geometry import Array, compute_overlap, suppress_duplicates
from plateread.locate.observer import Rejection
from plateread.recognise.base import Reading
from plateread.rectify.base import Layout, PlateGeometry
from plateread.results import Location, Plate

# Fractions of the smaller area. The outlines of adjacent plates can overlap too, but their rows do not.
_MIN_DUPLICATE_OVERLAP, _MAX_ADJACENT_OVERLAP, _MAX_ADJACENT_ROW_OVERLAP = 0.4, 0.8, 0.2
_DUPLICATE = Rejection("a more confident read covers the same plate")


@dataclass(frozen=True, eq=False, slots=True)
class PlateRecord:
    """The output of each stage for one location. Fields of the stages that it did not reach are empty.

    Attributes
    ----------
    location : Location
    candidate : Candidate
        The location as the rectifier received it.
    layout : Layout or None
    geometry : PlateGeometry or None
        The layout without its pixels.
    scores : PlateScores or None
    readings : tuple of Reading
        One per row.
    features : ndarray or None
        The result of `Rescorer.extract_features`.
    plate : Plate or None
    rejection : Rejection or None
        None if the plate was accepted.
    examined : bool
        Whether the location reached the rectifier.
    """

    location: Location
    candidate: Candidate
    layout: Layout | None = None
    geometry: PlateGeometry | None = None
    scores: PlateScores | None = None
    readings: tuple[Reading, ...] = ()
    features: Array | None = None
    plate: Plate | None = None
    rejection: Rejection | None = None
    examined: bool = True

    @property
    def reason(self) -> str | None:
        """Why the location was dropped, or None if its plate was accepted."""
        return self.rejection.reason if self.rejection else None

    @property
    def confidence(self) -> float:
        """The plate's confidence, or 0 if there is no plate."""
        return self.plate.confidence if self.plate else 0.0

    def drop_pixels(self) -> Self:
        """Return a copy without `layout`, and so without a reference to the photo. It can still be decoded."""
        return replace(self, layout=None)

    def __str__(self) -> str:
        names = {"detector": "verifier", "locator": "locator"}
        source = self.candidate.source
        steps = [f"{names[source]} {self.candidate.probability:.3f}" if source in names else source]
        steps += [f"rectifier {self.scores.rectifier:.3f}"] if self.scores else []
        steps += [f"read {self.plate.text} at {self.plate.confidence:.3f}"] if self.plate else []
        outcome = self.reason or "accepted"
        if self.rejection and self.rejection.threshold is not None:
            outcome += f" (score {self.rejection.score:.3f}, threshold {self.rejection.threshold:.3g})"
        return f"{', '.join(steps)}: {outcome}"


def select_accepted(records: Iterable[PlateRecord]) -> list[PlateRecord]:
    """Return the `records` whose plates were accepted, sorted by descending confidence."""
    accepted = [record for record in records if record.plate and not record.rejection]
    return sorted(accepted, key=lambda record: -record.confidence)


def select_plates(records: Iterable[PlateRecord]) -> list[Plate]:
    """Return the accepted plates of `records`, sorted by descending confidence."""
    return [record.plate for record in select_accepted(records) if record.plate]


def reject_duplicates(records: Sequence[PlateRecord]) -> list[PlateRecord]:
    """Return `records`, with a rejection on each accepted one that overlaps a more confident one."""
    accepted = select_accepted(records)
    duplicates = set(accepted).difference(suppress_duplicates(accepted, _is_duplicate))
    return [replace(record, rejection=_DUPLICATE) if record in duplicates else record for record in records]


def _is_duplicate(first: PlateRecord, second: PlateRecord) -> bool:
    assert first.geometry and second.geometry
    overlap = compute_overlap(first.geometry.corners, second.geometry.corners)
    # The outline of a plate with a neighbour often takes in both.
    has_neighbour = "neighbour" in (first.candidate.source, second.candidate.source)
    if overlap <= _MIN_DUPLICATE_OVERLAP or (overlap > _MAX_ADJACENT_OVERLAP and not has_neighbour):
        return overlap > _MAX_ADJACENT_OVERLAP
    row_pairs = itertools.product(first.geometry.row_corners, second.geometry.row_corners)
    return any(compute_overlap(*rows) > _MAX_ADJACENT_ROW_OVERLAP for rows in row_pairs)
