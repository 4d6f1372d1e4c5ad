"""The `plateread bench` command."""

import dataclasses
import json
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from plateread.cli.console import track_progress, validate_output_path
from plateread.cli.options import Crops, Labels, Overwrite
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import SettingsError
from plateread.io.files import replace_atomically
from plateread.output.text import escape_unprintable, format_csv_line

if TYPE_CHECKING:
    from plateread.evaluate import Benchmark

_MAX_LISTED_LINES = 20
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@add_pipeline_options
def bench(
    config: PipelineConfig,
    directory: Annotated[Path, Argument(help="Images, with or without labels; or a YOLO data.yaml.")],
    crops: Crops = False,
    labels: Labels = None,
    compare: Annotated[
        list[str] | None,
        Option(help="Another pipeline: classical, or options such as 'region=de min-confidence=0.5'. Repeatable."),
    ] = None,
    predictions: Annotated[
        list[Path] | None, Option(help="Another reader's table of file, text and confidence. Repeatable.")
    ] = None,
    precision: Annotated[
        float, Option(min=0, max=1, help="The target for the share of reads that can be accepted unseen.")
    ] = 0.99,
    as_json: Annotated[bool, Option("--json", help="Print every metric as JSON instead of a table.")] = False,
    report: Annotated[Path | None, Option(help="Write a web page with charts and pictures of the misses.")] = None,
    misses: Annotated[Path | None, Option(help="Write the misses as CSV.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure accuracy and speed on a directory of images, and attribute each miss to a stage."""
    from plateread.evaluate import benchmark, load_dataset

    if report:
        from plateread.evaluate.report import write_report
    configs = {"classical" if config.classical else "plateread": config}
    for changes in compare or ():
        configs[f"{changes} (compared)" if changes in configs else changes] = apply_changes(config, changes)
    dataset = load_dataset(directory, labels)
    outputs = [path for path in (report, misses) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise SettingsError(f"--report and --misses both name {report}")
    for path in outputs:
        models = [file for each in configs.values() for file in (each.model, each.memory) if file]
        images = [dataset.folder / name for name in dataset.images]
        validate_output_path(path, overwrite, [*dataset.label_files, *(predictions or ()), *map(Path, models), *images])
    pipelines = {name: each.build_pipeline() for name, each in configs.items()}
    tables = {str(path): path for path in predictions or ()}
    result = benchmark(dataset, pipelines, tables, crops, partial(track_progress, title="Reading"))
    summary = result.summary(precision)
    # The files come first, so that a closed pipe on standard output cannot lose them.
    if report:
        write_report(result, report, precision)
    if misses:
        _write_misses(result, misses)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        _print_summary(summary)


def apply_changes(config: PipelineConfig, changes: str) -> PipelineConfig:
    """Return `config` with the changes of one ``--compare`` value.

    Parameters
    ----------
    config : PipelineConfig
        The first pipeline's options.
    changes : str
        ``classical``, ``default``, ``OPTION=VALUE`` or ``--OPTION VALUE``, separated by spaces and quoted as in a
        shell. An empty value restores the option's default.

    Raises
    ------
    SettingsError
        If an option is unknown or its value has the wrong type.
    """
    values: dict[str, Any] = {}
    try:
        for name, text in _split_changes(changes):
            if name in ("pattern", "patterns"):
                values["patterns"] = (*values.get("patterns", ()), text) if text else ()
            else:
                values[name] = _parse_value(name, text)
        return PipelineConfig.from_mapping(dataclasses.asdict(config) | values)
    except ValueError as error:
        raise SettingsError(f"cannot compare with {changes!r}: {error}") from error


def _split_changes(changes: str) -> list[tuple[str, str]]:
    lexer = shlex.shlex(changes, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # patterns have "#", Windows paths "\"
    pairs = []
    for word in lexer:
        name, separator, text = word.removeprefix("--").partition("=")
        if name in ("classical", "default") and not separator:
            pairs += [("classical", str(name == "classical")), ("model", "")]
            continue
        if not separator:
            text = next(lexer, "") if word.startswith("--") else ""
            if not text:
                raise ValueError(f"{word!r} has no value: use classical, default or OPTION=VALUE")
        pairs.append((name.lower().replace("-", "_"), text))
    return pairs


def _parse_value(name: str, text: str) -> Any:
    if name == "classical":
        return _BOOLEANS.get(text.lower(), text or False)
    if not text:
        return None
    return float(text) if name == "min_confidence" else text


def _print_summary(summary: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from plateread.evaluate.formatting import format_file_lists, format_metric_rows, format_unlabelled_reads

    table = Table(box=box.SIMPLE_HEAD)
    for heading in (f"Labels: {summary['labels']}", *(reader["name"] for reader in summary["readers"])):
        table.add_column(Text(escape_unprintable(heading)), overflow="fold")
    for row in format_metric_rows(summary["readers"]):
        table.add_row(*map(Text, row))
    Console().print(table)
    lists = format_file_lists(summary)
    if summary["labels"] == "none":
        reads = format_unlabelled_reads(summary["readers"][0])
        lists[f"Reads: {len(reads)}"] = reads
    for heading, lines in lists.items():
        print(*map(escape_unprintable, [heading, *lines[:_MAX_LISTED_LINES]]), sep="\n  ")
        if len(lines) > _MAX_LISTED_LINES:
            print(f"  and {len(lines) - _MAX_LISTED_LINES} more, which --json and --report list")


def _write_misses(result: "Benchmark", path: Path) -> None:
    with replace_atomically(path) as file:
        # The confidence column also keeps this table from being taken for labels.
        file.write(b"reader,file,expected,read,lost_by,confidence,x,y,w,h\n")
        for scores in result.scores:
            for image, label, read, lost_by in scores.misses:
                text, confidence = (read.text, read.confidence) if read else ("", None)
                cells = [scores.name, image, label.text, text, lost_by, confidence, *(label.box or [None] * 4)]
                file.write(format_csv_line(cells).encode())
