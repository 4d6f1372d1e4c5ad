"""Covering the plates in a video file, also in the frames where the locator misses them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from plateread.errors import ImageError
from plateread.geometry import Box, Quad, compute_iou, measure_quad, rectangle, suppress_duplicates
from plateread.io.files import replace_atomically
from plateread.redact import fill_plates, find_redaction_quads
from plateread.video.association import Trajectory, assign_pairs
from plateread.video.sources import read_frames
from plateread.video.track import MAX_GAP_SECONDS
from plateread.video.video_writer import VideoWriter, validate_video_suffix

if TYPE_CHECKING:
    from plateread.pipeline import Pipeline

_Detections = list[tuple[int, Quad]]
"""The frame indices and corners of one plate."""

_EXTENSION_SECONDS = 0.5
"""A plate is covered for this long before its first detection and after its last."""
_MIN_DUPLICATE_IOU = 0.4
_VELOCITY_SECONDS = 0.15
_DRIFT = 0.75
"""Plate widths a second by which a fill grows on every side, with the time from the nearest detection."""
_MAX_DRIFT = 0.25  # plate widths


def redact_video(pipeline: "Pipeline", source: Path, destination: Path) -> int:
    """Write a copy of a video with every plate covered.

    The copy has the timestamps and the sound of `source`, and none of its metadata, subtitles or cover images.

    Parameters
    ----------
    pipeline : Pipeline
        Locates the plates.
    source : Path
        A regular file. It is decoded twice.
    destination : Path
        Its suffix, one of `VIDEO_SUFFIXES`, selects the container. It is replaced only once the copy is complete.

    Returns
    -------
    int
        The number of frames with a fill.

    Raises
    ------
    ImageError
        If `source` is missing, not a regular file, truncated or damaged.
    SettingsError
        If the suffix of `destination` is not supported.
    """
    validate_video_suffix(destination)
    if source.exists() and not source.is_file():
        raise ImageError(f"{source}: not a regular file")
    timestamps, fills = [], []
    for frame in read_frames(source):
        timestamps.append(frame.timestamp)
        fills.append([quad for image in frame.list_fields() for quad in find_redaction_quads(pipeline, image)])
    for detections in _link_detections(timestamps, fills):
        for index, quad in _infer_missed_quads(detections, timestamps):
            fills[index].append(quad)
    with replace_atomically(destination) as file, VideoWriter(file, destination.suffix, source) as writer:
        for index, frame in enumerate(read_frames(source)):
            if index >= len(timestamps) or frame.timestamp != timestamps[index]:
                raise ImageError(f"{source}: the file changed while it was being redacted")
            writer.write_frame(frame.timestamp, fill_plates(frame.pixels, fills[index]))
        writer.copy_remaining_audio()
    return sum(map(bool, fills))


def _link_detections(timestamps: Sequence[float], frame_quads: Sequence[list[Quad]]) -> list[_Detections]:
    plates: list[_Detections] = []
    active: list[tuple[Trajectory, _Detections]] = []
    for index, (timestamp, all_quads) in enumerate(zip(timestamps, frame_quads, strict=True)):
        largest_first = sorted(all_quads, key=cv2.contourArea, reverse=True)
        quads = suppress_duplicates(largest_first, _is_same_plate)
        active = [entry for entry in active if timestamp - entry[0].timestamp <= MAX_GAP_SECONDS]
        matches = assign_pairs([[each.compute_cost(timestamp, quad) for quad in quads] for each, _ in active])
        for column, quad in enumerate(quads):
            if column in matches:
                trajectory, detections = active[matches[column]]
                trajectory.update_position(timestamp, quad)
                detections.append((index, quad))
            else:
                plates.append([(index, quad)])
                active.append((Trajectory(timestamp, quad), plates[-1]))
    return plates


def _is_same_plate(first: Quad, second: Quad) -> bool:
    return compute_iou(*(Box(*cv2.boundingRect(quad)) for quad in (first, second))) > _MIN_DUPLICATE_IOU


def _infer_missed_quads(detections: _Detections, timestamps: Sequence[float]) -> Iterator[tuple[int, Quad]]:
    """Interpolations between the detections, and extrapolations beyond both ends."""
    for (first, first_quad), (last, last_quad) in pairwise(detections):
        for index in range(first + 1, last):
            elapsed, remaining = timestamps[index] - timestamps[first], timestamps[last] - timestamps[index]
            quad = first_quad + (last_quad - first_quad) * (elapsed / (elapsed + remaining))
            yield index, _enclose_quads([quad], min(elapsed, remaining))
    yield from _extrapolate_plate(detections, timestamps, -1)
    yield from _extrapolate_plate(detections[::-1], timestamps, 1)


def _extrapolate_plate(detections: _Detections, timestamps: Sequence[float], step: int) -> Iterator[tuple[int, Quad]]:
    """Continue from `detections[0]`, away from the others, by `step` frames at a time."""
    end, end_quad = detections[0]
    other, other_quad = next(
        (each for each in detections if abs(timestamps[each[0]] - timestamps[end]) >= _VELOCITY_SECONDS), detections[-1]
    )
    velocity = (end_quad - other_quad).mean(0) / (abs(timestamps[end] - timestamps[other]) or 1.0)
    for index in range(end + step, len(timestamps) if step > 0 else -1, step):
        elapsed = abs(timestamps[index] - timestamps[end])
        if elapsed > _EXTENSION_SECONDS and index != end + step:
            return
        # The plate may have stopped or kept its velocity.
        yield index, _enclose_quads([end_quad, end_quad + velocity * min(elapsed, _EXTENSION_SECONDS)], elapsed)


def _enclose_quads(quads: Sequence[Quad], elapsed: float) -> Quad:
    """The upright box around `quads`, grown by the drift of `elapsed` seconds."""
    margin = min(_DRIFT * elapsed, _MAX_DRIFT) * measure_quad(quads[0])[0]
    points = np.vstack(quads)
    top_left, bottom_right = points.min(0) - margin, points.max(0) + margin
    return rectangle(*top_left, *(bottom_right - top_left))
