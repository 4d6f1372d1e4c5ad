"""A camera's event, as it is logged and delivered."""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from plateread.geometry import Array
from plateread.memory import WatchList, WatchListMatch
from plateread.results import Plate
from plateread.video.events import Event


@dataclass(frozen=True, eq=False)
class SiteEvent:
    """An arrival or departure at a named camera.

    Attributes
    ----------
    time : datetime
        For an arrival, when the plate was last in view. For a departure, when it was raised.
    deadline : float
        The `time.monotonic()` after which the event must not be delivered.
    """

    id: str
    camera: str
    kind: str
    track_id: int
    time: datetime
    deadline: float
    plate: Plate
    match: WatchListMatch | None
    crop: Array | None

    @classmethod
    def from_event(cls, event: Event, camera: str, watch_list: WatchList | None, max_age_seconds: float) -> Self:
        """Identify a pipeline's event, match its plate, and compute its deadline."""
        now, sighting = datetime.now(UTC), event.sighting
        # A plate that never became confident is announced only after it has left.
        unseen_seconds = max(event.timestamp - sighting.end, 0) if event.kind == "arrived" else 0
        when = (event.wall_time or now) - timedelta(seconds=unseen_seconds)
        deadline = time.monotonic() + max_age_seconds - (now - when).total_seconds()
        match = None if watch_list is None else watch_list.match_plate(sighting.plate, when)
        identifier = uuid.uuid4().hex
        return cls(identifier, camera, event.kind, event.track_id, when, deadline, sighting.plate, match, sighting.crop)

    @property
    def remaining_seconds(self) -> float:
        """The time until the deadline, negative once it has passed."""
        return self.deadline - time.monotonic()

    def to_dict(self) -> dict[str, Any]:
        """Build the JSON payload of webhooks and MQTT."""
        return {
            "id": self.id,
            "kind": self.kind,
            "camera": self.camera,
            "track_id": self.track_id,
            "time": self.time.isoformat(timespec="milliseconds"),
            "text": self.plate.text,
            "confidence": self.plate.confidence,
            "listed": self.match is not None,
            "match": self.match and self.match.to_dict(),
            "plate": self.plate.to_dict(),
        }
