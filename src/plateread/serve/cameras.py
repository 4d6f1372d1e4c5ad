"""One thread for each camera."""

import threading
from collections.abc import Callable

from plateread.errors import PlatereadError
from plateread.pipeline import Pipeline
from plateread.serve.config import CameraConfig
from plateread.serve.status import ComponentStatus, logger
from plateread.video.events import Event, SourceStatus

_RETRY_SECONDS = 2.0


class CameraWorker(threading.Thread):
    """Streams a camera's events until `stop` is set, and reopens the source after any error.

    A recorded file is played once.

    Parameters
    ----------
    config : CameraConfig
    pipeline : Pipeline
    stop : threading.Event
    on_event : callable
        Called with the camera's name and each event.
    on_connection : callable
        Called with the camera's name and whether it is connected, on each change.
    """

    def __init__(
        self,
        config: CameraConfig,
        pipeline: Pipeline,
        stop: threading.Event,
        on_event: Callable[[str, Event], None],
        on_connection: Callable[[str, bool], None],
    ) -> None:
        super().__init__(name=f"camera {config.name}", daemon=True)
        self.status = ComponentStatus(self.name)
        self._config, self._pipeline, self._stop_event = config, pipeline, stop
        self._on_event, self._on_connection = on_event, on_connection
        self._has_played_recording = False

    def run(self) -> None:
        while not self._stop_event.is_set():
            try:
                self._stream_events()
                detail, is_finished = "the source has ended", True
            except PlatereadError as error:
                detail, is_finished = str(error), self._has_played_recording
            except Exception as error:  # the thread must outlive a fault in any one frame
                logger.exception("%s failed", self.name)
                detail, is_finished = f"unexpected {type(error).__name__}", self._has_played_recording
            if not self._stop_event.is_set():
                self._set_connection(False, detail)
            if is_finished:
                return
            self._stop_event.wait(_RETRY_SECONDS)

    def _stream_events(self) -> None:
        config = self._config
        for event in self._pipeline.stream_events(
            config.source, roi=config.roi, rotation=config.rotation, stop=self._stop_event, on_status=self._set_status
        ):
            # Reopening a damaged recording would repeat its events.
            self._has_played_recording = event.wall_time is None
            self._on_event(config.name, event)

    def _set_status(self, status: SourceStatus) -> None:
        self._set_connection(status.connected, "connected" if status.connected else status.error or "disconnected")

    def _set_connection(self, is_connected: bool, detail: str) -> None:
        self.status.update(is_connected, detail)
        self._on_connection(self._config.name, is_connected)
