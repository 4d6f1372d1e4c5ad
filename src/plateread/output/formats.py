"""Line-based formats of results. Each image's record consists of whole lines, so it can be written immediately."""

import csv
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from plateread.decode.decoder import MAX_ALTERNATIVES
from plateread.decode.formats import Formats
from plateread.output.text import (
    escape_unprintable,
    format_csv_line,
    insert_direction_marks,
    measure_display_width,
    pad_cell,
)
from plateread.results import Plate, Result

MatchFunction = Callable[[Plate], Any]  # WatchList.match_plate


class ParsedLine(NamedTuple):
    """The image that a line of output is about, and whether reading it failed."""

    source: str
    is_error: bool


class LineFormat(ABC):
    """A format that can be written incrementally and parsed again for `--resume`.

    Attributes
    ----------
    header : str
        The text before the first record.
    line_prefix : str
        The text that every line after the header starts with.
    has_multiline_records : bool
        Whether an image with several plates has several lines.
    """

    header = ""
    line_prefix: ClassVar[str] = ""
    has_multiline_records: ClassVar[bool] = False

    @abstractmethod
    def format_record(self, result: Result) -> str:
        """Return the lines for one image, each ending with a newline."""

    @abstractmethod
    def parse_line(self, line: str) -> ParsedLine:
        """Parse a line of a record; raise ValueError, LookupError or TypeError if it is not in this format."""


class TableFormat(LineFormat):
    """Aligned columns for a terminal, with one line for each plate."""

    has_multiline_records = True
    _ERROR_CELL = "(error)"
    _COLUMNS = (("PLATE", 16), ("CONFIDENCE", 12), ("BOX", 22), ("LEAST SURE", 12))
    _MATCH_COLUMNS = (("MATCH", 16), ("NAME", 24), ("MATCH CONFIDENCE", 18))

    def __init__(self, match_plate: MatchFunction | None = None, is_terminal: bool = False) -> None:
        self._match_plate, self._is_terminal = match_plate, is_terminal
        titles, self._widths = zip(*self._COLUMNS, *(self._MATCH_COLUMNS if match_plate else ()), strict=True)
        self.header = self._format_line(titles, "FILE")

    def format_record(self, result: Result) -> str:
        rows = [self._get_cells(plate) for plate in result.plates]
        rows = rows or [[self._ERROR_CELL if result.error else "(no plate)"]]
        return "".join(self._format_line(cells, result.source) for cells in rows)

    def parse_line(self, line: str) -> ParsedLine:
        index = width = 0
        while width < sum(self._widths):
            width += measure_display_width(line[index])
            index += 1
        return ParsedLine(line[index:].removesuffix("\n"), line.startswith(self._ERROR_CELL))

    def _get_cells(self, plate: Plate) -> list[str]:
        weakest = min(plate.characters, key=lambda character: character.confidence)
        cells = [
            insert_direction_marks(plate.text) if self._is_terminal else plate.text,
            f"{plate.confidence:.3f}",
            "{},{} {}x{}".format(*plate.box),
            f"{pad_cell(weakest.char, 0)}{weakest.confidence:.3f}",
        ]
        if self._match_plate and (match := self._match_plate(plate)):
            cells += [match.text, escape_unprintable(match.name), f"{match.confidence:.3f}"]
        return cells

    def _format_line(self, cells: Sequence[str], source: str) -> str:
        """Overlong cells are truncated, so that `source` always starts in the same column."""
        line = ""
        for cell, width in zip([*cells, *[""] * len(self._widths)], self._widths, strict=False):
            cell = cell[: 4 * width]
            while measure_display_width(cell) >= width:
                cell = cell[:-2] + "…"
            line += pad_cell(cell, width)
        return f"{line}{escape_unprintable(source)}\n"


class JsonLinesFormat(LineFormat):
    """`Result.to_dict()` on one line for each image."""

    line_prefix = '{"source": "'

    def __init__(self, match_plate: MatchFunction | None = None) -> None:
        self._match_plate = match_plate

    def format_record(self, result: Result) -> str:
        record = result.to_dict()
        if self._match_plate:
            for entry, match in zip(record["plates"], map(self._match_plate, result.plates), strict=True):
                entry["match"] = match.to_dict() if match else None
        return json.dumps(record) + "\n"

    def parse_line(self, line: str) -> ParsedLine:
        result = Result.from_dict(json.loads(line))
        return ParsedLine(result.source, result.error is not None)


