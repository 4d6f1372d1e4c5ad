"""Finding each frame's plates with no more work than its changes require."""

import math
from collections.abc import Sequence

import numpy as np

from plateread.geometry import Array, Box, Quad, compute_overlap, rectangle, scale_parallelogram
from plateread.locate import Area, Locator
from plateread.locate.base import convert_to_candidate
from plateread.photo import Photo
from plateread.read import PlateReader, PlateRecord
from plateread.read.reader import FALLBACK_CONFIDENCE, MIN_IMAGE_SIDE
from plateread.results import Location
from plateread.video.frames import Frame
from plateread.video.interlacing import detect_combing
from plateread.video.motion import ChangeDetector
from plateread.video.observation import Observation
from plateread.video.search_area import SearchArea, is_centred_on
from plateread.video.template import Template
from plateread.video.track import Track

_MIN_READ_CONFIDENCE = 0.05
_MIN_UNREADABLE_PROBABILITY = 0.3
"""A location without a read of `_MIN_READ_CONFIDENCE` is tracked if it is this likely to be a plate."""
_MIN_SEARCH_PROBABILITY = 0.15
"""Less probable locations are not read: a later frame shows such a plate better."""
_MAX_OVERLAP = 0.4  # of the smaller plate's area, between distinct plates

_FOLLOWING_SEARCH_SECONDS = 0.2
"""The interval between searches while every moving plate is being followed. Otherwise each frame is searched."""
_THOROUGH_SEARCH_SECONDS = 0.5
"""The interval between searches with the locator's fallback passes and a wide margin."""
_MARGIN_TILES, _THOROUGH_MARGIN_TILES = 1, 4
_TRACK_WINDOW_SCALE = (3.0, 6.0)  # of a plate's width and height: the locator judges a plate by its surroundings
_REREAD_SECONDS, _SHORT_REREAD_SECONDS = 1.0, 0.2
"""A moving plate is followed for this long between reads: if it is settled and looks the same, and otherwise."""
_MIN_CORRELATION = 0.7
_MISS_FACTOR = 0.8
"""Scales the probability of a plate that its template finds and the locator does not, so a false track ends."""


