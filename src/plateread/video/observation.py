"""One plate in one frame."""

from dataclasses import dataclass, replace

import numpy as np

from plateread.geometry import Array, Box, Quad, clip_box
from plateread.read import PlateRecord
from plateread.results import Plate
from plateread.video.template import Template


@dataclass(frozen=True, eq=False)
class Observation:
    """A located plate, with its read if it had one.

    Attributes
    ----------
    timestamp : float
        Seconds into the source.
    corners : ndarray, shape (4, 2)
        The plate in the frame, in pixels.
    probability : float
        That it is a plate.
    record : PlateRecord
        The read, without pixels.
    template : Template or None
        The plate's appearance when it was read.
    read_timestamp : float
        When it was read. It precedes `timestamp` if the plate was only followed since.
    offset : ndarray, shape (2,)
    scale : float
        Map the coordinates of `record` to the frame: `point * scale + offset`.
    """

    timestamp: float
    corners: Quad
    probability: float
    record: PlateRecord
    template: Template | None
    read_timestamp: float
    offset: Array
    scale: float = 1.0

    @property
    def text(self) -> str:
        """The text that was read, or an empty string."""
        return self.record.plate.text if self.record.plate else ""

    @property
    def confidence(self) -> float:
        """The confidence of `text`, or 0."""
        return self.record.plate.confidence if self.record.plate else 0.0

    @property
    def is_new_read(self) -> bool:
        """Whether the plate was read in this frame."""
        return self.read_timestamp == self.timestamp

    def move_to(self, timestamp: float, corners: Quad) -> "Observation":
        """Return the same read, in a later frame where the plate has been translated to `corners`."""
        return replace(self, timestamp=timestamp, corners=corners, offset=self.offset + corners[0] - self.corners[0])

    def map_plate(self, plate: Plate, frame_shape: tuple[int, ...]) -> Plate:
        """Return `plate`, which has the coordinates of `record`, in those of the frame."""
        if self.scale == 1 and not self.offset.any():
            return plate

        def map_box(box: Box) -> Box:
            left, top = (np.multiply(box[:2], self.scale) + self.offset).tolist()
            return clip_box(left, top, left + box.width * self.scale, top + box.height * self.scale, frame_shape)

        corners = (np.multiply(plate.corners, self.scale) + self.offset).round(1).tolist()
        return replace(
            plate,
            box=map_box(plate.box),
            corners=tuple((x, y) for x, y in corners),
            characters=tuple(replace(character, box=map_box(character.box)) for character in plate.characters),
        )
