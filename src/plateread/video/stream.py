"""Running a pipeline over a video source. `Pipeline.read_video` and `Pipeline.stream_events` delegate here."""

import math
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from plateread.geometry import Array
from plateread.locate import Area
from plateread.read.reader import DEFAULT_MIN_CONFIDENCE
from plateread.results import Plate, Sighting
from plateread.video.events import Event
from plateread.video.frames import Frame
from plateread.video.observation import Observation
from plateread.video.observer import FrameObserver
from plateread.video.sources import StatusCallback, VideoLike, read_frames
from plateread.video.tracking import Tracker

if TYPE_CHECKING:
    from plateread.pipeline import Pipeline

FrameCallback = Callable[[float, Array, Sequence[Plate]], None]
"""Called with each frame's timestamp, its pixels and the plates in it."""

Output = TypeVar("Output", Event, Sighting)


@dataclass(frozen=True, eq=False)
class StreamOptions:
    """The keyword arguments of `Pipeline.stream_events`, which describes them."""

    fps: float | None = None
    reconnect: float = math.inf
    roi: Sequence[float] | None = None
    mask: Array | None = None
    rotation: int = 0
    on_frame: FrameCallback | None = None
    on_status: StatusCallback | None = None
    stop: threading.Event | None = None


def stream_events(pipeline: "Pipeline", source: VideoLike, options: StreamOptions) -> Generator[Event, None, None]:
    """Yield the arrival and the departure of each plate in `source`."""
    return _track_plates(pipeline, _open_frames(source, options), options, Event)


def read_sightings(pipeline: "Pipeline", source: VideoLike, options: StreamOptions) -> Generator[Sighting, None, None]:
    """Yield one sighting for each pass of each plate in `source`, once it has left or parked."""
    return _track_plates(pipeline, _open_frames(source, options), options, Sighting)


def _open_frames(source: VideoLike, options: StreamOptions) -> Generator[Frame, None, None]:
    return read_frames(source, options.fps, options.reconnect, options.rotation, options.stop, options.on_status)


def _track_plates(
    pipeline: "Pipeline", frames: Generator[Frame, None, None], options: StreamOptions, output_type: type[Output]
) -> Generator[Output, None, None]:
    """Open tracks are reported when the frames end, even if an exception ends them."""
    observer = FrameObserver(pipeline.locator, pipeline.reader, Area(options.roi, options.mask))
    tracker = Tracker(pipeline.reader, pipeline.min_confidence)
    error: BaseException | None = None
    try:
        with closing(frames):
            for frame in frames:
                observations = [] if frame.picture is None else observer.observe_frame(frame, tracker.tracks)
                yield from (
                    each for each in tracker.update_tracks(frame, observations) if isinstance(each, output_type)
                )
                if options.on_frame and frame.picture is not None:
                    options.on_frame(frame.timestamp, frame.pixels, _list_plates(frame, observations))
    except (Exception, KeyboardInterrupt, SystemExit) as caught:
        error = caught
    yield from (each for each in tracker.close_tracks() if isinstance(each, output_type))
    if error:
        raise error


def _list_plates(frame: Frame, observations: Sequence[Observation]) -> list[Plate]:
    return [
        each.map_plate(each.record.plate, frame.grey.shape)
        for each in observations
        if each.record.plate and each.confidence >= DEFAULT_MIN_CONFIDENCE
    ]
