"""Reads vehicle licence plates: `Pipeline().read("car.jpg")`."""

from typing import TYPE_CHECKING

from plateread._core.exports import create_lazy_getattr
from plateread.config import PipelineConfig
from plateread.errors import (
    ImageError,
    LabelError,
    MissingDependencyError,
    ModelError,
    PlatereadError,
    SettingsError,
    StageError,
)
from plateread.explain.explanation import Explanation
from plateread.geometry import Box
from plateread.photo import Photo
from plateread.pipeline import Pipeline
from plateread.results import Alternative, Character, Location, Plate, Result, Sighting

if TYPE_CHECKING:
    from plateread.memory import PlateMemory, WatchList
    from plateread.video.events import Event, SourceStatus
else:
    __getattr__ = create_lazy_getattr(
        __name__,
        {"PlateMemory": "memory", "WatchList": "memory", "Event": "video.events", "SourceStatus": "video.events"},
    )

__all__ = [
    "Alternative",
    "Box",
    "Character",
    "Event",
    "Explanation",
    "ImageError",
    "LabelError",
    "Location",
    "MissingDependencyError",
    "ModelError",
    "Photo",
    "Pipeline",
    "PipelineConfig",
    "Plate",
    "PlateMemory",
    "PlatereadError",
    "Result",
    "SettingsError",
    "Sighting",
    "SourceStatus",
    "StageError",
    "WatchList",
]
