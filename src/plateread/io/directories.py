"""Expansion of directories and glob patterns to image files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import cast

import numpy as np

from plateread.io.images import ImageLike, is_encoded

SUFFIXES = set(".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .heic .heif .avif .ppm .pgm".split())  # noqa: SIM905
_GLOB_CHARACTER = re.compile(r"[*?\[]")


def iter_image_files(directory: Path, suffixes: Set[str] = SUFFIXES) -> Iterator[Path]:
    """Yield the files under `directory` that have one of the lower-case `suffixes`, recursively and sorted by name.

    Hidden entries, FIFOs, sockets and devices are skipped. A directory that cannot be listed and a broken symbolic link
    are yielded, so that reading them reports the cause.
    """
    try:
        with os.scandir(directory) as scan:
            entries = sorted((entry for entry in scan if not entry.name.startswith(".")), key=lambda entry: entry.name)
    except OSError:
        yield directory
        return
    for entry in entries:
        path = directory / entry.name
        if not entry.is_symlink() and entry.is_file():  # needs no system call
            if path.suffix.lower() in suffixes:
                yield path
        elif os.path.isdir(path):  # noqa: PTH112 (never raises)
            if not (entry.is_symlink() and any(path.samefile(parent) for parent in path.absolute().parents)):
                yield from iter_image_files(path, suffixes)
        elif path.suffix.lower() in suffixes and not is_special_file(path):
            yield path


def is_special_file(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` is a FIFO, a socket or a device."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))  # noqa: PTH110, PTH112, PTH113


def expand_directories(images: Iterable[ImageLike], suffixes: Set[str] = SUFFIXES) -> Iterator[ImageLike]:
    """Yield `images`, with each directory or glob pattern replaced by its image files.

    A path that exists is never treated as a pattern. A pattern without matches is yielded, so that reading it fails.
    """
    for image in images:
        if not isinstance(image, str | os.PathLike):
            yield image
        elif os.path.isdir(image):  # noqa: PTH112 (never raises)
            yield from iter_image_files(Path(image), suffixes)
        elif _GLOB_CHARACTER.search(os.fspath(image)) and not os.path.lexists(image):
            matches: list[ImageLike] = [*_iter_glob_matches(os.fspath(image), suffixes)]
            yield from matches or [image]
        else:
            yield image


def expand_sources(images: ImageLike | Iterable[ImageLike]) -> Iterator[ImageLike]:
    """Yield the images that the argument of `Pipeline.read_many` denotes.

    Parameters
    ----------
    images : image, directory, glob pattern, or an iterable of them
        An array of shape (height, width) or (height, width, 1, 3 or 4) is one image. Any other array is a sequence of
        images or paths along its first axis.

    Examples
    --------
    >>> [path.name for path in expand_sources("examples/s*.jpg")]
    ['sample.jpg']
    """
    if isinstance(images, np.ndarray):
        is_single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    else:
        is_single = is_encoded(images) or not (hasattr(images, "__iter__") or hasattr(images, "__getitem__"))
    return expand_directories(cast(Iterable[ImageLike], [images] if is_single else images))


def compute_relative_paths(sources: Sequence[str], suffixes: Set[str] = SUFFIXES) -> dict[str, Path]:
    """Map each file that `sources` denote to a distinct relative path, for mirroring them in an output directory.

    The path is relative to the directory in `sources` that contains the file, or is the file's name. If two files would
    then share a path, all paths are relative to the files' common ancestor.

    Examples
    --------
    >>> {name: str(path) for name, path in compute_relative_paths(["examples/sample.jpg"]).items()}
    {'examples/sample.jpg': 'sample.jpg'}
    """
    paths = {
        name: Path(name).relative_to(source) if os.path.isdir(source) else Path(Path(name).name)  # noqa: PTH112
        for source in sources
        for name in map(str, expand_directories([source], suffixes))
    }
    if len(set(paths.values())) == len(paths):
        return paths
    root = os.path.commonpath([os.path.abspath(Path(name).parent) for name in paths])  # noqa: PTH100 (keeps links)
    return {name: Path(os.path.relpath(name, root)) for name in paths}


def _iter_glob_matches(pattern: str, suffixes: Set[str]) -> Iterator[Path]:
    suffix = Path(pattern).suffix
    has_literal_suffix = bool(suffix) and not _GLOB_CHARACTER.search(suffix)
    for path in sorted(map(Path, glob.glob(pattern, recursive=True))):  # noqa: PTH207 (the pattern may be absolute)
        if path.is_dir():
            if "**" not in pattern:  # which has already matched the directory's content
                yield from iter_image_files(path, suffixes)
        elif (has_literal_suffix or path.suffix.lower() in suffixes) and not is_special_file(path):
            yield path
