"""Calls to the Tesseract program, through pytesseract."""

import functools
import importlib.util
import os
import re
import subprocess
import tempfile
from collections import ChainMap
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2

from plateread.errors import MissingDependencyError, PlatereadError
from plateread.geometry import Array

ScoredText = list[tuple[str, float]]
"""A page's characters, each with Tesseract's confidence from 0 to 1."""

_MIN_VERSION = (4, 1)  # the first with per-character confidences in hOCR
_OPTIONS = (
    "--psm 7 --dpi 300 -c tessedit_create_hocr=1 -c hocr_char_boxes=1"
    " -c load_system_dawg=0 -c load_freq_dawg=0 -c tessedit_do_invert=0"
)
_INSTALL_COMMANDS = (
    "Debian and Ubuntu: apt install tesseract-ocr; macOS: brew install tesseract; "
    "Windows: winget install UB-Mannheim.TesseractOCR"
)


def run_tesseract(pages: list[Array], program: str, language: str, timeout: float) -> list[ScoredText]:
    """Recognise single-line pages in one Tesseract process.

    Parameters
    ----------
    pages : list of ndarray of uint8
        At least one grey image.
    program : str
        The executable's name on the PATH, or its path.
    language : str
        The name of Tesseract's model.
    timeout : float
        The maximum run time, in seconds.

    Returns
    -------
    list of ScoredText
        One per page.

    Raises
    ------
    MissingDependencyError
        If `program` cannot be run, or is older than Tesseract 4.1.
    PlatereadError
        If Tesseract fails or exceeds `timeout`.
    """
    pytesseract = _load_pytesseract(program)
    # pytesseract's own temporary files would be readable by other users; this directory has mode 0700.
    with tempfile.TemporaryDirectory(prefix="plateread-") as directory:
        base = Path(directory, "rows")
        base.with_suffix(".tif").write_bytes(cv2.imencodemulti(".tif", pages)[1].tobytes())
        try:
            pytesseract.run_tesseract(f"{base}.tif", str(base), "", language, _OPTIONS, timeout=timeout)
        except pytesseract.TesseractError as error:
            raise PlatereadError(f"Tesseract exited with status {error.status}: {error.message}") from error
        except pytesseract.TesseractNotFoundError as error:
            raise _create_missing_error(program) from error
        except RuntimeError as error:
            raise PlatereadError(f"Tesseract exceeded timeout={timeout:g} s") from error
        document = ElementTree.parse(base.with_suffix(".hocr"))
    return [
        [
            (span.text or "", float(re.findall(r"x_conf ([\d.]+)", span.attrib["title"])[0]) / 100)
            for span in page.iterfind(".//*[@class='ocrx_cinfo']")
        ]
        for page in document.iterfind(".//*[@class='ocr_page']")
    ]


@functools.cache
def _load_pytesseract(program: str) -> Any:
    """Load a private instance of pytesseract, whose settings are module globals that the caller may also use."""
    spec = importlib.util.find_spec("pytesseract.pytesseract")
    assert spec and spec.loader
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.tesseract_cmd = program
    # Threads only slow Tesseract down on pages this small. A limit set by the user takes precedence.
    module.environ = ChainMap(os.environ, {"OMP_THREAD_LIMIT": "1"})
    requirement = f"program={program!r} must be Tesseract {'.'.join(map(str, _MIN_VERSION))} or later"
    try:
        version = module.get_tesseract_version()
    except module.TesseractNotFoundError as error:
        raise _create_missing_error(program) from error
    except (SystemExit, subprocess.CalledProcessError) as error:  # SystemExit: a version before 3.05, or none
        raise MissingDependencyError(f"{requirement}. {' '.join(str(error).split())}") from error
    if version.release < _MIN_VERSION:
        raise MissingDependencyError(f"{requirement}, got {version}. {_INSTALL_COMMANDS}")
    return module


def _create_missing_error(program: str) -> MissingDependencyError:
    return MissingDependencyError(f"program={program!r} is not installed or not executable. {_INSTALL_COMMANDS}")
