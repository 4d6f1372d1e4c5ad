"""The values that `Pipeline.stream_events` yields and reports."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

from plateread.results import Sighting


@dataclass(frozen=True, slots=True)
class Event:
    """The arrival or departure of one plate. Each track raises one of each, in that order.

    Attributes
    ----------
    kind : {"arrived", "departed"}
    track_id : int
        Joins an arrival to its departure. It counts from 1 in each stream.
    sighting : Sighting
        The read so far for an arrival, and the final read for a departure.
    timestamp : float
        Seconds into the source at which the event was raised.
    wall_time : datetime or None
        The same instant in UTC, for live sources only.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> events = list(Pipeline().stream_events(["examples/sample.jpg"] * 5))
    >>> [(event.kind, event.track_id, event.sighting.plate.text) for event in events]
    [('arrived', 1, 'KAPL2468'), ('departed', 1, 'KAPL2468')]
    >>> Event.from_dict(events[0].to_dict()) == events[0]
    True
    """

    kind: Literal["arrived", "departed"]
    track_id: int
    sighting: Sighting
    timestamp: float
    wall_time: datetime | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return JSON-compatible values, with `wall_time` in ISO 8601."""
        return {
            "kind": self.kind,
            "track_id": self.track_id,
            "sighting": self.sighting.to_dict(),
            "timestamp": self.timestamp,
            "wall_time": self.wall_time.isoformat() if self.wall_time else None,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Rebuild an event from the output of `to_dict`."""
        wall_time = datetime.fromisoformat(data["wall_time"]) if data["wall_time"] else None
        return cls(data["kind"], data["track_id"], Sighting.from_dict(data["sighting"]), data["timestamp"], wall_time)


@dataclass(frozen=True, slots=True)
class SourceStatus:
    """The connection state of a source.

    Attributes
    ----------
    connected : bool
        Whether frames are arriving.
    error : str or None
        The cause of the last failure while disconnected. It contains no credentials.
    """

    connected: bool
    error: str | None = None
