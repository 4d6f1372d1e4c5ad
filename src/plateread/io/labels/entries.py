"""The values that every label reader produces."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from plateread.geometry import Box
from plateread.io.labels.image_index import ImageIndex

TEXT_FIELD_NAMES = (
    *("text", "plate text", "plate", "plate number", "licence plate", "license plate", "number plate"),
    *("registration", "transcription", "utf8 string", "ocr", "ground truth"),
)
"""The column and attribute names that denote a plate's text, by priority."""


class Label(NamedTuple):
    """One labelled plate: its normalised text (``""`` if only the box is known) and its box in pixels, if any."""

    text: str
    box: Box | None = None


class Entry(NamedTuple):
    """One row of a label or prediction table. An entry with no text and no box denotes an image with no plate."""

    file: str
    text: str
    box: Box | None = None
    confidence: float | None = None


@dataclass
class LabelSource:
    """The input of a layout's reader, and its record of what it used.

    Attributes
    ----------
    directory : Path
        The directory that holds `files`. It differs from the image directory if the labels are stored elsewhere.
    files : list of Path
        The candidate annotation files.
    index : ImageIndex
        The dataset's images.
    is_explicit : bool
        Whether the user selected the file or layout, which disables the heuristics that detect a layout.
    used : set of Path
        The files that a reader has read or rejected.
    notes : list of str
        Messages on files, classes and columns that the reader could not use.
    """

    directory: Path
    files: list[Path]
    index: ImageIndex
    is_explicit: bool = False
    used: set[Path] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def select_files(self, *suffixes: str) -> list[Path]:
        """Return the files that have one of these lower-case suffixes."""
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def reject_file(self, path: Path, reason: str) -> None:
        """Record why a file cannot be parsed."""
        self.used.add(path)
        self.notes.append(f"{path}: {reason}")

    def get_relative_name(self, path: Path) -> str:
        """Return `path` relative to `directory`, with forward slashes."""
        return path.relative_to(self.directory).as_posix()

    def get_prefix(self, path: Path) -> str:
        """Return the subdirectory of `path` with a trailing slash, or ``""``."""
        return self.get_relative_name(path).removesuffix(path.name)


def parse_number(text: str, ambiguous_marks: str = ",") -> float:
    """Parse a finite number with a decimal point or a decimal comma.

    Raises
    ------
    ValueError
        If `text` is not a number, or one of `ambiguous_marks` could be a thousands separator in it.
    """
    if ambiguous_marks and re.fullmatch(rf"[1-9]\d?[{ambiguous_marks}]\d{{3}}", text):
        raise ValueError(f"{text!r} could have a thousands separator or a decimal mark: write it without")
    try:
        value = float("".join(text.split()).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a number")
    return value


def create_box(x: float, y: float, width: float, height: float) -> Box:
    """Round a box to whole pixels.

    Raises
    ------
    ValueError
        If the box is empty, or has normalised coordinates.
    """
    if not (width > 0 and height > 0 and max(width, height) > 1 and math.isfinite(x + y + width + height)):
        raise ValueError(f"expected a box in pixels, got x={x:g}, y={y:g}, width={width:g}, height={height:g}")
    return Box(round(x), round(y), max(round(width), 1), max(round(height), 1))


def enclose_points(xs: Sequence[float], ys: Sequence[float]) -> Box:
    """Return the bounding box of points, as `create_box` does."""
    return create_box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
