"""Decoding one container with PyAV: presentation timestamps, and detection of lost data."""

import errno
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import av

from plateread.errors import ImageError
from plateread.io.images import check_size
from plateread.video.frames import Frame

DEFAULT_FPS = 25.0
NETWORK_TIMEOUT_SECONDS = 5.0

_NETWORK_OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"}  # microseconds
# With sortdts the AVI demuxer follows the index, so frames after a damaged section keep their timestamps.
_FILE_OPTIONS = {"fflags": "+sortdts"}
_ELEMENTARY_FORMATS = {"h264", "hevc"}
_UNTIMED_FORMATS = _ELEMENTARY_FORMATS | {"mjpeg", "mpjpeg", "jpeg_pipe"}
_MID_STREAM_FORMATS = _ELEMENTARY_FORMATS | {"mpegts", "mpeg", "rtsp"}
"""An intact recording in these formats may start between keyframes."""
_TRANSPORT_PACKET_SIZES = (188, 192, 204)  # bytes
_UNKNOWN_AVI_LENGTH = 1 << 30  # frames; written when the output is not seekable
_MAX_REORDER_SECONDS = 1.0
_LENGTH_TOLERANCE_SECONDS = 0.2
_MAX_PADDING_BYTES = 4096
_MAX_FRAME_INTERVALS = 8  # between consecutive packets; B-frames account for several


