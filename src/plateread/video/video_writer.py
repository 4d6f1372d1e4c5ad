"""Encoding timed frames with PyAV, with the sound of the file that they came from."""

from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import cv2

from plateread.errors import SettingsError
from plateread.geometry import Array


class _Encoding(NamedTuple):
    container: str
    codec: str
    options: dict[str, str]
    has_variable_rate: bool = True


_H264_OPTIONS = {"preset": "veryfast", "crf": "20"}
_QUANTISER_OPTIONS = {"qmin": "2", "qmax": "4"}
_ENCODINGS = {
    ".mp4": _Encoding("mp4", "libx264", _H264_OPTIONS),
    ".m4v": _Encoding("mp4", "libx264", _H264_OPTIONS),
    ".mov": _Encoding("mov", "libx264", _H264_OPTIONS),
    ".mkv": _Encoding("matroska", "libx264", _H264_OPTIONS),
    ".ts": _Encoding("mpegts", "libx264", _H264_OPTIONS),
    ".mts": _Encoding("mpegts", "libx264", _H264_OPTIONS),
    ".flv": _Encoding("flv", "libx264", _H264_OPTIONS),
    ".webm": _Encoding("webm", "libvpx-vp9", {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "8"}),
    ".avi": _Encoding("avi", "mjpeg", _QUANTISER_OPTIONS, has_variable_rate=False),
}
VIDEO_SUFFIXES = frozenset(_ENCODINGS)
"""The lower-case suffixes of the containers that can be written."""

_TIME_BASE = Fraction(1, 90_000)


def validate_video_suffix(path: Path) -> None:
    """Raise `SettingsError` unless the suffix of `path` is in `VIDEO_SUFFIXES`."""
    if path.suffix.lower() not in _ENCODINGS:
        raise SettingsError(f"cannot write a video as {path}: the suffix must be one of {', '.join(_ENCODINGS)}")


class VideoWriter:
    """Encodes frames at their own timestamps. It is a context manager, and completes the file on exit.

    Parameters
    ----------
    file : binary file
        Open for writing. The caller closes it.
    suffix : str
        One of `VIDEO_SUFFIXES`. It selects the container and the codec.
    source : Path, optional
        The video file that the frames come from. Its nominal frame rate and its audio streams are copied,
        and none of its metadata.

    Raises
    ------
    OSError
        From `write_frame` or on exit, if `file` cannot be written.
    """

    def __init__(self, file: IO[bytes], suffix: str, source: Path | None = None) -> None:
        import av

        from plateread.video.decoding import DEFAULT_FPS, VideoDecoder

        self._encoding = _ENCODINGS[suffix.lower()]
        self._resources = ExitStack()
        self._source = self._resources.enter_context(VideoDecoder(source)) if source else None
        self._container = self._resources.enter_context(av.open(file, "w", format=self._encoding.container))
        frame_rate = Fraction(self._source.frame_rate if self._source else DEFAULT_FPS).limit_denominator(1001)
        self._stream: Any = self._container.add_stream(self._encoding.codec, frame_rate, self._encoding.options)
        self._time_base = _TIME_BASE if self._encoding.has_variable_rate else 1 / frame_rate
        self._stream.codec_context.time_base = self._time_base
        self._audio = _AudioCopier(self._source, self._container) if self._source else None
        self._last_pts: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._resources:
            if self._last_pts is not None and not (error_type and issubclass(error_type, OSError)):
                self._container.mux(self._stream.encode())

    def write_frame(self, timestamp: float, pixels: Array) -> None:
        """Encode grey or BGR `pixels` at `timestamp` seconds, resized to the first frame if they differ."""
        import av

        if self._last_pts is None:
            self._configure_stream(*pixels.shape[1::-1])
        pts = round(timestamp / self._time_base)
        if self._last_pts is not None and pts <= self._last_pts:
            return  # faster than a constant-rate container
        size = self._stream.codec_context.width, self._stream.codec_context.height
        if pixels.shape[1::-1] != size:
            pixels = cv2.resize(pixels, size)
        picture = av.VideoFrame.from_ndarray(pixels, "bgr24" if pixels.ndim == 3 else "gray")
        picture.pts, picture.time_base, self._last_pts = pts, self._time_base, pts
        self._container.mux(self._stream.encode(picture))
        if self._audio:
            self._audio.copy_packets(timestamp)

    def copy_remaining_audio(self) -> None:
        """Copy the sound that follows the last frame."""
        if self._audio and self._last_pts is not None:
            self._audio.copy_packets(float("inf"))

    def _configure_stream(self, width: int, height: int) -> None:
        context = self._stream.codec_context
        context.width, context.height = width, height
        # H.264 cannot subsample the chroma of odd dimensions.
        subsampling = 444 if width % 2 or height % 2 else 420
        context.pix_fmt = f"yuv{'j' if self._encoding.codec == 'mjpeg' else ''}{subsampling}p"


class _AudioCopier:
    """Copies audio packets, and transcodes those whose codec the output container does not support."""

    def __init__(self, source: Any, output: Any) -> None:
        self._output, self._start_time = output, source.start_time
        streams = [stream for stream in source.container.streams.audio if stream.codec_context]
        self._transcoded = {
            stream.index
            for stream in streams
            if stream.codec_context.codec.canonical_name not in output.supported_codecs
        }
        self._targets = {
            stream.index: output.add_stream(output.default_audio_codec, 48_000)
            if stream.index in self._transcoded
            else output.add_stream_from_template(stream)
            for stream in streams
        }
        self._packets: Iterator[Any] = source.container.demux(streams) if streams else iter(())
        self._offsets: dict[int, int] = {}
        self._next_dts: dict[int, int] = {}
        self._copied_until = 0.0

    def copy_packets(self, timestamp: float) -> None:
        while self._copied_until <= timestamp and (packet := next(self._packets, None)) is not None:
            index = packet.stream.index
            if packet.dts is not None:
                self._shift_packet(packet, index)
            target = self._targets[index]
            if index in self._transcoded:
                for samples in [*packet.decode(), *([None] if packet.dts is None else [])]:
                    self._output.mux(target.encode(samples))
            elif packet.dts is not None:
                packet.stream = target
                self._output.mux(packet)

    def _shift_packet(self, packet: Any, index: int) -> None:
        """Move the packet to the frames' time axis, which starts at 0 and never runs backwards."""
        offset = self._offsets.setdefault(index, -round(self._start_time / packet.time_base))
        next_dts = self._next_dts.get(index)
        if next_dts is not None and packet.dts + offset <= next_dts - max(packet.duration or 0, 1):
            offset = self._offsets[index] = next_dts - packet.dts
        packet.pts = packet.dts = packet.dts + offset
        self._next_dts[index] = packet.dts + max(packet.duration or 0, 1)
        self._copied_until = float(packet.dts * packet.time_base)
