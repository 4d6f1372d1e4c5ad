"""Helpers shared by the benchmark scripts. Importing this module first limits every library to one thread."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = "1"

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from plateread.io.images import load_image
from plateread.io.labels import Label, load_dataset

cv2.setNumThreads(1)


def create_parser(description: str | None, parts: Sequence[str] = (), data: bool = True) -> argparse.ArgumentParser:
    """Return a parser with the data directory if `data` is true, and with ``--only`` if there are `parts`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if data:
        parser.add_argument("data", type=Path, help="the directory of datasets that docs/benchmarks.md describes")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="run only these parts")
    return parser


def iter_labelled_images(*directories: Path) -> Iterator[tuple[np.ndarray, list[Label]]]:
    """Yield the pixels and labels of every image in these datasets."""
    for directory in directories:
        for name, labels in load_dataset(directory).images.items():
            yield load_image(directory / name), labels or []


def measure_milliseconds(function: Callable[..., object], *arguments: object) -> float:
    """Return the wall-clock duration of one call."""
    start = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start)


def print_header(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table, with floats to one decimal place."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def measure_process(code: str, *arguments: object, **environment: str) -> tuple[float, int]:
    """Run `code` in a new Python process, and return its duration in seconds and its peak memory in MiB."""
    # The process reports its own peak, because getrusage includes what a child inherits from its parent.
    peak = "[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0]"
    command = [sys.executable, "-c", f"import atexit, sys; atexit.register(lambda: print({peak}))\n{code}"]
    start = time.perf_counter()
    output = subprocess.check_output([*command, *map(str, arguments)], env=os.environ | environment)
    return time.perf_counter() - start, round(int(output.split()[-1]) / 1024)
