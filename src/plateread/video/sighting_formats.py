"""The text formats of sightings and events, one line each."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from plateread.output.text import escape_unprintable, format_csv_line, pad_cell
from plateread.results import Sighting
from plateread.video.events import Event

if TYPE_CHECKING:
    from plateread.memory import WatchList

SightingFormat = Literal["table", "jsonl", "csv"]

# Each column's name in CSV, and its title, width and number format in a table.
_EVENT_COLUMNS = {
    "kind": ("EVENT", 10, ""),
    "track_id": ("TRACK", 7, ""),
    "timestamp": ("TIME", 10, ".2f"),
    "wall_time": ("WALL TIME", 31, ""),
}
_SIGHTING_COLUMNS = {
    "text": ("PLATE", 16, ""),
    "confidence": ("CONFIDENCE", 12, ".3f"),
    "start": ("START", 10, ".2f"),
    "end": ("END", 10, ".2f"),
    "frames": ("FRAMES", 8, ""),
}
_MATCH_COLUMNS = {
    "match_text": ("MATCH", 16, ""),
    "match_name": ("NAME", 24, ""),
    "match_confidence": ("MATCH CONFIDENCE", 16, ".3f"),
}


@dataclass(frozen=True)
class LineFormatter:
    """Formats the output of `plateread video`.

    Parameters
    ----------
    output_format : {"table", "jsonl", "csv"}
    has_events : bool
        Whether the records are `Event`s, not `Sighting`s.
    watch_list : WatchList, optional
        Adds each plate's match to its record.
    """

    output_format: SightingFormat
    has_events: bool = False
    watch_list: "WatchList | None" = None

    @property
    def header(self) -> str:
        """The line that precedes the records, or an empty string for JSON Lines."""
        if self.output_format == "table":
            return self._format_table_row([title for title, _, _ in self._columns.values()])
        return ",".join(self._columns) + "\n" if self.output_format == "csv" else ""

    def format_record(self, record: Event | Sighting) -> str:
        """Return the line for `record`, with its line break."""
        sighting, wall_time = (record.sighting, record.wall_time) if isinstance(record, Event) else (record, None)
        match = None if self.watch_list is None else self.watch_list.match_plate(sighting.plate, when=wall_time)
        if self.output_format == "jsonl":
            data = record.to_dict()
            if self.watch_list is not None:
                data.get("sighting", data)["plate"]["match"] = match and match.to_dict()
            return json.dumps(data) + "\n"
        values: dict[str, Any] = {
            "text": sighting.plate.text,
            "confidence": round(sighting.plate.confidence, 4),
            "start": round(sighting.start, 3),
            "end": round(sighting.end, 3),
            "frames": sighting.frames,
        }
        if isinstance(record, Event):
            values |= {"kind": record.kind, "track_id": record.track_id, "timestamp": round(record.timestamp, 3)}
        if wall_time:
            values["wall_time"] = wall_time.isoformat(timespec="milliseconds")
        if match:
            values |= {"match_text": match.text, "match_name": match.name}
            values["match_confidence"] = round(match.confidence, 4)
        if self.output_format == "csv":
            return format_csv_line(values.get(name, "") for name in self._columns)
        cells = [format(values[name], spec) if name in values else "" for name, (_, _, spec) in self._columns.items()]
        return self._format_table_row(cells)

    def is_own_first_line(self, line: str) -> bool:
        """Return whether a log that starts with `line` has this format and these columns."""
        if self.header:
            return line.rstrip("\r\n") == self.header.rstrip("\n")
        return line.startswith('{"kind": ' if self.has_events else '{"plate": ')

    @property
    def _columns(self) -> dict[str, tuple[str, int, str]]:
        event_columns = _EVENT_COLUMNS if self.has_events else {}
        return event_columns | _SIGHTING_COLUMNS | ({} if self.watch_list is None else _MATCH_COLUMNS)

    def _format_table_row(self, cells: list[str]) -> str:
        widths = (width for _, width, _ in self._columns.values())
        padded = (pad_cell(escape_unprintable(cell), width) for cell, width in zip(cells, widths, strict=True))
        return "".join(padded).rstrip() + "\n"
