"""Model files: the header that gives their kind and format version, and NumPy archives."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from plateread.errors import ModelError
from plateread.geometry import Array
from plateread.io.files import replace_atomically

MODEL_DIRECTORY = Path(__file__).parent.parent / "models"
ModelPath = str | os.PathLike[str]


def check_header(path: ModelPath, header: Mapping[str, Any], kind: str, max_version: int) -> int:
    """Return the format version in `header`; raise ModelError if it exceeds `max_version` or the kind is not `kind`."""
    version = str(header.get("format_version"))
    if not version.isdecimal() or str(header.get("kind")) != kind:
        raise ModelError(f"{path} is not a plateread {kind} file")
    if int(version) > max_version:
        raise ModelError(f"{path} has format version {version}; upgrade plateread, which reads up to {max_version}")
    return int(version)


def save_arrays(path: ModelPath, kind: str, arrays: Mapping[str, Any], mode: int = 0o666, version: int = 1) -> None:
    """Write `arrays` atomically to a NumPy archive.

    Parameters
    ----------
    path : str or os.PathLike
        The output file.
    kind : str
        What the file holds, such as "verifier".
    arrays : mapping of str to array_like
        The arrays, by name.
    mode : int
        The most permissive file mode allowed; see `replace_atomically`.
    version : int
        The format version. Each kind has its own, which increases only when its layout changes.
    """
    with replace_atomically(Path(path), mode) as file:
        np.savez(file, kind=kind, format_version=version, **arrays)


def load_versioned_arrays(path: ModelPath, kind: str, max_version: int) -> tuple[int, dict[str, Array]]:
    """Read an archive written by `save_arrays`, for a kind that has several format versions.

    Parameters
    ----------
    path : str or os.PathLike
        The archive.
    kind : str
        The kind that the file must have.
    max_version : int
        The newest format version that the caller supports.

    Returns
    -------
    version : int
        The file's format version.
    arrays : dict of str to ndarray
        The arrays, by name.

    Raises
    ------
    ModelError
        If the file is missing or corrupt, or has another kind or a newer format version.
    """
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
    except OSError as error:
        raise ModelError(f"cannot open {path}: {error.strerror or error}") from error
    except Exception as error:  # zipfile, zlib and NumPy's header parser raise errors with no common base class
        raise ModelError(f"{path} is damaged, or is not a plateread {kind} file") from error
    version = check_header(path, arrays, kind, max_version)
    del arrays["kind"], arrays["format_version"]
    return version, arrays


def load_arrays(path: ModelPath, kind: str) -> dict[str, Array]:
    """Read an archive of format version 1. See `load_versioned_arrays`."""
    return load_versioned_arrays(path, kind, 1)[1]