class FrameObserver:
    """Locates and reads plates where frames change, and follows those that are already read.

    Parameters
    ----------
    locator : Locator
    reader : PlateReader
    area : Area
        The user's `roi` and `mask`.
    """

    def __init__(self, locator: Locator, reader: PlateReader, area: Area) -> None:
        self._locator, self._reader, self._area = locator, reader, area
        self._detector = ChangeDetector((1, 1))
        self._previous_timestamp: float | None = None

    def observe_frame(self, frame: Frame, tracks: Sequence[Track]) -> list[Observation]:
        """Return the plates in `frame`, given the open `tracks` up to the previous frame.

        Raises
        ------
        SettingsError
            If the user's area does not fit the frame.
        """
        if self._previous_timestamp is None or frame.grey.shape != self._detector.shape:
            self._reset_state(frame)
        visible_tracks = [track for track in tracks if track.latest.timestamp == self._previous_timestamp]
        self._previous_timestamp = timestamp = frame.timestamp
        if min(frame.grey.shape) < MIN_IMAGE_SIDE:
            return []
        changed_tiles = self._detector.detect_changes(frame.grey)
        area_changes = changed_tiles & self._area_tiles
        self._unsearched_tiles |= area_changes
        self._thorough_tiles |= area_changes
        moving_tracks = [
            t for t in visible_tracks if changed_tiles[self._detector.select_tiles(t.latest.corners)].any()
        ]
        observations = [t.latest.move_to(timestamp, t.latest.corners) for t in visible_tracks if t not in moving_tracks]
        if not (moving_tracks or self._unsearched_tiles.any() or self._is_thorough_search_due(timestamp)):
            return observations
        self._detect_interlacing(frame, changed_tiles)
        followed, lost_tracks, expected = self._follow_tracks(frame, moving_tracks)
        observations += followed
        if lost_tracks or not followed or self._is_search_due(timestamp):
            observations += self._search_frame(frame, lost_tracks, observations)
        unlocated = [each for each in expected if not any(is_centred_on(each.corners, o.corners) for o in observations)]
        return observations + self._read_locations(frame, unlocated, self._area, observations)

    def _reset_state(self, frame: Frame) -> None:
        photo = Photo(frame.grey)
        self._area.validate_size(photo)
        self._detector = detector = ChangeDetector(frame.grey.shape)
        self._area_tiles = np.zeros(detector.grid_shape, bool)
        self._area_tiles[
            detector.select_tiles(photo.corners if self._area.roi is None else rectangle(*self._area.roi))
        ] = 1
        if self._area.mask is not None:
            self._area_tiles &= detector.reduce_mask(np.atleast_3d(self._area.mask).astype(bool).max(2))
        self._unsearched_tiles = np.zeros(detector.grid_shape, bool)
        self._thorough_tiles = np.zeros(detector.grid_shape, bool)
        self._previous_timestamp, self._search_timestamp, self._thorough_timestamp = None, -math.inf, -math.inf

    def _is_search_due(self, timestamp: float) -> bool:
        return timestamp - self._search_timestamp > _FOLLOWING_SEARCH_SECONDS - 1e-3

    def _is_thorough_search_due(self, timestamp: float) -> bool:
        return timestamp - self._thorough_timestamp >= _THOROUGH_SEARCH_SECONDS and bool(self._thorough_tiles.any())

    def _detect_interlacing(self, frame: Frame, changed_tiles: Array) -> None:
        """Recorders often encode interlaced pictures as progressive ones."""
        frame.is_interlaced = frame.is_interlaced or any(
            detect_combing(frame.grey[y : y + height, x : x + width], frame.field_axis)
            for x, y, width, height in self._detector.find_regions(changed_tiles, 0)
        )

    def _follow_tracks(
        self, frame: Frame, tracks: Sequence[Track]
    ) -> tuple[list[Observation], list[Track], list[Location]]:
        """The plates that need no read yet, the other tracks, and where the templates of those fit."""
        followed, lost_tracks, expected = [], list(tracks), []
        for track in tracks:
            latest = track.latest
            if latest.template is None:
                continue
            shift = (track.trajectory.predict_corners(frame.timestamp) - latest.corners).mean(0)
            match = latest.template.find_match(frame.photo, latest.corners + shift)
            if match.correlation < _MIN_CORRELATION or not self._area.contains_centre(match.corners):
                continue
            interval = _REREAD_SECONDS if match.is_unchanged and track.is_settled else _SHORT_REREAD_SECONDS
            if (track.is_settled or track.is_illegible) and frame.timestamp - latest.read_timestamp < interval - 1e-3:
                followed.append(latest.move_to(frame.timestamp, match.corners))
                lost_tracks.remove(track)
            elif (probability := _MISS_FACTOR * latest.probability) >= _MIN_UNREADABLE_PROBABILITY:
                expected.append(Location.from_corners(match.corners, probability, frame.grey.shape))
        return followed, lost_tracks, expected

    def _search_frame(self, frame: Frame, lost_tracks: Sequence[Track], known: list[Observation]) -> list[Observation]:
        is_thorough = self._is_thorough_search_due(frame.timestamp)
        tiles = self._thorough_tiles if is_thorough else self._unsearched_tiles
        legible_plates = []
        for track in lost_tracks:
            corners = track.trajectory.predict_corners(frame.timestamp)
            tiles[self._detector.select_tiles(scale_parallelogram(corners, *_TRACK_WINDOW_SCALE))] = True
            legible_plates += [corners] if track.latest.confidence >= FALLBACK_CONFIDENCE else []
        found: list[Observation] = []
        for window in self._detector.find_regions(tiles, _THOROUGH_MARGIN_TILES if is_thorough else _MARGIN_TILES):
            area = SearchArea(user_area=self._area, window=window, known_plates=[o.corners for o in known + found])
            needs_fallback = is_thorough or any(_is_in_window(corners, window) for corners in legible_plates)
            for locations in self._locator.iter_passes(frame.photo, area):
                likely = [each for each in locations if _is_worth_reading(each, window)]
                found += self._read_locations(frame, likely, area, known + found)
                confident = (each for each in known + found if each.confidence >= FALLBACK_CONFIDENCE)
                if not needs_fallback or any(_is_in_window(each.corners, window) for each in confident):
                    break
        tiles[:] = self._unsearched_tiles[:] = False
        self._search_timestamp = frame.timestamp
        if is_thorough:
            self._thorough_timestamp = frame.timestamp
        return found

    def _read_locations(
        self, frame: Frame, locations: Sequence[Location], area: Area, known: Sequence[Observation]
    ) -> list[Observation]:
        """One observation for each plate at `locations` that is not in `known`."""
        if not locations:
            return []
        records = self._reader.read_locations(frame.photo, locations, min_confidence=_MIN_READ_CONFIDENCE, area=area)
        observations: list[Observation] = []
        for record in sorted(records, key=lambda record: -record.confidence):
            observation = _create_observation(frame, record)
            if observation and all(
                compute_overlap(observation.corners, other.corners) <= _MAX_OVERLAP for other in (*known, *observations)
            ):
                observations.append(observation)
        return observations


def _create_observation(frame: Frame, record: PlateRecord) -> Observation | None:
    probability = record.location.confidence if record.candidate.source == "locator" else 0.0
    if record.geometry and not record.rejection:
        corners, probability = record.geometry.corners, max(probability, record.confidence)
    elif probability >= _MIN_UNREADABLE_PROBABILITY:
        corners = record.candidate.corners
    else:
        return None
    template, offset = Template(frame.photo, corners), np.zeros(2, np.float32)
    return Observation(frame.timestamp, corners, probability, record.drop_pixels(), template, frame.timestamp, offset)


def _is_worth_reading(location: Location, window: Box) -> bool:
    if convert_to_candidate(location).source == "frame":
        return location.box == window
    return location.confidence >= _MIN_SEARCH_PROBABILITY


def _is_in_window(corners: Quad, window: Box) -> bool:
    return is_centred_on(corners, rectangle(*window))
