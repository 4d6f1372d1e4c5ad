"""Conversion to and from supervision's `Detections`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from plateread.errors import MissingDependencyError, SettingsError
from plateread.geometry import Box, rectangle
from plateread.results import Location, Plate, Result, normalise_text

if TYPE_CHECKING:
    from supervision import Detections

# The keys of `Detections.data`. The first two are supervision's own.
_TEXT_KEY, _CORNERS_KEY, _JSON_KEY = "class_name", "xyxyxyxy", "plateread"


def convert_to_detections(plates: Iterable[Plate | Location] | Result) -> "Detections":
    """Convert plates or locations to supervision's `Detections`.

    Parameters
    ----------
    plates : iterable of Plate or Location, or Result
        The output of `Pipeline.read` or `Pipeline.locate_plates` for one image.

    Returns
    -------
    supervision.Detections
        With ``class_id`` 0. Its ``data`` has the texts under ``"class_name"`` (``"plate"`` for a location), the
        corners with shape (n, 4, 2) under ``"xyxyxyxy"``, and the JSON of each object under ``"plateread"``.

    Raises
    ------
    MissingDependencyError
        If supervision is not installed.
    """
    try:
        from supervision import Detections
    except ImportError as error:
        raise MissingDependencyError("convert_to_detections requires supervision: pip install supervision") from error
    items = list(plates.plates if isinstance(plates, Result) else plates)
    boxes = np.array([item.box for item in items], np.float32).reshape(-1, 4)
    return Detections(
        xyxy=np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
        confidence=np.array([item.confidence for item in items], np.float64),
        class_id=np.zeros(len(items), int),
        data={
            _TEXT_KEY: np.array([item.text if isinstance(item, Plate) else "plate" for item in items], str),
            _CORNERS_KEY: np.array([item.corners for item in items], np.float32).reshape(-1, 4, 2),
            _JSON_KEY: np.array([json.dumps(item.to_dict()) for item in items], object),
        },
    )


def extract_boxes(detections: "Detections") -> list[Box]:
    """Return the boxes of any detector's `Detections`, for ``Pipeline.read(image, boxes=...)``."""
    corners = np.round(detections.xyxy).astype(int).tolist()
    return [Box(left, top, max(right - left, 1), max(bottom - top, 1)) for left, top, right, bottom in corners]


def convert_from_detections(detections: "Detections") -> list[Plate]:
    """Convert `Detections` that have texts to plates.

    Parameters
    ----------
    detections : supervision.Detections
        With the texts in ``data["class_name"]``. For boxes without texts, use `extract_boxes`.

    Returns
    -------
    list of Plate
        A plate from `convert_to_detections` is returned whole, unless its text, box or confidence has been
        changed. Any other has no characters or alternatives, and confidence 1 if none is given.

    Raises
    ------
    SettingsError
        If `detections` has no texts.
    """
    count, data = len(detections), detections.data
    originals = [json.loads(text) for text in data[_JSON_KEY]] if _JSON_KEY in data else [None] * count
    if count and (_TEXT_KEY not in data or any(original and "text" not in original for original in originals)):
        raise SettingsError(f"detections.data[{_TEXT_KEY!r}] has no plate texts: use extract_boxes for boxes alone")
    confidences = [1.0] * count if detections.confidence is None else detections.confidence.tolist()
    columns = (data.get(_TEXT_KEY, ()), confidences, extract_boxes(detections), data.get(_CORNERS_KEY, [None] * count))
    return [_create_plate(*values) for values in zip(originals, *columns, strict=True)]


def _create_plate(fields: dict[str, Any] | None, text: str, confidence: float, box: Box, corners: Any) -> Plate:
    original = Plate.from_dict(fields) if fields else None
    if original and (original.text, original.confidence, original.box) == (text, confidence, box):
        return original
    is_stale = original is not None and original.box != box
    points = (rectangle(*box) if corners is None or is_stale else np.asarray(corners)).tolist()
    return Plate(normalise_text(str(text)), confidence, box, tuple((x, y) for x, y in points), (), (str(text),))
