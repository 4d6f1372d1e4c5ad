"""The limit on PyTorch's thread count."""

import os

import torch


def respect_thread_limit() -> None:
    """PyTorch ignores `OMP_THREAD_LIMIT`, and its convolutions then wait for ever for threads that never start."""
    limit = os.environ.get("OMP_THREAD_LIMIT", "").strip()
    if limit.isdecimal() and 0 < int(limit) < torch.get_num_threads():
        torch.set_num_threads(int(limit))
