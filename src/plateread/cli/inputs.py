"""The images that a command's arguments denote."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from plateread.cli.console import print_error
from plateread.io.directories import expand_directories, is_special_file
from plateread.output.pictures import is_annotated_picture
from plateread.results import Result

STDIN = "-"


class Inputs:
    """Lists a command's images, and records whether any failed.

    Parameters
    ----------
    sources : sequence of str
        Files, directories, glob patterns, or "-" for standard input.
    annotation_directory : Path, optional
        Where this command saves its pictures, which are then not listed.

    Attributes
    ----------
    is_skipped : callable
        Takes a name, and returns whether `iter_names` omits it.
    has_failed : bool
        Whether `report_error` was called.
    """

    def __init__(self, sources: Sequence[str], annotation_directory: Path | None = None) -> None:
        self._sources = sources
        self._annotation_directory = annotation_directory.resolve() if annotation_directory else None
        self._stream_contents: dict[str, bytes] = {}
        self.is_skipped: Callable[[str], bool] = lambda name: False
        self.has_failed = False

    def iter_names(self) -> Iterator[str]:
        """Yield the name of each image. Directories are listed again in each call."""
        for source in self._sources:
            for name in map(str, [source] if source == STDIN else expand_directories([source])):
                if not self.is_skipped(name) and (name == source or not self._is_own_picture(Path(name), source)):
                    yield name

    def get_image(self, name: str) -> str | bytes:
        """Return `name`, or its content if it is a stream, which only this process can read, and only once."""
        if name not in self._stream_contents and (name == STDIN or is_special_file(name)):
            with suppress(OSError):  # reading the path reports it
                self._stream_contents[name] = sys.stdin.buffer.read() if name == STDIN else _read_pipe(Path(name))
        return self._stream_contents.get(name, name)

    def name_result(self, result: Result, name: str) -> Result:
        """Return `result` with `name` as its source, if it was read from a stream's content."""
        if name not in self._stream_contents:
            return result
        description = "standard input" if name == STDIN else name
        return replace(result, source=name, error=result.error and result.error.replace(result.source, description, 1))

    def report_error(self, message: str) -> None:
        """Print `message`, and set `has_failed`."""
        self.has_failed = True
        print_error(message)

    def report_empty_directories(self) -> None:
        """Report each source that is a directory without images."""
        for source in self._sources:
            if os.path.isdir(source) and next(expand_directories([source]), None) is None:  # noqa: PTH112
                self.report_error(f"{source}: there are no images in this directory")

    def _is_own_picture(self, path: Path, source: str) -> bool:
        if self._annotation_directory is None or path.parent.resolve() != self._annotation_directory:
            return False
        return Path(source).resolve() in self._annotation_directory.parents or is_annotated_picture(path)


def _read_pipe(path: Path) -> bytes:
    if not path.is_fifo():
        raise OSError("a device may never end")
    return path.read_bytes()
