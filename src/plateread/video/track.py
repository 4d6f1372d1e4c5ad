"""One plate over time, and the rules for which observations belong to it."""

from rapidfuzz.distance import Levenshtein

from plateread.read import PlateReader
from plateread.results import CLEAR_CONFIDENCE, Sighting, merge_homoglyphs
from plateread.video.association import Trajectory, measure_distance
from plateread.video.evidence import ILLEGIBLE_CONFIDENCE, TrackEvidence, compute_legibility
from plateread.video.frames import Frame
from plateread.video.observation import Observation

MAX_GAP_SECONDS = 1.5
MAX_PARKED_GAP_SECONDS = 60.0
CONFLICT_COUNT = 3
"""This many consecutive clear reads of another text mean another vehicle."""
MAX_TEXT_DISTANCE = 0.45
"""Edits for each character between two reads of one plate."""

_DROPOUT_SECONDS = 0.4
_PARKED_SECONDS, _STOPPED_SECONDS = 3.0, 0.4
_STATIONARY_RADIUS = 0.25  # plate widths
_LEGIBLE_CONFIDENCE = 0.6
_PARTIAL_TEXT_DISTANCE, _MIN_PARTIAL_LENGTH = 0.25, 3


def measure_text_distance(first: str, second: str) -> float:
    """Return the edits for each character between two texts. A part of a text is close to the whole."""
    first, second = merge_homoglyphs(first), merge_homoglyphs(second)
    distance = Levenshtein.normalized_distance(first, second)
    is_partial = min(len(first), len(second)) >= _MIN_PARTIAL_LENGTH and (first in second or second in first)
    return min(distance, _PARTIAL_TEXT_DISTANCE) if is_partial else distance


class Track:
    """The observations of one plate.

    Attributes
    ----------
    start, end : float
        Seconds at the first and the last observation.
    latest : Observation
        The last observation, even if its text conflicts.
    agreement_count : int
        Consecutive observations, up to the last, that read the leading text.
    agreement_start : float
        Seconds at the first of them.
    conflicts : list of Observation
        Consecutive clear reads of another text.
    track_id : int or None
        Assigned at arrival.
    sighting : Sighting or None
        The last read that was reported.
    is_reported : bool
        Whether `read_video` has yielded this pass.
    """

    def __init__(self, reader: PlateReader, first: Observation) -> None:
        self.start = self.end = self.agreement_start = first.timestamp
        self.latest = self._rest_observation = first
        self.trajectory = Trajectory(first.timestamp, first.corners)
        self.evidence = TrackEvidence(reader)
        self.frame_count = self.agreement_count = self._illegible_count = 0
        self.conflicts: list[Observation] = []
        self.track_id: int | None = None
        self.sighting: Sighting | None = None
        self.is_reported = False

    @property
    def stationary_seconds(self) -> float:
        """For how long the plate had not moved when it was last seen."""
        return self.end - self._rest_observation.timestamp

    @property
    def is_parked(self) -> bool:
        """Whether the plate has been stationary for long enough to be reported while in view."""
        return self.stationary_seconds >= _PARKED_SECONDS

    @property
    def is_settled(self) -> bool:
        """Whether further reads would add nothing while the plate looks the same."""
        is_legible = compute_legibility(self.latest.record.plate) >= _LEGIBLE_CONFIDENCE
        return is_legible and self.track_id is not None and self.agreement_count >= CONFLICT_COUNT

    @property
    def is_illegible(self) -> bool:
        """Whether the last reads all failed, so that the next frame's probably would too."""
        return self._illegible_count >= CONFLICT_COUNT

    def has_expired(self, timestamp: float) -> bool:
        """Return whether the plate has left. A parked one that vanishes without moving is presumed to be hidden."""
        may_be_hidden = self.is_reported and self.stationary_seconds >= _STOPPED_SECONDS
        return timestamp - self.end > (MAX_PARKED_GAP_SECONDS if may_be_hidden else MAX_GAP_SECONDS)

    def compute_cost(self, observation: Observation) -> float:
        """Return 0 for an `observation` that fits perfectly, and 1 or more for one of another plate."""
        gap = observation.timestamp - self.end
        text_distance = measure_text_distance(self.evidence.text, observation.text) if observation.text else 1.0
        if gap > MAX_GAP_SECONDS:
            # Only a hidden parked plate's track lasts this long, and only its own text ends the wait.
            is_in_place = measure_distance(self.trajectory.corners, observation.corners) < _STATIONARY_RADIUS
            is_misread = text_distance < MAX_TEXT_DISTANCE and observation.confidence < CLEAR_CONFIDENCE
            return 0.9 if text_distance == 0 or (is_misread and is_in_place) else 1.0
        position_cost = self.trajectory.compute_cost(observation.timestamp, observation.corners)
        if text_distance == 0:
            return min(position_cost, 1.0) / 2
        if min(observation.confidence, self.evidence.best_confidence) < _LEGIBLE_CONFIDENCE:
            text_distance = min(text_distance, 0.9 * MAX_TEXT_DISTANCE)  # an unreliable text rules nothing out
        elif gap > _DROPOUT_SECONDS and position_cost > 0.5:
            return 1.0
        if text_distance >= MAX_TEXT_DISTANCE:
            return 1.0
        return max(position_cost, (position_cost + text_distance / MAX_TEXT_DISTANCE) / 2)

    def add_observation(self, observation: Observation, frame: Frame | None) -> None:
        """Extend the track, or add to `conflicts` if `observation` clearly shows another text."""
        self.latest = observation
        self._illegible_count = self._illegible_count + 1 if observation.confidence < ILLEGIBLE_CONFIDENCE else 0
        if self._is_conflict(observation):
            self.conflicts = [each for each in self.conflicts if each.text == observation.text] + [observation]
            self.agreement_count = 0
            return
        if self.frame_count:
            self.trajectory.update_position(observation.timestamp, observation.corners)
        has_moved = measure_distance(observation.corners, self._rest_observation.corners) > _STATIONARY_RADIUS
        # A hidden plate that reappears a little further on has not driven off.
        was_hidden = observation.timestamp - self.end > MAX_GAP_SECONDS
        if has_moved:
            rest_timestamp = self._rest_observation.timestamp if was_hidden else observation.timestamp
            self._rest_observation = observation.move_to(rest_timestamp, observation.corners)
        self.end, self.frame_count = observation.timestamp, self.frame_count + 1
        previous_text = self.evidence.text
        self.evidence.add_observation(observation, frame)
        if measure_text_distance(previous_text, self.evidence.text):
            self.agreement_count = 0  # the earlier frames agreed with another text
        if observation.text and measure_text_distance(observation.text, self.evidence.text) == 0:
            self.agreement_start = self.agreement_start if self.agreement_count else observation.timestamp
            self.agreement_count += 1
            self.conflicts = []
        else:
            self.agreement_count = 0

    def absorb_track(self, fragment: "Track") -> None:
        """Take over the times of another track of the same plate, and its position if that is newer."""
        self.start, self.frame_count = min(self.start, fragment.start), self.frame_count + fragment.frame_count
        if fragment.end > self.end:
            self.end, self.latest, self.trajectory = fragment.end, fragment.latest, fragment.trajectory
            self._rest_observation, self.agreement_count = fragment._rest_observation, 0

    def _is_conflict(self, observation: Observation) -> bool:
        if observation.confidence < CLEAR_CONFIDENCE or self.evidence.clear_count < CONFLICT_COUNT:
            return False
        own_text, other_text = merge_homoglyphs(self.evidence.text), merge_homoglyphs(observation.text)
        return own_text not in other_text and other_text not in own_text
