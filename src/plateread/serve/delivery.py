"""Delivering events to one target, with retries that stop at each event's deadline."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from plateread.serve.events import SiteEvent
from plateread.serve.status import ComponentStatus, logger

_FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.1, 1.0


class DeliveryError(Exception):
    """One attempt failed. The message holds no credentials."""

    def __init__(self, message: str, is_retryable: bool = True) -> None:
        super().__init__(message)
        self.is_retryable = is_retryable


class Target(ABC):
    """A receiver of events. Override `send_event`."""

    status: ComponentStatus

    def accepts_event(self, event: SiteEvent) -> bool:
        """Return whether the event is for this target."""
        return True

    @abstractmethod
    def send_event(self, event: SiteEvent) -> None:
        """Make one attempt, and raise `DeliveryError` if it fails."""

    @abstractmethod
    def close(self) -> None:
        """Release the connection."""


class DeliveryWorker:
    """A thread and a queue for one target, so that a slow target delays no other.

    Parameters
    ----------
    target : Target
    on_outcome : callable
        Called with each event, the target's name, and "delivered", "expired" or "failed".
    """

    def __init__(self, target: Target, on_outcome: Callable[[SiteEvent, str, str], None]) -> None:
        self._target, self._on_outcome = target, on_outcome
        # Expired events are discarded without an attempt, which bounds the queue.
        self._queue: queue.SimpleQueue[SiteEvent | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=target.status.name, daemon=True)
        self._thread.start()

    def submit_event(self, event: SiteEvent) -> None:
        """Queue the event if the target accepts it. This never blocks."""
        if self._target.accepts_event(event):
            self._queue.put(event)

    def close(self, timeout: float) -> None:
        """Deliver the queued events for up to `timeout` seconds, and close the target."""
        self._queue.put(None)
        self._thread.join(timeout)
        self._target.close()

    def _run(self) -> None:
        for event in iter(self._queue.get, None):
            try:
                outcome = self._deliver_event(event)
            except Exception as error:  # the thread must outlive any one event
                self._target.status.update(False, f"unexpected {type(error).__name__}")
                outcome = "failed"
            if outcome != "delivered":
                logger.warning("%s: event %s %s and was not delivered", self._target.status.name, event.id, outcome)
            self._on_outcome(event, self._target.status.name, outcome)

    def _deliver_event(self, event: SiteEvent) -> str:
        delay = _FIRST_RETRY_SECONDS
        while event.remaining_seconds > 0:
            try:
                self._target.send_event(event)
                return "delivered"
            except DeliveryError as error:
                self._target.status.update(False, str(error))
                if not error.is_retryable:
                    return "failed"
            time.sleep(max(min(delay, event.remaining_seconds), 0))
            delay = min(2 * delay, _MAX_RETRY_SECONDS)
        return "expired"
