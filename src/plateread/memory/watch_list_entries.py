"""A watch list's entries, and their columns in a CSV file or a workbook."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time

from plateread.errors import LabelError, SettingsError
from plateread.io.tables import Cell, Table, read_tables, validate_plate_cell
from plateread.memory.dates import infer_day_first, list_interpretations, parse_date
from plateread.memory.keys import compute_typed_keys
from plateread.memory.scoring import MAX_TEXT_LENGTH
from plateread.results import normalise_text

_PLATE_HEADERS = (
    "plate, plates, plate number, plate no, plate text, number plate, licence plate, license plate, "
    "licence plate number, license plate number, registration, registration number, registration no, "
    "registration plate, reg, reg no, reg number, vehicle registration, car registration, vehicle number, "
    "vehicle plate, car plate, vrm, vrn, plate 1, text, kennzeichen, kfz-kennzeichen, nummernschild, kenteken, "
    "plaque, immatriculation, matrícula, matricula, placa, targa, plaka, номер, госномер, پلاک, شماره پلاک, اللوحة, "
    "رقم اللوحة, 车牌, 车牌号, 차량번호, ナンバー"
)
_COLUMN_NAMES = {
    key: names.split(", ")
    for key, names in {
        "text": _PLATE_HEADERS,
        "second_text": "plate 2, second plate",
        "third_text": "plate 3, third plate",
        "name": "name, full name, resident, resident name, owner, owner name, driver, driver name, holder, tenant, "
        "employee, visitor, person, halter, naam, nom, nombre, nome, имя, نام, الاسم, 姓名, 이름, 氏名",
        "first_name": "first name, given name, forename, vorname",
        "last_name": "last name, surname, family name, nachname",
        "valid_from": "valid from, from, start, starts, start date, from date, date from, valid since, gültig ab, "
        "gültig von, von, geldig vanaf, valide du, desde",
        "valid_until": "valid until, until, valid to, valid till, valid through, valid thru, to, end, ends, end date, "
        "to date, date to, expires, expires on, expiry, expiry date, expiration, expiration date, gültig bis, bis, "
        "geldig tot, valide jusqu'au, hasta",
    }.items()
}
_TEXT_KEYS, _DATE_KEYS = ("text", "second_text", "third_text"), ("valid_from", "valid_until")
_PLACEHOLDERS = {"", "n/a", "none", "tbd", "tba", "unknown"}
_VALIDITY_HEADER = re.compile("expir|valid|until|gültig", re.IGNORECASE)
_MIN_SPLIT_LENGTH, _MAX_INFERRED_LENGTH = 5, 10  # characters


@dataclass(frozen=True, slots=True)
class WatchListEntry:
    """One plate of a watch list.

    Parameters
    ----------
    text : str
        The plate, with any letter case and separators.
    name : str, optional
        Its holder.
    valid_from, valid_until : date or datetime, optional
        The first and last day of validity, both inclusive, in local time. None is unlimited.

    Raises
    ------
    SettingsError
        If `text` has no letters or digits or more than 20, or `valid_from` is after `valid_until`.

    Examples
    --------
    >>> WatchListEntry("KA PL 2468", valid_until=date(2030, 6, 30)).is_valid_at(datetime(2030, 6, 30, 23, 59))
    True
    """

    text: str
    name: str = ""
    valid_from: date | None = None
    valid_until: date | None = None
    keys: tuple[str, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", compute_typed_keys(self.text))
        if not 0 < len(self.keys[0]) <= MAX_TEXT_LENGTH:
            raise SettingsError(f"a plate needs 1 to {MAX_TEXT_LENGTH} letters and digits, not {self.text[:60]!r}")
        start, end = self.valid_from, self.valid_until
        if start and end and _convert_to_local(start, time.min) > _convert_to_local(end, time.max):
            raise SettingsError(f"valid from ({start}) is after valid until ({end})")

    def is_valid_at(self, when: datetime) -> bool:
        """Return whether `when` is in the period of validity. A naive `when` is local time."""
        local = _convert_to_local(when, time.min)
        has_started = self.valid_from is None or _convert_to_local(self.valid_from, time.min) <= local
        return has_started and (self.valid_until is None or local <= _convert_to_local(self.valid_until, time.max))


def _convert_to_local(value: date, time_of_day: time) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time_of_day)
    return value.astimezone().replace(tzinfo=None) if value.tzinfo else value


def read_entries(path: str | os.PathLike[str]) -> Iterator[WatchListEntry]:
    """Read a watch list's file. See `WatchList.from_file`."""
    table, *other_tables = read_tables(path, _COLUMN_NAMES, ["text"], _infer_columns)
    if other_tables:
        sheets = ", ".join(repr(each.sheet) for each in (table, *other_tables))
        raise LabelError(f"{path} has plates on several sheets ({sheets}): merge them, or hide all but one")
    _check_ignored_columns(table)
    is_day_first = infer_day_first(row.cells.get(key, "") for row in table.rows for key in _DATE_KEYS)
    for row in table.rows:
        cells = row.cells
        try:
            name = " ".join(str(cells[key]) for key in ("first_name", "name", "last_name") if cells.get(key))
            period = [parse_date(cells[key], is_day_first) if cells.get(key) else None for key in _DATE_KEYS]
            plate_cells = [validate_plate_cell(cells[key]) for key in _TEXT_KEYS if key in cells]
            for text in (text for cell in plate_cells for text in _split_plates(cell)):
                yield WatchListEntry(text, name, *period)
        except ValueError as error:
            raise LabelError(f"{table.format_location(row)}: {error}") from error


