"""The observer through which `explain` traces the stages."""

from collections.abc import Iterable
from typing import NamedTuple

from plateread.results import Location


class Rejection(NamedTuple):
    """Why a location was dropped, with the score and the threshold if it missed one."""

    reason: str
    score: float | None = None
    threshold: float | None = None


OUTSIDE_AREA = Rejection("outside the region of interest")


class Observer:
    """Receives what the stages' return values omit. This base class ignores it, so plain reads pay nothing."""

    def record_time(self, stage_name: str) -> None:
        """Attribute the time since the previous call to `stage_name`."""

    def record_rejections(self, rejections: Iterable[tuple[Location, Rejection]]) -> None:
        """Receive the locations that a locator left out of a pass. The iterable is lazy."""


NULL_OBSERVER = Observer()
