"""Timed frames from files, pipes, cameras, streams and iterables."""

import itertools
import math
import os
import re
import stat
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from plateread.errors import ImageError, SettingsError
from plateread.io.images import ImageLike, load_image
from plateread.io.urls import describe_source
from plateread.video.decoding import DEFAULT_FPS, VideoDecoder
from plateread.video.events import SourceStatus
from plateread.video.frames import Frame
from plateread.video.receiver import FrameReceiver

VideoLike = str | os.PathLike[str] | int | Iterable[ImageLike]
StatusCallback = Callable[[SourceStatus], None]

_URL_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def read_frames(
    source: VideoLike,
    fps: float | None = None,
    reconnect: float = math.inf,
    rotation: int = 0,
    stop: threading.Event | None = None,
    on_status: StatusCallback | None = None,
) -> Generator[Frame, None, None]:
    """Open a source lazily and yield its frames in order of time.

    Parameters
    ----------
    source : str or path or int or iterable of images
        A file, a pipe, a URL, a camera index or the frames themselves.
    fps, reconnect, rotation, stop, on_status
        As for `Pipeline.stream_events`.

    Returns
    -------
    generator of Frame

    Raises
    ------
    SettingsError
        At once, if `fps`, `reconnect` or `rotation` is out of range.
    ImageError
        During iteration: before the first frame if the source cannot be opened, and after the last
        if a recording is damaged or a live source stays down.

    Examples
    --------
    >>> [frame.timestamp for frame in read_frames(["examples/sample.jpg"] * 3, fps=10)]
    [0.0, 0.1, 0.2]
    """
    if fps is not None and not 0 < fps < math.inf:
        raise SettingsError(f"fps must be above 0 and finite, got {fps}")
    if not reconnect >= 0:
        raise SettingsError(f"reconnect must be at least 0 seconds, got {reconnect}")
    if rotation not in range(-270, 360, 90):
        raise SettingsError(f"rotation must be 0, 90, 180 or 270 degrees clockwise, got {rotation!r}")
    stop, on_status = stop or threading.Event(), on_status or (lambda _: None)
    if isinstance(source, str | os.PathLike | int):
        frames = _decode_source(source, fps, reconnect, stop, on_status)
    else:
        frames = (Frame(index / (fps or DEFAULT_FPS), load_image(image)) for index, image in enumerate(source))
    return _rotate_frames(frames, int(rotation), stop)


def _rotate_frames(
    frames: Generator[Frame, None, None], rotation: int, stop: threading.Event
) -> Generator[Frame, None, None]:
    with closing(frames):
        for frame in itertools.takewhile(lambda _: not stop.is_set(), frames):
            frame.rotation += rotation
            yield frame


def _decode_source(
    source: str | os.PathLike[str] | int,
    fps: float | None,
    reconnect: float,
    stop: threading.Event,
    on_status: StatusCallback,
) -> Generator[Frame, None, None]:
    name = f"camera {source}" if isinstance(source, int) else describe_source(source)
    location: Path | str | int = source if isinstance(source, int) else os.fspath(source)
    if isinstance(location, str) and not _URL_SCHEME.match(location):
        location = Path(location)
    try:
        if isinstance(location, Path) and _is_regular_file(location):
            yield from _decode_file(location, fps, on_status)
        else:
            yield from FrameReceiver(location, name, fps, reconnect).receive_frames(stop, on_status)
    except ImageError as error:
        raise ImageError(f"{name}: {error}") from None


def _is_regular_file(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        raise ImageError(error.strerror) from None


def _decode_file(path: Path, fps: float | None, on_status: StatusCallback) -> Iterator[Frame]:
    with VideoDecoder(path, fps) as decoder:
        on_status(SourceStatus(True))
        yield from decoder.decode_frames()
        decoder.validate_recording()
