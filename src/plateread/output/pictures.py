"""Drawing plates on photos, and saving pictures."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from plateread.errors import ImageError, SettingsError
from plateread.geometry import Array
from plateread.io.files import replace_atomically, truncate_stem
from plateread.output.glyphs import render_text
from plateread.results import CLEAR_CONFIDENCE, Plate

Colour = tuple[int, int, int]

GREEN, AMBER, RED, BLACK, WHITE = (70, 200, 60), (0, 180, 255), (70, 70, 235), (0, 0, 0), (255, 255, 255)
_LABEL_HEIGHT = 44  # pixels, at scale 1
_ANNOTATION_COMMENT = b"\xff\xfe\x00\x16plateread annotation"  # a JPEG comment segment
_JFIF_HEADER_SIZE = 20  # bytes


def annotate(image: Array, plates: Iterable[Plate]) -> Array:
    """Outline and label each plate: in green if its confidence is at least 0.9, otherwise in amber.

    Parameters
    ----------
    image : ndarray of uint8, of shape (height, width) or (height, width, 3)
        Grey or BGR pixels. They are not modified.
    plates : iterable of Plate

    Returns
    -------
    ndarray of uint8, of shape (height, width, 3)
        The annotated BGR copy.
    """
    picture = image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    scale = max(min(picture.shape[:2]) / 700, 0.45)
    for plate in plates:
        colour = GREEN if plate.confidence >= CLEAR_CONFIDENCE else AMBER
        draw_outline(picture, np.array(plate.corners), colour, max(round(2 * scale), 1))
        label = f"{' '.join(plate.rows)}  {plate.confidence:.2f}"
        draw_label(picture, label, plate.box.x, plate.box.y - 3, colour, scale)
    return picture


def draw_outline(picture: Array, quad: Array, colour: Colour, thickness: int = 1) -> None:
    """Draw the edges of `quad`, of shape (4, 2), on `picture` in place."""
    cv2.polylines(picture, [quad.round().astype(np.int32)], True, colour, thickness, cv2.LINE_AA)


def draw_label(
    picture: Array,
    text: str,
    left: float,
    bottom: float,
    background: Colour,
    scale: float = 0.5,
    foreground: Colour = BLACK,
) -> None:
    """Draw `text` on a filled rectangle, in place. The rectangle is moved inside `picture` if necessary.

    Parameters
    ----------
    picture : ndarray of uint8, of shape (height, width, 3)
    text : str
        It may contain plate texts in any supported script; see `render_text`.
    left, bottom : float
        The rectangle's bottom-left corner, in pixels.
    background, foreground : tuple of int
        The BGR colours of the rectangle and of the text.
    scale : float
        At 1, the rectangle is 44 pixels high.
    """
    coverage = render_text(f" {text} ", max(round(_LABEL_HEIGHT * scale), 1))[: picture.shape[0], : picture.shape[1]]
    height, width = coverage.shape
    x = max(min(round(left), picture.shape[1] - width), 0)
    y = max(min(round(bottom), picture.shape[0]) - height, 0)
    palette = np.linspace(background, foreground, 256).round().astype(np.uint8)
    picture[y : y + height, x : x + width] = palette.take(coverage, axis=0)


def save_picture(picture: Array, path: str | os.PathLike[str]) -> None:
    """Write grey or BGR pixels atomically and without metadata, in the format that the suffix of `path` names.

    Raises
    ------
    SettingsError
        If the suffix is not that of an image format.
    ImageError
        If the format cannot hold `picture`.
    """
    data = _encode_picture(picture, Path(path))
    with replace_atomically(path) as file:
        file.write(data)


def save_annotated_picture(picture: Array, directory: Path, stem: str) -> None:
    """Write `picture` as a new JPEG file that `is_annotated_picture` recognises."""
    path = find_unused_path(directory, stem, ".jpg")
    data = _encode_picture(picture, path)
    with replace_atomically(path) as file:
        file.write(data[:_JFIF_HEADER_SIZE] + _ANNOTATION_COMMENT + data[_JFIF_HEADER_SIZE:])


def is_annotated_picture(path: Path) -> bool:
    """Return whether `save_annotated_picture` wrote `path`."""
    try:
        with path.open("rb") as file:
            return _ANNOTATION_COMMENT in file.read(_JFIF_HEADER_SIZE + len(_ANNOTATION_COMMENT))
    except OSError:
        return False


def find_unused_path(directory: Path, stem: str, suffix: str) -> Path:
    """Return a path in `directory` that does not exist, appending -2, -3... to `stem` if necessary."""
    stem = truncate_stem(stem)
    stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for each in stems if not os.path.lexists(path := directory / f"{each}{suffix}"))


def can_encode(suffix: str) -> bool:
    """Return whether `save_picture` supports the file suffix, which includes its dot."""
    return suffix.isascii() and bool(cv2.haveImageWriter(f"picture{suffix}"))


def _encode_picture(picture: Array, path: Path) -> bytes:
    if not can_encode(path.suffix):
        raise SettingsError(f"cannot save a picture as {path}: end its name with .png or .jpg")
    message = f"cannot encode pixels of shape {picture.shape} as {path}"
    try:
        is_encoded, data = cv2.imencode(path.suffix, picture)
    except cv2.error as error:
        raise ImageError(message) from error
    if not is_encoded:
        raise ImageError(message)
    return data.tobytes()
