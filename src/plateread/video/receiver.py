"""Receiving frames in a thread from sources that can block: streams, cameras and pipes."""

import logging
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import cv2

from plateread.errors import ImageError
from plateread.video.decoding import VideoDecoder
from plateread.video.events import SourceStatus
from plateread.video.frames import Frame

logger = logging.getLogger("plateread.video")

_POLL_SECONDS = 0.1
_JOIN_TIMEOUT_SECONDS = 0.5
_FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.5, 10.0
_HTTP_BUFFER_SECONDS = 1.0
"""How far the consumer may lag behind real time on HTTP, which delivers in bursts, before frames are dropped."""
_MIN_DOWNLOAD_SPEED = 2.0
"""An HTTP response of unknown length that ends, after arriving at this multiple of real time, was a recording."""


class _CameraDecoder:
    """A local camera. OpenCV opens it, because FFmpeg has no portable camera index."""

    is_recording = has_timestamps = False

    def __init__(self, index: int) -> None:
        self._capture = cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise ImageError("cannot connect")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def decode_frames(self) -> Iterator[Frame]:
        while (pixels := self._capture.read()[1]) is not None:
            yield Frame(0.0, pixels)


class FrameReceiver:
    """Decodes a source in a daemon thread, so that the consumer can always be stopped.

    A recording is delivered whole. A live source keeps only its newest frame, and is reopened when it fails.

    Parameters
    ----------
    location : Path or str or int
        A pipe, a URL or a camera index.
    name : str
        The source's name in log messages.
    fps : float or None
        Replaces a recording's timestamps by a constant frame rate.
    reconnect : float
        Seconds for which a failed live source is retried.
    """

    def __init__(self, location: Path | str | int, name: str, fps: float | None, reconnect: float) -> None:
        self._location, self._name, self._fps, self._reconnect = location, name, fps, reconnect
        self._is_http = isinstance(location, str) and location.lower().startswith("http")
        self._condition, self._closed = threading.Condition(), threading.Event()
        self._pending_frame: Frame | None = None
        self._statuses: deque[SourceStatus] = deque()
        self._status: SourceStatus | None = None
        self._error: BaseException | None = None
        self._is_finished = False
        self._replay_checksum: int | None = None
        self._last_timestamp = self._last_frame_clock = 0.0

    def receive_frames(self, stop: threading.Event, on_status: Callable[[SourceStatus], None]) -> Iterator[Frame]:
        """Yield frames until the source ends or `stop` is set, and frames without a picture during an outage.

        Raises
        ------
        ImageError
            If the source never opens, is a damaged recording, or stays down for `reconnect` seconds.
        """
        thread = threading.Thread(target=self._run_thread, name="plateread-receiver", daemon=True)
        thread.start()
        try:
            while not stop.is_set():
                with self._condition:
                    self._condition.wait_for(lambda: self._pending_frame or self._is_finished, _POLL_SECONDS)
                    frame, self._pending_frame = self._pending_frame, None
                    is_finished = self._is_finished
                    if frame is None and self._status and not self._status.connected:
                        frame = Frame(self._extrapolate_timestamp(), None, wall_time=datetime.now(UTC))
                    self._condition.notify()
                while self._statuses:
                    on_status(self._statuses.popleft())
                if frame:
                    yield frame
                if is_finished:
                    if self._error:
                        raise self._error
                    return
        finally:
            self._closed.set()
            with self._condition:
                self._condition.notify()
            thread.join(_JOIN_TIMEOUT_SECONDS)

    def _run_thread(self) -> None:
        try:
            self._receive_with_retries()
        except BaseException as error:
            self._error = error
        with self._condition:
            self._is_finished = True
            self._condition.notify()

    def _receive_with_retries(self) -> None:
        retry_delay, outage_start = _FIRST_RETRY_SECONDS, 0.0
        while not self._closed.is_set():
            try:
                self._receive_connection()
                return
            except ImageError as error:
                if self._status is None or not self._last_frame_clock:
                    raise  # it never opened, or it is a recording
                cause = str(error)
            if self._status.connected:
                retry_delay, outage_start = _FIRST_RETRY_SECONDS, time.monotonic()
            if self._update_status(SourceStatus(False, cause)):
                logger.warning("%s: %s; reconnecting", self._name, cause)
            remaining_seconds = outage_start + self._reconnect - time.monotonic()
            if remaining_seconds <= 0:
                raise ImageError(f"{cause}; not restored within reconnect={self._reconnect:g} s")
            self._closed.wait(min(retry_delay, remaining_seconds))
            retry_delay = min(2 * retry_delay, _MAX_RETRY_SECONDS)

    def _receive_connection(self) -> None:
        """Return at the end of a recording or once closed. Raise `ImageError` when a live source ends."""
        start_clock, location = time.monotonic(), self._location
        with _CameraDecoder(location) if isinstance(location, int) else VideoDecoder(location, self._fps) as decoder:
            if isinstance(decoder, VideoDecoder) and decoder.is_recording and not self._last_frame_clock:
                self._receive_recording(decoder)
            else:
                self._receive_live(decoder, start_clock)

    def _receive_recording(self, decoder: VideoDecoder) -> None:
        for frame in decoder.decode_frames():
            self._publish_frame(frame, timeout=None)
            if self._closed.is_set():
                return
        decoder.validate_recording()

    def _receive_live(self, decoder: VideoDecoder | _CameraDecoder, start_clock: float) -> None:
        offset = checksum = None
        media_seconds = blocked_seconds = 0.0
        for frame in decoder.decode_frames():
            if checksum is None and (checksum := zlib.crc32(replace(frame).grey.data)) == self._replay_checksum:
                return
            clock = time.monotonic()
            media_seconds = frame.timestamp if decoder.has_timestamps else clock - start_clock
            can_wait = self._is_http and decoder.has_timestamps
            timeout = start_clock + media_seconds + _HTTP_BUFFER_SECONDS - clock if can_wait else 0.0
            with self._condition:
                if offset is None:
                    offset = self._extrapolate_timestamp() - media_seconds
                frame.timestamp, frame.wall_time = media_seconds + offset, datetime.now(UTC)
                self._last_timestamp, self._last_frame_clock = frame.timestamp, clock
                self._publish_frame(frame, max(timeout, 0.0))
            blocked_seconds += time.monotonic() - clock
            if self._closed.is_set():
                return
        elapsed_seconds = time.monotonic() - start_clock
        max_download_seconds = media_seconds / _MIN_DOWNLOAD_SPEED if self._is_http else 0.0
        if elapsed_seconds >= max_download_seconds:
            # A slow consumer hides the speed of delivery. Then it was a recording if the next response repeats it.
            self._replay_checksum = checksum if elapsed_seconds - blocked_seconds < max_download_seconds else None
            raise ImageError("no frame could be decoded" if offset is None else "the stream ended")

    def _publish_frame(self, frame: Frame, timeout: float | None) -> None:
        """Wait up to `timeout` seconds for the consumer to take the pending frame, then replace it."""
        with self._condition:
            was_disconnected = self._status is not None and not self._status.connected
            if self._update_status(SourceStatus(True)) and was_disconnected:
                logger.warning("%s: reconnected", self._name)
            self._condition.wait_for(lambda: not self._pending_frame or self._closed.is_set(), timeout)
            self._pending_frame = frame
            self._condition.notify()

    def _update_status(self, status: SourceStatus) -> bool:
        """Queue `status` for the consumer, and return whether it is a change."""
        is_change, self._status = status != self._status, status
        if is_change:
            self._statuses.append(status)
        return is_change

    def _extrapolate_timestamp(self) -> float:
        """The source's time now, given that it runs on during an outage."""
        return self._last_timestamp + time.monotonic() - self._last_frame_clock if self._last_frame_clock else 0.0
