"""Numba compilation of the few loops that no library provides."""

import hashlib
import logging
import pickletools
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_PACKAGE_DIRECTORY = Path(__file__).parent.parent


def compile_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, without the GIL, and cache the result on disk where possible.

    The cache is invalidated by a change to any module that imports this one. Helpers and constants that `function`
    uses must be defined in such modules.
    """
    # Numba names the cache files after __qualname__, and checks only the function's own source file for changes.
    function.__qualname__ += f"_{_compute_source_digest()}"
    try:
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no cache directory is writable
        return numba.njit(function, nogil=True, error_model="numpy")
    if not numba.config.DISABLE_JIT:
        _remove_unusable_cache_files(Path(dispatcher.stats.cache_path))
    return dispatcher


def compile_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` as part of the compiled functions that call it. It cannot be called from Python."""
    return numba.njit(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


@cache
def _compute_source_digest() -> str:
    sources = (path.read_bytes() for path in sorted(_PACKAGE_DIRECTORY.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"_core.jit" in source)).hexdigest()[:12]


@cache
def _remove_unusable_cache_files(directory: Path) -> None:
    """Delete the cache files of other source versions, and truncated ones, on which Numba would raise."""
    for path in directory.glob("*.nb[ic]"):
        with suppress(OSError):
            if _compute_source_digest() not in path.name or not _is_complete_pickle(path):
                path.unlink()


def _is_complete_pickle(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            for _ in range(2 if path.suffix == ".nbi" else 1):  # an index is Numba's version followed by the entries
                list(pickletools.genops(file))
        except ValueError:
            return False
    return True


class _CompilationLogger(event.Listener):
    """Logs the first compilation in the process, to explain the delay."""

    has_logged = False

    def on_start(self, _: Any) -> None:
        if not self.has_logged:
            self.has_logged = True
            logging.getLogger("plateread._core.jit").info("first run: compiling kernels, which takes a few seconds")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _CompilationLogger())
