"""Atomic file replacement: a file is either complete or unchanged."""

import contextlib
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_MAX_STEM_BYTES = 230


@contextlib.contextmanager
def replace_atomically(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` when the block exits without an exception.

    Parameters
    ----------
    path : str or os.PathLike
        The file to create or replace. A symbolic link is followed. A device or FIFO is written in place.
    mode : int
        The most permissive mode allowed. A new file's is further restricted by the umask, and a replaced file's by
        its previous mode.

    Yields
    ------
    file object
        Open for binary writing.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    temporary_path = target.with_name(f"{_get_temporary_prefix(target)}{secrets.token_hex(4)}.part")
    is_replacement = target.exists()
    if is_replacement:
        mode &= stat.S_IMODE(target.stat().st_mode)
    try:
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if is_replacement:
            temporary_path.chmod(mode)
        temporary_path.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, temporary_path, str(temporary_path)):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()


def remove_temporary_files(path: Path) -> None:
    """Delete the temporary files that killed processes left while replacing `path`."""
    target = path.resolve()
    prefixes = (_get_temporary_prefix(target), f".{target.name}.")  # the second is release 0.2's
    for temporary_path in target.parent.glob(".*.part"):
        if temporary_path.name.startswith(prefixes):
            temporary_path.unlink(missing_ok=True)


def truncate_stem(stem: str) -> str:
    """Shorten a file name's `stem` so that a counter and a suffix still fit in the limit of 255 bytes."""
    while len(os.fsencode(stem)) > _MAX_STEM_BYTES:
        stem = stem[:-1]
    return stem


def _get_temporary_prefix(target: Path) -> str:
    """Return a prefix of fixed length, since the target's own name may already be as long as the limit."""
    return f".plateread-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}."
