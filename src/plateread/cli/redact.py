"""`plateread redact`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from plateread.cli.console import print_error, track_progress
from plateread.cli.options import Overwrite
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import PlatereadError, SettingsError
from plateread.io.directories import SUFFIXES, compute_relative_paths
from plateread.io.files import truncate_stem
from plateread.io.urls import describe_source
from plateread.output.pictures import can_encode, save_picture
from plateread.pipeline import Pipeline
from plateread.video.video_writer import VIDEO_SUFFIXES


@add_pipeline_options
def redact(
    config: PipelineConfig,
    sources: Annotated[list[str], Argument(metavar="INPUT", help="Images, videos, directories or globs.")],
    output_directory: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Write the copies here.")],
    overwrite: Overwrite = False,
) -> None:
    """Copy images and videos with every plate covered and without metadata."""
    destinations = _plan_destinations(sources, output_directory)
    _validate_destinations(destinations, overwrite)
    pipeline, failure_count = config.build_pipeline(), 0
    for source, destination in track_progress(destinations.items(), "Redacting", len(destinations)):
        try:
            _redact_file(pipeline, source, destination)
        except (PlatereadError, OSError) as error:
            name = describe_source(source)
            print_error(f"{name}: {str(error).removeprefix(f'{name}: ')}")
            failure_count += 1
    print(f"Redacted {len(destinations) - failure_count} of {len(destinations)} files into {output_directory}")
    raise Exit(int(failure_count > 0))


def _plan_destinations(sources: list[str], output_directory: Path) -> dict[str, Path]:
    """Map each input file to its output path. An output directory inside an input directory is not an input."""
    resolved_output = output_directory.resolve()
    is_nested = any(Path(source).resolve() in resolved_output.parents for source in sources)
    destinations = {}
    for source, path in compute_relative_paths(sources, SUFFIXES | VIDEO_SUFFIXES).items():
        if is_nested and source not in sources and Path(source).parent.resolve().is_relative_to(resolved_output):
            continue
        if path.suffix.lower() not in VIDEO_SUFFIXES and not can_encode(path.suffix):
            path = path.parent / f"{truncate_stem(path.name)}.jpg"
        destinations[source] = output_directory / path
    if not destinations:
        raise SettingsError(f"there are no images or videos in {', '.join(sources)}")
    return destinations


def _validate_destinations(destinations: dict[str, Path], overwrite: bool) -> None:
    input_ids = set(map(_get_file_id, destinations))
    owners: dict[Path, str] = {}
    for source, destination in destinations.items():
        if _get_file_id(owners.setdefault(destination, source)) != _get_file_id(source):
            raise SettingsError(f"{owners[destination]} and {source} would both be written to {destination}")
        if (file_id := _get_file_id(destination)) is None or destination.is_dir():
            continue
        if file_id in input_ids:
            raise SettingsError(f"the output {destination} is also an input")
        if not overwrite:
            raise SettingsError(f"{destination} exists: choose another directory, or add --overwrite")


def _get_file_id(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _redact_file(pipeline: Pipeline, source: str, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.suffix.lower() in VIDEO_SUFFIXES:
        from plateread.video.redaction import redact_video

        redact_video(pipeline, Path(source), destination)
    else:
        save_picture(pipeline.redact_plates(source), destination)
