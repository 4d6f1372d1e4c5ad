"""Label and prediction tables."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from plateread.errors import LabelError
from plateread.geometry import Box
from plateread.io.directories import SUFFIXES
from plateread.io.labels.entries import TEXT_FIELD_NAMES, Entry, LabelSource, create_box, enclose_points, parse_number
from plateread.io.labels.objects import AnnotatedObject, ClassRole, classify_name, convert_objects
from plateread.io.tables import (
    TABLE_SUFFIXES,
    Cell,
    ColumnIndices,
    MissingHeaderError,
    NumericCell,
    Row,
    Table,
    read_tables,
    validate_plate_cell,
)
from plateread.results import normalise_text

_COLUMN_NAMES = {
    "file": (
        *("file", "file name", "file path", "image", "image path", "image name", "image file", "path", "photo"),
        *("source", "img", "img path", "img name", "image id"),
    ),
    "text": (*TEXT_FIELD_NAMES, "label"),
    "class": ("class", "class name", "category", "label name", "label", "name"),
    "confidence": ("confidence", "score"),
    "x": ("xmin", "x1", "x", "left", "bbox x"),
    "y": ("ymin", "y1", "y", "top", "bbox y"),
    "width": ("w", "bbox width", "bbox w", "width"),
    "height": ("h", "bbox height", "bbox h", "height"),
    "x2": ("xmax", "x2", "right"),
    "y2": ("ymax", "y2", "bottom"),
} | {key: (key,) for key in ("x3", "y3", "x4", "y4")}
# By priority: beside corner columns, width and height are the image's size.
_BOX_FORMATS = (("x", "y", "x2", "y2", "x3", "y3", "x4", "y4"), ("x", "y", "x2", "y2"), ("x", "y", "width", "height"))
_BOX_COLUMN = re.compile(r"B?BOX.*|[XY](MIN|MAX|CENT(RE|ER)|\d)?|CENT(RE|ER)[XY]|C[XY]|POLYGON|POINTS")
_LABEL_FILE_STEMS = ("LABELS", "GROUNDTRUTH")  # by priority


def read_label_table(path: str | os.PathLike[str], notes: list[str] | None = None) -> list[Entry]:
    """Read a CSV file or workbook of labels or predictions.

    Parameters
    ----------
    path : str or PathLike
        A table with a file column, and a text column, box columns (``x,y,w,h`` or ``xmin,ymin,xmax,ymax``) or both.
    notes : list of str, optional
        Receives a message for each class or box column that is not used.

    Returns
    -------
    list of Entry
        One entry for each plate, and one with no text and no box for each image with no plate.

    Raises
    ------
    LabelError
        If the header is missing or a value is invalid or ambiguous. The message names the line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "labels.csv")
    ...     _ = path.write_text("file,text,xmin,ymin,xmax,ymax\\na.jpg,ab-123,10,20,110,45\\n")
    ...     read_label_table(path)
    [Entry(file='a.jpg', text='AB123', box=Box(x=10, y=20, width=100, height=25), confidence=None)]
    """
    return _convert_tables(_open_tables(Path(path)), [] if notes is None else notes)


def read_table_labels(source: LabelSource) -> list[Entry]:
    """Read the label tables of each subdirectory of `source`."""
    by_directory = defaultdict(list)
    for path in source.files if source.is_explicit else source.select_files(*TABLE_SUFFIXES):
        by_directory[path.parent].append(path)
    entries = []
    for paths in by_directory.values():
        origins: dict[str, Path] = {}
        for path, tables in _select_tables(paths, source).items():
            source.used.add(path)
            prefix = source.get_prefix(path)
            for entry in _convert_tables(tables, source.notes):
                name = source.index.find_image(entry.file, prefix, path.stem) or prefix + entry.file
                if origins.setdefault(name, path) != path:
                    raise LabelError(f"both {origins[name]} and {path} label {name}: pass one of them as the labels")
                entries.append(entry._replace(file=name))
    return entries


def _select_tables(paths: list[Path], source: LabelSource) -> dict[Path, list[Table]]:
    """Open the label tables among one directory's files, skipping readers' output and unrelated tables."""
    named = ([path for path in paths if normalise_text(path.stem) == stem] for stem in _LABEL_FILE_STEMS)
    if selected := paths if source.is_explicit else next(filter(None, named), []):
        return {path: _open_tables(path) for path in selected}
    opened = {}
    for path in paths:
        try:
            tables = _open_tables(path)
        except LabelError as error:
            if not isinstance(error, MissingHeaderError):
                source.reject_file(path, str(error).removeprefix(str(path)).lstrip(",: "))
            continue
        if "confidence" not in tables[0].columns:
            opened[path] = tables
    return opened


def _open_tables(path: Path) -> list[Table]:
    try:
        return read_tables(path, _COLUMN_NAMES, ["file"], _infer_columns, _has_label_columns)
    except MissingHeaderError as error:
        expected = "a 'file' column, and a 'text' column or x,y,w,h or xmin,ymin,xmax,ymax"
        raise MissingHeaderError(f"{path} has no header with {expected}") from error


def _has_label_columns(columns: ColumnIndices) -> bool:
    return "text" in columns or bool(_get_box_keys(columns))


def _infer_columns(cells: Sequence[Cell]) -> ColumnIndices | None:
    texts = list(map(str, cells))
    if Path(texts[0]).suffix.lower() not in SUFFIXES:
        return None
    if len(texts) == 2 or (any(texts[1:2]) and not any(texts[2:])):
        return {"file": 0, "text": 1}
    if len(texts) == 3 and re.fullmatch("[a-z]{2}", texts[1]):  # OpenALPR's crops: file, state, text
        return {"file": 0, "text": 2}
    raise MissingHeaderError("the first data row has columns of unknown meaning")


def _get_box_keys(columns: ColumnIndices) -> tuple[str, ...]:
    return next((keys for keys in _BOX_FORMATS if columns.keys() >= set(keys)), ())


def _convert_tables(tables: list[Table], notes: list[str]) -> list[Entry]:
    return [entry for table in tables for entry in _convert_table(table, notes)]


def _convert_table(table: Table, notes: list[str]) -> list[Entry]:
    box_keys = _get_box_keys(table.columns)
    if not box_keys and (ignored := [name for name in table.header if _BOX_COLUMN.fullmatch(normalise_text(name))]):
        notes.append(f"{table.path}: columns {ignored} are not x,y,w,h or xmin,ymin,xmax,ymax")
    entries = [_parse_row(table, row, box_keys) for row in table.rows]
    if not (box_keys and _has_class_column(table)):
        return entries
    images: dict[str, list[AnnotatedObject]] = {entry.file: [] for entry in entries}
    has_text = table.columns.get("text") != table.columns["class"]
    for entry, row in zip(entries, table.rows, strict=True):
        if entry.box:
            images[entry.file].append(
                AnnotatedObject(str(row.cells["class"]), entry.box, entry.text if has_text else "")
            )
    confidences = {(entry.file, entry.box): entry.confidence for entry in entries}
    return [
        entry._replace(confidence=confidences.get((entry.file, entry.box))) for entry in convert_objects(images, notes)
    ]


def _has_class_column(table: Table) -> bool:
    if "class" not in table.columns or "text" not in table.columns:
        return "class" in table.columns
    # A column named "label" holds either texts or class names.
    roles = [classify_name(str(row.cells["class"])) for row in table.rows if row.cells["class"]]
    class_count = sum(role in (ClassRole.PLATE, ClassRole.VEHICLE, ClassRole.CHARACTER) for role in roles)
    is_label_column = table.columns["text"] == table.columns["class"]
    return class_count > len(roles) / 2 if is_label_column else ClassRole.PLATE in roles


def _parse_row(table: Table, row: Row, box_keys: tuple[str, ...]) -> Entry:
    try:
        if not row.cells["file"]:
            raise ValueError("the file cell is empty")
        file = str(row.cells["file"]).removeprefix("'")
        box = _parse_box([row.cells[key] for key in box_keys], box_keys, table.delimiter)
        confidence = _parse_confidence(str(row.cells.get("confidence", "")))
        return Entry(file, normalise_text(validate_plate_cell(row.cells.get("text", ""))), box, confidence)
    except ValueError as error:
        raise LabelError(f"{table.format_location(row)}: {error}") from error


def _parse_box(cells: list[Cell], keys: tuple[str, ...], delimiter: str | None) -> Box | None:
    if not any(cells[:2]):
        return None
    # With semicolons, or in a workbook's text cell, a point is a thousands separator as often as a decimal mark.
    marks = ",." if delimiter in (";", None) else ","
    values = [parse_number(str(cell), "" if isinstance(cell, NumericCell) else marks) for cell in cells]
    if "x4" in keys:
        return enclose_points(values[::2], values[1::2])
    x, y, third, fourth = values
    return create_box(x, y, third, fourth) if "width" in keys else create_box(x, y, third - x, fourth - y)


def _parse_confidence(cell: str) -> float | None:
    return parse_number(cell.removesuffix("%"), "") / (100 if cell.endswith("%") else 1) if cell else None