class CsvFormat(LineFormat):
    """One row for each plate, or one for an image without plates."""

    line_prefix = '"'
    has_multiline_records = True
    _COLUMNS = ("file", "text", "confidence", "x", "y", "w", "h", "rows", "error")
    _MATCH_COLUMNS = ("match_text", "match_name", "match_confidence")

    def __init__(self, match_plate: MatchFunction | None = None) -> None:
        self._match_plate = match_plate
        self._columns = self._COLUMNS + (self._MATCH_COLUMNS if match_plate else ())
        self.header = ",".join(self._columns) + "\n"

    def format_record(self, result: Result) -> str:
        rows = [self._get_cells(plate) for plate in result.plates] or [{"error": result.error or ""}]
        return "".join(
            format_csv_line([result.source, *(row.get(column, "") for column in self._columns[1:])]) for row in rows
        )

    def parse_line(self, line: str) -> ParsedLine:
        row = dict(zip(self._columns, next(csv.reader([line])), strict=True))
        return ParsedLine(row["file"].removeprefix("'"), bool(row["error"]))

    def _get_cells(self, plate: Plate) -> dict[str, object]:
        values = [plate.text, round(plate.confidence, 4), *plate.box, " / ".join(plate.rows), ""]
        if self._match_plate and (match := self._match_plate(plate)):
            values += [match.text, match.name, round(match.confidence, 4)]
        return dict(zip(self._columns[1:], values, strict=False))


class OpenAlprFormat(LineFormat):
    """The JSON of `alpr -j`, with the file name and any error added.

    Parameters
    ----------
    formats : Formats
        Determines each candidate's `matches_template`.
    roi : sequence of float, optional
        The (x, y, width, height) to report as the region of interest.
    max_candidates : int
        The limit on each plate's candidates, including the best.
    detect_region : bool
        Report a plate's most probable country as its `region`.
    match_plate : callable, optional
        Adds `match` to each plate.
    """

    line_prefix = '{"version":'

    def __init__(
        self,
        formats: Formats,
        roi: Sequence[float] | None = None,
        max_candidates: int = MAX_ALTERNATIVES + 1,
        detect_region: bool = False,
        match_plate: MatchFunction | None = None,
    ) -> None:
        self._formats, self._roi, self._max_candidates = formats, roi, max_candidates
        self._detect_region, self._match_plate = detect_region, match_plate

    def create_record(self, result: Result) -> dict[str, Any]:
        """Return the JSON object for one image."""
        milliseconds, (width, height) = result.seconds * 1000, result.size
        region_of_interest = dict(zip(("x", "y", "width", "height"), self._roi or (0, 0, width, height), strict=True))
        return {
            "version": 2,
            "data_type": "alpr_results",
            "epoch_time": round(time.time() * 1000),
            "img_width": width,
            "img_height": height,
            "processing_time_ms": milliseconds,
            "regions_of_interest": [region_of_interest],
            "results": [
                self._create_plate_entry(plate, index, milliseconds / len(result.plates))
                for index, plate in enumerate(result.plates)
            ],
            "filename": result.source,
        } | ({"error": result.error} if result.error else {})

    def format_record(self, result: Result) -> str:
        return json.dumps(self.create_record(result), separators=(",", ":")) + "\n"

    def parse_line(self, line: str) -> ParsedLine:
        record = json.loads(line)
        return ParsedLine(record["filename"], "error" in record)

    def _create_plate_entry(self, plate: Plate, index: int, milliseconds: float) -> dict[str, Any]:
        candidates = [
            {
                "plate": text,
                "confidence": 100 * confidence,
                "matches_template": int(self._formats.match_region(text) is not None),
            }
            for text, confidence in [(plate.text, plate.confidence), *plate.alternatives][: self._max_candidates]
        ]
        is_detected = self._detect_region and plate.countries
        region, region_probability = plate.countries[0] if is_detected else (plate.region or "", 0)
        entry = candidates[0] | {
            "plate_index": index,
            "region": region,
            "region_confidence": round(100 * region_probability),
            "processing_time_ms": milliseconds,
            "requested_topn": self._max_candidates,
            "coordinates": [{"x": round(x), "y": round(y)} for x, y in plate.corners],
            "candidates": candidates,
        }
        if self._match_plate:
            entry["match"] = match.to_dict() if (match := self._match_plate(plate)) else None
        return entry
