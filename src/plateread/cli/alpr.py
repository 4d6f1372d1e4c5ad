"""`plateread-alpr`, a replacement for OpenALPR's `alpr` command."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plateread.cli import TYPER_SETTINGS, VersionOption
from plateread.cli.console import run_command
from plateread.cli.inputs import Inputs
from plateread.decode.patterns import regions
from plateread.io.directories import expand_directories
from plateread.io.urls import describe_source
from plateread.output.formats import OpenAlprFormat
from plateread.output.text import escape_unprintable
from plateread.pipeline import Pipeline
from plateread.results import Result

_VIDEO_SOURCE = re.compile(
    r"webcam|/dev/video\d+|(https?|rtsp)://.*|.*\.(avi|flv|mjpe?g|mkv|mov|mp4|webm)", re.IGNORECASE
)

app = typer.Typer(context_settings={"help_option_names": ["-h", "--help"]}, **TYPER_SETTINGS)


@app.command()
def run_alpr(
    sources: Annotated[
        list[str],
        Argument(metavar="FILE", help="Images, directories or videos; - for an image, stdin for names on stdin."),
    ],
    country: Annotated[str, Option("--country", "-c", help="OpenALPR's country codes, with commas.")] = "",
    pattern: Annotated[str, Option("--pattern", "-p", help="The country or US state whose formats to match.")] = "",
    max_candidates: Annotated[int, Option("--topn", "-n", min=1, help="The limit on each plate's candidates.")] = 10,
    as_json: Annotated[bool, Option("--json", "-j", help="Print JSON.")] = False,
    detect_region: Annotated[bool, Option("--detect_region", "-d", help="Report the most probable country.")] = False,
    clock: Annotated[bool, Option("--clock", help="Print processing times.")] = False,
    seek_milliseconds: Annotated[int, Option("--seek", help="Omit a video's frames before this millisecond.")] = 0,
    config: Annotated[str, Option(help="Ignored.")] = "",
    motion: Annotated[bool, Option("--motion", "--debug", help="Ignored.")] = False,
    version: VersionOption = False,
) -> None:
    """Read licence plates, with the options and the output of OpenALPR's alpr."""
    pipeline = Pipeline(region=_choose_region(country, pattern))
    output_format = OpenAlprFormat(pipeline.formats, max_candidates=max_candidates, detect_region=detect_region)

    def print_result(result: Result, heading: str = "") -> None:
        if as_json:
            print(output_format.format_record(result), end="", flush=True)
            return
        lines = list(_iter_text_lines(output_format.create_record(result), bool(pattern), clock))
        footer = [] if heading or result.plates else ["No license plates found."]
        print(*filter(None, [escape_unprintable(heading), *lines, *footer]), sep="\n", flush=True)

    inputs = Inputs(sources)
    for source in sources:
        if _VIDEO_SOURCE.fullmatch(source):
            for index, result in enumerate(_read_frames(pipeline, source, seek_milliseconds / 1000)):
                print_result(result, f"Frame: {index}")
            continue
        names = (line.rstrip("\r\n") for line in sys.stdin if line.strip()) if source == "stdin" else [source]
        for name in map(str, expand_directories(names)):
            result = inputs.name_result(next(pipeline.read_many([inputs.get_image(name)])), name)
            if result.error:
                inputs.report_error(result.error)
            else:
                print_result(result, name if Path(source).is_dir() else "")
    raise typer.Exit(int(inputs.has_failed))


def _choose_region(country: str, pattern: str) -> list[str] | None:
    """Convert OpenALPR's -c and -p to region codes. Codes without known formats give no hint."""
    countries = [re.sub(r"(wide|2)$", "", code.strip()) for code in country.lower().split(",")]
    if pattern and countries[0] in ("", "us"):  # the pattern is a state, such as "de" for Delaware
        return ["us"]
    if countries[0] == "eu" and pattern.lower() in regions():
        return [pattern.lower()]
    return [code for code in countries if code in regions() or code == "eu"] or None


def _read_frames(pipeline: Pipeline, source: str, start_seconds: float) -> Iterator[Result]:
    from plateread.video.sources import read_frames

    for frame in read_frames(0 if source == "webcam" else source):
        if frame.picture is not None and frame.timestamp >= start_seconds:
            yield replace(next(pipeline.read_many([frame.pixels])), source=describe_source(source))


def _iter_text_lines(record: dict[str, Any], show_pattern_match: bool, show_time: bool) -> Iterator[str]:
    if show_time:
        yield f"Total Time to process image: {record['processing_time_ms']:g}ms."
    for index, plate in enumerate(record["results"]):
        duration = f" -- Processing Time = {plate['processing_time_ms']:g}ms." if show_time else ""
        yield f"plate{index}: {len(plate['candidates'])} results{duration}"
        if plate["region_confidence"]:
            yield f"State ID: {plate['region']} ({plate['region_confidence']}% confidence)"
        for candidate in plate["candidates"]:
            pattern_match = f"\t pattern_match: {candidate['matches_template']}" if show_pattern_match else ""
            yield f"    - {candidate['plate']}\t confidence: {candidate['confidence']:g}{pattern_match}"


def main() -> None:
    """Run `plateread-alpr` with the process's arguments, and exit."""
    run_command(lambda: app(prog_name="plateread-alpr"))
