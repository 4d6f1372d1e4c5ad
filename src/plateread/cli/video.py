"""`plateread video`."""

import math
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option

from plateread.cli.console import infer_format, open_text_output, validate_output_path
from plateread.cli.options import FORMAT, Mask, Overwrite, Roi, WatchListPath, load_mask, parse_roi
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.memory import WatchList
from plateread.output import pictures
from plateread.results import Plate, Sighting
from plateread.video.events import Event
from plateread.video.sighting_formats import LineFormatter, SightingFormat
from plateread.video.video_writer import VideoWriter, validate_video_suffix


@add_pipeline_options
def video(
    config: PipelineConfig,
    source: Annotated[str, Argument(help="A video file, a camera's index or a stream's URL.")],
    events: Annotated[bool, Option("--events", help="Report each plate's arrival at once, and its departure.")] = False,
    output_format: Annotated[SightingFormat | None, FORMAT] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write each record here as it comes.")] = None,
    append: Annotated[bool, Option("--append", help="Add to the output of an earlier run.")] = False,
    overwrite: Overwrite = False,
    annotate: Annotated[Path | None, Option(metavar="FILE", help="Write a video with boxes and text.")] = None,
    save_crops: Annotated[Path | None, Option(metavar="DIR", help="Save each sighting's best crop here.")] = None,
    watch_list: WatchListPath = None,
    reconnect: Annotated[float, Option(min=0, help="Fail once a stream is down for this many seconds.")] = math.inf,
    rotation: Annotated[int, Option(help="Rotate each frame clockwise by 90, 180 or 270 degrees.")] = 0,
    roi: Roi = None,
    mask: Mask = None,
) -> None:
    """Report each plate that passes through a video, once."""
    source_path = Path(source) if os.path.lexists(source) else None
    inputs = [Path(path) for path in (source_path, config.model, config.memory, mask, watch_list) if path]
    if append and output is None:
        raise SettingsError("--append requires --output")
    if output:
        validate_output_path(output, overwrite or append, inputs, " or --append")
    if annotate:
        validate_video_suffix(annotate)
        validate_output_path(annotate, overwrite, inputs)
        if output and annotate.resolve() == output.resolve():
            raise SettingsError(f"--output and --annotate both name {output}")
    known_plates = WatchList.from_file(watch_list) if watch_list else None
    formatter = LineFormatter(output_format or infer_format(output), events, known_plates)
    pipeline = config.build_pipeline()
    if save_crops:
        save_crops.mkdir(parents=True, exist_ok=True)
    with _defer_signals() as stop, ExitStack() as stack:
        log = stack.enter_context(_open_log(output, formatter, append))
        records = (pipeline.stream_events if events else pipeline.read_video)(
            int(source) if source.isdecimal() and not source_path else source,
            reconnect=reconnect,
            roi=parse_roi(roi),
            mask=load_mask(mask),
            rotation=rotation,
            on_frame=_Annotator(annotate, source_path, stack) if annotate else None,
            stop=stop,
        )
        for record in records:
            print(formatter.format_record(record), end="", file=log, flush=True)
            if save_crops:
                _save_crop(record, save_crops)


class _Annotator:
    """An `on_frame` callback that writes the annotated video. It creates the file at the first frame."""

    def __init__(self, path: Path, source: Path | None, stack: ExitStack) -> None:
        self._path, self._stack, self._resources = path, stack, ExitStack()
        self._source = source if source and source.is_file() else None
        self._writer: VideoWriter | None = None

    def __call__(self, timestamp: float, pixels: Array, plates: Sequence[Plate]) -> None:
        with self._name_errors():
            if self._writer is None:
                self._stack.callback(self._close_writer)
                file = self._resources.enter_context(self._path.open("wb"))
                self._writer = self._resources.enter_context(VideoWriter(file, self._path.suffix, self._source))
            self._writer.write_frame(timestamp, pictures.annotate(pixels, plates))

    def _close_writer(self) -> None:
        with self._name_errors():
            self._resources.close()

    @contextmanager
    def _name_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error


@contextmanager
def _defer_signals() -> Iterator[threading.Event]:
    """Turn the first SIGINT or SIGTERM into a set event, and deliver it once the block has closed its outputs."""
    stop, received = threading.Event(), list[int]()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def restore_handlers() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def request_stop(number: int, _: object) -> None:
        received.append(number)
        stop.set()
        restore_handlers()

    handlers = {number: signal.getsignal(number) for number in numbers}
    for number in handlers:
        signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        restore_handlers()
    if received:
        signal.raise_signal(received[0])


@contextmanager
def _open_log(path: Path | None, formatter: LineFormatter, append: bool) -> Iterator[TextIO]:
    if not (append and path and path.is_file() and path.stat().st_size):
        with open_text_output(path, formatter.header) as log:
            yield log
        return
    with path.open("rb") as file:
        first_line = file.readline(1024).decode(errors="replace")
        file.seek(-1, os.SEEK_END)
        ends_mid_line = file.read() != b"\n"
    if not formatter.is_own_first_line(first_line):
        raise SettingsError(
            f"cannot append to {path}: it was not written with this --format, --events and --watch-list"
        )
    with path.open("a", encoding="utf-8", newline="") as log:
        log.write("\n" * ends_mid_line)  # a killed run may have left part of a line
        yield log


def _save_crop(record: Event | Sighting, directory: Path) -> None:
    if isinstance(record, Event) and record.kind == "arrived":
        return
    sighting = record.sighting if isinstance(record, Event) else record
    if sighting.crop is not None:
        stem = f"{sighting.plate.text}_{sighting.start:.0f}"
        pictures.save_picture(sighting.crop, pictures.find_unused_path(directory, stem, ".png"))
