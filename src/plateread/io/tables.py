"""Reading CSV files and workbooks into rows with named cells."""

import csv
import io
import itertools
import math
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

from plateread.errors import LabelError

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv"}
MAX_FILE_BYTES = 256 * 2**20
MAX_HEADER_LINE = 30
_MAX_HEADER_CHARACTERS = 4096
# By priority: an unquoted header such as "Plate;Surname, first name" is delimited by the semicolon.
_DELIMITERS = "\t;,|"
# By priority. Unrestricted detection takes a short cp1252 file for Big5 or Johab.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_CP1252_CHAOS = 0.2  # charset-normalizer's default limit on implausible character sequences
_SPREADSHEET_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+|[\d.,]*\d[.,]0|#(N/A|DIV/0!|[A-Z]+[!?])", re.IGNORECASE)
# What other encodings become in cp1252: pairs of Latin-1 characters, or È and Ð for cp1250's Č and Đ.
_MOJIBAKE = re.compile(r"(?![ÄÖÜÅÆØÉÑäöüåæøéñ·]{2})[\xa1-\xff]{2}|[ÈÐ]")

Cell = str | date
"""Text without surrounding whitespace, or a workbook's `date` or `datetime`. A workbook's numbers become text."""
ColumnIndices = dict[str, int]
_HeaderMatcher = Callable[[Sequence[Cell]], tuple[ColumnIndices, bool] | None]


class NumericCell(str):
    """The text of a workbook's number, in which a point is always the decimal mark."""


class MissingHeaderError(LabelError):
    """The file has no header row with the required columns."""


class Row(NamedTuple):
    """A data row: its 1-based line number, and a cell for each key of `Table.columns` (``""`` if empty)."""

    line_number: int
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Table:
    """The data rows of a CSV file or of one worksheet.

    Attributes
    ----------
    path : Path
        The file that was read.
    sheet : str or None
        The worksheet's name; None for a text file.
    delimiter : str or None
        The field delimiter; None for a workbook.
    header : list of str
        Every cell of the header row; empty if the table has none.
    columns : dict of str to int
        The 0-based index of each requested column that the table has.
    rows : list of Row
        The rows below the header, without empty rows and repetitions of the header.
    """

    path: Path
    sheet: str | None
    delimiter: str | None
    header: list[str]
    columns: ColumnIndices
    rows: list[Row]

    def format_location(self, row: Row) -> str:
        """Return the file, sheet and line of `row`, as the prefix of an error message."""
        where = "line" if self.sheet is None else f"sheet {self.sheet!r}, row"
        return f"{self.path}, {where} {row.line_number}"


def read_tables(
    path: str | os.PathLike[str],
    column_names: Mapping[str, Sequence[str]],
    required: Collection[str],
    infer_columns: Callable[[Sequence[Cell]], ColumnIndices | None] | None = None,
    is_header: Callable[[ColumnIndices], bool] | None = None,
) -> list[Table]:
    """Read a delimited text file or a workbook.

    The header is the first of the top 30 rows that has the required columns, so titles above it are skipped.

    Parameters
    ----------
    path : str or PathLike
        A workbook (by `WORKBOOK_SUFFIXES`), or UTF-8, UTF-16 or cp1252 text delimited by commas, semicolons,
        tabs or vertical bars.
    column_names : mapping of str to sequence of str
        For each key, the header names that denote its column, by priority. Letter case, punctuation, spaces
        and a parenthesised unit are ignored.
    required : collection of str
        The keys that a header must have.
    infer_columns : callable, optional
        Used only if there is no header. Called with the cells of each top row, it returns the column indices
        for the first data row, and None for a title.
    is_header : callable, optional
        A further condition on a header, given the indices of the columns that it has.

    Returns
    -------
    list of Table
        One table for a text file; for a workbook, one for each visible sheet that has the required columns.

    Raises
    ------
    LabelError
        If the file is unreadable, malformed or larger than 256 MiB, or has no header (`MissingHeaderError`).

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "residents.csv")
    ...     _ = path.write_text("Residents\\n\\nName;Number plate\\nAda;AB 123\\n")
    ...     (table,) = read_tables(path, {"text": ["plate", "number plate"], "name": ["name"]}, ["text"])
    >>> table.rows
    [Row(line_number=4, cells={'text': 'AB 123', 'name': 'Ada'})]
    """
    file = Path(path)

    def match_header(cells: Sequence[Cell]) -> tuple[ColumnIndices, bool] | None:
        names = [_normalise_name(str(cell)) for cell in cells]
        matches = {
            key: [name for name in map(_normalise_name, aliases) if name in names]
            for key, aliases in column_names.items()
        }
        columns = {key: names.index(found[0]) for key, found in matches.items() if found}
        if not columns.keys() >= set(required) or (is_header and not is_header(columns)):
            return None
        if duplicates := [found[0] for found in matches.values() if found and names.count(found[0]) > 1]:
            raise LabelError(f"{file} has several columns named {duplicates[0]!r}: rename all but one")
        return columns, True

    def match_data_row(cells: Sequence[Cell]) -> tuple[ColumnIndices, bool] | None:
        columns = infer_columns(cells) if infer_columns and any(cells) else None
        return (columns, False) if columns else None

    sheets = _read_sheets(file) if file.suffix.lower() in WORKBOOK_SUFFIXES else None
    lines = io.StringIO(read_text(file), newline="").readlines() if sheets is None else []
    for matcher in (match_header, match_data_row):
        if tables := list(
            _parse_lines(file, lines, matcher) if sheets is None else _parse_sheets(file, sheets, matcher)
        ):
            return tables
    expected = " and a ".join(f"{column_names[key][0]!r} column" for key in required)
    raise MissingHeaderError(f"{file} has no header with a {expected} in its first {MAX_HEADER_LINE} rows")