def _infer_columns(cells: Sequence[Cell]) -> dict[str, int] | None:
    """Accept a list with no header only if it has plates and perhaps names: any other column could be a date."""
    first, *rest = cells
    text = normalise_text(first) if isinstance(first, str) else ""
    if not 1 < len(text) <= _MAX_INFERRED_LENGTH or not (any(map(str.isdigit, text)) or str(first).isupper()):
        return None
    if len(rest) > 1 or any(map(list_interpretations, rest)):
        return None
    return {"text": 0, "name": 1}


def _check_ignored_columns(table: Table) -> None:
    """Refuse a column that may limit validity under a header that is not known: ignoring it admits expired plates."""
    if not table.header:
        if row := next((row for row in table.rows if row.cells["name"] and _is_date(row.cells["name"])), None):
            raise LabelError(f"{table.format_location(row)}: a date needs a header row, such as 'plate, valid until'")
        return
    ignored = [
        name
        for index, name in enumerate(table.header)
        if index not in table.columns.values() and normalise_text(name) and table.header.count(name) == 1
    ]
    if not ignored or set(_DATE_KEYS) <= table.columns.keys():
        return
    columns = {name: [name] for name in ignored}
    rows = read_tables(table.path, columns, ignored)[0].rows
    for name in ignored:
        cells = [cell for cell in {row.cells[name] for row in rows} if _is_date(cell)]
        has_future_date = any(list_interpretations(cell)[0].toordinal() > date.today().toordinal() for cell in cells)
        if (cells and _VALIDITY_HEADER.search(name)) or (has_future_date and "valid_until" not in table.columns):
            raise LabelError(
                f"{table.path}: the column {name!r} has dates that may limit access: rename it to 'valid from' or "
                "'valid until', or add both of those columns if it does not"
            )


def _is_date(cell: Cell) -> bool:
    return isinstance(cell, date) or bool(re.search(r"\d\W+\w+\W+\d|\d, \d{4}", cell) and list_interpretations(cell))


def _split_plates(cell: str) -> list[str]:
    if cell.lower() in _PLACEHOLDERS or not any(map(str.isalnum, cell)):
        return []
    # These characters also separate the groups and rows of one plate.
    parts = re.split(r"[,;/&\n]", cell)
    return parts if len(parts) > 1 and all(map(_is_whole_plate, parts)) else [cell]


def _is_whole_plate(part: str) -> bool:
    text = normalise_text(part)
    return len(text) >= _MIN_SPLIT_LENGTH and not text.isdigit() and not text.isalpha()
