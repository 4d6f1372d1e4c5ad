"""A running site: cameras feed the event log, and then the webhooks and MQTT."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from plateread.errors import PlatereadError, SettingsError
from plateread.memory import WatchList
from plateread.pipeline import Pipeline
from plateread.serve.cameras import CameraWorker
from plateread.serve.config import SiteConfig
from plateread.serve.delivery import DeliveryWorker, Target
from plateread.serve.event_log import EventLog
from plateread.serve.events import SiteEvent
from plateread.serve.metrics import Metrics
from plateread.serve.mqtt import MqttPublisher
from plateread.serve.status import ComponentStatus, logger
from plateread.serve.watch_list_file import WatchListFile
from plateread.serve.webhooks import Webhook
from plateread.video.events import Event

_POLL_SECONDS = 0.5
_RETENTION_INTERVAL_SECONDS = 60.0
_CAMERA_STOP_TIMEOUT_SECONDS, _DELIVERY_STOP_TIMEOUT_SECONDS = 6.0, 2.0
_MAX_CACHED_PIPELINES = 8


class Site:
    """Everything in a site file but the HTTP server. Its threads run inside a `with` block.

    Parameters
    ----------
    config : SiteConfig

    Raises
    ------
    PlatereadError
        If the pipeline, the watch list or the event log cannot be opened.
    """

    def __init__(self, config: SiteConfig) -> None:
        self.config, self.metrics = config, Metrics()
        self._build_regional_pipeline = lru_cache(_MAX_CACHED_PIPELINES)(self._build_pipeline)
        try:
            self._pipeline = self._build_pipeline(config.pipeline.region)
        except PlatereadError as error:
            raise SettingsError(f"pipeline: {error}") from error
        self._watch_list_file = WatchListFile(config.watch_list) if config.watch_list else None
        self.log = EventLog(config.log) if config.log else None
        self._log_status = ComponentStatus("event log", "open", is_ok=True)
        self._stop = threading.Event()
        self._cameras = [
            CameraWorker(camera, self.get_pipeline(camera.region), self._stop, self.handle_event, self._set_connection)
            for camera in config.cameras
        ]
        self._maintenance = threading.Thread(target=self._run_maintenance, name="maintenance", daemon=True)
        self._mqtt: MqttPublisher | None = None
        self._deliveries: list[DeliveryWorker] = []
        self.statuses = [camera.status for camera in self._cameras]
        self.statuses += [self._watch_list_file.status] if self._watch_list_file else []
        self.statuses += [self._log_status] if self.log else []

    @property
    def watch_list(self) -> WatchList | None:
        """The last valid version of the watch list, or None if the site has none."""
        return self._watch_list_file.watch_list if self._watch_list_file else None

    def get_pipeline(self, region: str | None = None) -> Pipeline:
        """Return the site's pipeline, or a variant for `region`: ISO 3166 codes with commas."""
        return self._build_regional_pipeline(region) if region else self._pipeline

    def handle_event(self, camera: str, event: Event) -> None:
        """Log an event, and then queue it for delivery. An event that cannot be logged is not delivered."""
        site_event = SiteEvent.from_event(event, camera, self.watch_list, self.config.max_event_age_seconds)
        self.metrics.events.labels(camera, event.kind).inc()
        if self.log:
            try:
                self.log.add_event(site_event)
            except sqlite3.Error as error:
                self._log_status.update(False, f"cannot write, so events are not delivered: {error}")
                return
            self._log_status.update(True, "open")
        for delivery in self._deliveries:
            delivery.submit_event(site_event)

    def __enter__(self) -> Self:
        targets: list[Target] = [Webhook(webhook, number) for number, webhook in enumerate(self.config.webhooks, 1)]
        if self.config.mqtt:
            self._mqtt = MqttPublisher(self.config.mqtt, self.config.cameras)
            targets.append(self._mqtt)
        self._deliveries = [DeliveryWorker(target, self._record_outcome) for target in targets]
        self.statuses += [target.status for target in targets]
        for thread in (*self._cameras, self._maintenance):
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        deadline = time.monotonic() + _CAMERA_STOP_TIMEOUT_SECONDS
        for thread in (*self._cameras, self._maintenance):
            thread.join(max(deadline - time.monotonic(), 0))
        deadline = time.monotonic() + _DELIVERY_STOP_TIMEOUT_SECONDS
        for delivery in self._deliveries:
            delivery.close(max(deadline - time.monotonic(), 0.1))
        if self.log:
            self.log.close()

    def _build_pipeline(self, region: str | Sequence[str] | None) -> Pipeline:
        pipeline = replace(self.config.pipeline, region=region).build_pipeline()
        # The first run of each pass loads models and compiles loops, which would outlast a client's timeout.
        image = np.full((120, 320, 3), 255, np.uint8)
        cv2.putText(image, "AB 1234", (40, 75), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
        pipeline.locate_plates(image, run_all_passes=True)
        return pipeline

    def _set_connection(self, camera: str, is_connected: bool) -> None:
        if self._mqtt:
            self._mqtt.publish_camera_state(camera, is_connected)

    def _record_outcome(self, event: SiteEvent, target: str, outcome: str) -> None:
        self.metrics.deliveries.labels(target, outcome).inc()
        if self.log:
            try:
                self.log.add_outcome(event.id, target, outcome)
            except sqlite3.Error as error:
                logger.warning("event log: cannot record that event %s was %s: %s", event.id, outcome, error)

    def _run_maintenance(self) -> None:
        interval = _RETENTION_INTERVAL_SECONDS
        if self.config.log:
            interval = min(interval, self.config.log.retention_days * 86400)
        last_deletion = time.monotonic()
        while not self._stop.wait(_POLL_SECONDS):
            try:
                if self._watch_list_file:
                    self._watch_list_file.poll_file()
                if self.log and time.monotonic() - last_deletion > interval:
                    last_deletion = time.monotonic()
                    self.log.delete_expired()
            except Exception:  # reloading and retention must continue
                logger.exception("maintenance failed")
