"""`plateread read`."""

import itertools
import json
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from plateread.cli.console import infer_format, open_text_output, print_error, track_progress, validate_output_path
from plateread.cli.inputs import STDIN, Inputs
from plateread.cli.options import FORMAT, Crops, Mask, Overwrite, Roi, WatchListPath, load_mask, parse_roi
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import ImageError, SettingsError
from plateread.io.directories import SUFFIXES, compute_relative_paths, is_special_file
from plateread.io.images import load_image
from plateread.output import formats, pictures
from plateread.output.annotations import YoloWriter, create_coco_document
from plateread.pipeline import Pipeline
from plateread.results import Result

FormatName = Literal["table", "jsonl", "csv", "openalpr", "coco", "yolo"]
_DESCRIPTOR_DIRECTORIES = (Path("/dev"), Path("/dev/fd"))  # /dev/stdout may be redirected to a regular file


@add_pipeline_options
def read(
    config: PipelineConfig,
    sources: Annotated[list[str], Argument(metavar="FILE", help="Images, directories or globs; - for standard input.")],
    format_name: Annotated[FormatName | None, FORMAT] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The results file; for yolo, a directory.")] = None,
    resume: Annotated[bool, Option("--resume", help="Skip the images that the output already has.")] = False,
    overwrite: Overwrite = False,
    annotate: Annotated[Path | None, Option(metavar="DIR", help="Save pictures with boxes and text here.")] = None,
    crops: Crops = False,
    workers: Annotated[int, Option(min=1, help="The number of processes that read images.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Read on a Dask cluster.")] = None,
    roi: Roi = None,
    mask: Mask = None,
    watch_list: WatchListPath = None,
) -> None:
    """Read the plates in images. The exit status is 1 if any image could not be read."""
    format_name = format_name or infer_format(output)
    _validate_options(format_name, output, resume, watch_list)
    if output and format_name != "yolo":
        input_paths = [Path(path) for path in (*sources, config.model, config.memory, mask, watch_list) if path]
        validate_output_path(output, overwrite or resume, input_paths, " or --resume")
    pipeline, box = config.build_pipeline(), parse_roi(roi)
    read_options = {"workers": workers, "crops": crops, "scheduler": scheduler, "roi": box, "mask": load_mask(mask)}
    inputs = Inputs(sources, annotate)
    results = _iter_results(pipeline, inputs, read_options, annotate)
    if output and not resume and output.is_file() and output.stat().st_size:
        results = _defer_errors(results, output)
    with closing(results):
        if format_name == "coco":
            _write_coco(results, compute_relative_paths(sources), output)
        elif format_name == "yolo":
            assert output
            _write_each(results, YoloWriter(output, compute_relative_paths(sources), overwrite).write_result)
        else:
            line_format = _create_format(format_name, pipeline, box, watch_list, output)
            options = asdict(config) | {"crops": crops, "roi": box, "mask": mask, "watch_list": watch_list}
            _write_lines(results, line_format, output, inputs if resume else None, options)
    raise Exit(int(inputs.has_failed))


def _validate_options(format_name: str, output: Path | None, resume: bool, watch_list: Path | None) -> None:
    if format_name in ("coco", "yolo") and (resume or watch_list):
        raise SettingsError(f"--format {format_name} supports neither --resume nor --watch-list")
    if output is None and (resume or format_name == "yolo"):
        raise SettingsError(f"{'--resume' if resume else '--format yolo'} needs --output")
    if output and resume and is_special_file(output):
        raise SettingsError(f"cannot resume: {output} is not a regular file")
    if output and output.suffix.lower() in SUFFIXES:
        raise SettingsError(f"the output {output} is named like an image; use --annotate DIR for pictures")


def _create_format(
    name: str, pipeline: Pipeline, roi: tuple[int, ...] | None, watch_list: Path | None, output: Path | None
) -> formats.LineFormat:
    match_plate = None
    if watch_list:
        from plateread.memory import WatchList

        match_plate = WatchList.from_file(watch_list).match_plate
    if name == "openalpr":
        return formats.OpenAlprFormat(pipeline.formats, roi, match_plate=match_plate)
    if name == "table":
        return formats.TableFormat(match_plate, is_terminal=output is None and sys.stdout.isatty())
    return formats.CsvFormat(match_plate) if name == "csv" else formats.JsonLinesFormat(match_plate)


def _iter_results(
    pipeline: Pipeline, inputs: Inputs, options: dict[str, Any], annotate: Path | None
) -> Generator[Result, None, None]:
    """Yield each input's result, after printing its error or saving its annotated picture."""
    total = sum(1 for _ in inputs.iter_names()) if sys.stderr.isatty() else None
    names, names_to_load = itertools.tee(inputs.iter_names())
    results = pipeline.read_many(map(inputs.get_image, names_to_load), **options)
    inputs.report_empty_directories()
    if annotate:
        annotate.mkdir(parents=True, exist_ok=True)
    for result, name in zip(track_progress(results, "Reading", total), names, strict=True):
        result = inputs.name_result(result, name)
        if annotate and not result.error:
            try:
                picture = pictures.annotate(load_image(inputs.get_image(name)), result.plates)
                pictures.save_annotated_picture(picture, annotate, "stdin" if name == STDIN else Path(name).stem)
            except ImageError as error:
                inputs.report_error(str(error))
        if result.error:
            inputs.report_error(result.error)
        yield result


def _defer_errors(results: Iterator[Result], output: Path) -> Generator[Result, None, None]:
    """Withhold failed results until one succeeds, so that a mistyped input does not replace the existing `output`."""
    failed_results: list[Result] = []
    for result in results:
        if not result.error:
            yield from itertools.chain(failed_results, [result], results)
            return
        failed_results.append(result)
    print_error(f"no image was read, so {output} is unchanged")
    raise Exit(1)


def _write_each(results: Iterable[Result], write_result: Callable[[Result], object]) -> None:
    for result in results:
        write_result(result)


def _write_coco(results: Iterator[Result], relative_paths: dict[str, Path], output: Path | None) -> None:
    collected: list[Result] = []
    with open_text_output(output) as stream:
        try:
            _write_each(results, collected.append)
        finally:  # an interrupted run still writes a valid document
            if collected:
                stream.write(json.dumps(create_coco_document(collected, relative_paths)) + "\n")


def _write_lines(
    results: Iterator[Result],
    line_format: formats.LineFormat,
    output: Path | None,
    resumed_inputs: Inputs | None,
    options: dict[str, object],
) -> None:
    if output is None or is_special_file(output) or output.parent in _DESCRIPTOR_DIRECTORIES:
        with open_text_output(output, line_format.header) as stream:
            _write_each(results, lambda result: stream.write(line_format.format_record(result)))
        return
    from plateread.output.resume import open_results_file

    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    with open_results_file(output, line_format, flags) as results_file:
        if resumed_inputs:
            results_file.resume(resumed_inputs.iter_names())
            resumed_inputs.is_skipped = results_file.has_record
        _write_each(results, results_file.write_result)
        results_file.start()
