"""The composition of the stages: locate, rectify, recognise, decode and rescore."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from plateread import recognise, rectify
from plateread.decode.decoder import Decoder
from plateread.decode.formats import Formats
from plateread.detect.base import Detector, PlateOutlines
from plateread.errors import SettingsError
from plateread.explain.explanation import Explanation, Tracer
from plateread.geometry import Array
from plateread.io.directories import expand_sources
from plateread.io.images import ImageLike, load_photo
from plateread.locate import Area, BoxLocator, CascadeLocator, Locator
from plateread.locate.base import merge_locations
from plateread.locate.observer import NULL_OBSERVER, Observer
from plateread.locate.selection import select_locator
from plateread.photo import Photo
from plateread.read.locations import collect_estimates
from plateread.read.reader import PlateReader
from plateread.read.records import PlateRecord, select_plates
from plateread.recognise.base import Recogniser
from plateread.rectify.base import Rectifier
from plateread.results import Location, Plate, Result, Sighting
from plateread.stage import validate_probability, validate_stage
from plateread.verify.base import Verifier

if TYPE_CHECKING:
    from plateread.memory.base import Rescorer
    from plateread.segment import Segmenter
    from plateread.video.events import Event, SourceStatus
    from plateread.video.sources import VideoLike

Roi = Sequence[float] | None
FrameCallback = Callable[[float, Array, Sequence[Plate]], None]


class Pipeline:
    """Reads licence plates. It can be pickled, and shared between threads.

    Parameters
    ----------
    region : str or iterable of str, optional
        An ISO 3166 code, "eu", or a list of them. Their formats resolve ambiguous characters.
    patterns : str or iterable of str, optional
        Formats of your own, such as "@@ ####": @ is a letter, # a digit, * either.
    locator : Locator or sequence of Locator, optional
        Replaces the default one. A sequence is a union.
    detector : Detector or sequence of Detector, optional
    verifier : Verifier, optional
        Either of these two selects a `CascadeLocator`. The candidates of several detectors are pooled.
    rectifier : Rectifier, optional
    segmenter : Segmenter, optional
        For a recogniser of single characters.
    recogniser : Recogniser, optional
    memory : PlateMemory or WatchList, optional
        Known plates, which resolve ambiguous reads. The pipeline never adds to it.
    min_confidence : float, optional
        Less confident plates are omitted. By default 0.25 in photos, and 0 in crops and given boxes.

    Raises
    ------
    SettingsError
        If an argument is invalid, or the stages are incompatible.

    Examples
    --------
    >>> Pipeline(region="de").read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    def __init__(
        self,
        *,
        region: str | Iterable[str] | None = None,
        patterns: str | Iterable[str] = (),
        locator: Locator | Sequence[Locator] | None = None,
        detector: Detector | Sequence[Detector] | None = None,
        verifier: Verifier | None = None,
        rectifier: Rectifier | None = None,
        segmenter: "Segmenter | None" = None,
        recogniser: Recogniser | None = None,
        memory: "Rescorer | None" = None,
        min_confidence: float | None = None,
    ) -> None:
        self.min_confidence = validate_probability(min_confidence, "min_confidence")
        self.formats = Formats(region, patterns)
        self.locator = select_locator(locator, detector, verifier)
        self.rectifier: Rectifier = validate_stage(rectifier or rectify.NetworkRectifier(), Rectifier)
        self.recogniser: Recogniser = validate_stage(recogniser or recognise.LineRecogniser(), Recogniser)
        if segmenter is not None:
            from plateread.segment import Segmenter

            self.recogniser = self.recogniser.with_segmenter(validate_stage(segmenter, Segmenter))
        if memory is not None:
            from plateread.memory.base import Rescorer

            validate_stage(memory, Rescorer)
        self.memory = memory

    @classmethod
    def classical(cls, **options: Any) -> Self:
        """Create the most accurate pipeline with no convolutional network. `options` are the constructor's."""
        if all(options.get(name) is None for name in ("locator", "detector", "verifier")):
            options["locator"] = CascadeLocator()
        options["rectifier"] = options.get("rectifier") or rectify.ComponentRectifier()
        options["recogniser"] = options.get("recogniser") or recognise.WindowRecogniser()
        return cls(**options)

    @property
    def decoder(self) -> Decoder:
        """The decoder, with the formats and the calibrations of the current stages."""
        formats = self.formats.add_training_patterns(self.recogniser.patterns)
        return Decoder(formats, self.rectifier.calibration, self.recogniser.calibration)

    @property
    def reader(self) -> PlateReader:
        """The stages after the locator, composed as one."""
        return PlateReader(self.rectifier, self.recogniser, self.decoder, self.memory)

    def read(
        self, image: ImageLike, *, roi: Roi = None, mask: Array | None = None, boxes: PlateOutlines | None = None
    ) -> list[Plate]:
        """Read the plates in a photo.

        Parameters
        ----------
        image : path, bytes, PIL image or ndarray
        roi : (x, y, width, height), optional
            Only plates centred in this box are read.
        mask : ndarray, optional
            Of the photo's size. Only plates centred where it is non-zero are read.
        boxes : sequence of (x, y, width, height) or of four corners, optional
            The plates that your own detector found. They replace the locator, and are trusted to be plates.

        Returns
        -------
        list of Plate
            Sorted by descending confidence.

        Raises
        ------
        ImageError
            If `image` cannot be loaded.
        SettingsError
            If `roi`, `mask` or `boxes` does not fit the image.
        """
        return select_plates(self._read_photo(load_photo(image), Area(roi, mask), boxes))

    def read_crop(self, image: ImageLike) -> Plate | None:
        """Read an `image` that shows little but a plate. Return None if it has no characters."""
        return next(iter(self._read_crop(image)), None)

    def locate_plates(
        self,
        image: ImageLike,
        *,
        roi: Roi = None,
        mask: Array | None = None,
        min_confidence: float | None = None,
        run_all_passes: bool = False,
    ) -> list[Location]:
        """Find every plate in a photo, readable or not.

        Parameters
        ----------
        image, roi, mask
            As in `read`.
        min_confidence : float, optional
            Locations that are less probably plates are omitted. By default 0.4.
        run_all_passes : bool
            Whether to run the fallback passes even after a plate has been located. It is slower, and misses fewer.

        Returns
        -------
        list of Location
            Sorted by descending confidence.

        Examples
        --------
        >>> len(Pipeline().locate_plates("examples/sample.jpg"))
        1
        """
        min_confidence = validate_probability(min_confidence, "min_confidence")
        photo, area = load_photo(image), Area(roi, mask)
        return merge_locations(
            collect_estimates(photo, self.locator, self.reader, area, min_confidence, run_all_passes)
        )

    def redact_plates(self, image: ImageLike) -> Array:
        """Return a new array of `image` in which every plate is covered."""
        from plateread.redact import redact_image

        return redact_image(self, image)

    def read_many(
        self,
        images: Iterable[ImageLike] | str | os.PathLike[str],
        workers: int = 1,
        *,
        crops: bool = False,
        scheduler: Any = None,
        roi: Roi = None,
        mask: Array | None = None,
    ) -> Iterator[Result]:
        """Read many images, lazily and in order.

        Parameters
        ----------
        images : iterable of images, or one image
            A directory stands for all the images under it.
        workers : int
            The number of processes, including this one.
        crops : bool
            Whether to read each image as `read_crop` does.
        scheduler : str or distributed.Client, optional
            A Dask scheduler on whose workers to read.
        roi, mask
            As in `read`.

        Yields
        ------
        Result
            One per image. An image that cannot be read has an `error`, and the rest are still read.
        """
        from plateread.batch.runner import read_all

        if workers < 1:
            raise SettingsError(f"workers must be at least 1, got {workers}")
        if crops and (roi is not None or mask is not None):
            raise SettingsError("a region of interest or a mask applies to photos, not to crops")
        read = self._read_crop if crops else partial(self.read, roi=roi, mask=mask)
        return read_all(read, expand_sources(images), workers, scheduler)

    def stream_events(
        self,
        source: "VideoLike",
        *,
        fps: float | None = None,
        reconnect: float = math.inf,
        roi: Roi = None,
        mask: Array | None = None,
        rotation: int = 0,
        on_frame: FrameCallback | None = None,
        on_status: "Callable[[SourceStatus], None] | None" = None,
        stop: threading.Event | None = None,
    ) -> Iterator["Event"]:
        """Follow the plates in a video, lazily.

        Parameters
        ----------
        source : path, camera index, stream URL or iterable of frames
        fps : float, optional
            The frame rate of an iterable (25 by default), or of a file whose own is wrong.
        reconnect : float
            For how many seconds to retry a live source that has disconnected.
        roi, mask
            As in `read`. They refer to the rotated frame.
        rotation : {0, 90, 180, 270}
            Degrees clockwise by which to rotate each frame.
        on_frame : callable, optional
            Called with each frame's timestamp, pixels and plates.
        on_status : callable, optional
            Called with a `SourceStatus` when the source connects or disconnects.
        stop : threading.Event, optional
            Set it to end the stream.

        Yields
        ------
        Event
            One "arrived" and then one "departed" for each pass of each plate.
        """
        from plateread.video.stream import StreamOptions, stream_events

        options = StreamOptions(
            fps=fps,
            reconnect=reconnect,
            roi=roi,
            mask=mask,
            rotation=rotation,
            on_frame=on_frame,
            on_status=on_status,
            stop=stop,
        )
        return stream_events(self, source, options)

    def read_video(self, source: "VideoLike", **options: Any) -> Iterator[Sighting]:
        """Yield one `Sighting` per pass of each plate, once it has left or parked.

        The arguments are those of `stream_events`.
        """
        from plateread.video.stream import StreamOptions, read_sightings

        return read_sightings(self, source, StreamOptions(**options))

    def explain(
        self, image: ImageLike, *, roi: Roi = None, mask: Array | None = None, boxes: PlateOutlines | None = None
    ) -> Explanation:
        """Read a photo as `read` does, and return each stage's output and the reason for each rejection."""
        tracer = Tracer(photo := load_photo(image))
        return tracer.build_explanation(self._read_photo(photo, Area(roi, mask), boxes, tracer))

    def explain_crop(self, image: ImageLike) -> Explanation:
        """Read a crop as `read_crop` does, and return each stage's output."""
        tracer = Tracer(photo := load_photo(image))
        records = self.reader.read_crop(photo, min_confidence=self.min_confidence, observer=tracer)
        return tracer.build_explanation(records)

    def __repr__(self) -> str:
        stages = ", ".join(f"{name}={getattr(self, name)!r}" for name in ("locator", "rectifier", "recogniser"))
        return f"Pipeline(region={self.formats.countries or None}, {stages})"

    def _read_photo(
        self, photo: Photo, area: Area, boxes: PlateOutlines | None, observer: Observer = NULL_OBSERVER
    ) -> list[PlateRecord]:
        locator = self.locator if boxes is None else BoxLocator(boxes)
        return self.reader.read_photo(photo, locator, min_confidence=self.min_confidence, area=area, observer=observer)

    def _read_crop(self, image: ImageLike) -> list[Plate]:
        return select_plates(self.reader.read_crop(load_photo(image), min_confidence=self.min_confidence))
