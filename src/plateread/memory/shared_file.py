"""A memory's file, which several processes may change."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from plateread.io.files import remove_temporary_files
from plateread.memory.prototype_store import PrototypeStore, Snapshot


def read_file_signature(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes whenever the file does, or None if the file is inaccessible."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def lock_file(path: Path) -> AbstractContextManager[Any]:
    """Return the lock that every writer of the memory at `path` holds. A thread may acquire it again."""
    from filelock import FileLock

    target = path.resolve()
    return FileLock(target.with_name(f".{target.name}.lock"), is_singleton=True)


class SharedFile:
    """Synchronises one store with one file, by three-way merges against the file's last known state.

    Parameters
    ----------
    path : Path
        Absolute. Readers need no lock, since the file is replaced atomically.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._base: Snapshot | None = None
        self._signature: tuple[int, ...] | None = None

    def load_store(self) -> PrototypeStore:
        """Read the file, and make it the base of later merges."""
        signature = read_file_signature(self.path)
        store = PrototypeStore.load(self.path)
        self._base, self._signature = store.take_snapshot(), signature
        return store

    def pull_changes(self, store: PrototypeStore) -> None:
        """Merge other processes' changes into `store`. This costs one `stat` if there are none."""
        base = self._base
        if base and read_file_signature(self.path) not in (self._signature, None):
            store.merge_changes(base, self.load_store())

    def save_store(self, store: PrototypeStore) -> None:
        """Write `store`, merged with the changes since it was last read from or written to this file."""
        with lock_file(self.path):
            self.pull_changes(store)
            store.remove_expired()
            remove_temporary_files(self.path)
            store.save(self.path)
            self._base, self._signature = store.take_snapshot(), read_file_signature(self.path)

    def erase_records(self, texts: Collection[str] = ()) -> bool:
        """Erase `texts` and the expired plates from the file, and return whether it had any of `texts`."""
        if not self.path.exists():
            return False
        with lock_file(self.path):
            remove_temporary_files(self.path)
            saved = PrototypeStore.load(self.path)
            expired_count, removed_count = saved.remove_expired(), sum(map(saved.remove_text, texts))
            if expired_count or removed_count:
                saved.save(self.path)
        return removed_count > 0
