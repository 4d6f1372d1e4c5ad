"""The JSON bodies of the three APIs: plateread's, Plate Recognizer's and CodeProject.AI's."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from plateread.memory import WatchList
from plateread.results import Plate

PLATE_RECOGNIZER_PATH = "/v1/plate-reader"
CODEPROJECT_PATHS = ("/v1/vision/alpr", "/v1/image/alpr")
MAX_CALLS = 2**31 - 1
"""There is no quota, but clients subtract `calls` from this."""
MIN_CANDIDATE_CONFIDENCE = 0.2
"""Home Assistant's add-on matches every candidate against its watched plates, whatever the candidate's score."""


@dataclass(frozen=True)
class ReadResult:
    """The plates of one upload, its width and height in pixels, and the milliseconds spent on it."""

    plates: list[Plate]
    size: tuple[int, int]
    inference_ms: float
    process_ms: float


def format_native(result: ReadResult, watch_list: WatchList | None) -> dict[str, Any]:
    """Build plateread's body: each plate's dictionary with its watch list match, or None."""
    matches = [None if watch_list is None else watch_list.match_plate(plate) for plate in result.plates]
    plates = [
        plate.to_dict() | {"match": match and match.to_dict()}
        for plate, match in zip(result.plates, matches, strict=True)
    ]
    return {"plates": plates, "size": result.size, "seconds": result.process_ms / 1000}


def format_usage(call_count: int) -> dict[str, int]:
    """Build Plate Recognizer's `usage` object."""
    return {"calls": call_count, "max_calls": MAX_CALLS}


def format_plate_recognizer(result: ReadResult, camera_id: str | None, call_count: int) -> dict[str, Any]:
    """Build Plate Recognizer's body. Texts are lower case, and vehicle attributes are unknown."""
    return {
        "processing_time": result.process_ms,
        "results": [_format_plate_recognizer_plate(plate) for plate in result.plates],
        "camera_id": camera_id,
        "timestamp": datetime.now(UTC).isoformat(),
        "version": 1,
        "image_width": result.size[0],
        "image_height": result.size[1],
        "usage": format_usage(call_count),
    }


def _format_plate_recognizer_plate(plate: Plate) -> dict[str, Any]:
    x, y, width, height = plate.box
    likely = [alternative for alternative in plate.alternatives if alternative.confidence >= MIN_CANDIDATE_CONFIDENCE]
    code, probability = plate.countries[0] if plate.countries else ("unknown", 0.0)
    return {
        "box": {"xmin": x, "ymin": y, "xmax": x + width, "ymax": y + height},
        "plate": plate.text.lower(),
        "score": plate.confidence,
        # The probability that it is a plate with any of the listed texts.
        "dscore": min(plate.confidence + sum(alternative.confidence for alternative in plate.alternatives), 1.0),
        "candidates": [
            {"plate": text.lower(), "score": score} for text, score in [(plate.text, plate.confidence), *likely]
        ],
        "region": {"code": code, "score": probability},
        "vehicle": {"type": "Unknown", "score": 0.0, "box": {"xmin": 0, "ymin": 0, "xmax": 0, "ymax": 0}},
        "orientation": [{"orientation": "Unknown", "score": 0.0}],
        "model_make": [],
        "color": [],
    }


def format_codeproject(result: ReadResult) -> dict[str, Any]:
    """Build CodeProject.AI's body."""
    predictions = [
        {
            "plate": plate.text,
            "label": f"Plate: {plate.text}",
            "confidence": plate.confidence,
            "x_min": plate.box.x,
            "y_min": plate.box.y,
            "x_max": plate.box.x + plate.box.width,
            "y_max": plate.box.y + plate.box.height,
        }
        for plate in result.plates
    ]
    texts = ", ".join(plate.text for plate in result.plates)
    return {
        "success": True,
        "count": len(predictions),
        "predictions": predictions,
        "processMs": round(result.process_ms),
        "inferenceMs": round(result.inference_ms),
        "message": f"Found {texts}" if texts else "No plates found",
    }


def build_error_response(path: str, error: HTTPException) -> JSONResponse:
    """Build an error in the format of the API that `path` belongs to."""
    body: dict[str, Any] = {"error": error.detail}
    if path.rstrip("/") == PLATE_RECOGNIZER_PATH:
        # Without `results`, Home Assistant's add-on counts the error as a vehicle.
        body |= {"results": [], "usage": format_usage(0)}
    elif path.rstrip("/") in CODEPROJECT_PATHS:
        body |= {"success": False}
    return JSONResponse(body, error.status_code, error.headers)