def read_text(path: Path) -> str:
    """Return the content of a UTF-8, UTF-16 or cp1252 text file.

    Raises
    ------
    LabelError
        If the file is unreadable, larger than 256 MiB, or in another encoding.
    """
    from charset_normalizer import from_bytes

    matches = from_bytes(_read_bytes(path), threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    # Plate texts look like noise to the library's own ranking, which can prefer cp1252 for valid UTF-8.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MAX_CP1252_CHAOS):
        raise LabelError(f"{path} is not UTF-8, UTF-16 or cp1252 text: save it as UTF-8")
    return str(match)


def validate_plate_cell(cell: Cell) -> str:
    """Return the text of a plate's cell, or raise `ValueError` if a spreadsheet or an encoding has corrupted it."""
    if not isinstance(cell, str) or _SPREADSHEET_NUMBER.fullmatch(cell):
        raise ValueError(f"a spreadsheet has converted the plate to '{cell}': format the column as text and retype it")
    if _MOJIBAKE.search(cell):
        raise ValueError(f"the text {cell!r} is in a legacy encoding: save the file as UTF-8")
    return cell


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise LabelError(f"cannot open {path}: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise LabelError(f"{path} exceeds the limit of {MAX_FILE_BYTES >> 20} MiB")
    return content


def _normalise_name(name: str) -> str:
    without_unit = re.sub(r"[(\[][^()\[\]]*[)\]]\s*$", "", unicodedata.normalize("NFKC", name))
    return "".join(filter(str.isalnum, without_unit.casefold()))


def _read_sheets(path: Path) -> dict[str, list[list[Cell]]]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    def convert_cell(value: object) -> Cell:
        if isinstance(value, date):
            return value
        if isinstance(value, float):
            return NumericCell(f"{value:.15g}")  # Excel's precision; an integer has no decimal point
        return str(value.value if isinstance(value, CellError) else value).strip()

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(path)))
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        return {
            sheet.name: [list(map(convert_cell, values)) for values in sheet.to_python(False, preserve_errors=True)]
            for sheet in sheets
        }
    except CalamineError as error:
        raise LabelError(f"cannot read the workbook {path}: {error}") from error


def _parse_sheets(path: Path, sheets: dict[str, list[list[Cell]]], matcher: _HeaderMatcher) -> Iterator[Table]:
    for name, rows in sheets.items():
        for index, cells in enumerate(rows[:MAX_HEADER_LINE]):
            if match := matcher(cells):
                yield _build_table(path, name, None, enumerate(rows[index:], index + 1), *match)
                break


def _parse_lines(path: Path, lines: list[str], matcher: _HeaderMatcher) -> Iterator[Table]:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    for index, line in enumerate(lines[:MAX_HEADER_LINE]):
        sample = line[:_MAX_HEADER_CHARACTERS].rstrip("\r\n")
        try:
            delimiter = sniffer.sniff(sample, _DELIMITERS).delimiter
        except csv.Error:  # a single column
            delimiter = ","
        cells = next(csv.reader([sample], delimiter=delimiter, skipinitialspace=True), [])
        if match := matcher([cell.strip() for cell in cells]):
            yield _build_table(path, None, delimiter, _iter_records(path, lines, index, delimiter), *match)
            return


def _iter_records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, Sequence[Cell]]]:
    # Without `strict`, an unclosed quote would silently consume the rest of the file.
    reader = csv.reader(itertools.islice(lines, start, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = start + 1
    try:
        for cells in reader:
            yield line_number, [cell.strip() for cell in cells]
            line_number = start + reader.line_num + 1
    except csv.Error as error:
        raise LabelError(f"{path}, line {line_number}: malformed quoted field ({error})") from error


def _build_table(
    path: Path,
    sheet: str | None,
    delimiter: str | None,
    records: Iterable[tuple[int, Sequence[Cell]]],
    columns: ColumnIndices,
    has_header: bool,
) -> Table:
    records = iter(records)
    header = list(map(str, next(records)[1])) if has_header else []
    table = Table(path, sheet, delimiter, header, columns, [])
    header_cells = {key: header[index] for key, index in columns.items()} if has_header else None
    for line_number, cells in records:
        row = Row(line_number, {key: cells[index] if index < len(cells) else "" for key, index in columns.items()})
        if has_header and any(cells[len(header) :]):
            raise LabelError(
                f"{table.format_location(row)}: {len(cells)} fields, but the header has {len(header)}: "
                f"quote values that contain {delimiter!r}"
            )
        if row.cells != header_cells and any(char.isalnum() for cell in cells for char in str(cell)):
            table.rows.append(row)
    return table
