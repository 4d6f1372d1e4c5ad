"""The event log: one SQLite file."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import cv2
from rapidfuzz.distance import Levenshtein

from plateread.errors import SettingsError
from plateread.memory.keys import compute_key
from plateread.results import normalise_text
from plateread.serve.config import LogConfig
from plateread.serve.events import SiteEvent

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PLRD")
_OWNER_ONLY = 0o600
_MAX_CROP_WIDTH = 320  # pixels
_MIN_FUZZY_LENGTH = 4  # characters: with one of fewer wrong, a query matches most plates
_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    id TEXT PRIMARY KEY,
    time REAL NOT NULL,
    camera TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    confidence REAL NOT NULL,
    match_text TEXT,
    match_name TEXT,
    deliveries TEXT NOT NULL DEFAULT '{{}}',
    crop BLOB
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_text ON events (text, match_text, match_name);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class LoggedEvent(NamedTuple):
    """One row of the log. `deliveries` maps each target's name to its outcome."""

    id: str
    time: datetime
    camera: str
    kind: str
    text: str
    confidence: float
    match_text: str | None
    match_name: str | None
    deliveries: dict[str, str]
    has_crop: bool


class EventLog:
    """Stores events until their retention period ends. It can be shared between threads.

    Parameters
    ----------
    config : LogConfig
        The file is created if it does not exist, and is readable by its owner alone.

    Raises
    ------
    SettingsError
        If the file cannot be opened, is another program's, or has a newer schema. It is left unchanged.
    """

    def __init__(self, config: LogConfig) -> None:
        self._config, self._lock = config, threading.Lock()
        try:
            if not config.path.exists():
                config.path.touch(_OWNER_ONLY)
            self._writer = self._connect()
            self._prepare_file()
            self.delete_expired()
        except (OSError, sqlite3.Error) as error:
            raise SettingsError(f"log.path: cannot use {config.path}: {error}") from error

    def add_event(self, event: SiteEvent) -> None:
        """Insert an event. It is on disk when this returns."""
        crop = None
        if self._config.crops and event.crop is not None and event.crop.size:
            height, width = event.crop.shape[:2]
            scale = min(_MAX_CROP_WIDTH / width, 1)
            size = round(width * scale), max(round(height * scale), 1)
            crop = cv2.imencode(".jpg", cv2.resize(event.crop, size, interpolation=cv2.INTER_AREA))[1].tobytes()
        match = (event.match.text, event.match.name) if event.match else (None, None)
        values = event.id, event.time.timestamp(), event.camera, event.kind, event.plate.text, event.plate.confidence
        with self._lock:
            self._writer.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, '{}', ?)", (*values, *match, crop))

    def add_outcome(self, event_id: str, target: str, outcome: str) -> None:
        """Record the outcome of an event's delivery to a target."""
        with self._lock:
            self._writer.execute(
                "UPDATE events SET deliveries = json_patch(deliveries, ?) WHERE id = ?",
                (json.dumps({target: outcome}), event_id),
            )

    def iter_events(self, query: str = "", limit: int = -1) -> Iterator[LoggedEvent]:
        """Iterate over the events, newest first.

        Parameters
        ----------
        query : str
            Part of a name, or all or part of a plate. From four characters, one may be wrong.
        limit : int
            The maximum number of events, or -1 for all.
        """
        # Each query has its own connection, so that a long export never delays an event.
        with closing(self._connect()) as connection:
            condition, parameters = "", []
            if query.strip():
                condition = """AND (text IN (SELECT value FROM json_each(?))
                    OR match_name IN (SELECT value FROM json_each(?)))"""
                parameters = [json.dumps(values) for values in _search_values(connection, query)]
            for identifier, seconds, *cells, deliveries, has_crop in connection.execute(
                f"""SELECT id, time, camera, kind, text, confidence, match_text, match_name, deliveries,
                typeof(crop) = 'blob' FROM events WHERE time >= ? {condition} ORDER BY time DESC LIMIT ?""",
                (self._compute_cutoff(), *parameters, limit),
            ):
                when = datetime.fromtimestamp(seconds, UTC)
                yield LoggedEvent._make((identifier, when, *cells, json.loads(deliveries), bool(has_crop)))

    def read_crop(self, event_id: str) -> bytes | None:
        """Return an event's crop as JPEG, or None if there is none."""
        with closing(self._connect()) as connection:
            query = "SELECT crop FROM events WHERE id = ? AND time >= ?"
            row = connection.execute(query, (event_id, self._compute_cutoff())).fetchone()
        return row[0] if row else None

    def delete_expired(self) -> None:
        """Erase the events older than the retention period, from the file and its write-ahead log."""
        with self._lock:
            self._writer.execute("DELETE FROM events WHERE time < ?", (self._compute_cutoff(),))
        # With no timeout, the checkpoint is skipped while an export is running, instead of blocking writers.
        with self._lock, closing(self._connect(timeout=0)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._writer.close()

    def _compute_cutoff(self) -> float:
        return time.time() - self._config.retention_days * 86400

    def _connect(self, timeout: float = 2.0) -> sqlite3.Connection:
        # With mode=rw, a deleted log is not created again with the default permissions.
        uri = f"{self._config.path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(uri, timeout, isolation_level=None, check_same_thread=False, uri=True)

    def _prepare_file(self) -> None:
        path, writer = self._config.path, self._writer
        application_id, version, table_count = writer.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if table_count and application_id != _APPLICATION_ID:
            raise SettingsError(f"log.path: {path} is a database, but not a plateread event log")
        if version > SCHEMA_VERSION:
            raise SettingsError(f"log.path: {path} has schema version {version}; this release reads {SCHEMA_VERSION}")
        path.chmod(_OWNER_ONLY)
        writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        if not table_count:
            writer.executescript(_SCHEMA)


def _search_values(connection: sqlite3.Connection, query: str) -> tuple[list[str], list[str]]:
    """Find the logged texts and names that match a query."""
    key, name_part = compute_key(normalise_text(query)), query.strip().casefold()
    texts, names = set(), set()
    for text, name in connection.execute("SELECT DISTINCT text, match_name FROM events"):
        if key and _matches_key(compute_key(text), key):
            texts.add(text)
        if name and name_part in name.casefold():
            names.add(name)
    return list(texts), list(names)


def _matches_key(text: str, key: str) -> bool:
    if len(key) < _MIN_FUZZY_LENGTH:
        return key in text
    parts = [text, *(text[start : start + len(key)] for start in range(len(text) - len(key) + 1))]
    return any(Levenshtein.distance(part, key, score_cutoff=1) <= 1 for part in parts)