class VideoDecoder:
    """An open video file or stream. It is a context manager.

    Parameters
    ----------
    location : Path or str
        A local path, or a URL.
    fps : float, optional
        Replaces the timestamps by a constant frame rate.

    Raises
    ------
    ImageError
        If `location` cannot be opened or has no video stream. Messages never contain `location`.
    """

    def __init__(self, location: Path | str, fps: float | None = None) -> None:
        self._fps = fps
        self._is_local = isinstance(location, Path)
        try:
            self.container = open_container(location)
        except av.FFmpegError as error:
            is_access_error = isinstance(error, OSError) or not self._is_local
            cause = _describe_error(error) if is_access_error else "not a video, or damaged"
            raise ImageError(cause if self._is_local else f"cannot connect ({cause})") from None
        self._stream = self.container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            self.container.close()
            raise ImageError("not a video: it has no decodable video stream")
        self._format_name = self.container.format.name
        self.frame_rate = fps or float(self._stream.guessed_rate or DEFAULT_FPS)
        self.start_time = float((self._stream.start_time or 0) * self._stream.time_base)
        self._timestamp: float | None = None
        self._offset: float | None = None if self._stream.start_time is None else -self.start_time
        self._damage_timestamp: float | None = None
        self._end_time = self._frame_interval = 0.0
        self._next_position: int | None = None
        self._has_skipped_bytes = False
        self._last_packet_time: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def is_recording(self) -> bool:
        """Whether the source is known to end: it is local, or it declares a size or a duration."""
        return self._is_local or (self.container.size or 0) > 0 or (self.container.duration or 0) > 0

    @property
    def has_timestamps(self) -> bool:
        """Whether the format stores timestamps."""
        return self._format_name not in _UNTIMED_FORMATS

    def decode_frames(self) -> Iterator[Frame]:
        """Yield every decodable frame, with increasing timestamps that count from the start of the video.

        Raises
        ------
        ImageError
            If the frames are too large, or the input fails.
        """
        check_size(self._stream.codec_context.width, self._stream.codec_context.height)
        try:
            for packet in self.container.demux():
                self._check_packet(packet)
                if packet.stream is self._stream:
                    yield from self._decode_packet(packet)
        except av.FFmpegError as error:
            yield from self._decode_packet(None)
            if error.errno == errno.EIO and not self.is_recording:
                return  # how FFmpeg reports the end of an HTTP response without a length
            cause = _describe_error(error)
            raise ImageError(f"truncated or damaged ({cause})" if self.is_recording else cause) from None

    def validate_recording(self) -> None:
        """Raise `ImageError` if the frames that `decode_frames` yielded were not the whole recording."""
        if self._timestamp is None:
            raise ImageError("no frame could be decoded")
        declared_end = self._get_declared_end()
        tolerance = _LENGTH_TOLERANCE_SECONDS + self._frame_interval
        if declared_end is not None and self._end_time < declared_end - tolerance:
            duration = declared_end - self.start_time
            raise ImageError(f"truncated or damaged after {self._timestamp:.1f} s of {duration:.1f} s")
        if self._damage_timestamp is not None:
            raise ImageError(f"truncated or damaged at {self._damage_timestamp:.1f} s: frames are missing")
        size = max(self.container.size or 0, 0)
        if self._format_name == "mpegts" and all(size % packet_size for packet_size in _TRANSPORT_PACKET_SIZES):
            raise ImageError(f"truncated or damaged after {self._timestamp:.1f} s: the last packet is incomplete")

    def _decode_packet(self, packet: Any) -> Iterator[Frame]:
        try:
            pictures = self._stream.decode(packet)
        except av.FFmpegError:
            self._record_damage()
            return
        for picture in pictures:
            if picture.is_corrupt:
                self._record_damage()
            timestamp = self._advance_timestamp(picture)
            clockwise_rotation = 90 * round(-picture.rotation / 90)
            yield Frame(timestamp, picture, clockwise_rotation, is_interlaced=bool(picture.interlaced_frame))

    def _advance_timestamp(self, picture: Any) -> float:
        previous = self._timestamp
        timestamp = 0.0 if previous is None else previous + 1 / self.frame_rate
        if picture.pts is not None and not self._fps:
            seconds = float(picture.pts * self._stream.time_base)
            if self._offset is None or seconds + self._offset < (previous or 0) - _MAX_REORDER_SECONDS:
                self._offset = timestamp - seconds  # the clock restarted, as in concatenated recordings
            timestamp = max(seconds + self._offset, 0.0 if previous is None else previous + 1e-3)
        self._frame_interval = timestamp - (previous or 0.0)
        self._timestamp = timestamp
        return timestamp

    def _check_packet(self, packet: Any) -> None:
        """Record the damage that demuxers skip without an error."""
        if self._format_name in _ELEMENTARY_FORMATS and bytes(_MAX_PADDING_BYTES) in bytes(packet):
            self._record_damage()
        if packet.is_corrupt and self._format_name != "mpegts":  # there, concatenation sets the flag too
            self._record_damage()
        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is None:
            return
        self._end_time = max(self._end_time, float((ticks + (packet.duration or 0)) * packet.time_base))
        if self._stream.frames or packet.pos is None:
            return  # a demuxer with an index passes damaged packets to the decoder
        # A gap in time alone is a variable frame rate, and unused bytes alone are padding.
        if self._next_position is not None and packet.pos > self._next_position + _MAX_PADDING_BYTES:
            self._has_skipped_bytes = True
        self._next_position = max(self._next_position or 0, packet.pos + round(1.1 * packet.size))
        if packet.stream is self._stream:
            seconds = float(ticks * packet.time_base)
            gap = 0.0 if self._last_packet_time is None else seconds - self._last_packet_time
            if self._has_skipped_bytes and gap * self.frame_rate > _MAX_FRAME_INTERVALS:
                self._record_damage()
            self._last_packet_time, self._has_skipped_bytes = seconds, False

    def _record_damage(self) -> None:
        precedes_keyframe = self._timestamp is None and self._format_name in _MID_STREAM_FORMATS
        if self._damage_timestamp is None and not precedes_keyframe:
            self._damage_timestamp = self._timestamp or 0.0

    def _get_declared_end(self) -> float | None:
        """The end time that the header stores, in seconds. Other formats' durations are FFmpeg's estimates."""
        stream = self._stream
        if self._format_name == "avi":
            return float(stream.frames * stream.time_base) if stream.frames < _UNKNOWN_AVI_LENGTH else None
        if stream.duration is None:
            return self.container.duration / av.time_base if self.container.duration else None
        return self.start_time + float(stream.duration * stream.time_base) if stream.frames else None


def open_container(location: Path | str) -> Any:
    """Open a local path or a URL for demuxing."""
    if isinstance(location, Path):
        # An absolute path keeps FFmpeg from parsing a colon in the name as a protocol.
        return av.open(str(location.absolute()), options=_FILE_OPTIONS)
    return av.open(location, options=_NETWORK_OPTIONS, timeout=NETWORK_TIMEOUT_SECONDS)


def _describe_error(error: av.FFmpegError) -> str:
    """The cause alone: the exception's own text quotes the URL with its credentials."""
    if isinstance(error, av.error.ExitError):
        return f"no data for {NETWORK_TIMEOUT_SECONDS:g} s"
    return str(error.strerror)
