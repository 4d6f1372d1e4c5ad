"""Joining observations into tracks, and deciding when each plate has arrived and departed."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import median
from typing import Literal

from plateread.read import PlateReader
from plateread.results import CLEAR_CONFIDENCE, Plate, Sighting
from plateread.video.association import assign_pairs
from plateread.video.events import Event
from plateread.video.evidence import compute_legibility
from plateread.video.frames import Frame
from plateread.video.observation import Observation
from plateread.video.track import CONFLICT_COUNT, MAX_GAP_SECONDS, MAX_TEXT_DISTANCE, Track, measure_text_distance

_DEFAULT_MIN_CONFIDENCE = 0.3
_ARRIVAL_RULES = ((CLEAR_CONFIDENCE, 0.0, 10), (0.75, 0.15, 10), (CLEAR_CONFIDENCE, 0.11, 0))
"""Each has a minimum legibility, seconds of agreeing reads, and character height in pixels. Any one confirms a text.

Small characters are misread alike in consecutive frames, so they must agree for longer.
"""
_MAX_DEPARTED_COUNT = 32
_WAITING_SECONDS = 1.0
"""A plate whose pixels are unchanged for this long is not becoming clearer, so it arrives with the read that it has."""


class Tracker:
    """Turns each frame's observations into two `Event`s and one `Sighting` for each pass of a plate.

    Parameters
    ----------
    reader : PlateReader
        Decodes pooled readings and reads fused crops.
    min_confidence : float, optional
        Less confident plates are not reported. The default is 0.3.

    Attributes
    ----------
    tracks : list of Track
        The plates that have not departed.
    """

    def __init__(self, reader: PlateReader, min_confidence: float | None = None) -> None:
        self._reader = reader
        self._min_confidence = _DEFAULT_MIN_CONFIDENCE if min_confidence is None else min_confidence
        self.tracks: list[Track] = []
        self._departed_tracks: list[Track] = []
        self._track_ids = itertools.count(1)
        self._timestamp = 0.0
        self._wall_time: datetime | None = None

    def update_tracks(self, frame: Frame, observations: Sequence[Observation]) -> Iterator[Event | Sighting]:
        """Associate the `observations` of `frame` with tracks, and yield what has become known."""
        self._timestamp, self._wall_time = frame.timestamp, frame.wall_time
        tracks = list(self.tracks)
        matches = assign_pairs([[track.compute_cost(each) for each in observations] for track in tracks])
        for index, observation in enumerate(observations):
            if index not in matches:
                self._start_track([observation], frame)
                continue
            track = tracks[matches[index]]
            track.add_observation(observation, frame)
            if len(track.conflicts) >= CONFLICT_COUNT:
                self._start_track(track.conflicts, frame)
                track.conflicts = []
        for track in list(self.tracks):
            if track.has_expired(frame.timestamp):
                yield from self._close_track(track)
            elif track.end == frame.timestamp:
                yield from self._report_progress(track)

    def close_tracks(self) -> Iterator[Event | Sighting]:
        """End every open track, as at the end of the source."""
        while self.tracks:
            yield from self._close_track(self.tracks[0])

    def _start_track(self, observations: Sequence[Observation], frame: Frame) -> None:
        track = Track(self._reader, observations[0])
        for observation in observations:
            track.add_observation(observation, frame if observation is observations[-1] else None)
        self.tracks.append(track)

    def _report_progress(self, track: Track) -> Iterator[Event | Sighting]:
        is_due = track.track_id is None or (track.is_parked and not track.is_reported)
        if not (is_due or _may_need_correction(track)):
            return
        plate = track.evidence.compute_plate()
        if plate is None or not self._is_reportable(track, plate):
            return
        if track.track_id is None:
            if not _has_arrived(track, plate) or self._merge_duplicate(track, plate):
                return
            yield self._raise_event("arrived", track, plate)
        elif (
            track.sighting
            and measure_text_distance(track.sighting.plate.text, plate.text)
            and _is_confirmed(track, plate)
        ):
            # A consumer that acts on arrivals would otherwise never learn the right text.
            yield self._raise_event("departed", track, track.sighting.plate)
            track.track_id = None
            yield self._raise_event("arrived", track, plate)
        if track.is_parked and not track.is_reported:
            yield self._report_sighting(track, plate)

    def _close_track(self, track: Track) -> Iterator[Event | Sighting]:
        plate = track.evidence.compute_plate(is_final=True)
        if plate and self._is_reportable(track, plate):
            if track.track_id is None and not self._merge_duplicate(track, plate):
                yield self._raise_event("arrived", track, plate)
            if track.track_id is not None and not track.is_reported:
                yield self._report_sighting(track, plate)
        if track in self.tracks:
            self.tracks.remove(track)
        if track.sighting and track.track_id is not None:
            event = self._raise_event("departed", track, plate or track.sighting.plate)
            earliest_start = min((each.start for each in self.tracks if each.track_id is None), default=self._timestamp)
            recent_tracks = [each for each in self._departed_tracks if each.end >= earliest_start - MAX_GAP_SECONDS]
            self._departed_tracks = [*recent_tracks[-_MAX_DEPARTED_COUNT:], track]
            yield event

    def _is_reportable(self, track: Track, plate: Plate) -> bool:
        has_support = track.frame_count > 1 or plate.confidence >= CLEAR_CONFIDENCE
        return has_support and plate.confidence >= self._min_confidence

    def _merge_duplicate(self, track: Track, plate: Plate) -> bool:
        """If `track`, which has not arrived, is a fragment of another pass, remove it and return True."""
        for other in [*self.tracks, *self._departed_tracks]:
            other_plate = other.sighting.plate if other.sighting else other.evidence.compute_plate()
            if other is track or other_plate is None or not self._is_reportable(other, other_plate):
                continue
            gap = max(track.start - other.end, other.start - track.end)
            is_open = other in self.tracks
            distance = measure_text_distance(plate.text, other_plate.text)
            is_misread = distance < MAX_TEXT_DISTANCE and gap > 0 and _is_weaker_read(plate, other_plate)
            is_waiting = is_open and other.is_reported
            if (distance == 0 or is_misread) and (gap <= MAX_GAP_SECONDS or is_waiting):
                if other.track_id is None and plate.confidence > other_plate.confidence:
                    continue  # `other` will be merged into `track` instead
                if is_open:
                    other.absorb_track(track)
                self.tracks.remove(track)
                return True
        return False

    def _raise_event(self, kind: Literal["arrived", "departed"], track: Track, plate: Plate) -> Event:
        track.track_id = track.track_id or next(self._track_ids)
        return Event(kind, track.track_id, _update_sighting(track, plate), self._timestamp, self._wall_time)

    def _report_sighting(self, track: Track, plate: Plate) -> Sighting:
        track.is_reported = True
        return _update_sighting(track, plate)


def _has_arrived(track: Track, plate: Plate) -> bool:
    unchanged_seconds = track.end - track.latest.read_timestamp
    return track.is_parked or unchanged_seconds >= _WAITING_SECONDS or _is_confirmed(track, plate)


def _is_confirmed(track: Track, plate: Plate) -> bool:
    legibility = compute_legibility(plate)
    if legibility >= CLEAR_CONFIDENCE and plate.text == track.evidence.confirmed_fused_text:
        return True
    if track.agreement_count < 2 or measure_text_distance(plate.text, track.latest.text) > 0:
        return False
    # The pooled read of an approaching plate lags behind its best frames.
    legibility = max(legibility, track.evidence.best_confidence, compute_legibility(track.latest.record.plate))
    values = legibility, track.end - track.agreement_start, median(each.box.height for each in plate.characters)
    return any(all(map(operator.ge, values, minima)) for minima in _ARRIVAL_RULES)


def _may_need_correction(track: Track) -> bool:
    """Whether the frames now agree on another text than the one that arrived."""
    if track.sighting is None or track.agreement_count < CONFLICT_COUNT:
        return False
    return measure_text_distance(track.sighting.plate.text, track.evidence.text) > 0


def _is_weaker_read(plate: Plate, other: Plate) -> bool:
    return compute_legibility(plate) < min(CLEAR_CONFIDENCE, compute_legibility(other))


def _update_sighting(track: Track, plate: Plate) -> Sighting:
    track.sighting = Sighting(plate, track.start, track.end, track.frame_count, track.evidence.crop)
    return track.sighting
