"""One picture of every stage's output."""

from collections.abc import Sequence

import cv2
import numpy as np

from plateread.geometry import Array, measure_quad, scale_parallelogram
from plateread.output.pictures import AMBER, BLACK, GREEN, RED, WHITE, annotate, draw_label, draw_outline
from plateread.photo import Photo
from plateread.read.records import PlateRecord, select_plates

_PANEL_SIZE, _LINE_HEIGHT, _STRIP_HEIGHT, _STRIP_WIDTH = 640, 22, 44, 300  # pixels
_GREY = (170, 170, 170)


def draw_records(photo: Photo, records: Sequence[PlateRecord], listed_count: int, notes: Sequence[str]) -> Array:
    """Draw `photo` at each stage, then a line for each of the first `listed_count` records, then `notes`."""
    scale = min(_PANEL_SIZE / photo.width, _PANEL_SIZE / photo.height)
    size = (max(round(photo.width * scale), 1), max(round(photo.height * scale), 1))
    detected, selected, rectified = (cv2.resize(photo.colour, size, interpolation=cv2.INTER_AREA) for _ in range(3))
    numbered = list(enumerate(records, 1))
    for number, record in reversed(numbered):
        corners, colour = record.candidate.corners * scale, GREEN if record.examined else RED
        draw_outline(detected, corners, AMBER)
        draw_outline(selected, corners, colour)
        if number <= listed_count:
            draw_label(selected, str(number), corners[0, 0], corners[0, 1], colour, 0.4)
        if record.layout:
            draw_outline(rectified, record.layout.corners * scale, AMBER)
            for row in record.layout.rows:
                draw_outline(rectified, row.corners * scale, GREEN)
    plates = select_plates(records)
    result = cv2.resize(annotate(photo.colour, plates), size, interpolation=cv2.INTER_AREA)
    panels = [
        _add_title(detected, f"Locator: {len(records)} candidates"),
        _add_title(selected, f"Locator: {sum(record.examined for record in records)} selected (green)"),
        _add_title(rectified, "Rectifier: plates (amber) and their rows (green)"),
        _add_title(result, f"Result: {len(plates)} accepted"),
    ]
    lines = [_draw_record(photo, number, record) for number, record in numbered[:listed_count]]
    lines += [_draw_text(note, 2 * _PANEL_SIZE) for note in (notes if records else ["There were no candidates."])]
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:]), *lines])


def _draw_text(text: str, width: int, height: int = _LINE_HEIGHT, colour: tuple[int, int, int] = WHITE) -> Array:
    line = np.zeros((height, width, 3), np.uint8)
    draw_label(line, text, 2, (height + _LINE_HEIGHT) / 2, BLACK, foreground=colour)
    return line


def _add_title(panel: Array, title: str) -> Array:
    padded = cv2.copyMakeBorder(panel, 0, 4, 0, _PANEL_SIZE - panel.shape[1], cv2.BORDER_CONSTANT, value=BLACK)
    return np.vstack([_draw_text(title, _PANEL_SIZE), padded])


def _draw_record(photo: Photo, number: int, record: PlateRecord) -> Array:
    """Draw the upright rows with the character spans, beside the outcome."""
    strips = []
    for index, row in enumerate(record.layout.rows if record.layout else ()):
        strip = row.strip(text_height=_STRIP_HEIGHT * 2 // 3)
        pixels = cv2.cvtColor(strip.pixels, cv2.COLOR_GRAY2BGR)
        if record.readings:
            reading = record.readings[index]
            for span in reading.spans[reading.probabilities.sum(1) > 0.5]:
                left, right = ((span - 0.5) * strip.text_width + pixels.shape[1] / 2).round().astype(int)
                cv2.rectangle(pixels, (left, 5), (right, pixels.shape[0] - 5), GREEN)
        strips.append(pixels)
    if not strips:
        frame = scale_parallelogram(record.candidate.corners, 1.2, 1.5)
        width, height = measure_quad(frame)
        grey = photo.cut(frame, int(np.clip(_STRIP_HEIGHT * width / height, 8, _STRIP_WIDTH)), _STRIP_HEIGHT)
        strips = [cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)]
    thumbnail, line_height = np.hstack(strips)[:, :_STRIP_WIDTH], _STRIP_HEIGHT + 3
    padding = ((0, line_height - thumbnail.shape[0]), (0, _STRIP_WIDTH - thumbnail.shape[1]), (0, 0))
    colour = _GREY if record.rejection else GREEN
    text = _draw_text(f"{number}. {record}", 2 * _PANEL_SIZE - _STRIP_WIDTH, line_height, colour)
    return np.hstack([np.pad(thumbnail, padding), text])
