"""Signals, error messages, progress bars and output files, shared by all commands."""

import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO, TypeVar, cast

from plateread.errors import PlatereadError, SettingsError
from plateread.io.urls import mask_credentials
from plateread.output.text import escape_unprintable

T = TypeVar("T")


def print_error(message: str) -> None:
    """Print `message` as one line on standard error, without control characters or URL credentials."""
    print(f"plateread: {escape_unprintable(mask_credentials(message))}", file=sys.stderr)


def run_command(command: Callable[[], object]) -> None:
    """Run `command` as the process's entry point.

    SIGTERM raises KeyboardInterrupt, as SIGINT does, so that outputs are completed; the exit status is then 143.
    A PlatereadError or OSError is printed as one line, and the exit status is 2.
    """
    received_signals = []

    def interrupt(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    logging.getLogger("plateread").addHandler(_ErrorLineHandler())
    logging.getLogger("plateread._core").setLevel(logging.INFO)  # announces compilation
    warnings.filterwarnings("ignore", module="PIL")  # a damaged file is either read or reported by ImageError
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except PlatereadError as error:
        print_error(str(error))
        sys.exit(2)
    except OSError as error:
        print_error(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
        sys.exit(2)
    except SystemExit as request:
        if received_signals and request.code == 128 + signal.SIGINT:
            sys.exit(128 + signal.SIGTERM)
        raise


class _ErrorLineHandler(logging.Handler):
    """Prints the library's log records with `print_error`, unless the command has configured logging itself."""

    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            print_error(self.format(record))


def track_progress(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a progress bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        yield from bar.track(items, total, description=title)


def validate_output_path(path: Path, overwrite: bool, inputs: Iterable[Path | None] = (), advice: str = "") -> None:
    """Raise SettingsError if `path` is a directory, one of `inputs`, or a non-empty file and `overwrite` is false."""
    if not path.parent.is_dir():
        raise SettingsError(f"cannot write {path}: there is no directory {path.parent}")
    if not path.exists() or path.is_char_device():
        return
    if path.is_dir():
        raise SettingsError(f"cannot write {path}: it is a directory")
    if any(other and other.exists() and path.samefile(other) for other in inputs):
        raise SettingsError(f"the output {path} is also an input")
    if not overwrite and path.stat().st_size:
        raise SettingsError(f"{path} exists: choose another name, or add --overwrite{advice}")


def infer_format(output: Path | None) -> Literal["table", "jsonl", "csv"]:
    """Return the output format that the suffix of `output` implies."""
    suffix = output.suffix.lower() if output else ""
    return "csv" if suffix == ".csv" else "jsonl" if suffix in (".jsonl", ".json") else "table"


class _DeferredOutput(io.TextIOBase):
    """A stream that truncates its file and writes its header only at the first `write`."""

    def __init__(self, stream: TextIO, header: str, truncate: bool) -> None:
        self._stream, self._header, self._truncate = stream, header, truncate
        self.is_started = False

    def write(self, text: str) -> int:
        if not self.is_started:
            self.is_started = True
            if self._truncate:
                self._stream.truncate(0)
            self._stream.write(self._header)
        self._stream.write(text)
        self._stream.flush()
        return len(text)


@contextmanager
def open_text_output(path: Path | None, header: str = "") -> Iterator[TextIO]:
    """Open a command's text output without discarding its previous content yet.

    The file is truncated and `header` is written at the first `write`, or when the block exits normally. An exception
    before that leaves an existing file unchanged, and creates none. Every `write` is flushed.

    Parameters
    ----------
    path : Path or None
        The output file, or None for standard output.
    header : str
        Text that precedes the first record.
    """
    if path is None:
        yield (output := cast(TextIO, _DeferredOutput(sys.stdout, header, truncate=False)))
        output.write("")
        return
    is_new = not path.exists()
    with path.open("a", encoding="utf-8", newline="") as file:
        deferred = _DeferredOutput(file, header, truncate=path.is_file())
        try:
            yield cast(TextIO, deferred)
            deferred.write("")
        finally:
            if is_new and not deferred.is_started:
                path.unlink(missing_ok=True)
