"""A results file that can be resumed after an interruption."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import filelock

from plateread.errors import SettingsError
from plateread.io.files import replace_atomically, truncate_stem
from plateread.io.urls import describe_source
from plateread.output.formats import LineFormat
from plateread.output.text import escape_unprintable
from plateread.results import Result


@dataclass(frozen=True)
class _State:
    """What a resumed run needs besides the records. It is stored in a hidden file, and contains no plates."""

    option_digests: dict[str, str]
    base_directory: str  # which relative sources refer to; itself relative to the results file's directory
    complete_size: int | None = None  # the file's size in bytes, if the last run ended after a whole record


class _Record(NamedTuple):
    key: str
    is_complete: bool
    start: int  # byte offsets
    end: int


@contextmanager
def open_results_file(path: Path, output_format: LineFormat, options: Mapping[str, object]) -> Iterator["ResultsFile"]:
    """Lock a results file for one run. Its content is replaced unless `ResultsFile.resume` is called first.

    Parameters
    ----------
    path : Path
        A regular file, which need not exist.
    output_format : LineFormat
    options : mapping of str to object
        The settings that affect records, by option name. A `Path` is compared by its content.

    Raises
    ------
    SettingsError
        If another process has locked `path`.
    """
    lock = filelock.FileLock(_get_hidden_path(path, "lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise SettingsError(f"another run is writing {path}") from None
    results_file = ResultsFile(path, output_format, options)
    try:
        yield results_file
    finally:
        try:
            results_file.close()
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()


class ResultsFile:
    """An output that has exactly one complete record for each image, however often it is resumed."""

    def __init__(self, path: Path, output_format: LineFormat, options: Mapping[str, object]) -> None:
        self._path, self._format = path, output_format
        self._state_path = _get_hidden_path(path, "resume")
        self._directory = path.resolve().parent
        self._base_directory = self._working_directory = Path.cwd()
        self._option_digests = {name: _compute_digest(value) for name, value in options.items()}
        self._file: IO[bytes] | None = None
        self._kept_records: list[_Record] = []
        self._completed_keys: set[str] = set()
        self._complete_size = 0

    def resume(self, sources: Iterable[str]) -> None:
        """Keep the existing records, except the failed or incomplete ones of `sources`, which will be read again.

        Raises
        ------
        SettingsError
            If the file is not in this format, or has results that other options produced.
        """
        if not self._path.exists():
            return
        state = self._load_state()
        if state and (base_directory := (self._directory / state.base_directory).resolve()).is_dir():
            self._base_directory = base_directory
        records = self._parse_records(state.complete_size if state else None)
        retried_keys = {record.key for record in records if not record.is_complete}
        if retried_keys:
            retried_keys &= {_compute_key(source, self._working_directory) for source in sources}
        self._kept_records = [record for record in records if record.key not in retried_keys]
        self._completed_keys = {record.key for record in self._kept_records}
        if state and any(record.is_complete for record in self._kept_records):
            previous = state.option_digests
            if changed := [name for name, digest in self._option_digests.items() if previous.get(name) != digest]:
                raise SettingsError(f"cannot resume: {self._path} was written with a different {', '.join(changed)}")

    def has_record(self, source: str) -> bool:
        """Return whether `resume` kept a record of `source`, under any spelling of its path."""
        return bool(self._completed_keys) and _compute_key(source, self._working_directory) in self._completed_keys

    def write_result(self, result: Result) -> None:
        """Append and flush the record of `result`."""
        if self._base_directory != self._working_directory and result.source != "-":
            result = replace(result, source=str(self._working_directory / result.source))
        file = self.start()
        file.write(self._format.format_record(result).encode())
        file.flush()
        self._complete_size = file.tell()

    def start(self) -> IO[bytes]:
        """Reduce the file to the header and the kept records, if that is not yet done, and return it."""
        if self._file is None:
            header, kept = self._format.header.encode(), self._kept_records
            size = len(header) + sum(record.end - record.start for record in kept)
            if kept and kept[-1].end != size:  # records were dropped from the middle
                with replace_atomically(self._path) as file, self._path.open("rb") as previous:
                    file.write(header)
                    for record in kept:
                        previous.seek(record.start)
                        file.write(previous.read(record.end - record.start))
            self._file = self._path.open("ab")
            self._file.truncate(size if kept else 0)
            self._file.seek(0, os.SEEK_END)
            self._file.write(b"" if kept else header)
            self._complete_size = size
            self._save_state(None)
        return self._file

    def close(self) -> None:
        """Close the file, and record where its last complete record ends."""
        if self._file:
            self._file.close()
            self._save_state(self._complete_size)

    def _parse_records(self, complete_size: int | None) -> list[_Record]:
        format_error = SettingsError(f"cannot resume: {self._path} is not a results file in this format")
        header, prefix = self._format.header.encode(), self._format.line_prefix.encode()
        records: list[_Record] = []
        with self._path.open("rb") as file:
            if not header.startswith(file.read(len(header))):
                raise format_error
            offset = file.tell()
            for line in file:
                if not prefix.startswith(line[: len(prefix)]):
                    raise format_error
                if not line.endswith(b"\n") and not _is_json(line):
                    break
                try:
                    source, is_error = self._format.parse_line(line.decode())
                    key = _compute_key(source, self._base_directory)
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise format_error from error
                if not line.endswith(b"\n"):
                    break
                start = records.pop().start if records and records[-1].key == key else offset
                offset += len(line)
                records.append(_Record(key, not is_error, start, offset))
        if records and self._format.has_multiline_records and offset != complete_size:
            records[-1] = records[-1]._replace(is_complete=False)  # further lines of it may be missing
        return records

    def _load_state(self) -> _State | None:
        try:
            return _State(**json.loads(self._state_path.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise SettingsError(f"cannot resume: {self._state_path} is damaged; delete it to resume anyway") from error

    def _save_state(self, complete_size: int | None) -> None:
        is_same_drive = self._base_directory.drive == self._directory.drive
        base_directory = os.path.relpath(self._base_directory, self._directory) if is_same_drive else None
        state = _State(self._option_digests, base_directory or str(self._base_directory), complete_size)
        with replace_atomically(self._state_path) as file:
            file.write(json.dumps(asdict(state)).encode())


def _get_hidden_path(path: Path, suffix: str) -> Path:
    target = path.resolve()
    return target.with_name(f".{truncate_stem(target.name)}.{suffix}")


def _compute_digest(value: object) -> str:
    is_file = isinstance(value, Path) and value.is_file()
    return hashlib.sha256(Path(str(value)).read_bytes() if is_file else ascii(value).encode()).hexdigest()[:16]


def _compute_key(source: str, base_directory: Path) -> str:
    """Return one string for all spellings of a path, including the escaped one in a record."""
    directory, name = os.path.split(escape_unprintable(describe_source(source)))
    return f"{_resolve_directory(directory, base_directory)}/{name}".encode("ascii", "backslashreplace").decode()


@lru_cache(maxsize=1024)
def _resolve_directory(directory: str, base_directory: Path) -> str:
    return os.path.realpath(base_directory / directory)


def _is_json(line: bytes) -> bool:
    with suppress(ValueError):
        return isinstance(json.loads(line), dict)
    return False
