"""Limit BLAS to one thread during a computation.

On matrices as small as ours, more threads save little wall time and busy-wait between calls.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_owner_lock = threading.Lock()


@cache
def _create_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run the block with one BLAS thread, then restore the previous count.

    The setting is process-wide, so a block that starts during another one leaves it alone. Otherwise it would save
    the temporary count and restore that permanently.
    """
    if not _owner_lock.acquire(blocking=False):
        yield
        return
    try:
        with _create_controller().limit(limits=1):
            yield
    finally:
        _owner_lock.release()
